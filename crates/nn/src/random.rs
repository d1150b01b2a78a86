//! The random numbers of a layer. They are drawn on the host, so one seed serves every device.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use burn::{
    module::Param,
    tensor::{Device, Distribution, Tensor, TensorData},
};
use embergraph_kernels::{DropoutMask, KernelError};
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

    /// Uniform within `±sqrt(6 / (rows + columns))`, after Glorot and Bengio.
    pub fn glorot(&mut self, shape @ [rows, columns]: [usize; 2], device: &Device) -> Param<Tensor<2>> {
        let bound = (6.0 / (rows + columns) as f32).sqrt();
        let values: Vec<f32> = (0..rows * columns).map(|_| bound * (2.0 * self.0.random::<f32>() - 1.0)).collect();
        Param::from_tensor(Tensor::from_data(TensorData::new(values, shape), device))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.random()
    }

    pub fn masks(&mut self) -> Masks {
        Masks(Arc::new(AtomicU64::new(self.seed())))
    }
}

/// A stream of dropout masks. Clones of a module draw from the same one.
#[derive(Debug, Clone)]
pub(crate) struct Masks(Arc<AtomicU64>);

impl Masks {
    pub fn next(&self, probability: f64, training: bool) -> Result<DropoutMask, KernelError> {
        let mask = DropoutMask::new(probability, self.0.fetch_add(u64::from(training), Ordering::Relaxed))?;
        Ok(if training { mask } else { DropoutMask::KEEP_ALL })
    }
}
