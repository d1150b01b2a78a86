use std::sync::atomic::AtomicU64;

use burn::{
    config::Config,
    module::{Flag, Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Activation, DropoutMask, Gate, ops};
use embergraph_message::message::{Expr, RowMap};
use embergraph_sparse::SparseMatrix;

use crate::{
    nodes::{LayerInput, NodeInput},
    random::{Masks, Source},
};

/// The settings of a [`FusedDropout`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct FusedDropoutConfig {
    /// The chance that an element is dropped: at least 0 and below 1.
    pub probability: f64,
    /// What is applied first.
    #[config(default = "Activation::Identity")]
    pub activation: Activation,
    /// The seed of the masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl FusedDropoutConfig {
    /// Makes the module.
    pub fn init(&self, device: &Device) -> FusedDropout {
        FusedDropout {
            probability: self.probability,
            activation: self.activation,
            training: Param::from_bool(true),
            masks: Source::new(self.seed, device).masks(),
        }
    }
}

/// An activation and then dropout, in one pass that stores no mask.
///
/// Like Burn's `Dropout` it drops only on an autodiff device, and not after `valid` or `freeze`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct FusedDropout {
    probability: f64,
    #[module(skip)]
    activation: Activation,
    training: Param<Flag>,
    #[module(skip)]
    masks: Masks,
}

impl FusedDropout {
    /// Applies the activation and, in training, a new mask.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Result<Tensor<D>> {
        let mask = self.next_mask(&x.device())?;
        ops::activate(x, self.activation, mask)
    }

    /// [`Self::forward`] on the stored values of a sparse matrix. A dropped entry stays, as 0.
    pub fn forward_sparse<const D: usize>(&self, x: &SparseMatrix<D>) -> Result<SparseMatrix<D>> {
        x.with_values(self.forward(x.values())?)
    }

    /// [`Self::forward`] or [`Self::forward_sparse`] for a layer's input. On the processor it costs no pass of its own
    /// where the layer starts with a product, which applies it as it reads the rows, forward and backward.
    pub fn forward_input(&self, x: impl LayerInput) -> Result<NodeInput> {
        x.into().map(|rows| {
            let mask = self.next_mask(&rows.stored()?.device())?;
            rows.after(Gate::new(self.activation, mask))
        })
    }

    /// The seed of the next mask, for a checkpoint to store and restore.
    pub fn position(&self) -> &AtomicU64 {
        &self.masks.0
    }

    pub(crate) fn next_mask(&self, device: &Device) -> Result<DropoutMask> {
        let draw = self.next_draw(device)?;
        draw.map_or(Ok(DropoutMask::KEEP_ALL), |(probability, seed)| DropoutMask::new(probability, seed))
    }

    /// In training, the probability and a new seed.
    pub(crate) fn next_draw(&self, device: &Device) -> Result<Option<(f64, u64)>> {
        DropoutMask::new(self.probability, 0)?;
        Ok(self.is_training(device).then(|| (self.probability, self.masks.next_seed())))
    }

    pub(crate) fn drops_any(&self, device: &Device) -> bool {
        self.probability > 0.0 && self.is_training(device)
    }

    fn is_training(&self, device: &Device) -> bool {
        self.training.is_enabled() && device.is_autodiff()
    }
}

impl RowMap for FusedDropout {
    fn map_row(&self, row: Expr) -> Expr {
        let (row, drops) = (row.activate(self.activation), self.training.is_enabled());
        match DropoutMask::new(self.probability, if drops { self.masks.next_seed() } else { 0 }) {
            Ok(mask) if drops => row.dropout(mask),
            Ok(_) => row,
            Err(error) => error.into(),
        }
    }
}

impl Source {
    pub fn dropout(&mut self, probability: f64) -> FusedDropoutConfig {
        FusedDropoutConfig::new(probability).with_seed(Some(self.seed()))
    }
}
