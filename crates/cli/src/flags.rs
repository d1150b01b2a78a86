//! The flags that several commands have.

use clap::{Args, value_parser};
use embergraph::{
    DeviceName, burn::tensor::FloatDType, open_device, open_device_at, prelude::Device, software_adapter,
};

use crate::output::{Outcome, tell};

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// The number of threads; it does not change the result [default: all cores]
    #[arg(long, value_name = "T", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl Running {
    pub fn start(&self) -> Outcome {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build_global()?)
    }
}

/// For a command that runs a network.
#[derive(Args)]
pub struct Computing {
    #[command(flatten)]
    pub running: Running,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value = "cpu", help_heading = "Running")]
    pub device: DeviceName,
}

impl Computing {
    pub fn start(&self) -> Outcome<Device> {
        self.start_on(None)
    }

    /// With the number of a GPU.
    pub fn start_on(&self, index: Option<usize>) -> Outcome<Device> {
        self.running.start()?;
        let device = index.map_or_else(|| open_device(self.device), |index| open_device_at(self.device, index))?;
        if let Some(name) = software_adapter(&device) {
            tell(format!("warning: the adapter {name:?} is software, and no GPU; --device cpu is much faster"));
        }
        Ok(device)
    }
}

#[derive(Args)]
pub struct Stored {
    /// Store the features as 16-bit floats: half the size, three digits, and at most 65,504
    #[arg(long)]
    f16: bool,
}

impl Stored {
    pub fn dtype(&self) -> FloatDType {
        if self.f16 { FloatDType::F16 } else { FloatDType::F32 }
    }
}

/// The first of `flags` that is paired with true.
pub fn first_given(flags: impl IntoIterator<Item = (&'static str, bool)>) -> Option<&'static str> {
    flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
}
