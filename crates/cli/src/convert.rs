//! `embergraph convert`

use std::path::PathBuf;

use serde_json::Value;

use crate::{
    flags::{Running, Stored},
    output::{Outcome, print},
    source::Source,
    summary::Summary,
    text::{column_json, column_lines},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").args(["data", "edges", "smiles"]).required(true))]
pub struct Arguments {
    /// The file to write, which --data reads
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Store the reverse of each edge that has none, which training would else add in memory
    #[arg(long)]
    undirected: bool,
    #[command(flatten)]
    stored: Stored,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    running: Running,
}

pub fn run(Arguments { out, undirected, stored, source, running }: &Arguments) -> Outcome {
    source.guard(&[]).claim(out, &[])?;
    running.start()?;
    let data = source.map(None)?;
    let data = if *undirected { data.undirected()? } else { data };
    let summary = Summary::of(&data)?;
    data.save_as(out, stored.dtype())?;
    let mut object = Value::from_iter(summary.counts());
    object["columns"] = column_json(&data);
    let lines = [column_lines(&data), vec![format!("wrote {summary} to {out:?}")]].concat();
    print(if running.json { object.to_string() } else { lines.join("\n") })
}
