//! The workloads of `with_dgl.py` and `with_pyg.py`, through the public API.

use std::hint::black_box;

use embergraph::{Result, Topology, burn::tensor::Distribution, ops::AdditiveScores, prelude::*};

use crate::{block_matrix::block_matrix, models};

pub const NAMES: [&str; 30] = [
    "spmm_sum/arxiv_size/16",
    "spmm_sum/arxiv_size/64",
    "spmm_sum/arxiv_size/256",
    "spmm_sum/reddit_quarter/16",
    "spmm_sum/reddit_quarter/64",
    "spmm_sum/reddit_quarter/256",
    "spmm_weighted_grad/arxiv_size/64",
    "spmm_weighted_grad/reddit_quarter/64",
    "spmm_max_grad/arxiv_size/64",
    "spmm_max_grad/reddit_quarter/64",
    "sddmm_dot/arxiv_size/64",
    "sddmm_dot/reddit_quarter/64",
    "edge_softmax_grad/arxiv_size/8",
    "attention_grad/arxiv_size/128",
    "udf_reduce/arxiv_size/64",
    "scatter_sum/arxiv_size/64",
    "segment_max/arxiv_size/64",
    "build_csr/reddit_quarter/0",
    "spgemm/cora/0",
    "bsr_mm/none/512",
    "epoch_gcn/cora/16",
    "epoch_gat/cora/64",
    "epoch_gcn/arxiv_size/256",
    "epoch_sage/arxiv_size/256",
    "epoch_gat/arxiv_size/128",
    "epoch_gcn/reddit_quarter/128",
    // The rest have no peer. These two have no zero among their features, so none is skipped.
    "epoch_gcn_dense/cora/16",
    "epoch_gat_dense/cora/64",
    // These two differ only in the edges that the pulled nodes do not touch.
    "pull_100/arxiv_size/64",
    "pull_100_among_8x_edges/arxiv_size/64",
];

pub type Step<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

pub struct Input {
    pub data: NodeDataset,
    /// The ids as the peers hold them, so that they count towards our memory too.
    src: Vec<i64>,
    dst: Vec<i64>,
}

impl Input {
    pub fn new(mut data: NodeDataset, kind: &str) -> Result<Self> {
        if data.bag_of_words {
            data.features = data.features.clone() / data.features.sum_dim(1);
        }
        if kind.ends_with("_dense") {
            data.features = data.features + 1e-3;
        }
        let (src, dst) = data.graph.topology()?.edges().map(|(src, dst)| (src as i64, dst as i64)).unzip();
        Ok(Self { data, src, dst })
    }

    fn random<const D: usize>(&self, shape: [usize; D]) -> Tensor<D> {
        Tensor::random(shape, Distribution::Normal(0.0, 1.0), &self.data.features.device())
    }

    /// A random value for each edge, with destinations as rows.
    fn matrix(&self) -> Result<SparseMatrix> {
        let shape = [self.data.graph.num_nodes(); 2];
        Ok(SparseMatrix::from_coo(shape, &self.dst, &self.src, self.random([self.src.len()]))?)
    }

    fn leaf<const D: usize>(&self, shape: [usize; D]) -> Tensor<D> {
        self.random(shape).autodiff().require_grad()
    }

    /// Burn's backward pass starts from a sum, so a random upstream gradient costs two products
    /// and a sum that the peers do not pay for.
    fn with_backward<'a, const D: usize>(
        &self,
        shape: [usize; D],
        forward: impl Fn() -> Result<Tensor<D>> + 'a,
    ) -> Step<'a> {
        let upstream = self.random(shape).autodiff();
        Box::new(move || forward().map(|out| drop(black_box((out * upstream.clone()).sum().backward()))))
    }
}

fn discarding<'a, T>(mut call: impl FnMut() -> Result<T> + 'a) -> Step<'a> {
    Box::new(move || call().map(|result| drop(black_box(result))))
}

