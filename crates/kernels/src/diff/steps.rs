//! Kernel launches that several backward passes share.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    Binary, Reduce,
    backend::run,
    index::Adjacency,
    kernel::{Kernel, Lookup, RowIds, Spmm},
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
    let spmm =
        Spmm { rows: rows.clone(), values: lookup, weights: op.map(|op| (op, Lookup::Edge)), reduce: Reduce::Sum };
    run(Kernel::Spmm(spmm), [values].into_iter().chain(weights).collect(), &shape)
}
