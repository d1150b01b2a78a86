//! The flags that say where the data is.

use std::{
    error::Error,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{ArgGroup, Args, ValueEnum};
use embergraph::{
    data::{
        DatabaseFiles, Dataset, Download, Encoding, FeatureOrder, Molecules, NodeDataset, OutputGuard, SplitBy, Tables,
    },
    prelude::Device,
};
use indicatif::{ProgressBar, ProgressStyle};

use crate::flags::first_given;

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Table,
    Id,
}

#[derive(Clone, Copy, ValueEnum)]
enum Grouping {
    Scaffold,
    Random,
}

/// Those that a table of SMILES and a database have no use for.
const GRAPH_FLAGS: [&str; 21] = [
    "nodes",
    "src_nodes",
    "dst_nodes",
    "edge_label",
    "node_type",
    "test_edges",
    "features",
    "feature_order",
    "src",
    "dst",
    "bipartite",
    "no_bipartite",
    "src_type",
    "dst_type",
    "weight",
    "relation",
    "header",
    "no_header",
    "graph_id",
    "graphs",
    "edges",
];
const OTHER_DATA: [&str; 2] = ["edges", "smiles"];

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct Source {
    /// A stored graph, an .npz, a dataset's folder, or one of cora, citeseer, pubmed, mutag and ogbn-arxiv
    #[arg(long, value_name = "PATH", conflicts_with = "TableFlags")]
    data: Option<PathBuf>,
    #[command(flatten)]
    tables: TableFlags,
}

#[derive(Args)]
#[group(requires = "table")]
#[command(group = ArgGroup::new("table").args(["edges", "smiles", "tables"]))]
struct TableFlags {
    /// A table with a row for each edge: CSV, TSV or space-separated, in gzip or not, Parquet or .xlsx; or an adjacency list or matrix
    #[arg(long, value_name = "FILE")]
    edges: Option<PathBuf>,
    /// A table with a row for each node; its other columns become features
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// A table of features for the sources alone, such as the users
    #[arg(long, value_name = "FILE")]
    src_nodes: Option<PathBuf>,
    /// A table of features for the destinations alone, such as the items
    #[arg(long, value_name = "FILE")]
    dst_nodes: Option<PathBuf>,
    /// The column of the node and edge tables that names each row's graph, where there are many
    #[arg(long, value_name = "COLUMN")]
    graph_id: Option<String>,
    /// A table with a row for each of those graphs, and their labels
    #[arg(long, value_name = "FILE")]
    graphs: Option<PathBuf>,
    /// A table with a row for each molecule: its SMILES, and what was measured
    #[arg(long, value_name = "FILE", conflicts_with_all = GRAPH_FLAGS, conflicts_with = "time_column")]
    smiles: Option<PathBuf>,
    /// Its column of SMILES [default: names and contents tell]
    #[arg(long, value_name = "COLUMN", conflicts_with = "edges")]
    smiles_column: Option<String>,
    /// Which molecules stay in one part of the split: those of a scaffold, or only repeats [default: scaffold]
    #[arg(long, value_name = "WAY", ignore_case = true, conflicts_with_all = ["edges", "split"])]
    split_by: Option<Grouping>,
    /// A database: a folder of tables that refer to each other, or a SQLite file
    #[arg(long, value_name = "PATH", conflicts_with_all = GRAPH_FLAGS, conflicts_with_all = ["smiles_column", "split_by"])]
    tables: Option<PathBuf>,
    /// Its keys, references and times, from info --save-schema [default: SQLite's schema, names and contents tell]
    #[arg(long, value_name = "FILE.toml", conflicts_with_all = OTHER_DATA)]
    schema: Option<PathBuf>,
    /// The questions about it: a key, a time, and for training a label and perhaps a split
    #[arg(long, value_name = "FILE", conflicts_with_all = OTHER_DATA)]
    targets: Option<PathBuf>,
    /// The table that they are about [default: the name and contents of their key tell]
    #[arg(long, value_name = "TABLE", conflicts_with_all = OTHER_DATA)]
    entity: Option<String>,
    /// How long after its question a label is known, such as 30d; from then on it is an input [default: never]
    #[arg(long, value_name = "TIME", conflicts_with_all = OTHER_DATA, value_parser = humantime::parse_duration)]
    horizon: Option<Duration>,
    /// The nodes', molecules' or questions' column of ids [default: its name and the edges' ends tell]
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// The nodes' or questions' column to predict [default: label]; for molecules and graphs one or more, as A,B,C [default: all with numbers]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The edges' column to predict; their other columns become features
    #[arg(long, value_name = "COLUMN")]
    edge_label: Option<String>,
    /// Take labels that are whole numbers for values to predict, not for classes
    #[arg(long)]
    regression: bool,
    /// Columns to leave out; in a database also TABLE.COLUMN or TABLE
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', num_args = 1..)]
    ignore: Vec<String>,
    /// Columns that are categories, or a label that is classes, even if they hold numbers
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', num_args = 1..)]
    categorical: Vec<String>,
    /// The nodes' column of types
    #[arg(long, value_name = "COLUMN")]
    node_type: Option<String>,
    /// A column of train, val and test: the nodes', molecules', graphs' or questions', or for links and edge labels the edges'
    #[arg(long, value_name = "COLUMN")]
    split: Option<String>,
    /// Split the edges by this column of dates or numbers: the latest tenth is the test, and the tenth before it validates. For a database, the questions' times
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// A table like that of the edges, with those to test on
    #[arg(long, value_name = "FILE")]
    test_edges: Option<PathBuf>,
    /// More features: .npy, SciPy's .npz, or JSON from each id to a list of feature numbers
    #[arg(long, value_name = "FILE")]
    features: Option<PathBuf>,
    /// Whether row i of the features is that of the node table, or the node with the id i
    #[arg(long, value_name = "ORDER", ignore_case = true, requires = "features")]
    feature_order: Option<Order>,
    /// The edges' column of sources [default: names and contents tell]
    #[arg(long, value_name = "COLUMN")]
    src: Option<String>,
    /// The edges' column of destinations [default: names and contents tell]
    #[arg(long, value_name = "COLUMN")]
    dst: Option<String>,
    /// Sources and destinations are two sets, so that one id in both is two nodes [default: the columns' names tell]
    #[arg(long)]
    bipartite: bool,
    /// They are one set
    #[arg(long, conflicts_with = "bipartite")]
    no_bipartite: bool,
    /// The node type of all sources
    #[arg(long, value_name = "TYPE")]
    src_type: Option<String>,
    /// The node type of all destinations
    #[arg(long, value_name = "TYPE")]
    dst_type: Option<String>,
    /// The edges' column of weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// The edges' column of relation names
    #[arg(long, value_name = "COLUMN")]
    relation: Option<String>,
    /// The edge table has a header [default: its contents tell]
    #[arg(long)]
    header: bool,
    /// The edge table has none
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
}