fn pull_100(input: &Input, width: usize, extra_copies: usize) -> Result<Step<'_>> {
    let mut g = input.data.graph.clone();
    let (src, dst): (Vec<i64>, Vec<i64>) = input.src.iter().zip(&input.dst).filter(|&(_, &dst)| dst >= 100).unzip();
    (0..extra_copies).try_for_each(|_| g.add_edges(&src, &dst).map(drop))?;
    let (nodes, edges) = (g.num_nodes(), g.num_edges());
    g.ndata_mut().set("x", input.random([nodes, width]))?;
    g.edata_mut().set("w", input.random([edges, 1]))?;
    Ok(Box::new(move || g.pull(0..100, message::u_mul_e("x", "w", "m"), reduce::sum("m", "y"))))
}

/// The one workload without a graph.
pub fn bsr_mm(width: usize, device: &Device) -> Result<Step<'static>> {
    let a = block_matrix(4096, Layout::Bsr([32, 32]), 0.1, device)?;
    let x = Tensor::<2>::random([4096, width], Distribution::Normal(0.0, 1.0), device);
    Ok(discarding(move || Ok(a.matmul(x.clone())?)))
}

pub fn make<'a>(kind: &str, input: &'a Input, width: usize) -> Result<Step<'a>> {
    let g = &input.data.graph;
    let (nodes, edges) = (g.num_nodes(), g.num_edges());
    Ok(match kind {
        "spmm_sum" => {
            let x = input.random([nodes, width]);
            discarding(move || ops::aggregate(g, Reduce::Sum, x.clone()))
        }
        "spmm_weighted_grad" => {
            let (x, w) = (input.leaf([nodes, width]), input.leaf([edges, 1]));
            input.with_backward([nodes, width], move || ops::spmm(g, Binary::Mul, Reduce::Sum, x.clone(), w.clone()))
        }
        "spmm_max_grad" => {
            let x = input.leaf([nodes, width]);
            input.with_backward([nodes, width], move || ops::aggregate(g, Reduce::Max, x.clone()))
        }
        "sddmm_dot" => {
            let (x, y) = (input.random([nodes, width]), input.random([nodes, width]));
            discarding(move || ops::sddmm(g, Binary::Dot, (Target::Src, x.clone()), (Target::Dst, y.clone())))
        }
        "edge_softmax_grad" => {
            let scores = input.leaf([edges, width]);
            input.with_backward([edges, width], move || ops::edge_softmax(g, Endpoint::Dst, scores.clone()))
        }
        "attention_grad" => {
            let (x, scores) = (
                input.leaf([nodes, 4, width / 4]),
                AdditiveScores::new(input.leaf([nodes, 4]), input.leaf([nodes, 4])),
            );
            input.with_backward(x.dims(), move || ops::attention(g, scores.clone(), x.clone()))
        }
        "udf_reduce" => {
            let mut g = g.clone();
            g.ndata_mut().set("x", input.random([nodes, width]))?;
            let sum = |nodes: &NodeBatch| Ok(Frame::of("y", nodes.mailbox::<3>("m")?.sum_dim(1).squeeze_dim::<2>(1)));
            Box::new(move || g.update_all(message::copy_u("x", "m"), sum))
        }
        "scatter_sum" => {
            let rows = input.random([edges, width]);
            discarding(move || Ok(sparse::scatter(rows.clone(), &input.dst, 0, Some(nodes), Reduction::Sum)?))
        }
        "segment_max" => {
            let (rows, offsets) = (input.random([edges, width]), input.matrix()?.csr().indptr.to_vec());
            discarding(move || Ok(sparse::segment_csr(rows.clone(), &offsets, Reduction::Max)?))
        }
        "spgemm" => {
            let square = input.matrix()?.spspmm(&input.matrix()?)?;
            discarding(move || Ok(square.spspmm(&square)?))
        }
        "build_csr" => {
            discarding(
                move || Ok(Topology::new(nodes, nodes, &input.src, &input.dst).inspect(Topology::build_indices)?),
            )
        }
        "epoch_gcn" | "epoch_gcn_dense" => models::gcn_epoch(&input.data, width)?,
        "epoch_sage" => models::sage_epoch(&input.data, width)?,
        "epoch_gat" | "epoch_gat_dense" => models::gat_epoch(&input.data, width)?,
        "pull_100" => pull_100(input, width, 0)?,
        "pull_100_among_8x_edges" => pull_100(input, width, 7)?,
        _ => return Err(embergraph::Error::user(format!("there is no workload {kind}"))),
    })
}
