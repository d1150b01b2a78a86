//! Matrix products. Gradients go to the values and to every dense operand.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Binary, Reduce, Target, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use crate::{SparseMatrix, entries::Entries, groups::zip};

const DENSE: &str = "the dense operand";
const LEFT: &str = "the left operand";
const RIGHT: &str = "the right operand";

/// A matrix as it is, and a vector with an axis of length 1 at `axis`.
fn as_matrix(operand: DynTensor, axis: usize) -> Result<DynTensor> {
    let mut shape = operand.shape();
    match shape.len() {
        1 => shape.insert(axis, 1),
        2 => {}
        rank => {
            return Err(Error::Axes {
                what: format!("sddmm's operand of shape {shape:?}"),
                found: rank,
                expected: "1 or 2",
            });
        }
    }
    Ok(operand.reshape(&shape))
}

impl SparseMatrix {
    /// This matrix times `x`, which is `[columns]` or `[columns, width]`. O(entries × width).
    pub fn spmm<T: Features>(&self, x: T) -> Result<T> {
        let x: DynTensor = x.into();
        ops::check_shape("spmm", DENSE, &x, &x.shape_with_rows(self.shape()[1]))?;
        T::from_dyn(self.0.times(Reduce::Sum, x)?)
    }

    /// This matrix times `rhs`, coalesced. The pattern is worked out on the host.
    pub fn spspmm(&self, rhs: &Self) -> Result<Self> {
        self.0.times_sparse(&rhs.0).map(Self)
    }

    /// Each entry times the same entry of the product of `lhs`, `[rows, inner]`, and `rhs`,
    /// `[inner, columns]`. A vector is one column on the left, and one row on the right.
    /// O(entries × inner).
    pub fn sddmm<const L: usize, const R: usize>(&self, lhs: Tensor<L>, rhs: Tensor<R>) -> Result<Self> {
        let ([rows, cols], lhs, rhs) = (self.shape(), as_matrix(lhs.into(), 1)?, as_matrix(rhs.into(), 0)?);
        ops::check_shape("sddmm", LEFT, &lhs, &[rows, lhs.width()])?;
        ops::check_shape("sddmm", RIGHT, &rhs, &[lhs.width(), cols])?;
        self.dyn_values().check_compatible("sddmm", &lhs)?;
        let dots = self.0.pattern.dots(lhs, rhs.permute(&[1, 0]))?.reshape(&[self.nnz()]);
        Self::new(self.0.pattern.clone(), zip(dots, self.dyn_values(), |dots, values| dots * values))
    }
}

impl SparseMatrix<2> {
    /// [`SparseMatrix::spmm`] for each of a batch: from the values `[nnz, batch]` and `x`,
    /// `[columns, width, batch]`, to `[rows, width, batch]`.
    pub fn bspmm(&self, x: Tensor<3>) -> Result<Tensor<3>> {
        let ([nnz, batch], width, x) = (self.values().dims(), x.dims()[1], DynTensor::from(x));
        ops::check_shape("bspmm", DENSE, &x, &[self.shape()[1], width, batch])?;
        // With the batch before the width, one value serves a run of columns and is not repeated in memory.
        let entries = Entries { values: self.dyn_values().reshape(&[nnz, batch, 1]), ..self.0.clone() };
        entries.times(Reduce::Sum, x.permute(&[0, 2, 1]))?.permute(&[0, 2, 1]).typed()
    }
}

impl<const D: usize> SparseMatrix<D> {
    /// [`SparseMatrix::sddmm`] for each of a batch: from `lhs`, `[rows, inner, batch]`, and `rhs`,
    /// `[inner, columns, batch]`, to the values `[nnz, batch]`. This matrix's are `[nnz]` or `[nnz, batch]`.
    pub fn bsddmm(&self, lhs: Tensor<3>, rhs: Tensor<3>) -> Result<SparseMatrix<2>> {
        let ([rows, cols], [_, inner, batch], values) = (self.shape(), lhs.dims(), self.dyn_values());
        let (lhs, rhs) = (DynTensor::from(lhs), DynTensor::from(rhs));
        ops::check_shape("bsddmm", LEFT, &lhs, &[rows, inner, batch])?;
        ops::check_shape("bsddmm", RIGHT, &rhs, &[inner, cols, batch])?;
        if D > 1 {
            ops::check_shape("bsddmm", "the tensor of values", &values, &[self.nnz(), batch])?;
        }
        let dots = self.0.pattern.dots(lhs.permute(&[0, 2, 1]), rhs.permute(&[1, 2, 0]))?.reshape(&[self.nnz(), batch]);
        let scaled = ops::sddmm(self.topology(), Binary::Mul, (Target::Edge, dots), (Target::Edge, values))?;
        SparseMatrix::new(self.0.pattern.clone(), scaled)
    }
}