fn with<R, T: Clone>(tables: R, value: &Option<T>, set: fn(R, T) -> R) -> R {
    value.iter().cloned().fold(tables, set)
}

impl TableFlags {
    fn molecules(&self, path: &Path) -> Molecules {
        let mut table = Molecules::new(path).with_regression(self.regression);
        table = table.with_ignored(&self.ignore).with_categorical(&self.categorical);
        table = with(table, &self.smiles_column, Molecules::with_smiles_column);
        table = with(table, &self.id, Molecules::with_id);
        table = with(table, &self.label, Molecules::with_label);
        table = with(table, &self.split, Molecules::with_split);
        match self.split_by {
            Some(Grouping::Scaffold) => table.with_split_by(SplitBy::Scaffold),
            Some(Grouping::Random) => table.with_split_by(SplitBy::Random),
            None => table,
        }
    }

    fn database(&self, path: &Path) -> DatabaseFiles {
        let mut files = DatabaseFiles::new(path).with_regression(self.regression);
        files = files.with_ignored(&self.ignore).with_categorical(&self.categorical);
        files = with(files, &self.schema, DatabaseFiles::with_schema);
        files = with(files, &self.targets, DatabaseFiles::with_targets);
        files = with(files, &self.entity, DatabaseFiles::with_entity);
        files = with(files, &self.horizon, DatabaseFiles::with_horizon);
        files = with(files, &self.id, DatabaseFiles::with_id);
        files = with(files, &self.time_column, DatabaseFiles::with_time_column);
        files = with(files, &self.label, DatabaseFiles::with_label);
        with(files, &self.split, DatabaseFiles::with_split)
    }

