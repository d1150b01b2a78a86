use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_graph_core::{Graph, Relation};
use embergraph_kernels::{Selection, ops};
use embergraph_sparse::SparseMatrix;

use crate::{Columns, Encoding, Metric, Names, Split, Targets, graph::relations};

/// One graph whose nodes have features and targets.
///
/// # Errors
/// Those of a [`Dataset`](crate::Dataset).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NodeDataset {
    /// The edges. With several node types, the features and targets are those of one of them, or of
    /// all of them in order.
    pub graph: Graph,
    /// `[nodes, features]`, in f32 from a file unless it is [mapped](crate::Dataset::map).
    pub features: Tensor<2>,
    /// More features, which come before those. Of the readers, only [`Dataset::open_sparse`](crate::Dataset::open_sparse)
    /// and its kin give any.
    pub sparse_features: Option<SparseMatrix>,
    /// Whether the features are word counts, which training divides by each row's sum.
    pub bag_of_words: bool,
    /// A row for each node. Those in a split are known.
    pub targets: Targets,
    /// The splits that come with the data. There may be none.
    pub splits: Vec<Split>,
    /// False once [`Dataset::undirected`](crate::Dataset::undirected) has added the reverse edges.
    pub directed: bool,
    /// Each node's id, if the data has ids.
    pub node_names: Names,
    /// Each class's name, if the data has names.
    pub class_names: Vec<String>,
    /// The columns of a node table that have yet to join the features; see [`Dataset::encoded`](crate::Dataset::encoded).
    pub columns: Columns,
    /// The metric by which its publishers compare results.
    pub metric: Option<Metric>,
}

impl NodeDataset {
    /// The float edge field with a weight for each edge, if they have weights.
    pub const WEIGHT: &str = relations::WEIGHT;
    /// The int edge field that puts an edge in a link split: 0 for training, 1 for validation, 2 for the test.
    pub const SPLIT: &str = relations::SPLIT;
    /// The float edge field with a row of features for each edge, if all relations have it in one width.
    /// [`Dataset::encoded`](crate::Dataset::encoded) makes it from the other columns of an edge table.
    pub const EDGE_FEATURES: &str = relations::FEATURES;

    /// The int edge field that [`Dataset::undirected`](crate::Dataset::undirected) makes if it adds edges: -1 on those,
    /// 1 on the edges that they reverse, and else 0.
    pub const DIRECTION: &str = "_direction";

    /// A dataset without a split.
    pub fn new(graph: Graph, features: Tensor<2>, targets: Targets) -> Self {
        Self {
            graph,
            features,
            sparse_features: None,
            bag_of_words: false,
            targets,
            splits: Vec::new(),
            directed: true,
            node_names: Names::default(),
            class_names: Vec::new(),
            columns: Columns::default(),
            metric: None,
        }
    }

    /// Sets [`Self::splits`].
    #[must_use]
    pub fn with_splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// Whether the edges have the field [`Self::WEIGHT`].
    pub fn has_weights(&self) -> bool {
        self.graph.relations().any(|relation| relation.edata().contains(Self::WEIGHT))
    }

    /// The width of the field [`Self::EDGE_FEATURES`], or 0.
    pub fn num_edge_features(&self) -> usize {
        let width = |relation: Relation| match relation.edata().field(Self::EDGE_FEATURES) {
            Ok(field) if field.dtype().is_float() && field.shape().len() == 2 => field.width(),
            _ => 0,
        };
        self.graph.relations().map(width).reduce(|one, other| if one == other { one } else { 0 }).unwrap_or(0)
    }

    fn relations(&self) -> Vec<[String; 3]> {
        self.graph.relations().map(|it| <[&str; 3]>::from(it.name()).map(String::from)).collect()
    }

    /// Puts the encoded columns of the edge table in place of the numbers of its rows.
    pub(super) fn encode_edges(&mut self, encoding: &Encoding) -> Result<()> {
        let Some(table) = encoding.apply_to_edges(&self.columns, &self.features.device())? else { return Ok(()) };
        for [from, name, to] in &self.relations() {
            let mut fields = self.graph.edata_of_mut((&**from, &**name, &**to))?;
            let rows = fields.pop(relations::ROW)?.into_data();
            let rows = Selection::new("row of the edge table", rows.iter::<i64>(), table.dims()[0])?;
            fields.set(Self::EDGE_FEATURES, ops::rows::gather(table.clone().into(), &rows)?)?;
        }
        Ok(())
    }

    /// The same data without the field [`Self::DIRECTION`].
    #[must_use]
    pub fn without_directions(mut self) -> Self {
        for [from, name, to] in &self.relations() {
            _ = self.graph.edata_of_mut((&**from, &**name, &**to)).and_then(|mut fields| fields.pop(Self::DIRECTION));
        }
        self
    }

    /// The split for the run with `seed`: one of those given, in turn, or else a random one of the
    /// nodes whose target is known.
    pub fn split(&self, seed: u64) -> Split {
        Split::of_rows(&self.splits, &self.targets, seed)
    }
}
