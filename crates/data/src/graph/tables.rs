//! Which tables to read, and the parts that their columns play.

use std::path::PathBuf;

use embergraph_error::{Error, Result};

use crate::{
    Encoding,
    columns::unencoded::Roles,
    rows::{Header, plain_name},
};

/// Which node a row of a feature matrix belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FeatureOrder {
    /// Row `i` belongs to row `i` of the node table.
    Table,
    /// Row `i` belongs to the node whose id is `i`.
    Id,
}

/// The files of a graph as a database exports it, and the parts that their columns play.
///
/// A table is CSV, TSV or space-separated text, in gzip or not, or with the features `parquet` and `xlsx` a
/// Parquet file or a workbook. The edges may also be an adjacency matrix, or one of NetworkX's lists. A column is named whatever its letter case and spaces, or by its number from 1.
///
/// ```
/// use embergraph::{data::Tables, prelude::*};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let [edges, nodes] = ["edges.csv", "nodes.csv"].map(|name| folder.path().join(name));
/// # std::fs::write(&edges, "from,to\nann,bob\n").unwrap();
/// # std::fs::write(&nodes, "id,age,plan\nann,31,free\nbob,45,paid\n").unwrap();
/// let data = Tables::new(edges).with_nodes(nodes).with_label("plan").read(&Device::flex())?;
/// assert_eq!(data.class_names(), ["free", "paid"]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) or [`Write`](embergraph_error::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_error::Error::Format) for one that is damaged, ambiguous or past a
/// limit.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Tables {
    pub(crate) edges: PathBuf,
    pub(crate) nodes: Option<PathBuf>,
    pub(crate) sides: [Option<PathBuf>; 2],
    pub(crate) test_edges: Option<PathBuf>,
    pub(crate) graphs: Option<PathBuf>,
    pub(crate) skips_edge_columns: bool,
    /// Whether a column called `label` is one like any other.
    pub(crate) skips_node_label: bool,
    pub(crate) features: Option<PathBuf>,
    pub(crate) feature_order: Option<FeatureOrder>,
    pub(crate) may_be_sparse: bool,
    pub(crate) header: Option<bool>,
    pub(crate) bipartite: Option<bool>,
    pub(crate) end_types: [Option<String>; 2],
    pub(crate) roles: Roles,
    pub(crate) ignored: Vec<String>,
    pub(crate) categorical: Vec<String>,
    /// For a run that a checkpoint of version 1 holds.
    pub(crate) has_first_rules: bool,
    pub(crate) encoding: Option<Encoding>,
}

macro_rules! roles {
    ($(#[doc = $doc:literal] $method:ident $role:ident)*) => {$(
        #[doc = $doc]
        pub fn $method(mut self, column: impl Into<String>) -> Self {
            self.roles.$role = Some(column.into());
            self
        }
    )*};
}

impl Tables {
    /// A table with a row for each edge.
    pub fn new(edges: impl Into<PathBuf>) -> Self {
        Self { edges: edges.into(), ..Self::default() }
    }

    /// Whether features that their file lists sparsely stay so, as with [`Dataset::open_sparse`](crate::Dataset::open_sparse).
    pub fn with_sparse_features(self, may_be_sparse: bool) -> Self {
        Self { may_be_sparse, ..self }
    }

    /// A table with a row for each node. Without one, the nodes are those that the edges name.
    pub fn with_nodes(self, nodes: impl Into<PathBuf>) -> Self {
        Self { nodes: Some(nodes.into()), ..self }
    }

    /// A table of features for the sources, which are then a set of their own. It need not list all of them, and may
    /// list more.
    pub fn with_src_nodes(mut self, table: impl Into<PathBuf>) -> Self {
        self.sides[0] = Some(table.into());
        self
    }

    /// The same for the destinations.
    pub fn with_dst_nodes(mut self, table: impl Into<PathBuf>) -> Self {
        self.sides[1] = Some(table.into());
        self
    }

