use burn::tensor::Float;
use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;

use super::check;
use crate::{BlockTerms, DropoutMask, Endpoint, RawIndex, Topology, backend::is_on_gpu, diff, diff::blocks::Factor};

/// Smaller blocks leave most of a vector empty.
const SHORTEST_SIDE: usize = 4;
/// A GPU thread keeps its rows in registers.
const WIDEST_ON_GPU: usize = 256;
/// One GPU thread meets all keys of a query, or all queries of a key.
const LONGEST_ON_GPU: usize = 1 << 14;

/// For each block of the third list of `terms`, the sum of the products of the blocks of `lhs` and
/// `rhs` that its terms name. All three are `[blocks, rows, columns]`.
pub fn block_products(
    op: &'static str,
    terms: &BlockTerms,
    (left, lhs): (Factor, DynTensor),
    (right, rhs): (Factor, DynTensor),
) -> Result<DynTensor> {
    assert!(left.list != right.list, "the factors have a list each");
    for (factor, blocks, what) in [(left, &lhs, "left blocks"), (right, &rhs, "right blocks")] {
        check::rows(op, &check::float(op, blocks.clone())?, terms.counts()[factor.list], what)?;
        if blocks.shape().len() != 3 {
            return Err(Error::Rank { rank: 3, shape: blocks.shape() });
        }
    }
    let mut expected = rhs.shape();
    expected[1 + usize::from(right.transposed)] = left.sides(&lhs)[1];
    check::shape(op, "the tensor of right blocks", &rhs, &expected)?;
    lhs.check_compatible(op, &rhs)?;
    diff::blocks::products(terms, (left, lhs), (right, rhs))
}

/// Attention in one pass that stores no score, where that suits the operands. The edges of `pattern` are the blocks,
/// from their columns to their rows. The queries, keys and values are `[blocks, side, width]`.
///
/// `bias` is `[blocks, queries, keys]`, and starts again after its last block.
pub fn block_attention(
    pattern: &Topology,
    operands: [DynTensor; 3],
    bias: DynTensor,
    mask: DropoutMask,
) -> Result<Option<DynTensor>> {
    const OP: &str = "attention";
    let [_, height, depth] = check::float(OP, bias.clone())?.typed::<3, Float>()?.dims();
    let widths = [&operands[0], &operands[2]].map(|operand| operand.shape().pop().unwrap_or(0));
    let (rows, columns) = (pattern.num_dst(), pattern.num_src());
    let expected = [[rows, height, widths[0]], [columns, depth, widths[0]], [columns, depth, widths[1]]];
    for (operand, shape) in operands.iter().zip(expected) {
        check::shape(OP, "a tensor of blocks", operand, &shape)?;
        operand.check_compatible(OP, &bias)?;
    }
    let is_long = |(by, side): (Endpoint, usize)| pattern.degrees(by).any(|blocks| blocks * side > LONGEST_ON_GPU);
    let overloads_a_thread = || {
        widths.iter().any(|&width| width > WIDEST_ON_GPU)
            || [(Endpoint::Dst, depth), (Endpoint::Src, height)].into_iter().any(is_long)
    };
    let is_empty = widths.contains(&0) || bias.elements() == 0 || pattern.num_edges() == 0;
    if is_empty || height.min(depth) < SHORTEST_SIDE || bias.is_tracked() || is_on_gpu(&bias) && overloads_a_thread() {
        return Ok(None);
    }
    let (dtype, wide) = (bias.dtype(), bias.accumulator());
    let [queries, keys, values] = operands.map(|operand| operand.cast(wide));
    diff::block_attention::attention(pattern, [queries?, keys?, values?, bias.cast(wide)?], mask)?.cast(dtype).map(Some)
}
