//! From and to dense tensors.

use burn::tensor::Tensor;
use embergraph_kernels::{DynTensor, Result, Selection, checked_count, ops};

use super::SparseMatrix;

const CELLS: &str = "cells of a dense matrix";
/// Reading a tensor copies it.
const SCANNED_AT_ONCE: usize = 1 << 20;

fn not_zero<T: Default + PartialEq>(start: usize, values: impl Iterator<Item = T>) -> Vec<usize> {
    (start..).zip(values).filter_map(|(cell, value)| (value != T::default()).then_some(cell)).collect()
}

impl SparseMatrix {
    /// The entries of `dense` that are not 0, in row-major order. Their gradients reach `dense`.
    pub fn from_dense(dense: Tensor<2>) -> Result<Self> {
        let shape @ [rows, cols] = dense.dims();
        let cells = DynTensor::from(dense).reshape(&[checked_count(CELLS, rows * cols)?]);
        let stored = (0..rows * cols).step_by(SCANNED_AT_ONCE).flat_map(|start| {
            let data = cells.clone().slice_rows(start..(start + SCANNED_AT_ONCE).min(rows * cols)).into_data();
            // Burn's iterator makes a virtual call for each value.
            match data.as_slice::<f32>() {
                Ok(values) => not_zero(start, values.iter().copied()),
                Err(_) => not_zero(start, data.iter::<f64>()),
            }
        });
        let stored = Selection::new("cell", stored, rows * cols)?;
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
