//! Dense steps that layers share. Unlike Burn's, they take empty tensors and refuse mismatched ones.

use std::ops::Range;

use burn::{module::Param, nn::Linear, tensor::Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Activation, DropoutMask, Reduce, ops};
use embergraph_tensor::{DynTensor, Unchecked};

pub(crate) fn d_input(linear: &Linear) -> usize {
    linear.weight.dims()[0]
}

pub(crate) fn d_output(linear: &Linear) -> usize {
    linear.weight.dims()[1]
}

pub(crate) fn with_bias(x: Tensor<2>, bias: &Option<Param<Tensor<1>>>) -> Result<Tensor<2>> {
    bias.iter().try_fold(x, |x, bias| ops::add_bias(x, bias.val()))
}

pub(crate) fn relu(x: Tensor<2>) -> Result<Tensor<2>> {
    ops::activate(x, Activation::Relu, DropoutMask::KEEP_ALL)
}

pub(crate) fn reshape<const D: usize, const E: usize>(x: Tensor<D>, shape: [usize; E]) -> Result<Tensor<E>> {
    DynTensor::from(x).reshape(&shape).typed()
}

/// A constant with the device and dtype of `like`.
pub(crate) fn filled<const D: usize>(like: &Tensor<D>, shape: [usize; 2], value: f64) -> Result<Tensor<2>> {
    DynTensor::from(like.clone()).full_like(&shape, value).typed()
}

/// An elementwise function of Burn.
pub(crate) fn map(x: Tensor<2>, function: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
    if x.dims().contains(&0) { x } else { function(x) }
}

/// An elementwise function of two tensors of one shape.
pub(crate) fn zip(
    lhs: Tensor<2>,
    rhs: Tensor<2>,
    function: impl FnOnce(Tensor<2>, Tensor<2>) -> Tensor<2>,
) -> Result<Tensor<2>> {
    const OP: &str = "combining features";
    ops::check_shape(OP, "the second tensor", &rhs.clone().into(), &lhs.dims())?;
    DynTensor::from(lhs.clone()).check_compatible(OP, &rhs.clone().into())?;
    Ok(map(lhs, |lhs| function(lhs, rhs)))
}

pub(crate) fn add(lhs: Tensor<2>, rhs: Tensor<2>) -> Result<Tensor<2>> {
    zip(lhs, rhs, Tensor::add)
}

pub(crate) fn mul(lhs: Tensor<2>, rhs: Tensor<2>) -> Result<Tensor<2>> {
    zip(lhs, rhs, Tensor::mul)
}

/// Tensors with equally many rows, side by side.
pub(crate) fn side_by_side(parts: impl IntoIterator<Item = Tensor<2>>) -> Result<Tensor<2>> {
    const OP: &str = "joining features";
    let parts: Vec<DynTensor> = parts.into_iter().map(DynTensor::from).collect();
    for part in &parts {
        ops::check_shape(OP, "a tensor", part, &part.shape_with_rows(parts[0].rows()))?;
        part.check_compatible(OP, &parts[0])?;
    }
    DynTensor::cat_along(1, parts).typed()
}

pub(crate) fn columns(x: Tensor<2>, chosen: Range<usize>) -> Tensor<2> {
    match x.dims() {
        [_, width] if chosen.len() == width => x,
        [rows, _] if rows * chosen.len() == 0 => DynTensor::from(x).emptied(&[rows, chosen.len()]).matrix(),
        _ => x.narrow(1, chosen.start, chosen.len()),
    }
}

/// The columns in `N` equal parts.
pub(crate) fn column_parts<const N: usize>(x: Tensor<2>) -> [Tensor<2>; N] {
    let width = x.dims()[1] / N;
    std::array::from_fn(|part| columns(x.clone(), part * width..(part + 1) * width))
}

/// For each of `vectors`, `[heads, width]`, the dot product of each head of `x` with its row: `[rows, heads]`.
pub(crate) fn head_dots<const N: usize>(x: Tensor<2>, vectors: [&Param<Tensor<2>>; N]) -> Result<[Tensor<2>; N]> {
    let ([rows, _], [heads, width]) = (x.dims(), vectors[0].dims());
    let stacked =
        side_by_side(vectors.map(|vectors| DynTensor::from(vectors.val()).reshape(&[heads * width, 1]).matrix()))?;
    let dots = reshape(ops::matmul_by_head(x, reshape(stacked, [heads, width, N])?)?, [rows * heads, N])?;
    Ok(column_parts(dots).map(|dots| DynTensor::from(dots).reshape(&[rows, heads]).matrix()))
}

/// The matrices of a stack.
pub(crate) fn matrices(stack: Tensor<3>) -> Result<Vec<Tensor<2>>> {
    let [count, rows, columns] = stack.dims();
    let parts = ops::rows::split(stack.into(), &vec![1; count])?;
    parts.into_iter().map(|part| part.reshape(&[rows, columns]).typed()).collect()
}

/// Reduces at least one tensor, element by element.
pub(crate) fn elementwise(reduce: Reduce, mut parts: Vec<Tensor<2>>) -> Result<Tensor<2>> {
    let (count, first) = (parts.len() as f64, parts.remove(0));
    let pair = match reduce {
        Reduce::Max => Tensor::max_pair,
        Reduce::Min => Tensor::min_pair,
        Reduce::Sum | Reduce::Mean => Tensor::add,
        _ => {
            return Err(Error::setting("the reducer across relations", format!("{reduce:?}"), "Sum, Mean, Max or Min"));
        }
    };
    let all = parts.into_iter().try_fold(first, |all, part| zip(all, part, pair))?;
    Ok(if reduce == Reduce::Mean { map(all, |all| all / count) } else { all })
}
