//! Adam, with its state kept by each parameter's position so that it can be stored.

use burn::{
    module::{Module, ModuleMapper, Param},
    optim::{AdamState, AdaptiveMomentumState, GradientsParams, Optimizer},
    tensor::Tensor,
};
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
    learning_rate: f64,
    /// For each parameter that has had a gradient.
    pub moments: Vec<Option<Moments>>,
}

struct Step<'a> {
    adam: &'a mut Adam,
    gradients: GradientsParams,
    position: usize,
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
        param.map(|tensor| {
            let strategy = tensor.gradient_checkpointing_strategy();
            let (tensor, state) = rule.step(*learning_rate, tensor.inner(), gradient, state);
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

    pub fn step<M: Module>(&mut self, model: M, gradients: GradientsParams) -> M {
        model.map(&mut Step { adam: self, gradients, position: 0 })
    }
}
