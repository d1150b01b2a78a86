//! `embergraph train`

use std::{io::Write, path::PathBuf};

use clap::{Args, ValueEnum, value_parser};
use embergraph::{
    data::Dataset,
    train::{Architecture, Recipe},
};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    page,
    report::{Report, label},
    shared::{Outcome, Running, check_outputs, column_json, column_lines},
    source::Source,
    summary::Summary,
};

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    Gcn,
    Gat,
    Sage,
    Gin,
    Gatv2,
    Transformer,
    Appnp,
    Rgcn,
}

impl From<Model> for Architecture {
    fn from(model: Model) -> Self {
        match model {
            Model::Gcn => Self::Gcn,
            Model::Gat => Self::Gat,
            Model::Sage => Self::Sage,
            Model::Gin => Self::Gin,
            Model::Gatv2 => Self::Gatv2,
            Model::Transformer => Self::Transformer,
            Model::Appnp => Self::Appnp,
            Model::Rgcn => Self::Rgcn,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    Node,
    Link,
    Graph,
}

#[derive(Args)]
#[command(
    after_help = "Settings without a default here depend on the task and the model. Without data, it learns Zachary's karate club."
)]
pub struct Arguments {
    /// What to predict [default: what the data is for]
    #[arg(long, ignore_case = true)]
    task: Option<Task>,
    /// The kind of layer [default: gin for graphs, rgcn for several relations, and else gcn]
    #[arg(long, ignore_case = true)]
    model: Option<Model>,
    /// Leave edges that are stored in one direction without their reverses
    #[arg(long)]
    directed: bool,
    /// Run this many epochs, and stop early only with --patience
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Stop when this many epochs bring no gain on the validation data
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// The width between layers; attention shares it among up to 8 heads
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// The number of layers
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// The learning rate
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    /// The chance that an input of a layer is dropped
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    dropout: Option<f64>,
    /// The graphs or links in a step
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Train this many times, with the seeds from S on
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Decides the initial weights, the dropout masks, the batches, and the split of data that has none
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Store the first run's model, for predict and embed
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write a page about the first run: curves, confusion matrix, degrees and embeddings
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Keep a file in this folder that the run can go on from
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint, if there is one yet
    #[arg(long, requires = "checkpoint")]
    resume: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    running: Running,
}

impl Arguments {
    /// The data for the task, and whether its edges had weights.
    fn dataset(&self) -> Outcome<(Dataset, bool)> {
        let stored = self.source.open(&self.running.start()?, None)?;
        let (has_labels, has_weights) = match &stored {
            Dataset::Nodes(data) => (data.targets.width() > 0, data.has_weights()),
            other => (matches!(other, Dataset::Graphs(_)), false),
        };
        let data = match (self.task, stored) {
            (Some(Task::Graph), Dataset::Nodes(_)) => Err("the data is one graph, so --task is node or link")?,
            (Some(Task::Node | Task::Link), Dataset::Graphs(_)) => Err("the data is many graphs, so --task is graph")?,
            (Some(Task::Node | Task::Graph), _) if !has_labels => Err("the data has no labels, so --task is link")?,
            (None, _) if !has_labels && self.source.names_a_label() => Err("the column of --label is empty")?,
            (task, data) if matches!(task, Some(Task::Link)) || !has_labels => data.into_links()?,
            (_, data) => data,
        };
        Ok((if self.directed { data } else { data.undirected()? }, has_weights))
    }

    fn recipe(&self, data: &Dataset) -> Recipe {
        let mut recipe = Recipe::new(self.model.map_or_else(|| Architecture::default_for(data), Into::into), data);
        recipe.hidden = self.hidden.unwrap_or(recipe.hidden);
        recipe.heads = (1..=recipe.heads).rfind(|&heads| recipe.hidden.is_multiple_of(heads)).unwrap_or(1);
        recipe.layers = self.layers.unwrap_or(recipe.layers);
        recipe.dropout = self.dropout.unwrap_or(recipe.dropout);
        let training = &mut recipe.training;
        training.epochs = self.epochs.unwrap_or(training.epochs);
        training.patience = self.patience.or(training.patience.filter(|_| self.epochs.is_none()));
        training.learning_rate = self.lr.unwrap_or(training.learning_rate);
        training.batch_size = self.batch_size.or(training.batch_size);
        recipe.with_checkpoint(self.checkpoint.clone()).with_resume(self.resume)
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    // The outputs may go into this folder.
    if let Some(folder) = &arguments.checkpoint {
        std::fs::create_dir_all(folder).map_err(|cause| format!("cannot write {folder:?}: {cause}"))?;
    }
    check_outputs(arguments.save.iter().chain(&arguments.report), arguments.source.files())?;
    let ((data, has_weights), json) = (arguments.dataset()?, arguments.running.json);
    let (mut recipe, mut report, mut out) = (arguments.recipe(&data), Report::default(), std::io::stdout());
    let style = ProgressStyle::with_template("{prefix} {bar:30} epoch {pos}/{len} {msg}")?;
    if !json {
        writeln!(out, "{}", [column_lines(&data), vec![Summary::of(&data)?.to_string()]].concat().join("\n"))?;
    }
    if has_weights && (recipe.architecture.attends() || matches!(data, Dataset::Links(_))) {
        eprintln!("warning: attention and link prediction do not use the edges' weights");
    }
    for run in 1..=arguments.runs {
        recipe.training.seed = arguments.seed.wrapping_add(u64::from(run - 1));
        let bar = ProgressBar::new(recipe.training.epochs as u64)
            .with_style(style.clone())
            .with_prefix(format!("run {run}/{}", arguments.runs));
        let mut epochs = Vec::new();
        let outcome = recipe.train(&data, |epoch| {
            let (metric, value) = epoch.criterion;
            bar.set_message(format!("loss {:.3}, validation {} {value:.3}", epoch.train_loss, label(metric)));
            bar.inc(1);
            epochs.push(epoch.clone());
        });
        bar.finish_and_clear();
        let trained = outcome?;
        if run == 1 {
            arguments.save.iter().try_for_each(|path| trained.model.save(path))?;
            arguments.report.iter().try_for_each(|path| page::write(path, &data, &recipe, &trained, &epochs))?;
        }
        let line = report.add_run(recipe.training.seed, &trained, &epochs);
        if !json {
            writeln!(out, "{line}")?;
        }
    }
    Ok(writeln!(
        out,
        "{}",
        if json { report.into_json(column_json(&data)) } else { report.into_text(arguments.running.device) }
    )?)
}
