//! The sparse operand of the benchmarks of compressed tensors.

use embergraph::{Result, burn::tensor::Distribution, prelude::*};

/// A square matrix in which each entry of `layout` is filled with the probability `density`. As in
/// the peer's benchmark, it is made from the dense one.
pub fn block_matrix(size: usize, layout: Layout, density: f64, device: &Device) -> Result<CompressedTensor> {
    let [height, width] = layout.block_size();
    let filled = Tensor::<4>::random([size / height, 1, size / width, 1], Distribution::Bernoulli(density), device);
    let values = Tensor::random([size / height, height, size / width, width], Distribution::Normal(0.0, 1.0), device);
    CompressedTensor::from_dense(layout, 0, (values * filled).reshape([size, size]))
}
