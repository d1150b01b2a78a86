//! `embergraph explain`

use std::path::PathBuf;

use clap::{ArgGroup, value_parser};
use embergraph::train::{ExplainConfig, Importance, Network, Reasons};
use serde_json::{Value, json};

use crate::{
    flags::Computing,
    output::{Outcome, print, tell, to_standard_output},
    page,
    source::Source,
    text::{KNOWN_LABELS, aligned, reasons_in_words, shown},
};

/// The most edges, and the most columns, that the text lists.
const LISTED: usize = 10;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("subject").args(["node", "graph"]).required(true))]
pub struct Arguments {
    /// A file from `train --save`
    #[arg(long, value_name = "FILE")]
    model_file: PathBuf,
    /// The node to explain, as predict names it
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    node: Option<String>,
    /// The graph to explain, as predict numbers it
    #[arg(long, value_name = "ID")]
    graph: Option<String>,
    /// The class to explain, or the number of a label or value [default: the predicted class, the likeliest label, or 0]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    class: Option<String>,
    /// The most edges around a node to weigh, besides its own
    #[arg(long, value_name = "N", default_value_t = 128, conflicts_with = "graph", value_parser = value_parser!(u16).range(1..=4096))]
    nearest: u16,
    /// Decides the orders in which edges are tried
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The .csv or .tsv file to write all edges and columns to, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a page that draws the neighbourhood
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    computing: Computing,
}

fn as_json(id: &str, reasons: &Reasons) -> Value {
    let with = |mut names: Value, it: &Importance| {
        [names["importance"], names["gradient"], names["mask"]] = [it.size(), it.gradient, it.mask].map(Value::from);
        names
    };
    let edge = |([src, dst], it): &([usize; 2], Importance)| {
        with(json!({"source": reasons.nodes[*src].0, "destination": reasons.nodes[*dst].0}), it)
    };
    json!({
        "id": id,
        "class": reasons.output,
        "prediction": reasons.prediction,
        "nearby": reasons.nearby,
        "without_edges": reasons.without_edges,
        "without_columns": reasons.without_columns,
        "edges": Value::from_iter(reasons.edges.iter().map(edge)),
        "columns": Value::from_iter(reasons.columns.iter().map(|(name, it)| with(json!({"column": name}), it))),
        "known_labels": reasons.known_labels.as_ref().map(|it| with(json!({}), it)),
    })
}

fn as_text(headline: &str, reasons: &Reasons) -> String {
    let row = |name: String, it: &Importance| (name, format!("{:+.3} (mask {:.2})", it.gradient, it.mask));
    let name = |end: usize| &reasons.nodes[end].0;
    let edges =
        reasons.edges.iter().map(|([src, dst], it)| row(format!("edge {:?} - {:?}", name(*src), name(*dst)), it));
    let columns = reasons.columns.iter().map(|(name, it)| row(format!("column {name:?}"), it));
    let labels = reasons.known_labels.iter().map(|it| row(KNOWN_LABELS.into(), it));
    [vec![shown(headline)], aligned(edges.take(LISTED).chain(columns.take(LISTED)).chain(labels))].concat().join("\n")
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Arguments { model_file, node, graph, class, out, report, source, computing, .. } = arguments;
    let (mut guard, file) =
        (source.guard_beside_model(&[model_file])?, out.as_ref().filter(|path| path.as_os_str() != "-"));
    file.iter().try_for_each(|path| guard.claim(path, Reasons::FORMATS))?;
    report.iter().try_for_each(|path| guard.claim(path, page::FORMATS))?;
    let network = Network::load(model_file, &computing.start()?)?;
    let id = match (network.task(), node, graph) {
        ("node", Some(id), _) | ("graph", _, Some(id)) => id,
        ("link", ..) => Err("the model is for links, and explain takes one for nodes or graphs")?,
        (task, ..) => Err(format!("the model predicts for {task}s, so name one with --{task}"))?,
    };
    let config = ExplainConfig::new().with_edges(arguments.nearest.into()).with_seed(arguments.seed);
    let config = config.with_output(class.as_ref().map(|name| network.output_named(name)).transpose()?);
    let reasons = network.explain(&source.map(Some(network.encoding()))?, id, &config)?;

    let headline = reasons_in_words(&network, id, &reasons);
    file.iter().try_for_each(|path| reasons.save(path))?;
    report.iter().try_for_each(|path| page::explanation::write(path, &headline, &network, &reasons))?;
    let text = if computing.running.json { as_json(id, &reasons).to_string() } else { as_text(&headline, &reasons) };
    if out.is_none() || file.is_some() {
        return print(text);
    }
    // Where standard output has the rows, it has nothing else.
    to_standard_output(|out| reasons.write_csv(out))?;
    tell(text);
    Ok(())
}
