//! From numbers on the host to an encoding's tensor.

use burn::tensor::{Tensor, TensorCreationOptions};
use embergraph_error::Result;
use embergraph_kernels::ops;
use embergraph_tensor::{DynTensor, Unchecked};

/// `fill` is given zeros, if there are any elements.
pub(super) fn table(
    shape: [usize; 2],
    options: impl Into<TensorCreationOptions>,
    fill: impl FnOnce(&mut [f64]) -> Result<()>,
) -> Result<Tensor<2>> {
    let like = ops::check_float("an encoding", DynTensor::nothing(options)?)?;
    like.check_constant(&shape, 0.0)?;
    let mut values = vec![0.0; shape[0] * shape[1]];
    if !values.is_empty() {
        fill(&mut values)?;
    }
    like.values_like(&shape, values)?.typed()
}
