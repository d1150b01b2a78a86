//! What the benchmarks share.

use std::{error::Error, time::Instant};

use embergraph::{DeviceName, open_device, prelude::Device};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(clap::Args)]
pub struct Machine {
    /// [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    pub device: DeviceName,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Machine {
    /// Starts the threads, and opens the device.
    pub fn open(&self) -> Outcome<Device> {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build_global()?;
        Ok(open_device(self.device)?)
    }
}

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
