//! Times Embergraph on the workloads of `peer_bench.py`, and prints the same JSON lines.

#[path = "../block_matrix.rs"]
mod block_matrix;
mod models;
#[path = "../timing.rs"]
mod timing;
mod workloads;

use std::{
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use clap::Parser;
use embergraph::prelude::*;
use timing::{Machine, Outcome, first_and_median_ms};
use workloads::{Input, Step};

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
    #[command(flatten)]
    machine: Machine,
    #[arg(long, hide = true)]
    one: Option<String>,
}

const MEGABYTE: f64 = 1024.0 * 1024.0;

/// A size in `/proc/self/status`; NaN, which prints as null, where there is no such file.
fn resident_mb(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kilobytes.unwrap_or(f64::NAN) / 1024.0
}

/// The most that a GPU's tensors held while a second thread watched some more calls.
fn sampled_peak_mb(step: &mut Step, device: &Device) -> Outcome<f64> {
    let done = AtomicBool::new(false);
    let in_use = || device.memory_pool_usage().filter(|_| !done.load(Relaxed)).map(|usage| usage.bytes_in_use);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| std::iter::from_fn(in_use).max());
        let outcome = (0..50).try_for_each(|_| step());
        done.store(true, Relaxed);
        outcome?;
        Ok(watcher.join().ok().flatten().map_or(f64::NAN, |bytes| bytes as f64 / MEGABYTE))
    })
}

fn run_one(name: &str, arguments: &Arguments) -> Outcome<()> {
    let [kind, graph, width] = name.split('/').collect::<Vec<_>>()[..] else {
        return Err("a name is kind/graph/width".into());
    };
    let (device, at_start) = (arguments.machine.open()?, resident_mb("VmRSS:"));
    let folder = if graph == "cora" { arguments.data.join("planetoid/cora") } else { arguments.graphs.join(graph) };
    let input = if graph == "none" { None } else { Some(Input::new(NodeDataset::open(folder, &device)?, kind)?) };
    let mut step = match &input {
        Some(input) => workloads::make(kind, input, width.parse()?),
        None => workloads::bsr_mm(width.parse()?, &device),
    }?;
    let [first_ms, ms] = first_and_median_ms(&mut step, &device, 2000.0)?.map(|ms| (ms * 1e3).round() / 1e3);
    let whole = |mb: f64| mb.is_finite().then_some(mb.round() as u64);
    let mut line = serde_json::json!({"workload": name, "system": "embergraph", "ms": ms, "first_ms": first_ms});
    if let Some(pool) = device.memory_pool_usage() {
        line["reserved_mb"] = whole(pool.bytes_reserved as f64 / MEGABYTE).into();
        line["peak_mb"] = whole(sampled_peak_mb(&mut step, &device)?).into();
    } else {
        line["peak_mb"] = whole(resident_mb("VmHWM:") - at_start).into();
    }
    println!("{line}");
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