    /// A table like that of the edges, whose rows are the test. Each run validates on a tenth of the others.
    pub fn with_test_edges(self, table: impl Into<PathBuf>) -> Self {
        Self { test_edges: Some(table.into()), ..self }
    }

    /// With a [column of graphs](Self::with_graph_id), a table with a row for each. Its columns of numbers are the
    /// targets, or else those that the [label](Self::with_label) lists with commas.
    pub fn with_graphs(self, table: impl Into<PathBuf>) -> Self {
        Self { graphs: Some(table.into()), ..self }
    }

    /// Whether the other columns of the edge table become features where there are labels, as they do by default.
    pub fn with_edge_columns(self, are_read: bool) -> Self {
        Self { skips_edge_columns: !are_read, ..self }
    }

    /// A `.npy` or SciPy `.npz` matrix with a row for each node, or JSON from each id to the numbers of
    /// the features that it has.
    pub fn with_features(self, features: impl Into<PathBuf>) -> Self {
        Self { features: Some(features.into()), ..self }
    }

    /// Needed only where the ids are the numbers of the matrix's rows, in another order than the table's.
    pub fn with_feature_order(self, order: FeatureOrder) -> Self {
        Self { feature_order: Some(order), ..self }
    }

    /// Whether the edge table has a header. By default its contents tell.
    pub fn with_header(self, has_header: bool) -> Self {
        Self { header: Some(has_header), ..self }
    }

    /// Whether sources and destinations are two sets of nodes, in which one id is two nodes. By default the names
    /// of their columns tell.
    pub fn with_bipartite(self, bipartite: bool) -> Self {
        Self { bipartite: Some(bipartite), ..self }
    }

    /// The node type of all sources.
    pub fn with_src_type(mut self, node_type: impl Into<String>) -> Self {
        self.end_types[0] = Some(node_type.into());
        self
    }

    /// The node type of all destinations.
    pub fn with_dst_type(mut self, node_type: impl Into<String>) -> Self {
        self.end_types[1] = Some(node_type.into());
        self
    }

    roles! {
        /// The edges' column of sources. By default names and contents tell.
        with_src src
        /// The edges' column of destinations. By default names and contents tell.
        with_dst dst
        /// The edges' column of numbers that becomes the field [`WEIGHT`](crate::NodeDataset::WEIGHT).
        with_weight weight
        /// The edges' column that names their relations.
        with_relation relation
        /// The edges' column to predict. The data is then a [`Dataset::Edges`](crate::Dataset::Edges).
        with_edge_label edge_label
        /// The edges' column of dates or numbers to split by: the latest tenth is the test, and the tenth before it validates.
        with_time_column time
        /// The nodes' column of ids. By default its name and the ends of the edges tell.
        with_id id
        /// The nodes' column to predict. The default is one called `label`, if there is one.
        with_label label
        /// The nodes' column that names their types. If ids repeat across types, a node's name is `type:id`.
        with_node_type node_type
        /// A column of `train`, `val` and `test`: the nodes', or for links and edge labels the edges'.
        with_split split
        /// The column of all tables that names each row's graph. The data is then a [`Dataset::Graphs`](crate::Dataset::Graphs).
        with_graph_id graph_id
    }

    /// Whether labels that are whole numbers are values to predict, and not classes.
    pub fn with_regression(mut self, regression: bool) -> Self {
        self.roles.regression = regression;
        self
    }

