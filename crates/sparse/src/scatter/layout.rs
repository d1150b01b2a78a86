//! A tensor as a matrix: a row for each key of the index, and the axes that it is broadcast over as columns.

use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::ScatterIndex;

pub(super) fn check_rank(shape: &[usize], least: usize) -> Result<()> {
    match shape.len() {
        rank if rank < least => Err(Error::Axes {
            what: format!("the source of shape {shape:?}"),
            found: rank,
            expected: "every axis that the index reaches",
        }),
        _ => Ok(()),
    }
}

pub(super) struct Layout {
    shape: Vec<usize>,
    dim: usize,
    /// The axes of the rows, and then those of the columns.
    order: Vec<usize>,
    row_axes: usize,
}

impl Layout {
    /// For `tensor`, which must have `length` along the index's axis.
    pub fn of(op: &'static str, index: &ScatterIndex, tensor: &DynTensor, length: usize) -> Result<Self> {
        let mut shape = tensor.shape();
        check_rank(&shape, index.rank)?;
        index.axes.iter().for_each(|&(axis, length)| shape[axis] = length);
        let mut order = Vec::from_iter(0..shape.len());
        order.sort_by_key(|&axis| index.axes.iter().all(|&(indexed, _)| indexed != axis));
        let layout = Self { shape, dim: index.dim, order, row_axes: index.axes.len() };
        layout.check(op, "the source", tensor, length)?;
        Ok(layout)
    }

    fn shape_with(&self, length: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[self.dim] = length;
        shape
    }

    pub fn check(&self, op: &'static str, what: &'static str, tensor: &DynTensor, length: usize) -> Result<()> {
        embergraph_kernels::ops::check_shape(op, what, tensor, &self.shape_with(length))
    }

    pub fn flatten(&self, tensor: DynTensor) -> DynTensor {
        let permuted = tensor.permute(&self.order);
        let shape = permuted.shape();
        let (rows, columns) = shape.split_at(self.row_axes);
        permuted.reshape(&[rows.iter().product(), columns.iter().product()])
    }

    /// The inverse of [`Self::flatten`], for `length` along the index's axis.
    pub fn unflatten(&self, matrix: DynTensor, length: usize) -> DynTensor {
        let shape = self.shape_with(length);
        let mut inverse = Vec::from_iter(0..shape.len());
        inverse.sort_by_key(|&position| self.order[position]);
        matrix.reshape(&Vec::from_iter(self.order.iter().map(|&axis| shape[axis]))).permute(&inverse)
    }
}
