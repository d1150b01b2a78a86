//! Times Embergraph on the workloads of `peer_bench.py`, and prints the same JSON lines.

mod models;
mod workloads;

use std::{error::Error, path::PathBuf, process::Command, time::Instant};

use clap::Parser;
use embergraph::{DeviceName, open_device, prelude::*};
use workloads::{Input, Step};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// The folder that make_graphs.py wrote
    #[arg(long)]
    graphs: PathBuf,
    /// The folder that holds planetoid/cora
    #[arg(long)]
    data: PathBuf,
    /// Run only the workloads whose name matches
    #[arg(long, value_name = "REGEX", default_value = "")]
    only: regex_lite::Regex,
    /// [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    #[arg(long, hide = true)]
    one: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A size in `/proc/self/status`; NaN, which prints as null, where there is no such file.
fn resident_mb(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kilobytes.unwrap_or(f64::NAN) / 1024.0
}

/// The time of the first call, which also builds the indices, and the median of the later ones.
fn first_and_median_ms(step: &mut Step, device: &Device) -> Outcome<[f64; 2]> {
    let mut timed = || -> Outcome<f64> {
        let start = Instant::now();
        step()?;
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let (first, mut times) = (timed()?, Vec::new());
    while times.len() < 3 || (times.iter().sum::<f64>() < 2000.0 && times.len() < 100) {
        times.push(timed()?);
    }
    times.sort_by(f64::total_cmp);
    Ok([first, times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])])
}

fn run_one(name: &str, arguments: &Arguments) -> Outcome<()> {
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.unwrap_or(0)).build_global()?;
    let [kind, graph, width] = name.split('/').collect::<Vec<_>>()[..] else {
        return Err("a name is kind/graph/width".into());
    };
    let (device, at_start) = (open_device(arguments.device)?, resident_mb("VmRSS:"));
    let folder = if graph == "cora" { arguments.data.join("planetoid/cora") } else { arguments.graphs.join(graph) };
    let input = Input::new(NodeDataset::open(folder, &device)?)?;
    let mut step = workloads::make(kind, &input, width.parse()?)?;
    let [first_ms, ms] = first_and_median_ms(&mut step, &device)?.map(|ms| (ms * 1e3).round() / 1e3);
    let on_device = device.memory_pool_usage().map(|usage| usage.bytes_reserved as f64 / f64::from(1 << 20));
    let peak_mb = on_device.unwrap_or_else(|| resident_mb("VmHWM:") - at_start);
    let peak_mb = peak_mb.is_finite().then_some(peak_mb.round() as u64);
    println!(
        "{}",
        serde_json::json!({"workload": name, "system": "embergraph", "ms": ms, "peak_mb": peak_mb, "first_ms": first_ms})
    );
    Ok(())
}

fn main() -> Outcome<()> {
    let arguments = Arguments::parse();
    if let Some(name) = &arguments.one {
        return run_one(name, &arguments);
    }
    for name in workloads::NAMES.into_iter().filter(|name| arguments.only.is_match(name)) {
        let process =
            Command::new(std::env::current_exe()?).args(std::env::args_os().skip(1)).args(["--one", name]).status()?;
        if !process.success() {
            return Err(format!("{name} failed: {process}").into());
        }
    }
    Ok(())
}
