//! A linear layer whose weight is sparse, such as a pruned one.

use burn::{
    module::{Module, Param},
    tensor::Tensor,
};
use embergraph_error::{Error, Result};
use embergraph_kernels::ops;
use embergraph_sparse::CompressedTensor;
use embergraph_tensor::{DynTensor, Unchecked};

const NAME: &str = "SparseLinear";

/// `x` times the transpose of a sparse weight, plus a bias. Training changes the stored values and
/// keeps the pattern.
///
/// A record holds the values and the bias. Load it into a layer with the same pattern, which
/// [`Self::weight`] and serde can store.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct SparseLinear {
    /// The weight's stored values, as one vector.
    pub values: Param<Tensor<1>>,
    /// `[d_output]`
    pub bias: Option<Param<Tensor<1>>>,
    /// The weight with a dense axis of length 0, so that it holds no values.
    #[module(skip)]
    pattern: CompressedTensor,
}

impl SparseLinear {
    /// The layer that starts from `weight`, `[d_output, d_input]` in any layout, and `bias`.
    pub fn new(weight: &CompressedTensor, bias: Option<Tensor<1>>) -> Result<Self> {
        let (values, shape) = (ops::check_float(NAME, weight.values::<DynTensor>()?)?, weight.shape());
        if shape.len() != 2 {
            return Err(Error::shape(NAME, "the weight", &shape[weight.batch_dims()..][..2], &shape));
        }
        if let Some(bias) = bias.clone().map(DynTensor::from) {
            ops::check_shape(NAME, "the bias", &bias, &shape[..1])?;
            values.check_compatible(NAME, &bias)?;
        }
        let pattern = weight.with_values(values.full_like(&[values.shape(), vec![0]].concat(), 0.0))?;
        let parameter = |tensor: Tensor<1>| Param::from_tensor(tensor.detach());
        Ok(Self { values: parameter(values.flat()), bias: bias.map(parameter), pattern })
    }

    /// The weight with its present values.
    pub fn weight(&self) -> Result<CompressedTensor> {
        let (values, mut shape) = (DynTensor::from(self.values.val()), self.pattern.values::<DynTensor>()?.shape());
        shape.pop();
        ops::check_shape(NAME, "the vector of values", &values, &[shape.iter().product()])?;
        self.pattern.with_values(values.reshape(&shape))
    }

    /// From `[.., d_input]` to `[.., d_output]`.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Result<Tensor<D>> {
        self.weight()?.linear(x, self.bias.as_ref().map(Param::val))
    }
}
