//! Runs each workload in a process of its own.

#[path = "../../block_matrix.rs"]
mod block_matrix;
mod expressions;
mod input;
mod models;
mod probe;
mod sampled;
#[path = "../../timing.rs"]
pub mod timing;
mod tree;
mod work;
mod workloads;

use std::{
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use clap::Parser;
use embergraph::prelude::*;
use input::Input;
use timing::{Machine, Outcome, first_and_median_ms};
use work::Work;
use workloads::Step;

#[derive(Parser)]
struct Arguments {
    /// The folder that make_graphs.py wrote
    #[arg(long)]
    graphs: PathBuf,
    /// The folder that holds planetoid/cora
    #[arg(long, required_unless_present = "expressions", conflicts_with = "expressions")]
    data: Option<PathBuf>,
    /// Time the edge expressions in this file, and not the usual workloads
    #[arg(long, value_name = "FILE")]
    expressions: Option<PathBuf>,
    /// Give the expressions each edge this many times
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "data")]
    edge_copies: usize,
    /// Run only the workloads whose name matches
    #[arg(long, value_name = "REGEX", default_value = "")]
    only: regex_lite::Regex,
    #[command(flatten)]
    machine: Machine,
    #[arg(long, hide = true)]
    one: Option<String>,
    /// What the probe measured.
    #[arg(long, hide = true, num_args = 2)]
    rates: Vec<f64>,
}

const LARGEST: [&str; 2] = ["arxiv_times_10", "products_size"];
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

/// A workload's step, and the least that it does or, for an expression, holds.
fn make(name: &str, arguments: &Arguments, device: &Device) -> Outcome<(Step, Work, Option<usize>)> {
    if let (Some(file), Some(name)) = (&arguments.expressions, name.strip_prefix("expression/")) {
        let workload = expressions::read(file)?.remove(name).ok_or("there is no such expression")?;
        let (step, bytes) =
            expressions::make(workload, &arguments.graphs.join("arxiv_size"), arguments.edge_copies, device)?;
        return Ok((step, Work::default(), Some(bytes)));
    }
    let ([kind, graph, width], Some(data)) = (&name.split('/').collect::<Vec<_>>()[..], &arguments.data) else {
        return Err("a name is kind/graph/width".into());
    };
    let (step, work) = match *graph {
        "none" => workloads::without_graph(kind, width.parse()?, device),
        "cora" => workloads::make(kind, Input::cora(&data.join("planetoid/cora"), device)?, width.parse()?),
        _ => workloads::make(kind, Input::generated(&arguments.graphs.join(graph), device)?, width.parse()?),
    }?;
    Ok((step, work, None))
}

fn run_one(system: &str, name: &str, arguments: &Arguments) -> Outcome<()> {
    let (device, at_start) = (arguments.machine.open()?, resident_mb("VmRSS:"));
    let (mut step, work, held) = make(name, arguments, &device)?;
    let rounded = |value: f64| (value * 1e3).round() / 1e3;
    let [first_ms, ms] = first_and_median_ms(&mut step, &device, 2000.0)?.map(rounded);
    let whole = |mb: f64| mb.is_finite().then_some(mb.round() as u64);
    let mut line = serde_json::json!({"workload": name, "system": system, "ms": ms, "first_ms": first_ms});
    if let Some(pool) = device.memory_pool_usage() {
        line["reserved_mb"] = whole(pool.bytes_reserved as f64 / MEGABYTE).into();
        line["peak_mb"] = whole(sampled_peak_mb(&mut step, &device)?).into();
    } else {
        line["peak_mb"] = whole(resident_mb("VmHWM:") - at_start).into();
    }
    if let Some(bytes) = held {
        line["tensors_mb"] = whole(bytes as f64 / MEGABYTE).into();
    }
    if let [read, arithmetic] = arguments.rates[..]
        && work.bytes > 0
    {
        let ms = |amount: usize, rate: f64| amount as f64 / rate / 1e6;
        line["limit_ms"] = rounded(ms(work.flops, arithmetic).max(ms(work.bytes, read))).into();
        line["gather_ms"] = rounded(ms(work.gathered_bytes, read)).into();
    }
    println!("{line}");
    Ok(())
}

/// `system` names us in the lines.
pub fn main(system: &str) -> Outcome<()> {
    let arguments = Arguments::parse();
    if let Some(name) = &arguments.one {
        return run_one(system, name, &arguments);
    }
    let mut rates = Vec::new();
    if arguments.machine.device == embergraph::DeviceName::Cpu && arguments.expressions.is_none() {
        arguments.machine.open()?;
        let [read, arithmetic] = probe::measure().map(|rate| (rate * 10.0).round() / 10.0);
        println!(
            "{}",
            serde_json::json!({"workload": "probe", "system": system, "read_gb_s": read, "gflop_s": arithmetic})
        );
        rates = vec!["--rates".into(), read.to_string(), arithmetic.to_string()];
    }
    // The largest graphs are written only on request.
    let is_there =
        |name: &str| LARGEST.iter().all(|graph| !name.contains(graph) || arguments.graphs.join(graph).exists());
    let names: Vec<String> = match &arguments.expressions {
        Some(file) => expressions::read(file)?.keys().map(|name| format!("expression/{name}")).collect(),
        None => workloads::NAMES.iter().map(|&name| name.into()).collect(),
    };
    for name in names.iter().filter(|name| arguments.only.is_match(name) && is_there(name)) {
        let mut command = Command::new(std::env::current_exe()?);
        let process = command.args(std::env::args_os().skip(1)).args(["--one", name]).args(&rates).status()?;
        if !process.success() {
            return Err(format!("{name} failed: {process}").into());
        }
    }
    Ok(())
}
