//! Edge softmax, and attention with no tensor per edge.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape};

use crate::{
    Binary, DropoutMask, Endpoint, Topology,
    backend::{is_on_gpu, launch, run},
    kernel::{Attention, Kernel, Lookup, Output, Spmm},
};

pub(crate) fn edge_softmax(topology: &Topology, by: Endpoint, scores: DynTensor) -> Result<DynTensor> {
    let (tape, [scores]) = Tape::open([scores])?;
    let (rows, ends, shape) = (topology.adjacency(by).clone(), topology.shared_ends(by), scores.shape());
    let weights = run(Kernel::Softmax { rows: rows.clone(), ends: ends.clone() }, vec![scores], &shape)?;
    tape.close(weights.clone(), move |grad, _| {
        let totals = Output::new(&[rows.num_rows(), grad.width()], grad.accumulator());
        let product = Some((Binary::Mul, Lookup::Edge));
        let sum = Spmm { weights: product, ..Spmm::sum(rows.clone(), Lookup::Edge) };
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
    // A GPU's backward pass subtracts `grad · out` from terms of its size, so `out` must not have been rounded.
    let (keeps_out, dtype) = (is_on_gpu(&values), values.dtype());
    let outputs = [
        Output::new(&values.shape_with_rows(topology.num_dst()), if keeps_out { values.accumulator() } else { dtype }),
        Output::new(&[topology.num_dst(), 4 * dst_scores.width()], values.accumulator()),
    ];
    let inputs = vec![values.clone(), src_scores.clone(), dst_scores];
    let [out, statistics] = launch(Kernel::Attention(attention.clone()), inputs, outputs)?;
    let (topology, mut kept) = (topology.clone(), vec![values, src_scores, statistics]);
    kept.extend(keeps_out.then(|| out.clone()));
    tape.close(out.cast(dtype)?, move |grad, _| {
        let (outgoing, inputs) = (topology.adjacency(Endpoint::Src).clone(), [vec![grad], kept.clone()].concat());
        Ok(launch(Kernel::AttentionGrad { attention: attention.clone(), outgoing }, inputs, grads.clone())?.map(Some))
    })
}
