//! `embergraph partition`

use std::{io::ErrorKind, path::PathBuf};

use clap::value_parser;
use embergraph::{
    data::Dataset,
    sampling::Partition,
    train::{staging_folder, write_parts},
};
use serde_json::json;

use crate::{
    flags::{Running, Stored},
    output::{Outcome, print},
    source::Source,
    text::aligned,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The number of parts: one for each rank
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=65_536))]
    parts: u32,
    /// The folder to write, which is new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Leave edges that are stored in one direction without their reverses
    #[arg(long)]
    directed: bool,
    /// Decides the cut, and the split of data that has none or several
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    stored: Stored,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    running: Running,
}

/// A file that is being written has no name, but a folder has.
fn remove_on_signal(staged: PathBuf) -> Outcome {
    /// What a shell reports for a process that Ctrl-C has ended.
    const INTERRUPTED: i32 = 130;
    if staged.exists() {
        Err(format!("cannot write {staged:?}: it is there; delete it, unless another run is writing it"))?;
    }
    Ok(ctrlc::set_handler(move || {
        // A part may be finished while the others are removed.
        while std::fs::remove_dir_all(&staged).is_err_and(|cause| cause.kind() == ErrorKind::DirectoryNotEmpty) {}
        std::process::exit(INTERRUPTED);
    })?)
}

pub fn run(Arguments { parts, out, directed, seed, stored, source, running }: &Arguments) -> Outcome {
    if out.exists() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        Err(format!("cannot write {out:?}: it is there, and is no empty folder"))?;
    }
    source.guard(&[]).claim_folder(out)?;
    remove_on_signal(staging_folder(out)?)?;
    running.start()?;
    let data = source.map_with(|tables| tables.with_edge_columns(false))?;
    let data = match if *directed || !data.is_directed() { data } else { data.undirected()? } {
        Dataset::Nodes(data) if data.targets.width() > 0 => data,
        _ => Err("only one graph with labels for its nodes can be partitioned")?,
    };
    let (edges, training) = (data.graph.typed_edges()?, data.split(*seed).train);
    let partition = Partition::metis(&edges, *parts as usize, &training, *seed)?;
    write_parts(out, &data, &partition, *seed, stored.dtype())?;

    let count = |nodes: &mut dyn Iterator<Item = usize>| {
        let mut counts = vec![0usize; partition.num_parts()];
        nodes.for_each(|node| counts[partition.parts()[node] as usize] += 1);
        counts
    };
    let nodes = count(&mut (0..data.graph.num_nodes()));
    let (training, incoming) = (count(&mut training.into_iter()), count(&mut edges.triples().map(|[.., dst]| dst)));
    let (cut, total) = (partition.cut(&edges)?, data.graph.num_edges());
    let share = cut as f64 / total.max(1) as f64;
    let report = if running.json {
        let sizes =
            (0..nodes.len()).map(|at| json!({"nodes": nodes[at], "train_nodes": training[at], "edges": incoming[at]}));
        json!({"edges": total, "cut_edges": cut, "cut_share": share, "parts": Vec::from_iter(sizes)}).to_string()
    } else {
        let sizes = |at: usize| format!("{} nodes, {} for training, {} edges", nodes[at], training[at], incoming[at]);
        let lines = aligned((0..nodes.len()).map(|at| (format!("part {at}:"), sizes(at)))).join("\n");
        let noun = if *parts == 1 { "part" } else { "parts" };
        format!("{lines}\nwrote {parts} {noun} to {out:?}; {cut} of {total} edges are cut ({:.1}%)", 100.0 * share)
    };
    print(report)
}
