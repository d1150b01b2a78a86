//! The dense steps of a training epoch.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, saved, when};

use crate::{
    Activation, DropoutMask, Labels,
    backend::{launch, run},
    kernel::{Kernel, Output},
};

/// `[rows, inner]` times `[inner, columns]`.
pub(crate) fn matmul(lhs: DynTensor, rhs: DynTensor) -> Result<DynTensor> {
    let product = |transpose_lhs, transpose_rhs| Kernel::Matmul { transpose_lhs, transpose_rhs };
    let (tape, [lhs, rhs]) = Tape::open([lhs, rhs])?;
    let (lhs_shape, rhs_shape) = (lhs.shape(), rhs.shape());
    let (kept_lhs, kept_rhs) = (tape.tracks(1).then(|| lhs.clone()), tape.tracks(0).then(|| rhs.clone()));
    let out = run(product(false, false), vec![lhs, rhs], &[lhs_shape[0], rhs_shape[1]])?;
    tape.close(out, move |grad, [of_lhs, of_rhs]| {
        Ok([
            when(of_lhs, || run(product(false, true), vec![grad.clone(), saved(&kept_rhs)], &lhs_shape))?,
            when(of_rhs, || run(product(true, false), vec![saved(&kept_lhs), grad], &rhs_shape))?,
        ])
    })
}

pub(crate) fn add_bias(x: DynTensor, bias: DynTensor) -> Result<DynTensor> {
    let (tape, [x, bias]) = Tape::open([x, bias])?;
    let (shape, bias_shape) = (x.shape(), bias.shape());
    tape.close(run(Kernel::AddBias, vec![x, bias], &shape)?, move |grad, [_, of_bias]| {
        let bias_grad = when(of_bias, || run(Kernel::ColumnSum, vec![grad.clone()], &bias_shape))?;
        Ok([Some(grad), bias_grad])
    })
}

pub(crate) fn activate(x: DynTensor, activation: Activation, mask: DropoutMask) -> Result<DynTensor> {
    let (tape, [x]) = Tape::open([x])?;
    let shape = x.shape();
    let out = run(Kernel::Activate(activation, mask), vec![x], &shape)?;
    // The next layer keeps the output anyway, so the input need not be kept.
    let kept = (activation != Activation::Identity).then(|| out.clone());
    tape.close(out, move |grad, _| {
        let inputs = [grad].into_iter().chain(kept.clone()).collect();
        Ok([Some(run(Kernel::ActivateGrad(activation, mask), inputs, &shape)?)])
    })
}

pub(crate) fn with_slope(
    x: DynTensor,
    function: impl FnOnce(Tensor<1>) -> Tensor<1>,
    slope: fn(Tensor<1>, Tensor<1>) -> Tensor<1>,
) -> Result<DynTensor> {
    let (tape, [x]) = Tape::open([x])?;
    let out = x.clone().map(function);
    tape.close(out.clone(), move |grad, _| {
        Ok([Some(grad.map(|grad| grad * slope(x.clone().flat(), out.clone().flat())))])
    })
}

pub(crate) fn cross_entropy(logits: DynTensor, labels: &Labels) -> Result<DynTensor> {
    let (tape, [logits]) = Tape::open([logits])?;
    let kernel = Kernel::CrossEntropy { classes: labels.classes.clone(), scale: (labels.num_labelled as f64).recip() };
    let outputs = [Output::new(&[logits.rows(), 1], logits.accumulator()), Output::like(&logits)];
    let total = Output::new(&[1], logits.dtype());
    let [losses, slopes] = launch(kernel, vec![logits], outputs)?;
    let [total] = launch(Kernel::ColumnSum, vec![losses], [total])?;
    tape.close(total, move |grad, _| Ok([Some(slopes.clone().map(|slopes| slopes * grad.flat()))]))
}

/// A scalar whose backward pass gives `output` the gradient `upstream`.
pub(crate) fn seeded(output: DynTensor, upstream: DynTensor) -> Result<DynTensor> {
    let ((tape, [output]), (_, [upstream])) = (Tape::open([output])?, Tape::open([upstream])?);
    tape.close(output.full_like(&[1], 0.0), move |_, _| Ok([Some(upstream.clone())]))
}
