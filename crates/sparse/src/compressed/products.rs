//! Products with dense tensors. Gradients go to the values and to every dense operand.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Reduce, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::{
    dense::{aligned, broadcast, scaled, transposed},
    grid::Grid,
    kernels::{Blocks, last_axis},
};
use crate::{CompressedTensor, Layout, groups::zip};

const DENSE: &str = "the dense operand";
const ADDEND: &str = "the addend";

/// The axes in front of the last two.
fn batch_of(tensor: &DynTensor) -> Vec<usize> {
    let mut shape = tensor.shape();
    shape.truncate(shape.len().saturating_sub(2));
    shape
}

/// `beta * addend + alpha * product`, without reading an addend that does not count.
fn combined(op: &'static str, product: DynTensor, addend: DynTensor, alpha: f64, beta: f64) -> Result<DynTensor> {
    let (shape, product) = (product.shape(), scaled(product, alpha));
    if beta == 0.0 {
        return aligned(op, ADDEND, &addend, &shape).map(|_| product);
    }
    Ok(zip(product, scaled(broadcast(op, ADDEND, addend, &shape)?, beta), Tensor::add))
}

impl CompressedTensor {
    /// This tensor times `x`, which is `[columns]`, `[columns, width]` or `[batch.., columns, width]`.
    /// An operand without batch axes serves every batch of the other. O(stored values × width).
    ///
    /// The result has the type of `x`, so pass a [`DynTensor`] where it gains batch axes.
    pub fn matmul<T: Features>(&self, x: T) -> Result<T> {
        self.matmul_reduce(Reduce::Sum, x)
    }

    /// [`Self::matmul`] with the products of each row's stored values reduced by `reduce`, not
    /// summed. A row without any gives 0.
    pub fn matmul_reduce<T: Features>(&self, reduce: Reduce, x: T) -> Result<T> {
        if reduce != Reduce::Sum && self.layout().blocks().is_some() {
            return self.to_layout(Layout::Csr)?.matmul_reduce(reduce, x);
        }
        let x = self.checked_factor("matmul", x.into(), 2, self.form().matrix[1])?;
        T::from_dyn(self.product(&self.grid, Blocks::Upright, reduce, x)?)
    }

    /// `x` times this tensor, where `x` is `[rows]`, `[height, rows]` or `[batch.., height, rows]`.
    pub fn left_matmul<T: Features>(&self, x: T) -> Result<T> {
        let x = self.checked_factor("left_matmul", x.into(), 1, self.form().matrix[0])?;
        let is_vector = x.shape().len() == 1;
        let flipped = |tensor: DynTensor| if is_vector { tensor } else { transposed(tensor) };
        T::from_dyn(flipped(self.product(&self.grid.transposed(), Blocks::Transposed, Reduce::Sum, flipped(x))?))
    }

    /// `beta * addend + alpha * self.matmul(x)`. The addend broadcasts, and a `beta` of 0 ignores NaN in it.
    pub fn addmm<T: Features>(&self, x: T, addend: impl Into<DynTensor>, alpha: f64, beta: f64) -> Result<T> {
        let (product, addend): (DynTensor, DynTensor) = (self.matmul(x.into())?, addend.into());
        product.check_compatible("addmm", &addend)?;
        T::from_dyn(combined("addmm", product, addend, alpha, beta)?)
    }

    /// [`Self::addmm`] for one matrix and a vector.
    pub fn addmv(&self, x: Tensor<1>, addend: Tensor<1>, alpha: f64, beta: f64) -> Result<Tensor<1>> {
        self.addmm(x, addend, alpha, beta)
    }

    /// [`Self::addmm`] with one batch axis.
    pub fn baddbmm(&self, x: Tensor<3>, addend: impl Into<DynTensor>, alpha: f64, beta: f64) -> Result<Tensor<3>> {
        self.addmm(x, addend, alpha, beta)
    }

