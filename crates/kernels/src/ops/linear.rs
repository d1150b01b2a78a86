//! Products with a weight.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Unchecked};

use super::check;
use crate::{Spread, Target, diff, diff::linear::Gated};

const OP: &str = "matmul";

/// `x` times `weight`, tuned for a row per node and a small weight, and summed in a fixed order.
///
/// From `[rows, inner]` and `[inner, columns]` to `[rows, columns]`. The weight for rows in a half type may be f32: it is
/// rounded to their type, and its gradient is not.
pub fn matmul(x: Tensor<2>, weight: Tensor<2>) -> Result<Tensor<2>> {
    linear(Gated::from(x), weight, None, None)
}

/// [`matmul`] for each head, whose columns lie side by side. O(rows × heads × inner × columns).
///
/// From `[rows, heads * inner]` and `[heads, inner, columns]` to `[rows, heads * columns]`.
pub fn matmul_by_head(x: Tensor<2>, weights: Tensor<3>) -> Result<Tensor<2>> {
    let ([heads, inner, columns], input) = (weights.dims(), Gated::from(x));
    let weights = checked_weight(&input, DynTensor::from(weights).reshape(&[heads * inner, columns]))?;
    diff::linear::linear(input, (weights, heads), None, None)?.typed()
}

fn checked_weight(Gated { rows, .. }: &Gated, weight: impl Into<DynTensor>) -> Result<DynTensor> {
    let weight = weight.into();
    check::shape(OP, "the input", rows, &[rows.rows(), weight.rows()])?;
    rows.check_weight(OP, &weight).map(|()| weight)
}

fn checked_bias(bias: Option<Tensor<1>>, rows: &DynTensor, width: usize) -> Result<Option<DynTensor>> {
    bias.map(|bias| check::parameter("add_bias", "the bias", bias, rows, &[width])).transpose()
}

/// `input * weight + addend + bias`, in one pass.
pub fn linear(
    input: Gated,
    weight: Tensor<2>,
    bias: Option<Tensor<1>>,
    addend: Option<Tensor<2>>,
) -> Result<Tensor<2>> {
    let (weight, addend) = (checked_weight(&input, weight)?, addend.map(DynTensor::from));
    if let Some(addend) = &addend {
        check::shape(OP, "the tensor to add", addend, &[input.rows.rows(), weight.width()])?;
        input.rows.check_compatible(OP, addend)?;
    }
    let bias = checked_bias(bias, &input.rows, weight.width())?;
    diff::linear::linear(input, (weight, 1), bias, addend)?.typed()
}

/// `spread(x) + bias`, in one pass.
pub fn spread(spread: &Spread, x: Tensor<2>, bias: Option<Tensor<1>>) -> Result<Tensor<2>> {
    let x = check::operand("aggregate", &spread.topology, Target::Src, x)?;
    let bias = checked_bias(bias, &x, x.width())?;
    diff::spmm::spread(spread, x, bias)?.typed()
}

/// `spread(input * weight) + input * root + bias`, within one set of nodes.
pub fn spread_with_root(
    input: Gated,
    spread: &Spread,
    [weight, root]: [Tensor<2>; 2],
    bias: Option<Tensor<1>>,
) -> Result<Tensor<2>> {
    spread.topology.check_square("aggregate")?;
    check::operand("aggregate", &spread.topology, Target::Src, input.rows.clone())?;
    let weight = checked_weight(&input, weight)?;
    let root = check::parameter(OP, "the root weight", root, &input.rows, &weight.shape())?;
    let bias = checked_bias(bias, &input.rows, weight.width())?;
    diff::linear::spread_with_root(input, spread, [weight, root], bias)?.typed()
}
