//! What the benchmarks share.

use std::{error::Error, time::Instant};

use embergraph::prelude::Device;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// The time of the first call, which also builds the indices, and the median of at least three
/// later ones.
pub fn first_and_median_ms(
    step: &mut dyn FnMut() -> embergraph::Result<()>,
    device: &Device,
    budget_ms: f64,
) -> Outcome<[f64; 2]> {
    let mut timed = || -> Outcome<f64> {
        let start = Instant::now();
        step()?;
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let (first, mut times) = (timed()?, Vec::new());
    while times.len() < 3 || (times.iter().sum::<f64>() < budget_ms && times.len() < 100) {
        times.push(timed()?);
    }
    times.sort_by(f64::total_cmp);
    Ok([first, times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])])
}
