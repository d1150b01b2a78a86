//! The workloads of `with_dgl.py` and `with_pyg.py`, through the public API.

use std::hint::black_box;

use embergraph::{
    Result, Topology,
    burn::tensor::{Distribution, FloatDType},
    nn::NodeInput,
    ops::AdditiveScores,
    prelude::*,
};

use super::{block_matrix::block_matrix, input::Input, models, sampled, work::Work};

pub const NAMES: &[&str] = &[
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
    "sample/reddit_quarter/0",
    "epoch_gcn/cora/16",
    "epoch_gat/cora/64",
    "epoch_gcn/arxiv_size/256",
    "epoch_sage/arxiv_size/256",
    "epoch_gat/arxiv_size/128",
    "epoch_gcn/reddit_quarter/128",
    "epoch_sampled_sage/arxiv_size/256",
    "epoch_sampled_sage/products_size/256",
    "spmm_sum/arxiv_times_10/64",
    "epoch_gcn/arxiv_times_10/256",
    "epoch_edge_conv/arxiv_size/64",
    "epoch_gine/arxiv_size/64",
    "epoch_pna/arxiv_size/64",
    "epoch_gen/arxiv_size/64",
    "epoch_res_gated/arxiv_size/64",
    "epoch_gcn_sparse/cora/16",
    "epoch_gat_sparse/cora/64",
    // The rest have no peer.
    "spmm_sum_bf16/arxiv_size/256",
    "epoch_gcn_bf16/arxiv_size/256",
    "epoch_sage_bf16/arxiv_size/256",
    "epoch_gat_bf16/arxiv_size/128",
    "epoch_gin/arxiv_size/64",
    "epoch_gatv2/arxiv_size/128",
    "epoch_transformer/arxiv_size/128",
    "block_attention_grad/none/64",
    "reorder/arxiv_size/0",
    "reorder/reddit_quarter/0",
    "spmm_sum_reordered/arxiv_size/64",
    "spmm_sum_reordered/arxiv_size/256",
    "spmm_sum_reordered/reddit_quarter/256",
    "epoch_gcn_reordered/arxiv_size/256",
    "epoch_gat_reordered/arxiv_size/128",
    // These two differ only in the edges that the pulled nodes do not touch.
    "pull_100/arxiv_size/64",
    "pull_100_among_8x_edges/arxiv_size/64",
];

pub type Step = Box<dyn FnMut() -> Result<()>>;

fn discarding<T>(mut call: impl FnMut() -> Result<T> + 'static) -> Step {
    Box::new(move || call().map(|result| drop(black_box(result))))
}

fn with_backward<const D: usize>(upstream: Tensor<D>, forward: impl Fn() -> Result<Tensor<D>> + 'static) -> Step {
    discarding(move || ops::backward(forward()?, upstream.clone()))
}

fn pull_100(input: &Input, width: usize, extra_copies: usize) -> Result<Step> {
    let mut g = input.graph()?;
    let (src, dst): (Vec<i64>, Vec<i64>) = input.src.iter().zip(&input.dst).filter(|&(_, &dst)| dst >= 100).unzip();
    (0..extra_copies).try_for_each(|_| g.add_edges(&src, &dst).map(drop))?;
    let (nodes, edges) = (g.num_nodes(), g.num_edges());
    g.ndata_mut().set("x", input.random([nodes, width]))?;
    g.edata_mut().set("w", input.random([edges, 1]))?;
    Ok(Box::new(move || g.pull(0..100, message::u_mul_e("x", "w", "m"), reduce::sum("m", "y"))))
}

/// Four heads over 8,192 tokens, with a tenth of the 32 by 32 blocks.
fn block_attention_grad(width: usize, device: &Device) -> Result<(Step, Work)> {
    let mask = block_matrix(8192, Layout::Bsr([32, 32]), 0.1, device)?;
    let random = || Tensor::<3>::random([4, 8192, width], Distribution::Normal(0.0, 1.0), device);
    let [queries, keys, values] = [(); 3].map(|()| random().autodiff().require_grad());
    let forward = move || mask.attention(queries.clone(), keys.clone(), values.clone(), Default::default());
    Ok((with_backward(random(), forward), Work::default()))
}