    fn tables(&self, edges: &Path) -> Tables {
        let mut tables = Tables::new(edges).with_sparse_features(true).with_regression(self.regression);
        tables = tables.with_ignored(&self.ignore).with_categorical(&self.categorical);
        tables = with(tables, &self.nodes, Tables::with_nodes);
        tables = with(tables, &self.src_nodes, Tables::with_src_nodes);
        tables = with(tables, &self.dst_nodes, Tables::with_dst_nodes);
        tables = with(tables, &self.edge_label, Tables::with_edge_label);
        tables = with(tables, &self.time_column, Tables::with_time_column);
        tables = with(tables, &self.test_edges, Tables::with_test_edges);
        tables = with(tables, &self.graph_id, Tables::with_graph_id);
        tables = with(tables, &self.graphs, Tables::with_graphs);
        tables = with(tables, &self.id, Tables::with_id);
        tables = with(tables, &self.label, Tables::with_label);
        tables = with(tables, &self.node_type, Tables::with_node_type);
        tables = with(tables, &self.split, Tables::with_split);
        tables = with(tables, &self.features, Tables::with_features);
        tables = with(tables, &self.src, Tables::with_src);
        tables = with(tables, &self.dst, Tables::with_dst);
        tables = with(tables, &(self.bipartite || self.no_bipartite).then_some(self.bipartite), Tables::with_bipartite);
        tables = with(tables, &self.src_type, Tables::with_src_type);
        tables = with(tables, &self.dst_type, Tables::with_dst_type);
        tables = with(tables, &self.weight, Tables::with_weight);
        tables = with(tables, &self.relation, Tables::with_relation);
        tables = with(tables, &(self.header || self.no_header).then_some(self.header), Tables::with_header);
        match self.feature_order {
            Some(Order::Table) => tables.with_feature_order(FeatureOrder::Table),
            Some(Order::Id) => tables.with_feature_order(FeatureOrder::Id),
            None => tables,
        }
    }
}

/// A path that exists is taken before a dataset of that name.
pub fn located(path: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let Some(mut download) = path.to_str().filter(|_| !path.exists()).and_then(Download::named) else {
        if path.exists() || path.components().count() > 1 || path.extension().is_some() {
            return Ok(path.into());
        }
        let names = Vec::from_iter(Download::names()).join(", ");
        return Err(format!("{path:?} is no file or folder, and none of the datasets {names}").into());
    };
    if let Some(folder) = std::env::var_os("EMBERGRAPH_CACHE") {
        download = download.with_cache(folder);
    }
    if let Ok(address) = std::env::var("EMBERGRAPH_MIRROR") {
        download = download.with_mirror(address);
    }
    if let Ok(text) = std::env::var("EMBERGRAPH_TIMEOUT") {
        let seconds = text
            .parse::<std::num::NonZeroU32>()
            .map_err(|_| format!("EMBERGRAPH_TIMEOUT is {text:?}, but must be whole seconds"))?;
        download = download.with_timeout(Duration::from_secs(seconds.get().into()));
    }
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{msg} {bar:30} {bytes}/{total_bytes}")?);
    let folder = download.fetch(|progress| {
        bar.set_message(progress.file);
        bar.set_length(progress.total.unwrap_or(progress.received));
        bar.set_position(progress.received);
    });
    bar.finish_and_clear();
    Ok(folder?)
}

