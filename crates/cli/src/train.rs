//! `embergraph train`

use std::{error::Error, io::Write, path::PathBuf};

use clap::{Args, ValueEnum, value_parser};
use embergraph::{
    DeviceName,
    data::{Dataset, LinkDataset, NodeDataset},
    open_device,
    train::{Architecture, Recipe},
};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    report::{Report, label},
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
#[command(after_help = "Settings without a default here depend on the task and the model.")]
pub struct Arguments {
    /// A folder of Planetoid, .npy, TUDataset or triples files, or an .npz [default: Zachary's karate club]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// What to predict [default: what the data is for]
    #[arg(long, ignore_case = true)]
    task: Option<Task>,
    /// The kind of layer [default: gin for graphs, rgcn for triples, and else gcn]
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
    /// The number of threads; it does not change the result [default: all cores]
    #[arg(long, value_name = "T", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn dataset(&self) -> Result<Dataset, Box<dyn Error>> {
        let device = open_device(self.device)?;
        let stored = match &self.data {
            Some(path) => Dataset::open(path, &device)?,
            None => Dataset::Nodes(NodeDataset::karate_club(&device)),
        };
        let data = match (self.task, stored) {
            (Some(Task::Link), Dataset::Nodes(data)) => {
                Dataset::Links(LinkDataset::new(data.graph.typed_edges()?, data.features).with_directed(true))
            }
            (Some(Task::Graph), Dataset::Nodes(_)) => Err("the data is one graph, so --task is node or link")?,
            (Some(Task::Node | Task::Link), Dataset::Graphs(_)) => Err("the data is many graphs, so --task is graph")?,
            (Some(Task::Node | Task::Graph), Dataset::Links(_)) => Err("the data has no labels, so --task is link")?,
            (_, data) => data,
        };
        Ok(if self.directed { data } else { data.undirected()? })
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
        recipe
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from)).build_global()?;
    let data = arguments.dataset()?;
    let (mut recipe, mut report, mut out) = (arguments.recipe(&data), Report::default(), std::io::stdout());
    let style = ProgressStyle::with_template("{prefix} {bar:30} epoch {pos}/{len} {msg}")?;
    if !arguments.json {
        writeln!(out, "{}", Summary::of(&data)?)?;
    }
    for run in 1..=arguments.runs {
        recipe.training.seed = arguments.seed.wrapping_add(u64::from(run - 1));
        let bar = ProgressBar::new(recipe.training.epochs as u64)
            .with_style(style.clone())
            .with_prefix(format!("run {run}/{}", arguments.runs));
        let outcome = recipe.train(&data, |epoch| {
            let (metric, value) = epoch.criterion;
            bar.set_message(format!("loss {:.3}, validation {} {value:.3}", epoch.train_loss, label(metric)));
            bar.inc(1);
            report.add_epoch(epoch);
        });
        bar.finish_and_clear();
        let line = report.add_run(recipe.training.seed, &outcome?);
        if !arguments.json {
            writeln!(out, "{line}")?;
        }
    }
    Ok(writeln!(out, "{}", if arguments.json { report.into_json() } else { report.into_text(arguments.device) })?)
}
