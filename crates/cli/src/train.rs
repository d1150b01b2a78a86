//! `embergraph train`

use std::path::PathBuf;

use clap::{
    Args, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    value_parser,
};
use embergraph::{
    data::{Dataset, Stats},
    prelude::Device,
    train::{Architecture, EarlierRun, Metric, Network, Precision, Recipe, Trained, Verdict, check_full_batch},
};

use crate::{
    flags::Computing,
    output::{NoGain, Outcome, print, tell},
    page,
    progress::Progress,
    report::Report,
    source::Source,
    summary::Summary,
    text::{column_json, column_lines, warning_line},
};

fn architectures() -> impl TypedValueParser<Value = Architecture> {
    PossibleValuesParser::new(Architecture::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse())
}

fn precisions() -> impl TypedValueParser<Value = Precision> {
    PossibleValuesParser::new(Precision::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse())
}

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    Node,
    Link,
    Graph,
}

#[derive(Args)]
pub struct Arguments {
    /// What to predict [default: what the data is for]
    #[arg(long, ignore_case = true)]
    task: Option<Task>,
    /// The kind of layer [default: gin for graphs, dirsage for nodes with many labels, and else gcn or rgcn]
    #[arg(long, ignore_case = true, value_parser = architectures())]
    model: Option<Architecture>,
    /// Leave edges that are stored in one direction without their reverses
    #[arg(long)]
    directed: bool,
    /// Run this many epochs, and stop early only with --patience
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Stop when this many epochs bring no gain on the validation data
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// The validation metric that picks the epoch, such as accuracy, macro_f1, roc_auc, mae, rmse or mrr
    #[arg(long, value_name = "NAME")]
    metric: Option<Metric>,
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
    /// The L2 penalty on all parameters
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    weight_decay: Option<f64>,
    #[arg(long)]
    residual: bool,
    #[arg(long)]
    norm: Option<String>,
    #[arg(long, value_delimiter = ',')]
    inputs: Vec<embergraph::train::ExtraInput>,
    /// What the layers compute in; weights and sums stay f32
    #[arg(long, ignore_case = true, default_value = "f32", value_parser = precisions())]
    precision: Precision,
    /// Train on samples: the most neighbours of a node in each layer, from the input on, or all
    #[arg(long, value_name = "N,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = fanout)]
    fanout: Option<Vec<usize>>,
    /// The graphs, links or sampled nodes in a step [default with --fanout: 1024]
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
    pub source: Source,
    #[command(flatten)]
    pub computing: Computing,
}

/// From here on, edges in memory take some hundreds of megabytes.
const MANY_EDGES: usize = 10_000_000;

/// The fewest test rows on which a model can fail.
const JUDGED_ROWS: usize = 20;

/// DGL and PyTorch Geometric write all as -1.
fn fanout(text: &str) -> Result<usize, &'static str> {
    match text.trim() {
        text if text == "-1" || text.eq_ignore_ascii_case("all") => Ok(usize::MAX),
        text => text.parse().map_err(|_| "a fan-out is a number of neighbours, or all"),
    }
}

impl Arguments {
    /// The data for the task, and what `info` warns of in it.
    fn dataset(&self, device: &Device) -> Outcome<(Dataset, Vec<String>)> {
        let earlier = self.earlier_run()?;
        let as_earlier = |tables| earlier.iter().fold(tables, |tables, run| run.tables(tables));
        let stored = match self.fanout {
            Some(_) => self.source.map_with(as_earlier)?,
            None => {
                // A step holds the features twice, and more of each edge than its file does.
                check_full_batch(self.source.binary_bytes().saturating_mul(2))?;
                self.source.open(device, as_earlier)?
            }
        };
        let has_labels = stored.targets().is_some_and(|targets| targets.width() > 0);
        let data = match (self.task, stored) {
            (Some(Task::Graph), Dataset::Nodes(_)) => Err("the data is one graph, so --task is node or link")?,
            (Some(Task::Node | Task::Link), Dataset::Graphs(_)) => Err("the data is many graphs, so --task is graph")?,
            (Some(Task::Node | Task::Graph), _) if !has_labels => Err("the data has no labels, so --task is link")?,
            (None, Dataset::Nodes(data)) if !has_labels && !data.splits.is_empty() => {
                Err("the data has a split of nodes, but no labels.npy or targets.npy; for links, add --task link")?
            }
            (None, _) if !has_labels && self.source.names_a_label() => Err("the column of --label is empty")?,
            (task, data) if matches!(task, Some(Task::Link)) || !has_labels => data.into_links()?,
            (_, data) => data,
        };
        let warnings = Stats::of(&data)?.warnings(Summary::of(&data)?.features);
        let edges = |data: &Dataset| if let Dataset::Nodes(data) = data { data.graph.num_edges() } else { 0 };
        let (before, data) =
            (edges(&data), if self.directed || !data.is_directed() { data } else { data.undirected()? });
        if self.fanout.is_some() && edges(&data) > before.max(MANY_EDGES) {
            tell("warning: reverse edges were added, so all edges are in memory; store them with convert --undirected");
        }
        Ok((data, warnings))
    }

    /// The one that is named, or else that of a run to go on with.
    pub fn architecture(&self) -> Outcome<Option<Architecture>> {
        Ok(self.model.or(self.earlier_run()?.map(|run| run.architecture)))
    }

