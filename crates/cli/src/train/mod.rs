//! `embergraph train`

mod database;
mod files;
mod progress;
mod report;
mod runs;
mod settings;

use clap::{Args, ValueEnum, value_parser};
use embergraph::{
    data::{Dataset, Stats, Tables},
    prelude::Device,
    train::{Auto, EarlierRun, Recipe, check_full_batch},
};

use self::{
    files::Files,
    settings::{Choice, Settings},
};
use crate::{
    flags::Computing,
    output::{Outcome, print, tell},
    source::Source,
    summary::Summary,
    text::{column_lines, warning_line},
};

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    Node,
    Edge,
    Link,
    Graph,
}

#[derive(Args)]
pub struct Arguments {
    /// What to predict [default: what the data is for]
    #[arg(long, ignore_case = true)]
    task: Option<Task>,
    /// Leave edges that are stored in one direction without their reverses
    #[arg(long)]
    directed: bool,
    /// Train this many times, with the seeds from S on
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Cross-validate: train K times, and test each labelled row once
    #[arg(long, value_name = "K", conflicts_with = "runs")]
    folds: Option<u32>,
    /// Decides the initial weights, the dropout masks, the batches, and the split of data that has none
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub computing: Computing,
}

/// From here on, edges in memory take some hundreds of megabytes.
const MANY_EDGES: usize = 10_000_000;

impl Arguments {
    /// The data for the task, and what `info` warns of in it.
    fn dataset(&self, device: &Device) -> Outcome<(Dataset, Vec<String>)> {
        let earlier = self.earlier_run()?;
        let as_earlier = |tables: Tables| {
            let tables = tables.with_edge_columns(!matches!(self.task, Some(Task::Link)));
            earlier.iter().fold(tables, |tables, run| run.tables(tables))
        };
        let stored = match self.settings.fanout {
            Some(_) => self.source.map_with(as_earlier)?,
            None => {
                // A step holds the features twice, and more of each edge than its file does.
                check_full_batch(self.source.binary_bytes().saturating_mul(2))?;
                self.source.open(device, as_earlier)?
            }
        };
        let has_labels = stored.targets().is_some_and(|targets| targets.width() > 0);
        let data = match (self.task, stored) {
            (None | Some(Task::Edge), Dataset::Edges(_)) if !has_labels => Err("the column of --edge-label is empty")?,
            (None | Some(Task::Edge), Dataset::Edges(_)) if self.directed => {
                Err("--directed is not for labels on edges, which always tell their source from their destination")?
            }
            (None | Some(Task::Edge), data @ Dataset::Edges(_)) => data,
            (_, Dataset::Edges(_)) => Err("the data has labels on its edges, so --task is edge")?,
            (Some(Task::Edge), _) => Err("the edges have no labels; name their column with --edge-label")?,
            (Some(Task::Graph), Dataset::Nodes(_)) => Err("the data is one graph, so --task is node or link")?,
            (Some(Task::Node | Task::Link), Dataset::Graphs(_)) => Err("the data is many graphs, so --task is graph")?,
            (_, Dataset::Graphs(_)) if !has_labels => {
                Err("the graphs have no labels; name their columns with --label, in the table of --smiles or --graphs")?
            }
            (Some(Task::Node | Task::Graph), _) if !has_labels => Err("the data has no labels, so --task is link")?,
            (None, Dataset::Nodes(data)) if !has_labels && !data.splits.is_empty() => {
                Err("the data has a split of nodes, but no labels.npy or targets.npy; for links, add --task link")?
            }
            (None, _) if !has_labels && self.source.names_a_label() => Err("the column of --label is empty")?,
            (task, data) if matches!(task, Some(Task::Link)) || !has_labels => data.into_links()?,
            (_, data) => data,
        };
        if let (Some(flag), Dataset::Nodes(_)) = (self.source.flag_that_splits_edges(), &data) {
            Err(format!("{flag} splits edges, but the nodes have labels; add --task link, or use --split"))?;
        }
        let warnings = Stats::of(&data)?.warnings(Summary::of(&data)?.features);
        let edges = |data: &Dataset| if let Dataset::Nodes(data) = data { data.graph.num_edges() } else { 0 };
        let (before, data) =
            (edges(&data), if self.directed || !data.is_directed() { data } else { data.undirected()? });
        if self.settings.fanout.is_some() && edges(&data) > before.max(MANY_EDGES) {
            tell("warning: reverse edges were added, so all edges are in memory; store them with convert --undirected");
        }
        if self.files.saves_predictions() && data.targets().is_none() {
            Err(
                "--save-predictions is for labels, and not for links; score those of --save-split with predict --pairs",
            )?;
        }
        Ok((self.folds.iter().try_fold(data, |data, &folds| data.with_folds(folds as usize, self.seed))?, warnings))
    }

