//! Steps along one axis of a dense tensor. Their sums, forward and backward, have a fixed order.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Reduce, Selection, Topology, checked_count, ops};
use embergraph_tensor::{DynTensor, Unchecked};

/// The elements before `axis`, along it and behind it.
fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

fn with_length(mut shape: Vec<usize>, axis: usize, length: usize) -> Vec<usize> {
    shape[axis] = length;
    shape
}

/// `copies` times the slice at `index` of `axis`, along that axis.
pub(super) fn take(tensor: DynTensor, axis: usize, index: usize, copies: usize) -> Result<DynTensor> {
    let ([outer, length, inner], shape) = (around(&tensor.shape(), axis), with_length(tensor.shape(), axis, copies));
    tensor.check_constant(&shape, 0.0)?;
    if shape.contains(&0) {
        return Ok(tensor.emptied(&shape));
    }
    checked_count("slices", outer * copies)?;
    let rows = (0..outer).flat_map(|before| std::iter::repeat_n(before * length + index, copies));
    let rows = Selection::new("slice", rows, outer * length)?;
    Ok(ops::rows::gather(tensor.reshape(&[outer * length, inner]), &rows)?.reshape(&shape))
}

/// The sums of a float tensor along `axis`, which stays with length 1.
pub(super) fn sum(tensor: DynTensor, axis: usize) -> Result<DynTensor> {
    let ([outer, length, inner], shape) = (around(&tensor.shape(), axis), with_length(tensor.shape(), axis, 1));
    tensor.check_constant(&shape, 0.0)?;
    if length == 1 || tensor.elements() == 0 {
        return Ok(tensor.reshape(&shape));
    }
    let rows = checked_count("slices", outer * length)?;
    let groups = Topology::of_groups((0..rows).map(|row| (row / length) as u32).collect(), outer)?;
    Ok(ops::aggregate_edges(&groups, Reduce::Sum, tensor.reshape(&[rows, inner]))?.reshape(&shape))
}

/// The shape of `tensor` with new axes of length 1 in front, if it broadcasts to `shape`.
pub(super) fn aligned(op: &'static str, what: &'static str, tensor: &DynTensor, shape: &[usize]) -> Result<Vec<usize>> {
    let aligned = [vec![1; shape.len().saturating_sub(tensor.shape().len())], tensor.shape()].concat();
    if aligned.len() != shape.len() || aligned.iter().zip(shape).any(|(&own, &length)| own != 1 && own != length) {
        return Err(Error::shape(op, what, shape, &tensor.shape()));
    }
    Ok(aligned)
}

/// Repeats `tensor` along its axes of length 1, and along new ones in front, until it has `shape`.
pub(super) fn broadcast(op: &'static str, what: &'static str, tensor: DynTensor, shape: &[usize]) -> Result<DynTensor> {
    let aligned = aligned(op, what, &tensor, shape)?;
    tensor.check_constant(shape, 0.0)?;
    let mut repeated = (0..shape.len()).rev().filter(|&axis| aligned[axis] != shape[axis]);
    repeated.try_fold(tensor.reshape(&aligned), |tensor, axis| take(tensor, axis, 0, shape[axis]))
}

/// Swaps the last two axes.
pub(super) fn transposed(tensor: DynTensor) -> DynTensor {
    let mut axes = Vec::from_iter(0..tensor.shape().len());
    axes[tensor.shape().len() - 2..].reverse();
    tensor.permute(&axes)
}

pub(super) fn scaled(tensor: DynTensor, factor: f64) -> DynTensor {
    if factor == 1.0 { tensor } else { tensor.map(|values| values * factor) }
}