    /// Columns that become no features. Those of a trained encoding count as empty.
    pub fn with_ignored(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { ignored: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Columns that are categories, or a label that is classes, even if they hold numbers.
    pub fn with_categorical(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { categorical: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Reads the columns that `encoding` was made from, in the same way, as a trained model needs them.
    /// Parts that are not named here are its parts, and the label may be absent.
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    /// Refuses settings that exclude each other.
    pub(crate) fn check(&self) -> Result<()> {
        let (roles, has_sides) = (&self.roles, self.sides.iter().any(Option::is_some));
        let splits = [
            ("--split", roles.split.is_some()),
            ("--time-column", roles.time.is_some()),
            ("--test-edges", self.test_edges.is_some()),
        ];
        let (sides, edge_label) =
            (("--src-nodes or --dst-nodes", has_sides), ("--edge-label", roles.edge_label.is_some()));
        let pairs = [
            [splits[0], splits[1]],
            [splits[0], splits[2]],
            [splits[1], splits[2]],
            [edge_label, ("--label", roles.label.is_some())],
            [edge_label, ("--weight, since every other column is a feature", roles.weight.is_some())],
            [sides, ("--nodes", self.nodes.is_some())],
            [sides, ("--features", self.features.is_some())],
            [sides, ("--no-bipartite", self.bipartite == Some(false))],
        ];
        let for_one_graph = [
            splits[1],
            splits[2],
            sides,
            edge_label,
            ("--features", self.features.is_some()),
            ("--weight, since every other column is a feature", roles.weight.is_some()),
            ("--relation, since every other column is a feature", roles.relation.is_some()),
            ("--node-type, since every other column is a feature", roles.node_type.is_some()),
            ("two sets of nodes", self.bipartite == Some(true) || self.end_types.iter().any(Option::is_some)),
        ];
        let has_graphs = self.roles().graph_id.is_some();
        let for_graphs = for_one_graph.into_iter().map(|other| [("--graph-id", has_graphs), other]).chain([
            [("--graphs", self.graphs.is_some()), ("no --graph-id", !has_graphs)],
            [
                ("--label or --split", roles.label.is_some() || roles.split.is_some()),
                ("--graph-id but no --graphs", has_graphs && self.graphs.is_none()),
            ],
        ]);
        match pairs.into_iter().chain(for_graphs).find(|pair| pair.iter().all(|(_, is_given)| *is_given)) {
            Some([(one, _), (other, _)]) => Err(Error::format(&self.edges, format!("cannot have {one} with {other}"))),
            None => Ok(()),
        }
    }

    /// For one of the tables `all`, whose `encoding` it gets: without the names that are meant for the others.
    pub(crate) fn for_table(&self, own: &Header, encoding: Option<Encoding>, all: &[Header]) -> Self {
        let has = |header: &Header, name: &String| header.position(name).is_some() || header.nested.contains(name);
        let is_among = |name: &str, mut names: Box<dyn Iterator<Item = &str> + '_>| {
            names.any(|known| plain_name(known.split('[').next().unwrap_or(known)) == plain_name(name))
        };
        let is_meant = |name: &&String| {
            let trained = encoding.iter().flat_map(|encoding| &encoding.columns).map(|(name, _)| &**name);
            let is_elsewhere = all.iter().any(|header| has(header, name))
                || is_among(name, Box::new(self.encoding.iter().flat_map(Encoding::column_names)));
            // A number is that of a column of the first table.
            has(own, name) || is_among(name, Box::new(trained)) || !is_elsewhere && own.path == all[0].path
        };
        let [ignored, categorical] =
            [&self.ignored, &self.categorical].map(|names| names.iter().filter(is_meant).cloned().collect());
        Self { ignored, categorical, encoding, ..self.clone() }
    }

    pub(crate) fn roles(&self) -> Roles {
        let (own, stored) = (self.roles.clone(), self.encoding.as_ref().map(|encoding| encoding.roles.clone()));
        let stored =
            stored.unwrap_or(Roles { chosen: (!self.has_first_rules).then(Default::default), ..Roles::default() });
        Roles {
            src: own.src.or(stored.src),
            dst: own.dst.or(stored.dst),
            weight: own.weight.or(stored.weight),
            relation: own.relation.or(stored.relation),
            id: own.id.or(stored.id),
            label: own.label.or(stored.label),
            node_type: own.node_type.or(stored.node_type),
            split: own.split.or(stored.split),
            edge_label: own.edge_label.or(stored.edge_label),
            graph_id: own.graph_id.or(stored.graph_id),
            time: own.time.or(stored.time),
            regression: own.regression || stored.regression,
            chosen: stored.chosen,
            ..Roles::default()
        }
    }
}
