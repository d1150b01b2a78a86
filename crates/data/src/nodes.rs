use std::path::Path;

use burn::tensor::{Device, Tensor};
use embergraph_graph_core::Graph;

use crate::{DataError, Dataset, Split, Targets};

/// One graph whose nodes have features and targets.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NodeDataset {
    /// The edges. With several node types, the features and targets are those of one of them.
    pub graph: Graph,
    /// `[nodes, features]`, in f32 from a file.
    pub features: Tensor<2>,
    /// Whether the features are word counts, which training divides by each row's sum.
    pub bag_of_words: bool,
    /// A row for each node. Those in a split are known.
    pub targets: Targets,
    /// The splits that come with the data. There may be none.
    pub splits: Vec<Split>,
}

impl NodeDataset {
    /// A dataset without a split.
    pub fn new(graph: Graph, features: Tensor<2>, targets: Targets) -> Self {
        Self { graph, features, bag_of_words: false, targets, splits: Vec::new() }
    }

    /// Sets [`Self::splits`].
    #[must_use]
    pub fn with_splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// [`Dataset::open`], for data that is known to have targets for nodes.
    pub fn open(path: impl AsRef<Path>, device: &Device) -> Result<Self, DataError> {
        match Dataset::open(&path, device)? {
            Dataset::Nodes(data) => Ok(data),
            _ => Err(DataError::format(path.as_ref(), "has no targets for nodes; read it with Dataset::open")),
        }
    }

    /// The split for the run with `seed`: one of those given, in turn, or else a random one of the
    /// nodes whose target is known.
    pub fn split(&self, seed: u64) -> Split {
        Split::of_rows(&self.splits, &self.targets, seed)
    }
}
