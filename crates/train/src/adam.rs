//! Adam, with its state kept by each parameter's position so that it can be stored.

use burn::{
    module::{Module, ModuleMapper, Param, ParamId},
    optim::{AdamState, AdaptiveMomentumState, GradientsParams, Optimizer},
    tensor::Tensor,
};
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::DynTensor;

use crate::{FusedAdam, TrainConfig};

#[derive(Clone)]
pub(crate) struct Moments {
    pub steps: usize,
    /// Shaped as the parameter is.
    pub tensors: [DynTensor; 2],
}

pub(crate) struct Adam {
    rule: FusedAdam,
    pub learning_rate: f64,
    /// For each parameter that has had a gradient.
    pub moments: Vec<Option<Moments>>,
}

struct Step<'a> {
    adam: &'a mut Adam,
    gradients: GradientsParams,
    /// A table whose gradient is that of these rows.
    partial: Option<(ParamId, Selection)>,
    position: usize,
}

/// A step for some rows. The others keep their values and their moments, as in torch's `SparseAdam`.
fn on_rows<const D: usize>(
    (table, state): (Tensor<D>, Option<AdamState<D>>),
    ids: &Selection,
    step: impl FnOnce(Tensor<D>, Option<AdamState<D>>) -> (Tensor<D>, Option<AdamState<D>>),
) -> embergraph_error::Result<(Tensor<D>, Option<AdamState<D>>)> {
    let zeros = || AdaptiveMomentumState::new(0, table.zeros_like(), table.zeros_like());
    let AdaptiveMomentumState { time, moment_1, moment_2, .. } = state.map_or_else(zeros, |state| state.momentum);
    let rows = |whole: &Tensor<D>| ops::rows::gather(whole.clone().into(), ids)?.typed();
    let (own, stepped) =
        step(rows(&table)?, Some(AdamState::new(AdaptiveMomentumState::new(time, rows(&moment_1)?, rows(&moment_2)?))));
    let new = stepped.expect("Adam has a state").momentum;
    let with = |whole: Tensor<D>, rows: Tensor<D>| ops::rows::overwrite(whole.into(), ids, rows.into())?.typed();
    let state = AdaptiveMomentumState::new(new.time, with(moment_1, new.moment_1)?, with(moment_2, new.moment_2)?);
    Ok((with(table, own)?, Some(AdamState::new(state))))
}

impl ModuleMapper for Step<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let (Adam { rule, learning_rate, moments }, position) = (&mut *self.adam, self.position);
        self.position += 1;
        moments.resize(moments.len().max(self.position), None);
        let Some(gradient) = self.gradients.remove::<D>(param.id) else { return param };
        let state = moments[position].take().map(|Moments { steps, tensors }| {
            let [first, second] = tensors.map(|tensor| tensor.typed().expect("moments are shaped as their parameter"));
            AdamState::new(AdaptiveMomentumState::new(steps, first, second))
        });
        let rows = self.partial.take_if(|(table, _)| *table == param.id);
        param.map(|tensor| {
            let strategy = tensor.gradient_checkpointing_strategy();
            let step = |tensor, state| rule.step(*learning_rate, tensor, gradient, state);
            let (tensor, state) = match rows {
                Some((_, ids)) => {
                    on_rows((tensor.inner(), state), &ids, step).expect("the rows are distinct ones of this table")
                }
                None => step(tensor.inner(), state),
            };
            moments[position] = state.map(|AdamState { momentum }| Moments {
                steps: momentum.time,
                tensors: [momentum.moment_1.into(), momentum.moment_2.into()],
            });
            strategy
                .into_iter()
                .fold(Tensor::from_inner(tensor), Tensor::with_gradient_checkpointing_strategy)
                .require_grad()
        })
    }
}

impl Adam {
    pub fn new(config: &TrainConfig) -> Self {
        let rule = FusedAdam::new().with_weight_decay(config.weight_decay);
        Self { rule, learning_rate: config.learning_rate, moments: Vec::new() }
    }

    pub fn step<M: Module>(
        &mut self,
        model: M,
        gradients: GradientsParams,
        partial: Option<(ParamId, Selection)>,
    ) -> M {
        model.map(&mut Step { adam: self, gradients, partial, position: 0 })
    }
}
