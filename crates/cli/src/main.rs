//! The `embergraph` command.

mod convert;
mod info;
mod page;
mod partition;
mod predict;
mod progress;
mod ranks;
mod report;
mod shared;
mod source;
mod stats;
mod summary;
mod train;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

/// Graph neural networks with fused, exactly repeatable kernels.
#[derive(Parser)]
#[command(name = "embergraph", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Train a network on nodes, links or whole graphs.
    Train(train::Arguments),
    /// Write a saved model's prediction for each node or graph.
    Predict(predict::Arguments),
    /// Write a saved model's embedding of each node or graph.
    Embed(predict::Arguments),
    /// Store tables or a dataset as one file that opens quickly.
    Convert(convert::Arguments),
    /// Cut a graph into parts, to train on several machines.
    Partition(partition::Arguments),
    /// Describe a dataset and warn of what will hurt training, or print the size of a sparse matrix.
    Info(info::Arguments),
}

/// The parquet crate panics on some damaged files. The reader catches that and returns an error.
fn silence_parquet_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("parquet-")) {
            report(panic);
        }
    }));
}

fn main() -> ExitCode {
    silence_parquet_panics();
    let outcome = match Cli::parse().command {
        Command::Train(arguments) if ranks::are_needed(&arguments) => return ranks::train(&arguments),
        Command::Train(arguments) => train::run(&arguments),
        Command::Predict(arguments) => predict::predict(&arguments),
        Command::Embed(arguments) => predict::embed(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Partition(arguments) => partition::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
    };
    shared::exit_code(outcome)
}
