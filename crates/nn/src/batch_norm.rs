//! Batch norm whose copies keep running statistics of their own.

use burn::{
    module::{Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor},
    nn::{BatchNorm, BatchNormConfig},
    tensor::{Device, Tensor},
};
use embergraph_error::Error;
use embergraph_message::message::{Expr, RowMap, param};

use crate::math::map;

/// Burn's `BatchNorm`, with the same parameter paths. Clones of Burn's share their running
/// statistics, so that training or loading one changes the other. Clones of this do not.
#[derive(Debug)]
pub(crate) struct OwnBatchNorm(BatchNorm);

impl OwnBatchNorm {
    pub(crate) fn new(width: usize, device: &Device) -> Self {
        // Burn panics on a width of 0. A tensor that narrow never reaches the module.
        Self(BatchNormConfig::new(width.max(1)).init(device))
    }
}

pub(crate) fn with_norm(x: Tensor<2>, norm: Option<&OwnBatchNorm>) -> Tensor<2> {
    match norm {
        Some(norm) => map(x, |x| norm.0.forward(x)),
        None => x,
    }
}

impl RowMap for OwnBatchNorm {
    fn map_row(&self, row: Expr) -> Expr {
        let BatchNorm { gamma, beta, training, running_mean, running_var, epsilon, .. } = &self.0;
        let device = gamma.val().device();
        if device.is_autodiff() && training.is_enabled() {
            let needed = "frozen or in inference, since its statistics are those of all edges; use a closure";
            return Error::unsuited("a batch norm in an expression", "training", needed).into();
        }
        let [mean, variance] = [running_mean, running_var].map(|state| param(state.value().to_device(&device)));
        (row - mean) * (param(gamma) / (variance + *epsilon).sqrt()) + param(beta)
    }
}

impl Clone for OwnBatchNorm {
    fn clone(&self) -> Self {
        // `valid` is Burn's one way to a new state under the same id.
        let mut norm = self.0.clone();
        let is_training = norm.gamma.val().device().is_autodiff();
        for state in [&mut norm.running_mean, &mut norm.running_var] {
            *state = match is_training {
                true => state.valid().train(),
                false => state.valid(),
            };
        }
        Self(norm)
    }
}

impl Module for OwnBatchNorm {
    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        self.0.visit(visitor);
    }

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        Self(self.0.map(mapper))
    }

    fn collect_devices(&self, devices: Devices) -> Devices {
        self.0.collect_devices(devices)
    }

    fn fork(self, device: &Device) -> Self {
        Self(self.0.fork(device))
    }

    fn to_device(self, device: &Device) -> Self {
        Self(self.0.to_device(device))
    }

    fn train(self) -> Self {
        Self(self.0.train())
    }

    fn valid(&self) -> Self {
        Self(self.0.valid())
    }

    fn materialize(self) -> Self {
        Self(self.0.materialize())
    }
}

impl ModuleDisplayDefault for OwnBatchNorm {
    fn content(&self, content: Content) -> Option<Content> {
        self.0.content(content)
    }
}

impl ModuleDisplay for OwnBatchNorm {}
