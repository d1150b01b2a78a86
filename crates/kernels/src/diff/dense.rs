//! The dense steps of a training epoch.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked};

use super::steps::{bias_grad, finished};
use crate::{
    Activation, Gate, Labels,
    backend::{launch, run},
    kernel::{Finish, Kernel, Output},
};

pub(crate) fn add_bias(x: DynTensor, bias: DynTensor) -> Result<DynTensor> {
    let (tape, [x, bias]) = Tape::open([x, bias])?;
    let (output, bias_like) = (Output::like(&x), Some(Output::like(&bias)));
    let out = finished(&Kernel::Finish, vec![x], Finish { bias: Some(bias), ..Finish::NONE }, output)?;
    tape.close(out, move |grad, [_, of_bias]| Ok([Some(grad.clone()), bias_grad(of_bias, &grad, &bias_like)?]))
}

pub(crate) fn activate(x: DynTensor, gate: Gate) -> Result<DynTensor> {
    let (tape, [x]) = Tape::open([x])?;
    let shape = x.shape();
    let out = run(Kernel::Activate(gate), vec![x], &shape)?;
    // The next layer keeps the output anyway, so the input need not be kept.
    let kept = (gate.activation != Activation::Identity).then(|| out.clone());
    tape.close(out, move |grad, _| {
        let inputs = [grad].into_iter().chain(kept.clone()).collect();
        Ok([Some(run(Kernel::ActivateGrad(gate), inputs, &shape)?)])
    })
}

/// From `[rows, width]` to `[rows, 1]`.
pub(crate) fn row_sums(x: DynTensor) -> Result<DynTensor> {
    let (tape, [x]) = Tape::open([x])?;
    let shape = x.shape();
    let out = run(Kernel::Dot { lhs: None, rhs: None }, vec![x], &[shape[0], 1])?;
    tape.close(out, move |grad, _| Ok([Some(grad.expand(&shape))]))
}

/// From `[rows, width]` to `[1, width]`.
pub(crate) fn column_sums(x: DynTensor) -> Result<DynTensor> {
    let (tape, [x]) = Tape::open([x])?;
    let shape = x.shape();
    tape.close(run(Kernel::ColumnSum, vec![x], &[1, shape[1]])?, move |grad, _| Ok([Some(grad.expand(&shape))]))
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
    let (classes, scale) = (labels.classes.clone(), (labels.num_labelled as f64).recip());
    let outputs = [1, 2].map(|width| Output::new(&[logits.rows(), width], logits.accumulator()));
    let [losses, softmax] =
        launch(Kernel::CrossEntropy { classes: classes.clone(), scale }, vec![logits.clone()], outputs)?;
    let [total] = launch(Kernel::ColumnSum, vec![losses], [Output::new(&[1], logits.dtype())])?;
    tape.close(total, move |grad, _| {
        let kernel = Kernel::CrossEntropyGrad { classes: classes.clone(), scale };
        Ok([Some(run(kernel, vec![logits.clone(), softmax.clone(), grad], &logits.shape())?)])
    })
}

/// A scalar whose backward pass gives `output` the gradient `upstream`.
pub(crate) fn seeded(output: DynTensor, upstream: DynTensor) -> Result<DynTensor> {
    let ((tape, [output]), (_, [upstream])) = (Tape::open([output])?, Tape::open([upstream])?);
    tape.close(output.full_like(&[1], 0.0), move |_, _| Ok([Some(upstream.clone())]))
}