impl Source {
    /// [`Self::guard`] for a command that runs a saved model, and so needs data.
    pub fn guard_beside_model(&self, others: &[&PathBuf]) -> Result<OutputGuard, &'static str> {
        let is_given = self.data.is_some()
            || [&self.tables.edges, &self.tables.smiles, &self.tables.tables].iter().any(|it| it.is_some());
        is_given
            .then(|| self.guard(others))
            .ok_or("the model needs its graph; name it with --data or --edges, molecules with --smiles, or a database with --tables")
    }

    /// One that was given.
    pub fn flag_for_a_split(&self) -> Option<&'static str> {
        self.tables.split.as_ref().map(|_| "--split").or(self.flag_that_splits_edges())
    }

    pub fn flag_that_splits_edges(&self) -> Option<&'static str> {
        let TableFlags { time_column, test_edges, .. } = &self.tables;
        time_column.as_ref().map(|_| "--time-column").or(test_edges.as_ref().map(|_| "--test-edges"))
    }

    pub fn names_a_label(&self) -> bool {
        self.tables.label.is_some()
    }

    /// One that protects the data, and `others` that the command reads.
    pub fn guard(&self, others: &[&PathBuf]) -> OutputGuard {
        let TableFlags { edges, nodes, src_nodes, dst_nodes, test_edges, features, graphs, smiles, .. } = &self.tables;
        let files = [graphs, smiles, &self.data, edges, nodes, src_nodes, dst_nodes, test_edges, features];
        let files = files.into_iter().chain([&self.tables.schema, &self.tables.targets]);
        self.tables
            .tables
            .iter()
            .fold(OutputGuard::new(files.flatten().chain(others.iter().copied())), OutputGuard::with_database)
    }

    pub fn database(&self) -> Option<DatabaseFiles> {
        self.tables.tables.as_deref().map(|path| self.tables.database(path))
    }

    pub fn has_questions(&self) -> bool {
        self.tables.targets.is_some()
    }

    /// Refuses a flag that is about a table of questions, where there is none.
    pub fn check_without_questions(&self) -> Result<(), String> {
        let TableFlags { id, time_column, label, split, entity, horizon, regression, .. } = &self.tables;
        let named = [
            ("--id", id),
            ("--time-column", time_column),
            ("--label", label),
            ("--split", split),
            ("--entity", entity),
        ];
        let flags = named.map(|(flag, name)| (flag, name.is_some())).into_iter();
        let given = first_given(flags.chain([("--horizon", horizon.is_some()), ("--regression", *regression)]));
        given.map_or(Ok(()), |flag| Err(format!("{flag} is about the questions; name their table with --targets")))
    }

    pub fn molecules(&self) -> Option<Molecules> {
        self.tables.smiles.as_deref().map(|path| self.tables.molecules(path))
    }

    /// One that was given, and that is about the targets or their split.
    pub fn flag_for_targets(&self) -> Option<&'static str> {
        let TableFlags { label, regression, ignore, categorical, split, split_by, .. } = &self.tables;
        let flags = [
            ("--label", label.is_some()),
            ("--regression", *regression),
            ("--ignore", !ignore.is_empty()),
            ("--categorical", !categorical.is_empty()),
            ("--split", split.is_some()),
            ("--split-by", split_by.is_some()),
        ];
        first_given(flags)
    }

    pub fn path(&self) -> Option<&Path> {
        self.data.as_deref()
    }

    /// The size of the files that hold edges and features as they lie in memory.
    pub fn binary_bytes(&self) -> u64 {
        let inside =
            self.data.iter().flat_map(|path| path.read_dir().into_iter().flatten().flatten()).map(|entry| entry.path());
        let arrays = inside
            .chain(self.tables.features.clone())
            .filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("npy")));
        arrays.chain(self.data.clone()).filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }

    /// With the edges as they are stored. Tables pass through `adjust` before they are read.
    pub fn open(&self, device: &Device, adjust: impl FnOnce(Tables) -> Tables) -> Result<Dataset, Box<dyn Error>> {
        Ok(match (&self.data, &self.tables.edges) {
            (Some(path), _) => Dataset::open_sparse(located(path)?, device)?,
            (_, Some(edges)) => adjust(self.tables.tables(edges)).read(device)?,
            _ => match self.molecules() {
                Some(table) => table.read(device)?,
                None if self.tables.tables.is_some() => Err(
                    "--tables is for train, predict, embed, explain and info, and for a model that was trained on tables",
                )?,
                None => Dataset::Nodes(NodeDataset::karate_club(device)),
            },
        })
    }

    /// [`Self::open`] on the CPU, with what can stay in its file left there.
    pub fn map_with(&self, adjust: impl FnOnce(Tables) -> Tables) -> Result<Dataset, Box<dyn Error>> {
        Ok(match (&self.data, &self.tables.edges) {
            (Some(path), _) => Dataset::map_sparse(located(path)?)?,
            (_, Some(edges)) => adjust(self.tables.tables(edges)).map()?,
            _ => self.open(&Device::flex(), adjust)?,
        })
    }

    /// With `encoding`, tables are read as those were that it is of.
    pub fn map(&self, encoding: Option<&Encoding>) -> Result<Dataset, Box<dyn Error>> {
        match self.molecules() {
            Some(table) => Ok(with(table, &encoding.cloned(), Molecules::with_encoding).read(&Device::flex())?),
            None => self.map_with(|tables| with(tables, &encoding.cloned(), Tables::with_encoding)),
        }
    }
}