pub fn without_graph(kind: &str, width: usize, device: &Device) -> Result<(Step, Work)> {
    if kind == "bsr_mm" { bsr_mm(width, device) } else { block_attention_grad(width, device) }
}

fn bsr_mm(width: usize, device: &Device) -> Result<(Step, Work)> {
    let a = block_matrix(4096, Layout::Bsr([32, 32]), 0.1, device)?;
    let (x, stored) = (Tensor::<2>::random([4096, width], Distribution::Normal(0.0, 1.0), device), 4096 * 4096 / 10);
    Ok((discarding(move || a.matmul(x.clone())), Work::new(2 * stored * width, stored + 2 * 4096 * width)))
}

fn spgemm(input: Input) -> Result<(Step, Work)> {
    let a = SparseMatrix::from_coo([input.nodes(); 2], &input.dst, &input.src, input.random([input.src.len()]))?;
    let square = a.spspmm(&a)?;
    drop(input);
    // The pattern is symmetric, so a row meets as many columns as it has entries.
    let terms: usize = square.csr().indptr.windows(2).map(|bounds| (bounds[1] - bounds[0]).pow(2)).sum();
    let work = Work::new(2 * terms, 2 * (square.nnz() + square.spspmm(&square)?.nnz()));
    Ok((discarding(move || square.spspmm(&square)), work))
}

fn epoch(kind: &str, input: Input, hidden: usize) -> Result<(Step, Work)> {
    let (model, variant) =
        kind.rsplit_once('_').filter(|(_, last)| ["sparse", "bf16"].contains(last)).unwrap_or((kind, ""));
    let features = input.features.clone().autodiff();
    let stored = match variant {
        "sparse" => SparseMatrix::from_dense(input.features.clone())?.nnz(),
        _ => input.nodes() * features.dims()[1],
    };
    let (size, weights) = ([input.nodes(), input.src.len()], if model == "sage" { 2 } else { 1 });
    let work = match model {
        "gcn" | "sage" | "gat" => Work::epoch(size, &input.widths(hidden), stored, weights, model == "gat"),
        _ => Work::default(),
    };
    let features = match variant {
        "sparse" => SparseMatrix::from_dense(features)?.into(),
        "bf16" => NodeInput::compact(features)?.cast(FloatDType::BF16)?,
        // `compact` would make these sparse, and the peers' are dense.
        _ if input.is_cora => features.into(),
        _ => NodeInput::compact(features)?,
    };
    Ok((models::of(model, input, features, hidden)?, work))
}

