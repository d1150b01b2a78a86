use burn::tensor::{Gradients, Tensor};
use embergraph_error::{Error, Result};
use embergraph_tensor::{Features, Unchecked};

use super::check;
use crate::{Activation, DropoutMask, Labels, diff};

/// `x` times `weight`, tuned for a row per node and a small weight, and summed in a fixed order.
///
/// From `[rows, inner]` and `[inner, columns]` to `[rows, columns]`.
pub fn matmul(x: Tensor<2>, weight: Tensor<2>) -> Result<Tensor<2>> {
    let (x, weight) = (check::float("matmul", x)?, check::float("matmul", weight)?);
    check::shape("matmul", "the input", &x, &[x.rows(), weight.rows()])?;
    x.check_compatible("matmul", &weight)?;
    diff::dense::matmul(x, weight)?.typed()
}

/// Adds `bias` to each row of `x`, in place where nothing else holds `x`.
///
/// From `[rows, width]` and `[width]` to `[rows, width]`.
pub fn add_bias(x: Tensor<2>, bias: Tensor<1>) -> Result<Tensor<2>> {
    let (x, bias) = (check::float("add_bias", x)?, check::float("add_bias", bias)?);
    check::shape("add_bias", "the bias", &bias, &[x.width()])?;
    x.check_compatible("add_bias", &bias)?;
    diff::dense::add_bias(x, bias)?.typed()
}

/// An activation and then dropout, in one pass that stores no mask.
pub fn activate<T: Features>(x: T, activation: Activation, mask: DropoutMask) -> Result<T> {
    if activation == Activation::Identity && !mask.drops_any() {
        return Ok(x);
    }
    T::from_dyn(diff::dense::activate(check::float("activate", x)?, activation, mask)?)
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
