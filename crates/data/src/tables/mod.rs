//! A dataset from a table of edges, a table of nodes and a file of features.

mod cells;
pub(crate) mod columns;
mod edges;
mod encoding;
mod features;
mod graph;
mod nodes;
mod plan;
pub(crate) mod splits;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use burn::tensor::{Device, Tensor};
use embergraph_kernels::{Error, Result};

use crate::{Dataset, NodeDataset, Targets, columns::feature_tensor, mapped::Place};
pub use columns::Columns;
use columns::{Contents, Roles};
use edges::EdgeList;
pub use encoding::Encoding;
use features::FeatureFile;
use nodes::Nodes;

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
/// A table is CSV, TSV or space-separated text, in gzip or not, or with the feature `parquet` a Parquet
/// file. A column is named whatever its letter case and spaces, or by its number from 1.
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
/// [`Read`](embergraph_kernels::Error::Read) or [`Write`](embergraph_kernels::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_kernels::Error::Format) for one that is damaged, ambiguous or past a
/// limit.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Tables {
    edges: PathBuf,
    nodes: Option<PathBuf>,
    features: Option<PathBuf>,
    feature_order: Option<FeatureOrder>,
    header: Option<bool>,
    roles: Roles,
    ignored: Vec<String>,
    categorical: Vec<String>,
    encoding: Option<Encoding>,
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

    /// A table with a row for each node. Without one, the nodes are those that the edges name.
    pub fn with_nodes(self, nodes: impl Into<PathBuf>) -> Self {
        Self { nodes: Some(nodes.into()), ..self }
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

    roles! {
        /// The edges' column of sources. The default is the first.
        with_src src
        /// The edges' column of destinations. The default is the second.
        with_dst dst
        /// The edges' column of numbers that becomes the field [`NodeDataset::WEIGHT`].
        with_weight weight
        /// The edges' column that names their relations.
        with_relation relation
        /// The nodes' column of ids. The default is one called `id`, `node_id` or `node`, and else the first.
        with_id id
        /// The nodes' column to predict. The default is one called `label`, if there is one.
        with_label label
        /// The nodes' column that names their types. Ids differ across types too.
        with_node_type node_type
        /// A column of `train`, `val` and `test`: the nodes', or for link prediction the edges'.
        with_split split
    }

    /// Whether labels that are whole numbers are values to predict, and not classes.
    pub fn with_regression(mut self, regression: bool) -> Self {
        self.roles.regression = regression;
        self
    }

    /// Node columns that become no features.
    pub fn with_ignored(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { ignored: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Node columns that are categories, even if they hold numbers.
    pub fn with_categorical(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { categorical: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Reads the columns that `encoding` was made from, in the same way, as a trained model needs them.
    /// Parts that are not named here are its parts, and the label may be absent.
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    fn roles(&self) -> Roles {
        let (own, stored) = (self.roles.clone(), self.encoding.as_ref().map(|encoding| encoding.roles.clone()));
        let stored = stored.unwrap_or_default();
        Roles {
            src: own.src.or(stored.src),
            dst: own.dst.or(stored.dst),
            weight: own.weight.or(stored.weight),
            relation: own.relation.or(stored.relation),
            id: own.id.or(stored.id),
            label: own.label.or(stored.label),
            node_type: own.node_type.or(stored.node_type),
            split: own.split.or(stored.split),
            regression: own.regression || stored.regression,
            lists_features: false,
        }
    }

    /// A matrix's rows in the order of the nodes of a table.
    fn rows_for(&self, path: &Path, matrix: Tensor<2>, nodes: &Nodes, place: Place) -> Result<Tensor<2>> {
        let (rows, count) = (matrix.dims()[0], nodes.ids.len());
        if rows != count {
            return Err(Error::format(path, format!("has {rows} rows, but the node table has {count}")));
        }
        let by_id = (0..rows).map(|row| nodes.ids.find(&row.to_string()).map(|node| node as usize).ok_or(row));
        match (self.feature_order, by_id.collect::<std::result::Result<Vec<usize>, usize>>()) {
            (Some(FeatureOrder::Id), Ok(by_id)) => features::placed(matrix, &by_id, place),
            (Some(FeatureOrder::Id), Err(row)) => {
                Err(Error::format(path, format!("has a row {row}, but no node has that id")))
            }
            (None, Ok(by_id)) if by_id != nodes.of_row => {
                let reason = "has rows that may follow the node table or its ids; add --feature-order table or id";
                Err(Error::format(path, reason))
            }
            _ => features::placed(matrix, &nodes.of_row, place),
        }
    }

    /// Reads the files into a [`Dataset::Nodes`], with the edges as they are stored. Without a label, no
    /// target is known, and [`Dataset::into_links`] makes it data for link prediction.
    ///
    /// An error names the file and, for a cell, its line, its column and its text.
    pub fn read(&self, device: &Device) -> Result<Dataset> {
        self.read_to(Place::On(device))
    }

    /// [`Self::read`] on the CPU, with `.npy` features left in a file as by [`Dataset::map`].
    pub fn map(&self) -> Result<Dataset> {
        self.read_to(Place::Mapped)
    }

    fn read_to(&self, place: Place) -> Result<Dataset> {
        let device = &place.device();
        let (mut roles, own) = (self.roles(), &self.roles);
        let (mut nodes, header) = match &self.nodes {
            Some(path) => Nodes::read(path, self, &mut roles).map(|(nodes, header)| (nodes, Some(header)))?,
            None => (Nodes::default(), None),
        };
        let wanted = [&own.id, &own.label, &roles.node_type]
            .into_iter()
            .flatten()
            .chain(&self.ignored)
            .chain(&self.categorical)
            .next();
        let encoded = self.encoding.as_ref().and_then(|encoding| encoding.columns.first()).map(|(name, _)| name);
        if let (None, Some(name)) = (&header, wanted.or(encoded)) {
            return Err(Error::format(
                &self.edges,
                format!("comes without --nodes, the table for the column {name:?}"),
            ));
        }
        let mut closed = self.nodes.as_ref().map(|path| format!("an id in {path:?}"));
        let mut file =
            self.features.as_deref().map(|path| Ok::<_, Error>((path, FeatureFile::read(path, place)?))).transpose()?;
        if let (None, Some((path, FeatureFile::Rows(matrix)))) = (&closed, &file) {
            let [rows, _] = matrix.dims();
            nodes.of_row = (0..rows).map(|row| nodes.ids.number(&row.to_string()) as usize).collect();
            closed = Some(format!("the number of one of the {rows} rows of {path:?}"));
        }
        let edge_roles = Roles { split: roles.split.clone().filter(|_| nodes.split.is_none()), ..roles.clone() };
        let mut edges = EdgeList::read(&self.edges, self.header, &edge_roles, &mut nodes.ids, closed.as_deref())?;
        if let (Some(name), None) = (&own.split, &nodes.split)
            && (edges.parts.is_none() || nodes.targets.is_some())
        {
            header.iter().try_for_each(|header| header.column(name).map(drop))?;
            let names = Vec::from_iter(edges.notes.iter().map(|(name, _)| name));
            return Err(Error::format(&self.edges, format!("has no column {name:?}; its columns are {names:.40?}")));
        }
        let features = match file.take() {
            None => feature_tensor(Vec::new(), [nodes.ids.len(), 0], device)?,
            Some((path, FeatureFile::Rows(matrix))) => self.rows_for(path, *matrix, &nodes, place)?,
            Some((path, FeatureFile::Lists(lists))) => {
                let trained = self.encoding.as_ref().filter(|encoding| encoding.given > 0);
                roles.lists_features =
                    trained.map_or_else(|| !features::are_values(&lists), |it| it.roles.lists_features);
                let lists = (&lists[..], !roles.lists_features);
                let (values, shape) =
                    features::from_lists(path, lists, (&mut nodes.ids, closed.as_deref()), trained.map(|it| it.given))?;
                feature_tensor(values, shape, device)?
            }
        };
        let [count, _] = features.dims();
        let notes = [std::mem::take(&mut edges.notes), nodes.notes].concat();
        let graph = edges.into_graph(count, &nodes.types, device).map_err(|cause| Error::format(&self.edges, cause))?;
        let targets = nodes.targets.unwrap_or_else(|| Targets::unknown(count));
        Ok(Dataset::Nodes(NodeDataset {
            node_names: nodes.ids.texts.into(),
            class_names: nodes.class_names,
            columns: Columns(Some(Arc::new(Contents { roles, notes, cells: nodes.cells }))),
            ..NodeDataset::new(graph, features, targets).with_splits(nodes.split)
        }))
    }
}
