use burn::tensor::{Gradients, Tensor};
use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::check;
use crate::{
    Activation, AdamStep, DropoutMask, Gate, Labels,
    backend::launch,
    diff,
    kernel::{Kernel, Output},
};

/// Adds `bias` to each row of `x`, in place where nothing else holds `x`.
///
/// From `[rows, width]` and `[width]` to `[rows, width]`. The bias of rows in a half type may be f32.
pub fn add_bias(x: Tensor<2>, bias: Tensor<1>) -> Result<Tensor<2>> {
    let x = check::float("add_bias", x)?;
    let bias = check::parameter("add_bias", "the bias", bias, &x, &[x.width()])?;
    diff::dense::add_bias(x, bias)?.typed()
}

/// An activation and then dropout, in one pass that stores no mask.
pub fn activate<T: Features>(x: T, activation: Activation, mask: DropoutMask) -> Result<T> {
    match Gate::new(activation, mask) {
        Some(gate) => T::from_dyn(diff::dense::activate(check::float("activate", x)?, gate)?),
        None => Ok(x),
    }
}

/// A column with each row's sum, taken in a fixed order.
pub fn row_sums(x: Tensor<2>) -> Result<Tensor<2>> {
    diff::dense::row_sums(x.into())?.typed()
}

/// A row with each column's sum, taken in a fixed order.
pub fn column_sums(x: Tensor<2>) -> Result<Tensor<2>> {
    diff::dense::column_sums(x.into())?.typed()
}

/// One step of Adam on a parameter, its gradient and its two moments, which are outside the autodiff graph. It gives the
/// parameter and the moments.
pub fn adam(step: AdamStep, tensors: [DynTensor; 4]) -> Result<[DynTensor; 3]> {
    let (shape, column) = (tensors[0].shape(), [tensors[0].elements(), 1]);
    for tensor in &tensors {
        check::shape("Adam", "a gradient or a moment", tensor, &shape)?;
        tensor.check_compatible("Adam", &tensors[0])?;
    }
    let outputs = [(); 3].map(|()| Output::new(&shape, tensors[0].dtype()));
    launch(Kernel::Adam(step), tensors.map(|tensor| tensor.reshape(&column)).into(), outputs)
}

/// An elementwise `function` that Burn lacks. `slope` gives its derivative from its argument and value.
pub fn with_slope(
    x: Tensor<1>,
    function: impl FnOnce(Tensor<1>) -> Tensor<1>,
    slope: fn(Tensor<1>, Tensor<1>) -> Tensor<1>,
) -> Result<Tensor<1>> {
    diff::dense::with_slope(x.into(), function, slope)?.typed()
}

/// The mean cross-entropy of the labelled rows of `logits`.
///
/// From `[rows, classes]` to `[1]`.
pub fn cross_entropy(logits: Tensor<2>, labels: &Labels) -> Result<Tensor<1>> {
    let logits = check::float("cross_entropy", logits)?;
    check::shape("cross_entropy", "the tensor of logits", &logits, &[labels.classes.len(), labels.num_classes])?;
    diff::dense::cross_entropy(logits, labels)?.typed()
}

/// The backward pass from an `output` of any shape whose own gradient is `upstream`, as torch's
/// `output.backward(upstream)`. It saves the products of `(output * upstream).sum().backward()`, and
/// returns an error where that would panic: for a gradient past a GPU's largest buffer.
pub fn backward<T: Features>(output: T, upstream: T) -> Result<Gradients> {
    let (output, upstream) = (check::float("backward", output)?, check::float("backward", upstream)?);
    check::shape("backward", "the upstream gradient", &upstream, &output.shape())?;
    output.check_compatible("backward", &upstream)?;
    if !output.is_tracked() {
        return Err(Error::NoGradient { what: "the output", from: "a tensor that requires a gradient" });
    }
    let seeded = diff::dense::seeded(output, upstream)?.unranked();
    embergraph_tensor::fallible(|| seeded.backward())
}
