//! Datasets whose features stay sparse.

use std::path::Path;

use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;
use embergraph_sparse::SparseMatrix;

use crate::{
    Dataset, NodeDataset, Targets,
    bytes::limits::EXPANDED_LIMIT,
    columns::{
        encoding::has_large_numbers,
        numeric::feature_tensor,
        sparse::{Given, expanded, joined},
    },
};

/// Whether layers are faster on it as it is, and no column is to be standardised.
fn is_worth_keeping(matrix: &SparseMatrix) -> bool {
    let values = matrix.shape()[0].saturating_mul(matrix.shape()[1]);
    values > EXPANDED_LIMIT || 10 * matrix.nnz() < values && !has_large_numbers(matrix)
}

impl NodeDataset {
    /// A dataset without a split, all of whose features are [sparse](Self::sparse_features).
    pub fn sparse(graph: Graph, features: SparseMatrix, targets: Targets) -> Result<Self> {
        let device = features.values().device();
        let none = feature_tensor(Vec::new(), [features.shape()[0], 0], &device)?;
        Ok(Self { sparse_features: Some(features), ..Self::new(graph, none, targets) })
    }

    pub(crate) fn of_given(graph: Graph, features: Given, targets: Targets) -> Result<Self> {
        match features {
            Given::Dense(rows) => Ok(Self::new(graph, rows, targets)),
            Given::Sparse(matrix) => Self::sparse(graph, matrix, targets),
        }
    }

    /// If it has sparse features: those, and behind them the dense ones.
    pub fn features_as_sparse(&self) -> Result<Option<SparseMatrix>> {
        self.sparse_features.as_ref().map(|matrix| joined(matrix, &self.features)).transpose()
    }

    fn expanded(mut self, refusal: impl FnOnce(String) -> Error) -> Result<Self> {
        if let Some(all) = self.features_as_sparse()? {
            (self.features, self.sparse_features) = (expanded(&all, refusal)?, None);
        }
        Ok(self)
    }

    /// The same data with all features in [`Self::features`], if they are at most 2^30 values.
    pub fn dense(self) -> Result<Self> {
        self.expanded(|reason| Error::unsuited("the table of features", format!("one that {reason}"), "smaller here"))
    }
}

impl Dataset {
    /// The same data with [dense](NodeDataset::dense) features.
    pub fn dense(self) -> Result<Self> {
        if let Self::Nodes(data) = self { data.dense().map(Self::Nodes) } else { Ok(self) }
    }

    /// As the reader of `path` returns it.
    pub(crate) fn in_asked_form(self, path: &Path, may_be_sparse: bool) -> Result<Self> {
        match self {
            Self::Nodes(data) if !(may_be_sparse && data.sparse_features.as_ref().is_some_and(is_worth_keeping)) => {
                data.expanded(|reason| Error::format(path, reason)).map(Self::Nodes)
            }
            other => Ok(other),
        }
    }
}
