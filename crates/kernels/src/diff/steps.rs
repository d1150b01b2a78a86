//! Kernel launches that several backward passes share.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, saved};

use crate::{
    Binary,
    backend::{has_nothing_to_read, is_on_gpu, launch, run},
    index::Adjacency,
    kernel::{Finish, Kernel, Lookup, Output, RowIds, Spmm},
};

/// `rows` rows of `lhs op rhs`, where `rhs` is narrow.
pub(super) fn combine(
    op: Binary,
    rows: usize,
    lhs: (RowIds, DynTensor),
    rhs: (RowIds, DynTensor),
) -> Result<DynTensor> {
    let shape = lhs.1.shape_with_rows(rows);
    run(Kernel::Combine { op, lhs: lhs.0, rhs: rhs.0 }, vec![lhs.1, rhs.1], &shape)
}

/// The gradient of a divisor, from the sums of the quotient's gradient times the dividend.
pub(super) fn quotient_rule(sums: DynTensor, divisor: DynTensor) -> Result<DynTensor> {
    let divide = |sums: DynTensor| combine(Binary::Div, sums.rows(), (None, sums), (None, divisor.clone()));
    Ok(divide(divide(sums)?)?.negated())
}

/// Sums `values`, each combined with its narrow weight if there is one, over each row's edges.
pub(super) fn sum_over(
    rows: &Arc<Adjacency>,
    (lookup, values): (Lookup, DynTensor),
    weights: Option<(Binary, DynTensor)>,
) -> Result<DynTensor> {
    let shape = values.shape_with_rows(rows.num_rows());
    let (op, weights) = weights.unzip();
    let spmm = Spmm { weights: op.map(|op| (op, Lookup::Edge)), ..Spmm::sum(rows.clone(), lookup) };
    run(Kernel::Spmm(spmm), [values].into_iter().chain(weights).collect(), &shape)
}

/// Runs the kernel that `make` gives. Where that cannot finish its own rows, a second kernel does.
pub(super) fn finished(
    make: &dyn Fn(Finish) -> Kernel,
    mut inputs: Vec<DynTensor>,
    finish: Finish<DynTensor>,
    output: Output,
) -> Result<DynTensor> {
    let bare = make(Finish::NONE);
    let is_apart = match bare {
        Kernel::Finish(_) => false,
        Kernel::Matmul(_) if is_on_gpu(&inputs[0]) => true,
        _ => has_nothing_to_read(&bare, &inputs),
    };
    if is_apart && !finish.is_none() {
        let [rows] = launch(bare, inputs, [output.clone()])?;
        // Only zeros meet a gate here.
        return finished(&Kernel::Finish, vec![rows], Finish { gate: None, ..finish }, output);
    }
    let finish = finish.map(|operand| {
        inputs.push(operand);
        inputs.len() - 1
    });
    launch(make(finish), inputs, [output]).map(|[rows]| rows)
}

/// [`Tape::open`] where all inputs but the first may be absent. Such a one wants no gradient.
pub(super) fn open_some<const N: usize>(
    mut inputs: [Option<DynTensor>; N],
) -> Result<(Tape<N>, [Option<DynTensor>; N])> {
    let (_, [constant]) = Tape::open([saved(&inputs[0])])?;
    let is_there = inputs.each_ref().map(Option::is_some);
    let (tape, values) = Tape::open(inputs.each_mut().map(|input| input.take().unwrap_or_else(|| constant.clone())))?;
    inputs
        .iter_mut()
        .zip(values)
        .zip(is_there)
        .for_each(|((input, value), is_there)| *input = is_there.then_some(value));
    Ok((tape, inputs))
}

pub(super) fn bias_grad(wanted: bool, grad: &DynTensor, bias: &Option<Output>) -> Result<Option<DynTensor>> {
    let sum = |bias: Output| launch(Kernel::ColumnSum, vec![grad.clone()], [bias]).map(|[sum]| sum);
    bias.clone().filter(|_| wanted).map(sum).transpose()
}
