//! `embergraph explain`

use std::path::PathBuf;

use clap::{ArgGroup, value_parser};
use embergraph::{
    data::DatabaseFiles,
    train::{DatabaseNetwork, ExplainConfig, Importance, Network, Reasons},
};
use serde_json::{Value, json};

use crate::{
    database::model_and_files,
    flags::Computing,
    output::{Outcome, print, tell, to_standard_output},
    page,
    source::Source,
    text::{KNOWN_LABELS, aligned, reasons_in_words, shown, warning_line},
};

/// The most edges, and the most columns, that the text lists.
const LISTED: usize = 10;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("subject").args(["node", "graph"]).required(true))]
pub struct Arguments {
    /// A file from `train --save`
    #[arg(long, value_name = "FILE")]
    model_file: PathBuf,
    /// The node to explain, as predict names it, or in a database the row's key
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    node: Option<String>,
    /// In a database, the time of the question about that row [default: that of its latest in --targets]
    #[arg(long, value_name = "DATE", conflicts_with = "graph")]
    at: Option<String>,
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

/// What was found, with what it is shown with.
struct Explained<'e> {
    id: &'e str,
    headline: String,
    reasons: Reasons,
    class_names: Vec<String>,
}

impl Arguments {
    fn config(&self, output_named: impl Fn(&str) -> embergraph::Result<usize>) -> Outcome<ExplainConfig> {
        let config = ExplainConfig::new().with_edges(self.nearest.into()).with_seed(self.seed);
        Ok(config.with_output(self.class.as_deref().map(output_named).transpose()?))
    }

    fn in_graph(&self, network: &Network) -> Outcome<Explained<'_>> {
        let id = match (network.task(), &self.node, &self.graph) {
            _ if self.at.is_some() => Err("--at is for a model of a database")?,
            ("node", Some(id), _) | ("graph", _, Some(id)) => id,
            ("link", ..) => Err("the model is for links, and explain takes one for nodes or graphs")?,
            (task, ..) => Err(format!("the model predicts for {task}s, so name one with --{task}"))?,
        };
        let config = self.config(|name| network.output_named(name))?;
        let reasons = network.explain(&self.source.map(Some(network.encoding()))?, id, &config)?;
        let headline = reasons_in_words(&format!("{} {id:?}", network.task()), network.target_kind(), &reasons);
        Ok(Explained { id, headline, reasons, class_names: network.class_names() })
    }

    fn in_database(&self, network: &DatabaseNetwork, files: &DatabaseFiles) -> Outcome<Explained<'_>> {
        let id = self.node.as_ref().ok_or("the model is for a database, so name a row's key with --node")?;
        let config = self.config(|name| network.output_named(name))?;
        let data = match &self.at {
            _ if self.source.has_questions() => files.read()?,
            Some(time) => self.source.check_without_questions().map(|()| files.read_one(id, time))??,
            None => Err("name the time of the question with --at, or a table of questions with --targets")?,
        };
        data.database.warnings().iter().for_each(|warning| tell(warning_line(warning)));
        let question = data.question(id, self.at.as_deref())?;
        let reasons = network.explain(&data, question, &config)?;
        let subject = format!("{} {id:?} at {}", network.encoding().entity(), data.keys[1].1.or_number(question));
        let headline = reasons_in_words(&subject, Some(network.target_kind()), &reasons);
        Ok(Explained { id, headline, reasons, class_names: network.class_names().into() })
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Arguments { model_file, out, report, source, computing, .. } = arguments;
    let (mut guard, file) =
        (source.guard_beside_model(&[model_file])?, out.as_ref().filter(|path| path.as_os_str() != "-"));
    file.iter().try_for_each(|path| guard.claim(path, Reasons::FORMATS))?;
    report.iter().try_for_each(|path| guard.claim(path, page::FORMATS))?;
    let device = computing.start()?;
    let Explained { id, headline, reasons, class_names } = match model_and_files(model_file, source, &device)? {
        Some((network, files)) => arguments.in_database(&network, &files)?,
        None => arguments.in_graph(&Network::load(model_file, &device)?)?,
    };
    file.iter().try_for_each(|path| reasons.save(path))?;
    report.iter().try_for_each(|path| {
        page::explanation::write(path, &headline, (arguments.node.is_some(), &class_names), &reasons)
    })?;
    let text = if computing.running.json { as_json(id, &reasons).to_string() } else { as_text(&headline, &reasons) };
    if out.is_none() || file.is_some() {
        return print(text);
    }
    // Where standard output has the rows, it has nothing else.
    to_standard_output(|out| reasons.write_csv(out))?;
    tell(text);
    Ok(())
}
