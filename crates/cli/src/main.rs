//! The `embergraph` command.

mod convert;
mod database;
mod designs;
mod explain;
mod finished;
mod flags;
mod help;
mod info;
mod links;
mod output;
mod page;
mod partition;
mod predict;
mod ranks;
mod source;
mod summary;
mod text;
mod train;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

/// Graph neural networks with fused, exactly repeatable kernels.
#[derive(Parser)]
#[command(name = "embergraph", version, after_help = help::OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has one")]
enum Command {
    /// Train a network on nodes, edges, links, whole graphs or a database.
    #[command(after_help = help::TRAIN)]
    Train(train::Arguments),
    /// Write a saved model's prediction for each node, edge, graph or question, or the links that it proposes.
    #[command(after_help = help::PREDICT)]
    Predict(predict::Predicting),
    /// Write a saved model's embedding of each node, graph or question.
    #[command(after_help = help::EMBED)]
    Embed(predict::Arguments),
    /// Show the edges and columns that one prediction rests on.
    #[command(after_help = help::EXPLAIN)]
    Explain(explain::Arguments),
    /// Store tables or a dataset as one file that opens quickly.
    #[command(after_help = help::CONVERT)]
    Convert(convert::Arguments),
    /// Cut a graph into parts, to train on several machines.
    #[command(after_help = help::PARTITION)]
    Partition(partition::Arguments),
    /// Describe a dataset and warn of what will hurt training, or describe a model or a sparse matrix.
    #[command(after_help = help::INFO)]
    Info(info::Arguments),
    /// Print a script that completes commands and flags in a shell.
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell to write it for
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn completions(shell: Shell) -> output::Outcome {
    // Into a buffer, since it panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "embergraph", &mut script);
    output::print(String::from_utf8(script)?.trim_end())
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Train(arguments) if ranks::are_needed(&arguments) => return ranks::train(&arguments),
        Command::Train(arguments) => train::run(&arguments),
        Command::Predict(arguments) => predict::predict(&arguments),
        Command::Embed(arguments) => predict::embed(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Partition(arguments) => partition::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Completions { shell } => completions(shell),
    };
    output::exit_code(outcome)
}
