//! Edge expressions, and sliced closures.

mod calls;
mod corners;
mod drawn;
mod plans;
mod sliced;

use embergraph::prelude::*;

use crate::support::*;

const ALL_REDUCERS: [Reduce; 6] =
    [Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Min, Reduce::Variance, Reduce::Deviation];

fn leaves<const N: usize>(seed: u64, shapes: [[usize; 2]; N], device: &Device) -> [Tensor<2>; N] {
    let mut random = Random::new(seed);
    shapes.map(|shape| leaf(&random.tensor(shape), device))
}
