//! Attention over blocks. The backward pass computes the weights again, once by rows and once by columns.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, when};

use crate::{
    DropoutMask, Endpoint, Topology,
    backend::{launch, run},
    kernel::{BlockAttention, Kernel, Output},
};

/// The inputs are the queries, keys and values, and a bias that wants no gradient.
pub(crate) fn attention(pattern: &Topology, inputs: [DynTensor; 4], mask: DropoutMask) -> Result<DynTensor> {
    let (tape, inputs) = Tape::open(inputs)?;
    let [of_queries, of_keys, of_values, _] = inputs.each_ref().map(Output::like);
    let (sides, blocks, pattern) = ([of_queries.shape[1], of_keys.shape[1]], of_queries.rows(), pattern.clone());
    let by = move |end: Endpoint| BlockAttention { rows: pattern.adjacency(end).clone(), sides, mask };
    let outputs = [of_values.shape[2], 2].map(|width| Output::new(&[blocks, sides[0], width], of_values.dtype));
    let [out, statistics] = launch(Kernel::BlockAttention(by(Endpoint::Dst)), inputs.to_vec(), outputs)?;
    tape.close(out.clone(), move |grad, wanted| {
        let dots = run(Kernel::Dot { lhs: None, rhs: None }, vec![grad.clone(), out.clone()], &[blocks, sides[0], 1])?;
        let inputs = [&inputs[..], &[grad, DynTensor::cat_along(2, vec![statistics.clone(), dots])]].concat();
        let kernel = |end: Endpoint| Kernel::BlockAttentionGrad(by(end), end);
        let queries = when(wanted[0], || run(kernel(Endpoint::Dst), inputs.clone(), &of_queries.shape))?;
        let [keys, values] = match wanted[1] || wanted[2] {
            true => launch(kernel(Endpoint::Src), inputs, [of_keys.clone(), of_values.clone()])?.map(Some),
            false => [None, None],
        };
        Ok([queries, keys, values, None])
    })
}
