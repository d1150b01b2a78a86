//! Expressions of tensors, run on any edges without fields.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Edges, Reduce, Target};
use embergraph_tensor::{DynTensor, Features};

use crate::{
    expression::{Expr, Operand},
    planner::{fitted, plan},
};

pub(crate) fn run(expression: &Expr, reducers: Option<&[Reduce]>, edges: &impl Edges) -> Result<DynTensor> {
    let read = |target: Target, operand: &Operand| match operand {
        Operand::Tensor(tensor) => fitted(edges, target, tensor),
        Operand::Field(_) => {
            Err(Error::unsuited("the operand", "a field", "a tensor, except in a call such as update_all"))
        }
    };
    plan(expression, reducers, edges.topology()?, &read)?.run()
}

impl Expr {
    /// Reduces it over each destination's edges, to `[destinations, ..]`. A destination without edges gets 0.
    pub fn reduce<T: Features>(&self, graph: &impl Edges, reduce: Reduce) -> Result<T> {
        self.reduce_joined(graph, &[reduce])
    }

    /// [`Self::reduce`] by several reducers in one pass, whose results are joined on the last axis.
    pub fn reduce_joined<T: Features>(&self, graph: &impl Edges, reducers: &[Reduce]) -> Result<T> {
        T::from_dyn(run(self, Some(reducers), graph)?)
    }

    /// Its value at each edge, `[edges, ..]`.
    pub fn per_edge<T: Features>(&self, graph: &impl Edges) -> Result<T> {
        T::from_dyn(run(self, None, graph)?)
    }
}
