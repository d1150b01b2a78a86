//! The random numbers of a layer. They are drawn on the host, so one seed serves every device.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use burn::{
    module::Param,
    nn::Linear,
    tensor::{Device, Distribution, Tensor, TensorData},
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

pub(crate) struct Source(Xoshiro256PlusPlus);

impl Source {
    /// Without a seed, one is drawn from the device's generator, so that `Device::seed` decides.
    pub fn new(seed: Option<u64>, device: &Device) -> Self {
        let drawn = || {
            let bytes = Tensor::<1>::random([16], Distribution::Uniform(0.0, 256.0), device).into_data();
            bytes.iter::<f32>().fold(0u64, |seed, byte| seed.rotate_left(5) ^ byte as u64)
        };
        Self(Xoshiro256PlusPlus::seed_from_u64(seed.unwrap_or_else(drawn)))
    }

    pub fn uniform<const D: usize>(&mut self, shape: [usize; D], bound: f32, device: &Device) -> Param<Tensor<D>> {
        let draws = (0..shape.iter().product()).map(|_| bound * (2.0 * self.0.random::<f32>() - 1.0));
        Param::from_tensor(Tensor::from_data(TensorData::new(draws.collect(), shape), device))
    }

    /// Matrices that are uniform within `±sqrt(6 / (rows + columns))`, after Glorot and Bengio.
    pub fn glorot<const D: usize>(&mut self, shape: [usize; D], device: &Device) -> Param<Tensor<D>> {
        self.uniform(shape, (6.0 / (shape[D - 2] + shape[D - 1]) as f32).sqrt(), device)
    }

    /// Weight and bias uniform within `±1 / sqrt(d_input)`, as in torch.
    pub fn linear(&mut self, shape @ [d_input, d_output]: [usize; 2], bias: bool, device: &Device) -> Linear {
        let bound = (d_input.max(1) as f32).sqrt().recip();
        Linear {
            weight: self.uniform(shape, bound, device),
            bias: bias.then(|| self.uniform([d_output], bound, device)),
        }
    }

    /// A Glorot weight, and a bias of 0.
    pub fn glorot_linear(&mut self, shape: [usize; 2], bias: bool, device: &Device) -> Linear {
        Linear { weight: self.glorot(shape, device), bias: bias.then(|| constant([shape[1]], 0.0, device)) }
    }

    pub fn seed(&mut self) -> u64 {
        self.0.random()
    }

    pub fn masks(&mut self) -> Masks {
        Masks(Arc::new(AtomicU64::new(self.seed())))
    }
}

pub(crate) fn constant<const D: usize>(shape: [usize; D], value: f64, device: &Device) -> Param<Tensor<D>> {
    Param::from_tensor(Tensor::full(shape, value, device))
}

/// A stream of dropout masks. Clones of a module draw from the same one.
#[derive(Debug, Clone)]
pub(crate) struct Masks(pub Arc<AtomicU64>);

impl Masks {
    pub fn next_seed(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}
