//! The checks that operations share, and broadcasting.

use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked, check_storage};

use crate::{Binary, Target, Topology};

/// A float tensor.
pub fn float(op: &'static str, tensor: impl Into<DynTensor>) -> Result<DynTensor> {
    let tensor = tensor.into();
    match tensor.dtype() {
        found if found.is_float() => Ok(tensor),
        found => Err(Error::Kind { op, expected: "a float", found }),
    }
}

pub(super) fn rows(op: &'static str, tensor: &DynTensor, expected: usize, what: &'static str) -> Result<()> {
    if tensor.rows() == expected { Ok(()) } else { Err(Error::Rows { op, what, expected, shape: tensor.shape() }) }
}

/// Checks the shape of the operand `what`.
pub fn shape(op: &'static str, what: &'static str, tensor: &DynTensor, expected: &[usize]) -> Result<()> {
    match tensor.shape() {
        found if found == expected => Ok(()),
        found => Err(Error::shape(op, what, expected, &found)),
    }
}

/// A weight of that shape for `rows`: in their dtype, or in f32 if they are in a half type.
pub(super) fn parameter(
    op: &'static str,
    what: &'static str,
    tensor: impl Into<DynTensor>,
    rows: &DynTensor,
    expected: &[usize],
) -> Result<DynTensor> {
    let tensor = float(op, tensor)?;
    shape(op, what, &tensor, expected)?;
    rows.check_weight(op, &tensor).map(|()| tensor)
}

/// A float tensor with one row for each of `target`.
pub fn operand(
    op: &'static str,
    topology: &Topology,
    target: Target,
    tensor: impl Into<DynTensor>,
) -> Result<DynTensor> {
    let tensor = float(op, tensor)?;
    match target {
        Target::Src => rows(op, &tensor, topology.num_src(), "source nodes"),
        Target::Dst => rows(op, &tensor, topology.num_dst(), "destination nodes"),
        Target::Edge => rows(op, &tensor, topology.num_edges(), "edges"),
    }?;
    Ok(tensor)
}

/// The shape of a row of `tensor`, with axes of length 1 in front up to `rank`.
fn padded(tensor: &DynTensor, rank: usize) -> Vec<usize> {
    let row = tensor.row_shape();
    [vec![1; rank - row.len()], row].concat()
}

/// The shape that the rows of two compatible operands broadcast to.
pub(super) fn common_shape(op: &'static str, binary: Binary, lhs: &DynTensor, rhs: &DynTensor) -> Result<Vec<usize>> {
    lhs.check_compatible(op, rhs)?;
    let rank = lhs.row_shape().len().max(rhs.row_shape().len()).max(usize::from(binary == Binary::Dot));
    let axis = |lengths| match lengths {
        (1, length) | (length, 1) => Ok(length),
        (left, right) if left == right => Ok(left),
        _ => Err(Error::Broadcast { op, lhs: lhs.shape(), rhs: rhs.shape() }),
    };
    padded(lhs, rank).into_iter().zip(padded(rhs, rank)).map(axis).collect()
}

/// Broadcasts the rows of `tensor` to `row`.
pub(super) fn widened(tensor: DynTensor, row: &[usize]) -> Result<DynTensor> {
    let aligned = [&[tensor.rows()], &padded(&tensor, row.len())[..]].concat();
    let shape = [&[tensor.rows()], row].concat();
    if aligned != shape {
        check_storage(&tensor.device(), tensor.dtype(), shape.iter().product())?;
    }
    Ok(tensor.reshape(&aligned).expand(&shape))
}

/// Broadcasts the rows of `tensor` to `row` except for their last axes of length 1, which the
/// kernels repeat as they read.
pub(super) fn narrow(tensor: DynTensor, row: &[usize]) -> Result<DynTensor> {
    let mut shape = padded(&tensor, row.len());
    let full = shape.iter().rposition(|&length| length != 1).map_or(0, |last| last + 1);
    shape[..full].copy_from_slice(&row[..full]);
    widened(tensor, &shape)
}
