//! Sums of products of indexed blocks.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{BlockTerms, ops, ops::Factor};

use crate::{Indices, indices::read_list};

/// The terms of [`scatter_mm`]. It groups them on first use and keeps that, and a clone shares it.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a block that is not there.
#[derive(Debug, Clone)]
pub struct ProductIndex(BlockTerms);

impl ProductIndex {
    /// Term `i` adds left block `lhs[i]` times right block `rhs[i]` to result `out[i]`. `blocks` has
    /// the numbers of left blocks, of right blocks and of results.
    pub fn new(blocks: [usize; 3], lhs: impl Indices, rhs: impl Indices, out: impl Indices) -> Result<Self> {
        let lists = [
            read_list("left block", lhs, Some(blocks[0]))?,
            read_list("right block", rhs, Some(blocks[1]))?,
            read_list("result block", out, Some(blocks[2]))?,
        ];
        BlockTerms::new(lists, blocks).map(Self)
    }
}

/// From `lhs`, `[left blocks, rows, inner]`, and `rhs`, `[right blocks, inner, columns]`, to
/// `[results, rows, columns]`: each the sum of its terms' products, or 0 without any. No block is
/// copied for a term, forward or backward. O(terms × rows × inner × columns).
///
/// # Errors
/// [`Shape`](embergraph_error::Error::Shape) for blocks that do not fit the index or each other, and
/// [`Kind`](embergraph_error::Error::Kind), [`MixedDtypes`](embergraph_error::Error::MixedDtypes) or
/// [`MixedDevices`](embergraph_error::Error::MixedDevices) unless the tensors are floats of one dtype on one
/// device.
pub fn scatter_mm(index: &ProductIndex, lhs: Tensor<3>, rhs: Tensor<3>) -> Result<Tensor<3>> {
    ops::block_products("scatter_mm", &index.0, (Factor::of(0), lhs.into()), (Factor::of(1), rhs.into()))?.typed()
}
