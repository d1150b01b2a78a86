use embergraph_error::Result;
use embergraph_graph_core::{Graph, TypedEdges};
use embergraph_tensor::DynTensor;

use crate::{Metric, Split, Targets, columns::one_hots::OneHots};

/// Many graphs with a target for each.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GraphDataset {
    /// Each has the node field [`Self::FEATURES`].
    pub graphs: Vec<Graph>,
    /// A row for each graph.
    pub targets: Targets,
    /// With it, each graph has the edge field [`Self::EDGE_TYPE`], whose values are below it.
    pub num_edge_types: Option<usize>,
    /// The splits that come with the data. There may be none.
    pub splits: Vec<Split>,
    /// False once [`Dataset::undirected`](crate::Dataset::undirected) has added the reverse edges.
    pub directed: bool,
    /// Each class's name, if the data has names.
    pub class_names: Vec<String>,
    /// The number that the first graph has in its files: 1 in a TUDataset, and else 0.
    pub first_id: usize,
    /// The metric by which its publishers compare results.
    pub metric: Option<Metric>,
    pub(crate) one_hots: Option<OneHots>,
}

impl GraphDataset {
    /// The float field with `[nodes, features]`, and with `[edges, features]` where edges have some.
    pub const FEATURES: &str = "x";
    /// The int field with each edge's type.
    pub const EDGE_TYPE: &str = "type";

    /// A dataset without edge types or a split.
    pub fn new(graphs: Vec<Graph>, targets: Targets) -> Self {
        Self {
            graphs,
            targets,
            num_edge_types: None,
            splits: Vec::new(),
            directed: true,
            class_names: Vec::new(),
            first_id: 0,
            metric: None,
            one_hots: None,
        }
    }

    /// Sets [`Self::splits`].
    #[must_use]
    pub fn with_splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// The edges of one of the graphs, or of a batch of them, with their types.
    ///
    /// # Errors
    /// [`MissingField`](embergraph_error::Error::MissingField) or
    /// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for types that are not as [`Self::num_edge_types`] says.
    pub fn typed_edges_of(&self, batch: &Graph) -> Result<TypedEdges> {
        let Some(count) = self.num_edge_types else { return batch.typed_edges() };
        let types: Vec<i64> = match batch.num_edges() {
            0 => Vec::new(),
            _ => DynTensor::from(batch.edata().get_int::<1>(Self::EDGE_TYPE)?).into_data().iter().collect(),
        };
        TypedEdges::new(batch, types, count)
    }

    /// The split for the run with `seed`: one of those given, in turn, or else a random one of the
    /// graphs whose target is known.
    pub fn split(&self, seed: u64) -> Split {
        Split::of_rows(&self.splits, &self.targets, seed)
    }
}
