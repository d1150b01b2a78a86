//! Generalised SDDMM. Its gradient is an SpMM for a node operand and an SDDMM for an edge operand.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, saved, when};

use super::steps::{combine, sum_over};
use crate::{
    Binary, Endpoint, Target, Topology,
    backend::run,
    kernel::{Kernel, Lookup, RowIds},
};

fn row_ids(topology: &Topology, target: Target) -> RowIds {
    target.endpoint().map(|end| topology.shared_ends(end))
}

/// Adds up per-edge rows at `target`.
fn collect(topology: &Topology, target: Target, per_edge: DynTensor) -> Result<DynTensor> {
    match target.endpoint() {
        Some(end) => sum_over(topology.adjacency(end), (Lookup::Edge, per_edge), None),
        None => Ok(per_edge),
    }
}

/// Adds up `other * grad` at `target`. The gradient is per edge, and narrow.
fn collect_product(
    topology: &Topology,
    target: Target,
    (at, other): (Target, DynTensor),
    grad: DynTensor,
) -> Result<DynTensor> {
    let weights = Some((Binary::Mul, grad.clone()));
    match (target.endpoint(), at.endpoint()) {
        (Some(end), None) => sum_over(topology.adjacency(end), (Lookup::Edge, other), weights),
        (Some(end), Some(at)) if at != end => sum_over(topology.adjacency(end), (Lookup::Neighbor, other), weights),
        _ => {
            let products = combine(Binary::Mul, grad.rows(), (row_ids(topology, at), other), (None, grad))?;
            collect(topology, target, products)
        }
    }
}

/// `lhs op rhs` on each edge, for operands whose rows have one shape.
pub(crate) fn sddmm(
    topology: &Topology,
    op: Binary,
    (left, lhs): (Target, DynTensor),
    (right, rhs): (Target, DynTensor),
) -> Result<DynTensor> {
    let (tape, [lhs, rhs]) = Tape::open([lhs, rhs])?;
    let linear = matches!(op, Binary::Add | Binary::Sub);
    let kept_lhs = (!linear && tape.tracks(1)).then(|| lhs.clone());
    let kept_rhs = (!linear).then(|| rhs.clone());

    let mut shape = lhs.shape_with_rows(topology.num_edges());
    if op == Binary::Dot {
        *shape.last_mut().expect("a tensor has an axis") = 1;
    }
    let incoming = || Kernel::EdgeDot(topology.adjacency(Endpoint::Dst).clone());
    let [lhs_ids, rhs_ids] = [left, right].map(|target| row_ids(topology, target));
    let out = match (op, left, right) {
        (Binary::Dot, Target::Src, Target::Dst) => run(incoming(), vec![lhs, rhs], &shape),
        (Binary::Dot, Target::Dst, Target::Src) => run(incoming(), vec![rhs, lhs], &shape),
        (Binary::Dot, ..) => run(Kernel::Dot { lhs: lhs_ids, rhs: rhs_ids }, vec![lhs, rhs], &shape),
        _ => run(Kernel::Combine { op, lhs: lhs_ids, rhs: rhs_ids }, vec![lhs, rhs], &shape),
    }?;

    let topology = topology.clone();
    tape.close(out, move |grad, [of_lhs, of_rhs]| {
        let product = |target, other| collect_product(&topology, target, other, grad.clone());
        let lhs_grad = || match op {
            Binary::Add | Binary::Sub => collect(&topology, left, grad.clone()),
            Binary::Mul | Binary::Dot => product(left, (right, saved(&kept_rhs))),
            Binary::Div => product(left, (right, saved(&kept_rhs).map(|rhs| rhs.recip()))),
        };
        let rhs_grad = || match op {
            Binary::Add => collect(&topology, right, grad.clone()),
            Binary::Sub => Ok(collect(&topology, right, grad.clone())?.negated()),
            Binary::Mul | Binary::Dot => product(right, (left, saved(&kept_lhs))),
            // Divided edge by edge, so that a node without edges gets 0 even if its divisor is 0.
            Binary::Div => {
                let divisor = || (row_ids(&topology, right), saved(&kept_rhs));
                let divide = |rows: DynTensor| combine(Binary::Div, rows.rows(), (None, rows), divisor());
                let scaled = divide(divide(grad.clone())?)?;
                Ok(collect_product(&topology, right, (left, saved(&kept_lhs)), scaled)?.negated())
            }
        };
        Ok([when(of_lhs, lhs_grad)?, when(of_rhs, rhs_grad)?])
    })
}

/// Each edge's row of `values` at its `end`.
pub(crate) fn gather_end(topology: &Topology, end: Endpoint, values: DynTensor) -> Result<DynTensor> {
    let (tape, [values]) = Tape::open([values])?;
    let shape = values.shape_with_rows(topology.num_edges());
    let out = run(Kernel::Gather(topology.shared_ends(end)), vec![values], &shape)?;
    let topology = topology.clone();
    tape.close(out, move |grad, _| Ok([Some(collect(&topology, end.into(), grad)?)]))
}
