//! From and to dense tensors.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Selection, checked_count, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{SparseMatrix, entries::cells_not_zero};

const CELLS: &str = "cells of a dense matrix";
impl SparseMatrix {
    /// The entries of `dense` that are not 0, in row-major order. Their gradients reach `dense`.
    pub fn from_dense(dense: Tensor<2>) -> Result<Self> {
        let shape @ [rows, cols] = dense.dims();
        let cells = DynTensor::from(dense).reshape(&[checked_count(CELLS, rows * cols)?]);
        let stored = Selection::new("cell", cells_not_zero(&cells), rows * cols)?;
        let (rows, cols): (Vec<usize>, Vec<usize>) =
            stored.ids().iter().map(|&cell| (cell as usize / cols, cell as usize % cols)).unzip();
        Self::from_coo(shape, rows, cols, ops::rows::gather(cells, &stored)?.typed()?)
    }

    /// `[rows, columns]`, with at most `u32::MAX` cells.
    pub fn to_dense(&self) -> Result<Tensor<2>> {
        self.densified()?.typed()
    }
}

impl SparseMatrix<2> {
    /// `[rows, columns, width]`, with at most `u32::MAX` cells in the first two.
    pub fn to_dense(&self) -> Result<Tensor<3>> {
        self.densified()?.typed()
    }
}

impl<const D: usize> SparseMatrix<D> {
    fn densified(&self) -> Result<DynTensor> {
        let [rows, cols] = self.shape();
        let cells = checked_count(CELLS, rows.saturating_mul(cols))?;
        let merged = self.coalesce()?;
        let values = merged.dyn_values();
        let shape = [vec![rows, cols], values.row_shape()].concat();
        let stored = Selection::new("cell", merged.topology().edges().map(|(col, row)| row * cols + col), cells)?;
        Ok(ops::rows::place(values, &stored, 0.0)?.reshape(&shape))
    }
}