    fn num_runs(&self) -> u32 {
        self.folds.unwrap_or(self.runs)
    }

    fn earlier_run(&self) -> Outcome<Option<EarlierRun>> {
        let folder = self.files.checkpoint.as_ref().filter(|_| self.files.resume);
        Ok(folder.map(|folder| EarlierRun::find(folder, self.seed)).transpose()?.flatten())
    }

    /// What the flags ask for, or else a run to go on with.
    fn choice(&self) -> Outcome<Option<Choice>> {
        let earlier =
            self.earlier_run()?.map(|run| if run.is_race { Choice::Auto } else { Choice::Named(run.architecture) });
        match (self.settings.model, self.settings.time) {
            (Some(Choice::Named(_)), Some(_)) => {
                Err("--time bounds the race of --model auto; bound a named model with --epochs")?
            }
            (model, time) => Ok(model.or(time.map(|_| Choice::Auto)).or(earlier)),
        }
    }

    /// The one that is named, or else that of a run to go on with.
    #[cfg(feature = "mpi")]
    pub fn architecture(&self) -> Outcome<Option<embergraph::train::Architecture>> {
        Ok(if let Some(Choice::Named(architecture)) = self.choice()? { Some(architecture) } else { None })
    }

    /// `defaults` with all flags but the fan-outs and the seed.
    fn with_flags(&self, defaults: Recipe, device: &Device) -> Recipe {
        let recipe = self.settings.applied(defaults).with_device(device);
        recipe.with_checkpoint(self.files.checkpoint.clone()).with_resume(self.files.resume)
    }

    pub fn recipe(&self, defaults: Recipe, device: &Device, seed: u64) -> Recipe {
        let mut recipe =
            self.with_flags(self.settings.fanout.clone().into_iter().fold(defaults, Recipe::with_fanouts), device);
        recipe.training.seed = seed;
        recipe
    }

    /// A flag that was given, and that needs all of the data in one process.
    #[cfg(feature = "mpi")]
    pub fn flag_for_whole_graphs(&self) -> Option<&'static str> {
        let flags = [
            ("that --task", matches!(self.task, Some(Task::Edge | Task::Link | Task::Graph))),
            ("--directed", self.directed),
            ("--ensemble", self.settings.ensemble.is_some()),
            ("--folds", self.folds.is_some()),
            ("--model auto", self.settings.model == Some(Choice::Auto)),
            ("--time", self.settings.time.is_some()),
        ];
        crate::flags::first_given(flags).or(self.files.flag_for_whole_graphs())
    }

    pub fn check(&self) -> Outcome {
        if let Some(flag) = self.folds.and(self.source.flag_for_a_split()) {
            Err(format!("--folds draws its own splits, so it cannot be used with {flag}"))?;
        }
        if self.settings.sampling.is_some() && self.source.database().is_none() {
            Err("--sampling is for a database, which --tables names")?;
        }
        self.settings.check()?;
        self.files.check(self.source.guard(&[]))
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    if let Some(files) = arguments.source.database() {
        return arguments.train_on_database(&files);
    }
    arguments.check()?;
    let (choice, device, fanouts) = (arguments.choice()?, arguments.computing.start()?, &arguments.settings.fanout);
    let (data, warnings) = arguments.dataset(&device)?;
    // Where samples are needed, each candidate would be a long training. For molecules, one design is known to suit.
    let races = data.targets().is_some()
        && fanouts.is_none()
        && arguments.settings.ensemble.is_none_or(|count| count == 1)
        && !data.columns().are_of_molecules();
    let choice = choice
        .unwrap_or_else(|| if races { Choice::Auto } else { Choice::Named(arguments.settings.usual_model(&data)) });
    if !arguments.computing.running.json {
        let warned = warnings.iter().map(|warning| warning_line(warning)).collect();
        print([column_lines(&data), vec![Summary::of(&data)?.to_string()], warned].concat().join("\n"))?;
    }
    arguments.train_runs((Some(&data), warnings), true, |seed, progress| match choice {
        Choice::Named(architecture) => {
            let recipe = arguments.recipe(Recipe::new(architecture, &data), &device, seed);
            progress.follow(recipe.training.epochs, |on_event| recipe.train_with_events(&data, on_event))
        }
        Choice::Auto => {
            let auto = fanouts.clone().into_iter().fold(Auto::new(&data)?, Auto::with_fanouts);
            let auto = auto.with_each(|recipe| arguments.with_flags(recipe, &device)).with_seed(seed);
            progress.follow_race(&auto.with_time(arguments.settings.time), &data)
        }
    })
}
