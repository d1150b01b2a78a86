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
    pub const ALL: &[Self] =
        &[Self::Gcn, Self::Gat, Self::Sage, Self::Gin, Self::Gatv2, Self::Transformer, Self::Appnp, Self::Rgcn];

    /// What `--model` and `parse` take.
    pub fn name(self) -> &'static str {
        ["gcn", "gat", "sage", "gin", "gatv2", "transformer", "appnp", "rgcn"][self as usize]
    }

    /// The usual baseline: GIN for graphs, R-GCN for links of several types or nodes with several
    /// relations, and else GCN.
    pub fn default_for(data: &Dataset) -> Self {
        match data {
            Dataset::Graphs(_) => Self::Gin,
            Dataset::Links(data) if data.links.num_types() > 1 => Self::Rgcn,
            Dataset::Nodes(data) => Self::for_relations(data.graph.relations().len()),
            _ => Self::Gcn,
        }
    }

    pub(crate) fn for_relations(count: usize) -> Self {
        if count > 1 { Self::Rgcn } else { Self::Gcn }
    }

    /// Whether it learns a weight for each edge, and so uses none that the data has.
    pub fn attends(self) -> bool {
        matches!(self, Self::Gat | Self::Gatv2 | Self::Transformer)
    }
}
