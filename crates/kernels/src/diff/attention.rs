//! Edge softmax, attention with no tensor per edge, and GATv2's scores.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked};

use super::steps::combine;
use crate::{
    Binary, DropoutMask, Endpoint, Reduce, Topology,
    backend::{is_on_gpu, launch, run},
    index::Ids,
    kernel::{Attention, Kernel, LeakySum, Lookup, Output, Spmm},
};

pub(crate) fn edge_softmax(topology: &Topology, by: Endpoint, scores: DynTensor) -> Result<DynTensor> {
    let (tape, [scores]) = Tape::open([scores])?;
    let (rows, ends, shape) = (topology.adjacency(by).clone(), topology.shared_ends(by), scores.shape());
    let weights = run(Kernel::Softmax { rows: rows.clone(), ends: ends.clone() }, vec![scores], &shape)?;
    tape.close(weights.clone(), move |grad, _| {
        let totals = Output::new(&[rows.num_rows(), grad.width()], grad.accumulator());
        let product = Some((Binary::Mul, Lookup::Edge));
        let sum = Spmm { rows: rows.clone(), values: Lookup::Edge, weights: product, reduce: Reduce::Sum };
        let [totals] = launch(Kernel::Spmm(sum), vec![grad.clone(), weights.clone()], [totals])?;
        Ok([Some(run(Kernel::SoftmaxGrad { ends: ends.clone() }, vec![weights.clone(), grad, totals], &shape)?)])
    })
}

/// The inputs are the values `[sources, heads, width]`, then the scores of the sources and of the
/// destinations, `[nodes, heads]`. The backward pass recomputes the weights from each
/// destination's saved maximum and sum.
pub(crate) fn attention(
    topology: &Topology,
    inputs: [DynTensor; 3],
    negative_slope: f64,
    mask: DropoutMask,
) -> Result<DynTensor> {
    let (tape, inputs) = Tape::open(inputs)?;
    let grads = inputs.each_ref().map(Output::like);
    let [values, src_scores, dst_scores] = inputs;
    let attention = Attention { incoming: topology.adjacency(Endpoint::Dst).clone(), negative_slope, mask };
    let outputs = [
        Output::new(&values.shape_with_rows(topology.num_dst()), values.dtype()),
        Output::new(&[topology.num_dst(), 4 * dst_scores.width()], values.accumulator()),
    ];
    let inputs = vec![values.clone(), src_scores.clone(), dst_scores];
    let [out, statistics] = launch(Kernel::Attention(attention.clone()), inputs, outputs)?;
    let (topology, mut kept) = (topology.clone(), vec![values, src_scores, statistics]);
    kept.extend(is_on_gpu(&out).then(|| out.clone()));
    tape.close(out, move |grad, _| {
        let (outgoing, inputs) = (topology.adjacency(Endpoint::Src).clone(), [vec![grad], kept.clone()].concat());
        Ok(launch(Kernel::AttentionGrad { attention: attention.clone(), outgoing }, inputs, grads.clone())?.map(Some))
    })
}

/// `vectors · leaky_relu(src[u] + dst[v])` for each edge and head. The activation is its slope times
/// its argument, so each node's sum of gradient times slope gives all three gradients.
pub(crate) fn leaky_scores(topology: &Topology, inputs: [DynTensor; 3], negative_slope: f64) -> Result<DynTensor> {
    let (tape, [src, dst, vectors]) = Tape::open(inputs)?;
    let (shape, topology) = ([topology.num_edges(), vectors.rows()], topology.clone());
    let at = move |end: Endpoint| LeakySum { rows: topology.adjacency(end).clone(), negative_slope };
    let out = run(Kernel::LeakyScores(at(Endpoint::Dst)), vec![src.clone(), dst.clone(), vectors.clone()], &shape)?;
    tape.close(out, move |grad, _| {
        let gradients = |end: Endpoint, own: &DynTensor, other: &DynTensor| -> Result<[DynTensor; 2]> {
            let sums = run(Kernel::SlopeSums(at(end)), vec![other.clone(), own.clone(), grad.clone()], &own.shape())?;
            let terms = combine(Binary::Mul, own.rows(), (None, sums.clone()), (None, own.clone()))?;
            let share = run(Kernel::ColumnSum, vec![terms], &[vectors.elements()])?;
            let every_row = (Some(Ids::shared(vec![0; own.rows()])), vectors.clone().reshape(&[1, own.width()]));
            Ok([combine(Binary::Mul, own.rows(), (None, sums), every_row)?, share])
        };
        let ([src_grad, first], [dst_grad, second]) =
            (gradients(Endpoint::Src, &src, &dst)?, gradients(Endpoint::Dst, &dst, &src)?);
        let vectors_grad = first.map(|first| first + second.flat()).reshape(&vectors.shape());
        Ok([src_grad, dst_grad, vectors_grad].map(Some))
    })
}
