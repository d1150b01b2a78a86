//! Each primitive with its backward pass, written once for every backend.
//!
//! Arguments were checked by `ops`, and operands are at full width unless called narrow.

pub(crate) mod attention;
pub(crate) mod blocks;
pub(crate) mod dense;
pub(crate) mod rows;
pub(crate) mod sddmm;
pub(crate) mod sparse_product;
pub(crate) mod spmm;
mod tape;

use crate::DynTensor;
use tape::Tape;
pub(crate) use tape::unrecorded;

/// Zeros of `shape` that depend on `input`, so that it gets a gradient although it is empty.
pub(crate) fn constant_of(input: DynTensor, shape: &[usize]) -> DynTensor {
    let zeros = input.full_like(shape, 0.0);
    if !input.dtype().is_float() {
        return zeros;
    }
    let attached = Tape::open([input]).and_then(|(tape, [input])| {
        let (out, shape) = (input.full_like(shape, 0.0), input.shape());
        tape.close(out, move |grad, _| Ok([Some(grad.full_like(&shape, 0.0))]))
    });
    // A backend without our kernels still gets the values.
    attached.unwrap_or(zeros)
}

/// A scalar whose backward pass gives `output` the gradient `upstream`.
pub(crate) fn seeded(output: DynTensor, upstream: DynTensor) -> crate::error::Result<DynTensor> {
    let ((tape, [output]), (_, [upstream])) = (Tape::open([output])?, Tape::open([upstream])?);
    tape.close(output.full_like(&[1], 0.0), move |_, _| Ok([Some(upstream.clone())]))
}

pub(crate) fn is_tracked(input: DynTensor) -> bool {
    Tape::open([input]).is_ok_and(|(tape, _)| tape.tracks(0))
}
