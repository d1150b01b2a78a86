//! The kinds of layer that the networks are built from.

use std::str::FromStr;

use embergraph_data::Dataset;
use embergraph_error::{Error, Result};

/// The kind of layer that a network is built from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Architecture {
    /// Graph convolutions.
    Gcn,
    /// Graph attention.
    Gat,
    /// GraphSAGE with the mean.
    Sage,
    /// GIN, with two linear layers in each layer, and a batch norm unless it predicts values.
    Gin,
    /// GATv2.
    Gatv2,
    /// Dot-product attention.
    Transformer,
    /// Linear layers, then ten steps of personalised PageRank.
    Appnp,
    /// R-GCN over the edge types.
    Rgcn,
    /// GraphSAGE, or with several relations R-GCN, that also sees the directions of edges and the degrees of nodes.
    Dirsage,
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::setting("the model", name, "the name of an architecture, such as gcn"))
    }
}

impl Architecture {
    /// Each of them.
    pub const ALL: &[Self] = &[
        Self::Gcn,
        Self::Gat,
        Self::Sage,
        Self::Gin,
        Self::Gatv2,
        Self::Transformer,
        Self::Appnp,
        Self::Rgcn,
        Self::Dirsage,
    ];

    /// What `--model` and `parse` take.
    pub fn name(self) -> &'static str {
        ["gcn", "gat", "sage", "gin", "gatv2", "transformer", "appnp", "rgcn", "dirsage"][self as usize]
    }

    /// GIN for graphs, and `Dirsage` for nodes from tables or with a quarter of them to train on. Else R-GCN for
    /// several relations, and GCN, which spreads a few labels best.
    pub fn default_for(data: &Dataset) -> Self {
        match data {
            Dataset::Graphs(_) => Self::Gin,
            Dataset::Links(data) if data.links.num_types() > 1 => Self::Rgcn,
            Dataset::Nodes(data) => {
                let counts = [data.split(0).train.len(), data.targets.num_rows()];
                Self::for_nodes(data.columns.are_from_tables(), counts, data.graph.relations().len())
            }
            _ => Self::Gcn,
        }
    }

    pub(crate) fn for_nodes(from_tables: bool, [training, nodes]: [usize; 2], relations: usize) -> Self {
        match relations {
            _ if from_tables || 4 * training >= nodes => Self::Dirsage,
            2.. => Self::Rgcn,
            _ => Self::Gcn,
        }
    }

    /// Whether it divides by sums of weights, which negative ones would cancel.
    pub(crate) fn normalizes(self) -> bool {
        matches!(self, Self::Gcn | Self::Appnp)
    }

    /// Whether it learns a weight for each edge, in which one that the data has is a feature.
    pub fn attends(self) -> bool {
        matches!(self, Self::Gat | Self::Gatv2 | Self::Transformer)
    }
}
