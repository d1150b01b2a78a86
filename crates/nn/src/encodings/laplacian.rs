//! Dwivedi et al., "Benchmarking Graph Neural Networks", 2023.

use burn::tensor::{Tensor, TensorCreationOptions};
use embergraph_error::Result;
use embergraph_graph_core::Graph;
use embergraph_kernels::{Edges, Endpoint, RawIndex};
use rayon::prelude::*;

use super::{
    eigenvectors::{Symmetric, leading},
    table::table,
};

/// The adjacency among `nodes`, which ascend, over the roots of the degrees at both ends.
fn normalized(graph: &Graph, nodes: &[u32]) -> Result<Symmetric> {
    let edges = graph.topology()?;
    let neighbors = |&node: &u32| {
        let all = [Endpoint::Src, Endpoint::Dst].into_iter().flat_map(|end| edges.neighbors_at(end, node as usize));
        Vec::from_iter(all.filter(|&&other| other != node).filter_map(|other| nodes.binary_search(other).ok()))
    };
    let lists = Vec::from_iter(nodes.iter().map(neighbors));
    let row = |own: &Vec<usize>| {
        own.iter().map(|&other| (other, ((own.len() * lists[other].len()) as f64).sqrt().recip())).collect()
    };
    Ok(lists.iter().map(row).collect())
}

/// `[nodes, count]`: for each graph of a batch, the eigenvectors of its normalised Laplacian with the smallest eigenvalues
/// after the first. They have length 1, and a graph with too few nodes gets zeros for the rest.
///
/// Edges count in both directions, and self-loops not at all. Each vector's first large entry is positive. The sign means
/// nothing, so flip columns at random in training. It runs on the host, and needs the feature `solvers`.
///
/// # Errors
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) for several node types or relations, and
/// [`Unsuited`](embergraph_error::Error::Unsuited) where the eigenvalues lie too close to tell the vectors apart.
#[doc(alias = "AddLaplacianEigenvectorPE")]
pub fn laplacian_encoding(graph: &Graph, count: usize, options: impl Into<TensorCreationOptions>) -> Result<Tensor<2>> {
    let readout = graph.readout_nodes()?;
    let members = |graph: usize| Ok(readout.topology()?.edges_at(Endpoint::Dst, graph));
    let graphs: Vec<&[u32]> = (0..graph.batch_size()).map(members).collect::<Result<_>>()?;
    table([graph.num_nodes(), count], options, |values| {
        let of_graph = |nodes: &&[u32]| leading(&normalized(graph, nodes)?, nodes.len().min(count + 1));
        for (nodes, vectors) in graphs.iter().zip(graphs.par_iter().map(of_graph).collect::<Vec<_>>()) {
            for (column, vector) in vectors?.iter().skip(1).enumerate() {
                let largest = vector.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
                let sign = vector.iter().find(|entry| entry.abs() > 0.9 * largest).map_or(1.0, |entry| entry.signum());
                nodes
                    .iter()
                    .zip(vector)
                    .for_each(|(&node, entry)| values[node as usize * count + column] = sign * entry);
            }
        }
        Ok(())
    })
}
