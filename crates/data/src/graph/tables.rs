//! Which tables to read, and the parts that their columns play.

use std::path::PathBuf;

use crate::{Encoding, columns::unencoded::Roles};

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
/// [`Read`](embergraph_error::Error::Read) or [`Write`](embergraph_error::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_error::Error::Format) for one that is damaged, ambiguous or past a
/// limit.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Tables {
    pub(crate) edges: PathBuf,
    pub(crate) nodes: Option<PathBuf>,
    pub(crate) features: Option<PathBuf>,
    pub(crate) feature_order: Option<FeatureOrder>,
    pub(crate) header: Option<bool>,
    pub(crate) roles: Roles,
    pub(crate) ignored: Vec<String>,
    pub(crate) categorical: Vec<String>,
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
        /// The edges' column of numbers that becomes the field [`WEIGHT`](crate::NodeDataset::WEIGHT).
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

    pub(crate) fn roles(&self) -> Roles {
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
}