    /// `beta * self + alpha * lhs.matmul(rhs)` on this tensor's entries alone, for `lhs` of
    /// `[batch.., rows, inner]` and `rhs` of `[batch.., inner, columns]`. A tensor without batch axes
    /// serves every batch. A `beta` of 0 ignores NaN in the values. O(stored values × inner).
    pub fn sampled_addmm(
        &self,
        lhs: impl Into<DynTensor>,
        rhs: impl Into<DynTensor>,
        alpha: f64,
        beta: f64,
    ) -> Result<Self> {
        const OP: &str = "sampled_addmm";
        let (lhs, rhs): (DynTensor, DynTensor) = (lhs.into(), rhs.into());
        let (grid, [rows, columns], inner) = (self.grid_for(OP, &lhs)?, self.form().matrix, last_axis(&lhs));
        let batched = |matrix: [usize; 2]| [&grid.form.batch[..], &matrix].concat();
        ops::check_shape(OP, "the left operand", &lhs, &batched([rows, inner]))?;
        ops::check_shape(OP, "the right operand", &rhs, &batched([inner, columns]))?;
        self.check_float(OP)?;
        [&lhs, &rhs].into_iter().try_for_each(|operand| self.values.check_compatible(OP, operand))?;
        let product = Self::new(grid.clone(), grid.dots(lhs, transposed(rhs))?)?.values;
        Self::new(grid, combined(OP, product, self.values.clone(), alpha, beta)?)
    }

    /// `x` times the transpose of this matrix, plus `bias`: from `[.., columns]` to `[.., rows]`.
    pub fn linear<T: Features>(&self, x: T, bias: Option<Tensor<1>>) -> Result<T> {
        const OP: &str = "linear";
        let (x, [rows, columns]): (DynTensor, _) = (x.into(), self.form().matrix);
        if self.shape().len() != 2 {
            return Err(Error::shape(OP, "the weight", &[rows, columns], &self.shape()));
        }
        let x = self.checked_factor(OP, x, 1, columns)?;
        let front = x.shape()[..x.shape().len() - 1].to_vec();
        let x = transposed(x.reshape(&[front.iter().product(), columns]));
        let out = transposed(self.product(&self.grid, Blocks::Upright, Reduce::Sum, x)?).typed()?;
        let out = DynTensor::from(bias.into_iter().try_fold(out, ops::add_bias)?);
        T::from_dyn(out.reshape(&[&front[..], &[rows]].concat()))
    }

    /// The pattern for the batch axes of `operand`, if it has none of its own.
    pub(super) fn grid_for(&self, op: &'static str, operand: &DynTensor) -> Result<Grid> {
        self.check_matrix(op)?;
        if self.batch_dims() == 0 { self.grid.for_batch(&batch_of(operand)) } else { Ok(self.grid.clone()) }
    }

    /// Checks a vector of `length`, or matrices that have it `from_end` axes from their end.
    fn checked_factor(&self, op: &'static str, x: DynTensor, from_end: usize, length: usize) -> Result<DynTensor> {
        self.check_float(op)?;
        self.check_matrix(op)?;
        let mut expected = x.shape();
        let front = expected.len().saturating_sub(2);
        expected[x.shape().len().saturating_sub(from_end)] = length;
        if front > 0 && self.batch_dims() > 0 {
            expected.splice(..front, self.form().batch.clone());
        }
        ops::check_shape(op, DENSE, &x, &expected)?;
        self.values.check_compatible(op, &x)?;
        Ok(x)
    }

    /// `pattern` with these values, times a vector or matrices that fit.
    fn product(&self, grid: &Grid, blocks: Blocks, reduce: Reduce, x: DynTensor) -> Result<DynTensor> {
        let ([rows, inner], batch, width) = (grid.form.matrix, batch_of(&x), last_axis(&x));
        let times = |x: DynTensor| grid.times(self.values.clone(), blocks, reduce, x);
        if x.shape().len() == 1 {
            let out = self.product(grid, blocks, reduce, x.reshape(&[inner, 1]))?;
            return Ok(out.reshape(&[&grid.form.batch[..], &[rows]].concat()));
        }
        if batch.is_empty() || self.batch_dims() > 0 {
            return times(broadcast("matmul", DENSE, x, &[&grid.form.batch[..], &[inner, width]].concat())?);
        }
        // One matrix serves all batches, so they become more columns.
        let batches = batch.iter().product();
        let wide = x.reshape(&[batches, inner, width]).permute(&[1, 0, 2]).reshape(&[inner, batches * width]);
        let out = times(wide)?.reshape(&[rows, batches, width]).permute(&[1, 0, 2]);
        Ok(out.reshape(&[&batch[..], &[rows, width]].concat()))
    }
}
