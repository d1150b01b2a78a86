//! From what each slice gives to the result of the call. A destination whose edges lie in several has several pieces.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Reduce, Topology};
use embergraph_tensor::{DynTensor, Unchecked};

use super::{function::Sliced, slices::Slices};
use crate::{
    expression::{dst, edge},
    scope::Scope,
};

/// What `reduce` needs of each piece.
fn needs(reduce: &Reduce) -> &[Reduce] {
    match reduce {
        Reduce::Variance | Reduce::Deviation => &[Reduce::Mean, Reduce::Variance],
        _ => std::slice::from_ref(reduce),
    }
}

/// An edge from each piece to its destination, and its share of the destination's edges.
fn pieces(scope: &Scope, like: &DynTensor) -> Result<(Topology, DynTensor)> {
    let slices = Slices::of(scope, true);
    let pieces = Vec::from_iter(slices.spans().flat_map(|span| slices.pieces(span)));
    let share = |&(node, length): &(u32, usize)| {
        length as f64 / scope.topology.edges_at(Endpoint::Dst, node as usize).len() as f64
    };
    let shares = like.values_like(&[pieces.len()], pieces.iter().map(share).collect())?;
    let topology =
        Topology::new(1, scope.topology.num_dst(), vec![0u32; pieces.len()], pieces.iter().map(|piece| piece.0))?;
    Ok((topology, shares))
}

impl Sliced {
    pub fn per_edge(&self, scope: &Scope) -> Result<DynTensor> {
        self.recomputed(scope, Vec::new()).map(|[rows, _]| rows)
    }

    pub fn reduced(&self, scope: &Scope, reducers: &[Reduce]) -> Result<DynTensor> {
        let mut partial = Vec::new();
        for &reduce in reducers.iter().flat_map(needs) {
            partial.extend((!partial.contains(&reduce)).then_some(reduce));
        }
        if partial.is_empty() {
            return Err(Error::Empty { op: "reducing messages", what: "reducer" });
        }
        let [rows, message] = self.recomputed(scope, partial.clone())?;
        let ((topology, shares), width) = (pieces(scope, &rows)?, message.width());
        let of_pieces = |reduce: Reduce| {
            let start = width * partial.iter().take_while(|&&other| other != reduce).count();
            edge(&rows).slice(start..start + width)
        };
        let mean = || (of_pieces(Reduce::Mean) * edge(&shares)).reduce::<DynTensor>(&topology, Reduce::Sum);
        let variance = || {
            let squares = of_pieces(Reduce::Variance) + (of_pieces(Reduce::Mean) - dst(mean()?)).square();
            (squares * edge(&shares)).reduce::<DynTensor>(&topology, Reduce::Sum)
        };
        let mut shape = message.shape_with_rows(topology.num_dst());
        shape.resize(shape.len().max(reducers.len().min(2)), 1);
        let merged = |&reduce: &Reduce| {
            let rows = match reduce {
                Reduce::Mean => mean()?,
                Reduce::Variance => variance()?,
                Reduce::Deviation => variance()?.map(|variance| {
                    let is_zero = variance.clone().equal_scalar(0.0);
                    variance.mask_fill(is_zero.clone(), 1.0).sqrt().mask_fill(is_zero, 0.0)
                }),
                _ => of_pieces(reduce).reduce(&topology, reduce)?,
            };
            Ok(rows.cast(message.dtype())?.reshape(&shape))
        };
        Ok(DynTensor::cat_along(shape.len() - 1, reducers.iter().map(merged).collect::<Result<_>>()?))
    }
}
