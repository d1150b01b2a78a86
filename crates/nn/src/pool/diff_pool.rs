//! Ying et al., "Hierarchical Graph Representation Learning with Differentiable Pooling", 2018.

use burn::tensor::activation::softmax;
use embergraph_graph_core::Graph;
use embergraph_kernels::checked_count;
use embergraph_sparse::SparseMatrix;

use crate::{
    kit::*,
    math::{filled, map, reshape},
    propagate::Propagation,
    rowwise::{as_edges, without_part},
};

/// What [`diff_pool`] makes of a batch.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Clustered {
    /// A batch with a node for each cluster, and within each graph an edge from each cluster to each.
    pub graph: Graph,
    /// `[graphs * clusters, width]`
    pub x: Tensor<2>,
    /// The edges' weights. As `[graphs, clusters, clusters]`, they are the pooled adjacency.
    pub weights: Tensor<1>,
    /// `|A - S Sᵀ|`, which is low where linked nodes share a cluster.
    pub link_loss: Tensor<1>,
    /// The mean entropy of the rows of `S`, which is low where each node is in one cluster.
    pub entropy_loss: Tensor<1>,
}

fn sum(rows: Tensor<2>) -> Result<Tensor<1>> {
    reshape::<2, 1>(edge(&rows).row_sum().total(&as_edges(rows.dims()[0])?)?, [1])
}

/// `|A|²`, where parallel edges add up.
fn squared_norm(input: &Inputs, like: &Tensor<2>) -> Result<Tensor<1>> {
    let (hop, edges) = (&input.hop, input.hop.num_edges());
    let weights = input.weights()?.map_or_else(|| reshape(filled(like, [edges, 1], 1.0)?, [edges]), Ok)?;
    let entries = SparseMatrix::from_coo([hop.num_src(); 2], hop.src(), hop.dst(), weights)?.coalesce()?;
    sum(map(reshape(entries.values(), [entries.nnz(), 1])?, |x| x.square()))
}

/// DiffPool: with `S` the softmax of `scores`, which is `[nodes, clusters]`, each graph becomes the rows `Sᵀ x` and the
/// adjacency `Sᵀ A S`. `A` has the edges' `weights`, or else ones, with a row for each source.
///
/// No dense adjacency is made. The losses are those of PyTorch Geometric's `dense_diff_pool`: they are divided by the
/// number of cells, and of rows, that the batch would have with each graph padded to the largest.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[doc(alias = "dense_diff_pool")]
pub fn diff_pool(graph: &Graph, x: Tensor<2>, scores: Tensor<2>, weights: Option<Tensor<1>>) -> Result<Clustered> {
    let mut input = Inputs::new(graph, x)?.with_weights(weights);
    input.layer = "diff_pool";
    let (readout, graphs, width, [_, clusters]) =
        (graph.readout_nodes()?, graph.batch_size(), input.width(), scores.dims());
    let x = input.single(width)?.dense()?;
    let shares =
        map(input.checked("the tensor of scores", scores, [graph.num_nodes(), clusters])?, |it| softmax(it, 1));
    let pairs = checked_count("pairs of clusters", clusters.saturating_mul(clusters).saturating_mul(graphs))?;
    let outer = |left: &Tensor<2>, right: &Tensor<2>| {
        let product = edge(left).reshape(&[clusters, 1]) * edge(right);
        let sums: Tensor<3> = product.reduce(&readout, Reduce::Sum).map_err(without_part)?;
        reshape(sums, [graphs * clusters, right.dims()[1]])
    };
    let (x, sent) = (outer(&shares, &x)?, Propagation::new(&input, Reduce::Sum)?.apply(shares.clone())?);

    // |A - S Sᵀ|² = |A|² - 2 tr(Sᵀ A S) + |Sᵀ S|²
    let trace = sum(per_row(graph.num_nodes(), edge(&sent).dot(edge(&shares)))?)?;
    let squares = squared_norm(&input, &x)? - trace * 2.0 + sum(map(outer(&shares, &shares)?, |x| x.square()))?;
    let tiny = if x.dtype() == burn::tensor::DType::F16 { 1e-7 } else { 1e-15 };
    let entropy = sum(per_row(graph.num_nodes(), -edge(&shares).dot((edge(&shares) + tiny).log()))?)?;
    let largest = readout.counts().into_iter().max().unwrap_or(0).max(1) as f64;
    let complete =
        Graph::from_edges(clusters, (0..clusters * clusters).map(|pair| (pair / clusters, pair % clusters)))?;
    Ok(Clustered {
        graph: Graph::batch(std::iter::repeat_n(&complete, graphs))?,
        x,
        weights: reshape(outer(&sent, &shares)?, [pairs])?,
        link_loss: squares.clamp_min(tiny).sqrt() / (graphs as f64 * largest * largest),
        entropy_loss: entropy / (graphs as f64 * largest),
    })
}
