//! The `embergraph` command.

mod info;
mod report;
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
    /// Print the size of a dataset or of a sparse matrix.
    Info(info::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Train(arguments) => train::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
