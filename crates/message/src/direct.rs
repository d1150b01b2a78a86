//! Expressions of tensors, run on any edges without fields.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Edges, Reduce, Target, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use crate::{
    expression::{Expr, Operand, param},
    planner::{Steps, fitted, plan},
};

fn planned(expression: &Expr, reducers: Option<&[Reduce]>, edges: &impl Edges) -> Result<Steps> {
    let read = |target: Target, operand: &Operand| match operand {
        Operand::Tensor(tensor) => fitted(edges, target, tensor),
        Operand::Field(_) => {
            Err(Error::unsuited("the operand", "a field", "a tensor, except in a call such as update_all"))
        }
    };
    plan(expression, reducers, edges.topology()?, &read)
}

pub(crate) fn run(expression: &Expr, reducers: Option<&[Reduce]>, edges: &impl Edges) -> Result<DynTensor> {
    planned(expression, reducers, edges)?.run()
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

    /// Its sum over all edges, as one row: `[1, ..]`.
    pub fn total<T: Features>(&self, graph: &impl Edges) -> Result<T> {
        T::from_dyn(planned(self, Some(&[Reduce::Sum]), graph)?.totalled().run()?)
    }

    /// The mean and the variance of each element over all edges, as a batch norm needs them. Without edges both are 0.
    pub fn moments(&self, graph: &impl Edges) -> Result<[Tensor<1>; 2]> {
        let (row, share) = (self.flatten(), (graph.topology()?.num_edges().max(1) as f64).recip());
        // The variance has no slope by the mean, so a constant serves.
        let mean = planned(&(&row * share), Some(&[Reduce::Sum]), graph)?.totalled().without_gradients()?.run()?;
        let width = mean.elements();
        let both: DynTensor = (row.concat((&row - param(mean.flat())).square()) * share).total(graph)?;
        let mut parts = ops::rows::split(both.reshape(&[2 * width]), &[width; 2])?;
        Ok([parts.remove(0).typed()?, parts.remove(0).typed()?])
    }
}
