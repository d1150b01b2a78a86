//! The reductions that take several passes. Operands have elements, and are f32 or f64.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Binary, Reduce, Target, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use super::Groups;

/// The square root, with a gradient of 0 at 0.
pub(super) fn root<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let is_zero = x.clone().equal_scalar(0.0);
    x.mask_fill(is_zero.clone(), 1.0).sqrt().mask_fill(is_zero, 0.0)
}

impl Groups {
    fn minus_own(&self, x: Tensor<2>, of_groups: Tensor<2>) -> Result<Tensor<2>> {
        ops::sddmm(&self.topology, Binary::Sub, (Target::Edge, x), (Target::Dst, of_groups))
    }

    /// `(start + sum) / max(elements - correction, 1)`
    pub(super) fn average(&self, x: Tensor<2>, start: Option<DynTensor>, correction: f64) -> Result<Tensor<2>> {
        let ones = DynTensor::from(x.clone()).full_like(&[x.dims()[0], 1], 1.0).matrix();
        let [counts, sums] = [ones, x].map(|x| ops::aggregate_edges(&self.topology, Reduce::Sum, x));
        let total = start.into_iter().fold(sums?, |sums, start| start.matrix().cast(sums.dtype()) + sums);
        Ok(total / (counts? - correction).clamp_min(1.0))
    }

    pub(super) fn variance(&self, x: Tensor<2>, start: Option<DynTensor>, correction: f64) -> Result<Tensor<2>> {
        // The deviations from the mean sum to 0, so no gradient passes through it.
        let means = ops::aggregate_edges(&self.topology, Reduce::Mean, x.clone().without_autodiff())?;
        let deviations = self.minus_own(x, means)?;
        self.average(deviations.clone() * deviations, start, correction)
    }

    /// Each group's largest element, the elements less that where it is finite, and the logarithm of
    /// the sum of their exponentials, or 0 where that sum is 0.
    fn shifted(&self, x: Tensor<2>) -> Result<[Tensor<2>; 3]> {
        let largest = ops::aggregate_edges(&self.topology, Reduce::Max, x.clone().without_autodiff())?;
        let shifted = self.minus_own(x, largest.clone().mask_fill(largest.clone().is_inf(), 0.0))?;
        let sums = ops::aggregate_edges(&self.topology, Reduce::Sum, shifted.clone().exp())?;
        Ok([largest, shifted, sums.clone().mask_fill(sums.equal_scalar(0.0), 1.0).log()])
    }

    pub(super) fn log_sum_exp(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.shifted(x).map(|[largest, _, logarithms]| largest + logarithms)
    }

    pub(super) fn log_shares(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.shifted(x).and_then(|[_, shifted, logarithms]| self.minus_own(shifted, logarithms))
    }
}