/// As for the peers, all of `input` is there while the step is made, and then only what the step uses.
pub fn make(kind: &str, input: Input, width: usize) -> Result<(Step, Work)> {
    if let Some(kind) = kind.strip_suffix("_reordered") {
        return make(kind, input.reordered()?, width);
    }
    match kind {
        "sample" => return Ok((sampled::sample(&input)?, Work::default())),
        "epoch_sampled_sage" => return Ok((sampled::epoch(input, width)?, Work::default())),
        _ => {}
    }
    if let Some(model) = kind.strip_prefix("epoch_") {
        return epoch(model, input, width);
    }
    let size @ [nodes, edges] = [input.nodes(), input.src.len()];
    let (walk, per_edge) = (Work::walk(size, width), Work::new(edges * width, edges * width));
    Ok(match kind {
        "spmm_sum" => {
            let (g, x) = (input.graph()?, input.random([nodes, width]));
            (discarding(move || ops::aggregate(&g, Reduce::Sum, x.clone())), walk)
        }
        "spmm_sum_bf16" => {
            let (g, x) = (input.graph()?, input.random([nodes, width]).cast(FloatDType::BF16));
            (discarding(move || ops::aggregate(&g, Reduce::Sum, x.clone())), Work::default())
        }
        "spmm_weighted_grad" => {
            let (g, x, w) = (input.graph()?, input.leaf([nodes, width]), input.leaf([edges, 1]));
            let forward = move || ops::spmm(&g, Binary::Mul, Reduce::Sum, x.clone(), w.clone());
            let work = walk.times(2) + Work::new(2 * edges * width, nodes * width + 5 * edges);
            (with_backward(input.random([nodes, width]), forward), work)
        }
        "spmm_max_grad" => {
            let (g, x) = (input.graph()?, input.leaf([nodes, width]));
            let step = with_backward(input.random([nodes, width]), move || ops::aggregate(&g, Reduce::Max, x.clone()));
            (step, walk + Work::new(nodes * width, 4 * nodes * width))
        }
        "sddmm_dot" => {
            let (g, x, y) = (input.graph()?, input.random([nodes, width]), input.random([nodes, width]));
            let step =
                discarding(move || ops::sddmm(&g, Binary::Dot, (Target::Src, x.clone()), (Target::Dst, y.clone())));
            (step, walk + Work::new(0, 2 * edges))
        }
        "edge_softmax_grad" => {
            let (g, scores) = (input.graph()?, input.leaf([edges, width]));
            let forward = move || ops::edge_softmax(&g, Endpoint::Dst, scores.clone());
            (with_backward(input.random([edges, width]), forward), per_edge.times(5) + Work::new(0, 2 * edges))
        }
        "attention_grad" => {
            let (g, x) = (input.graph()?, input.leaf([nodes, 4, width / 4]));
            let scores = AdditiveScores::new(input.leaf([nodes, 4]), input.leaf([nodes, 4]));
            let step = with_backward(input.random(x.dims()), move || ops::attention(&g, scores.clone(), x.clone()));
            (step, walk.times(2) + Work::new(2 * edges * width, nodes * width))
        }
        "udf_reduce" => {
            let mut g = input.graph()?;
            g.ndata_mut().set("x", input.random([nodes, width]))?;
            let sum = |nodes: &NodeBatch| Ok(Frame::of("y", nodes.mailbox::<3>("m")?.sum_dim(1).squeeze_dim::<2>(1)));
            (Box::new(move || g.update_all(message::copy_u("x", "m"), sum)), walk + per_edge.times(2))
        }
        "scatter_sum" => {
            let (rows, dst) = (input.random([edges, width]), input.dst);
            let step = discarding(move || sparse::scatter(rows.clone(), &dst, 0, Some(nodes), Reduction::Sum));
            (step, per_edge + Work::new(0, 2 * edges + nodes * width))
        }
        "segment_max" => {
            let (rows, mut offsets) = (input.random([edges, width]), vec![0usize; nodes + 1]);
            input.dst.iter().for_each(|&node| offsets[node as usize + 1] += 1);
            (0..nodes).for_each(|node| offsets[node + 1] += offsets[node]);
            let step = discarding(move || sparse::segment_csr(rows.clone(), &offsets, Reduction::Max));
            (step, per_edge + Work::new(0, nodes * width))
        }
        "spgemm" => spgemm(input)?,
        "build_csr" => {
            let step = discarding(move || {
                let Input { src, dst, .. } = &input;
                Topology::new(input.nodes(), input.nodes(), src, dst).inspect(Topology::build_indices)
            });
            (step, Work::new(0, 10 * edges))
        }
        "reorder" => {
            let g = input.graph()?;
            (discarding(move || g.reorder_nodes()), Work::default())
        }
        "pull_100" => (pull_100(&input, width, 0)?, Work::default()),
        "pull_100_among_8x_edges" => (pull_100(&input, width, 7)?, Work::default()),
        _ => return Err(embergraph::Error::user(format!("there is no workload {kind}"))),
    })
}
