//! Adam in one kernel for each parameter.

use burn::{
    config::Config,
    optim::{AdamState, AdaptiveMomentumState, LearningRate, ModuleOptimizer, Optimizer},
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{AdamStep, ops};
use embergraph_tensor::DynTensor;

/// Adam as one of Burn's optimizers, with torch's defaults. It takes one pass over each parameter where Burn's own takes
/// a dozen, which on a small graph is much of an epoch. Its state is that of Burn's.
///
/// ```
/// use embergraph::{burn::optim::GradientsParams, prelude::*, train::FusedAdam};
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex().autodiff());
/// let (layer, mut optimizer) = (GcnConvConfig::new(8, 4).init(&device), FusedAdam::new().with_weight_decay(5e-4).init());
/// let gradients = layer.forward(&g, Tensor::<2>::ones([3, 8], &device))?.sum().backward();
/// let gradients = GradientsParams::from_grads(gradients, &layer);
/// let layer = optimizer.step(0.01, layer, gradients);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Panics
/// As Burn's does, for a gradient or a state of another shape, dtype or device than its parameter.
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct FusedAdam {
    /// The share of the first moment that a step keeps.
    #[config(default = 0.9)]
    pub beta_1: f64,
    /// The share of the second moment that a step keeps.
    #[config(default = 0.999)]
    pub beta_2: f64,
    /// What is added to the root of the second moment.
    #[config(default = 1e-8)]
    pub epsilon: f64,
    /// The L2 penalty.
    #[config(default = 0.0)]
    pub weight_decay: f64,
}

impl FusedAdam {
    /// The optimizer for a module.
    pub fn init(&self) -> ModuleOptimizer {
        self.clone().into()
    }

    fn stepped<const D: usize>(
        &self,
        rate: f64,
        time: usize,
        tensors: [Tensor<D>; 4],
    ) -> Result<(Tensor<D>, AdamState<D>)> {
        let betas = [self.beta_1, self.beta_2];
        let [first, second] = betas.map(|beta| 1.0 - beta.powf(time as f64));
        let step = AdamStep {
            betas,
            rate: rate * second.sqrt() / first,
            epsilon: self.epsilon * second.sqrt(),
            decay: self.weight_decay,
        };
        let [tensor, first, second] = ops::adam(step, tensors.map(DynTensor::from))?.map(DynTensor::typed);
        Ok((tensor?, AdamState::new(AdaptiveMomentumState::new(time, first?, second?))))
    }
}

impl Optimizer for FusedAdam {
    type State<const D: usize> = AdamState<D>;

    fn step<const D: usize>(
        &self,
        rate: LearningRate,
        tensor: Tensor<D>,
        grad: Tensor<D>,
        state: Option<AdamState<D>>,
    ) -> (Tensor<D>, Option<AdamState<D>>) {
        let earlier = state.map_or_else(
            || AdaptiveMomentumState::new(0, grad.zeros_like(), grad.zeros_like()),
            |state| state.momentum,
        );
        let stepped = self.stepped(rate, earlier.time + 1, [tensor, grad, earlier.moment_1, earlier.moment_2]);
        stepped.map(|(tensor, state)| (tensor, Some(state))).unwrap_or_else(|error| panic!("{error}"))
    }

    fn to_device<const D: usize>(state: AdamState<D>, device: &Device) -> AdamState<D> {
        AdamState::new(state.momentum.to_device(device))
    }
}