    fn earlier_run(&self) -> Outcome<Option<EarlierRun>> {
        let folder = self.checkpoint.as_ref().filter(|_| self.resume);
        Ok(folder.map(|folder| EarlierRun::find(folder, self.seed)).transpose()?.flatten())
    }

    pub fn recipe(&self, defaults: Recipe, device: &Device) -> Recipe {
        let mut recipe = self.fanout.clone().into_iter().fold(defaults, Recipe::with_fanouts).with_device(device);
        recipe.hidden = self.hidden.unwrap_or(recipe.hidden);
        recipe.heads = (1..=recipe.heads).rfind(|&heads| recipe.hidden.is_multiple_of(heads)).unwrap_or(1);
        recipe.layers = self.layers.unwrap_or(recipe.layers);
        recipe.dropout = self.dropout.unwrap_or(recipe.dropout);
        recipe.residual |= self.residual;
        recipe.inputs = self.inputs.clone();
        recipe.norm = match self.norm.as_deref() {
            Some("layer") => embergraph::nn::Norm::Layer,
            Some("batch") => embergraph::nn::Norm::Batch,
            _ => recipe.norm,
        };
        let training = &mut recipe.training;
        training.weight_decay = self.weight_decay.unwrap_or(training.weight_decay);
        training.epochs = self.epochs.unwrap_or(training.epochs);
        training.patience = self.patience.or(training.patience.filter(|_| self.epochs.is_none()));
        training.learning_rate = self.lr.unwrap_or(training.learning_rate);
        training.metric = self.metric.or(training.metric);
        training.batch_size = self.batch_size.or(training.batch_size);
        recipe.with_checkpoint(self.checkpoint.clone()).with_resume(self.resume).with_precision(self.precision)
    }

    /// A flag that was given, and that needs all of the data in one process.
    #[cfg(feature = "mpi")]
    pub fn flag_for_whole_graphs(&self) -> Option<&'static str> {
        let is_other_task = matches!(self.task, Some(Task::Link | Task::Graph));
        let flags =
            [("that --task", is_other_task), ("--directed", self.directed), ("--report", self.report.is_some())];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub fn check_outputs(&self) -> Outcome {
        let mut guard = self.source.guard(&[]);
        if let Some(folder) = &self.checkpoint {
            guard.claim_folder(folder)?;
            // The outputs may go into it.
            std::fs::create_dir_all(folder).map_err(|cause| format!("cannot write {folder:?}: {cause}"))?;
        }
        self.save.iter().try_for_each(|path| guard.claim(path, &[]))?;
        Ok(self.report.iter().try_for_each(|path| guard.claim(path, &["html", "htm"]))?)
    }

    /// Calls `train` for each seed. Only a process that `reports` prints and saves.
    pub fn train_runs(
        &self,
        mut recipe: Recipe,
        (data, mut warnings): (Option<&Dataset>, Vec<String>),
        reports: bool,
        train: impl Fn(&Recipe, &mut Progress) -> embergraph::Result<Trained<Network>>,
    ) -> Outcome {
        let (mut report, json) = (Report::default(), self.computing.running.json);
        for run in 1..=self.runs {
            recipe.training.seed = self.seed.wrapping_add(u64::from(run - 1));
            let mut progress = Progress::new(&recipe, format!("run {run}/{}", self.runs), reports, !json)?;
            let (trained, history) = (train(&recipe, &mut progress), progress.finish());
            let trained = trained?;
            if run == 1 && reports {
                self.save.iter().try_for_each(|path| trained.model.save(path))?;
                let mut pages = self.report.iter().zip(data);
                pages.try_for_each(|(path, data)| page::write(path, data, &recipe, &trained, &history.epochs))?;
            }
            let line = report.add_run(&recipe, &trained, &history);
            if reports && !json {
                print(line)?;
            }
        }
        let columns = data.map_or_else(|| serde_json::json!([]), column_json);
        let doubt = report.doubt();
        // A run of a given length is a trial, a few rows decide nothing, and links have no labels to be wrong about.
        let is_judged = self.epochs.is_none() && !matches!(data, Some(Dataset::Links(_)));
        let failure = doubt
            .clone()
            .filter(|(verdict, rows, _)| is_judged && *verdict == Verdict::NoBetter && *rows >= JUDGED_ROWS);
        warnings.extend(doubt.clone().map(|(.., words)| words));
        if !reports {
            return Ok(());
        }
        if json {
            print(report.into_json(columns, warnings))?;
        } else {
            doubt.filter(|_| failure.is_none()).into_iter().try_for_each(|(.., words)| print(warning_line(&words)))?;
            print(report.into_text(self.computing.device))?;
        }
        failure.map_or(Ok(()), |(.., words)| Err(NoGain(words).into()))
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    arguments.check_outputs()?;
    let device = arguments.computing.start()?;
    let (data, warnings) = arguments.dataset(&device)?;
    let architecture = arguments.architecture()?.unwrap_or_else(|| Architecture::default_for(&data));
    let recipe = arguments.recipe(Recipe::new(architecture, &data), &device);
    if !arguments.computing.running.json {
        let warned = warnings.iter().map(|warning| warning_line(warning)).collect();
        print([column_lines(&data), vec![Summary::of(&data)?.to_string()], warned].concat().join("\n"))?;
    }
    arguments.train_runs(recipe, (Some(&data), warnings), true, |recipe, progress| {
        recipe.train_with_events(&data, |event| progress.hear(event))
    })
}
