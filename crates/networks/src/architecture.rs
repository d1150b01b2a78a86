//! The kinds of layer that the networks are built from.

use std::str::FromStr;

use embergraph_data::{Dataset, NodeDataset, Stats, Targets};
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
    /// Linear layers on each node's own row. It reads no edges.
    Mlp,
    /// GCNII, which stays trainable when it is deep.
    Gcn2,
    /// FAGCN, whose edges learn whether to add or to subtract.
    Fagcn,
    /// The generalised aggregation of DeeperGCN.
    Gen,
    /// Principal neighbourhood aggregation: the mean, the maximum and the minimum, scaled by the degree.
    Pna,
    /// GNN-FiLM over the edge types.
    Film,
    /// Attention over the edge types.
    Rgat,
    /// GPS: GIN, and attention between all nodes of a graph.
    Gps,
    /// For links, LightGCN: a learned vector for each node and a linear map of its features, spread over the links.
    Lightgcn,
    /// For links, the same with no layers. A step updates only the vectors that it reads.
    Embedding,
    /// GIN with the features of edges in its messages. A graph's output is from the mean and the sum of its nodes.
    Gine,
}

const FEW_LABELS: usize = 500;

/// Whether the edges between `training` nodes stay within a class at least halfway from chance to always.
fn follow_the_edges(data: &NodeDataset, training: &[usize]) -> bool {
    let mut classes = vec![None; data.targets.num_rows()];
    training
        .iter()
        .filter(|&&row| row < data.targets.num_rows())
        .for_each(|&row| classes[row] = data.targets.class(row));
    let mut known = data.clone();
    known.targets = Targets::classes(classes);
    Stats::of(&Dataset::Nodes(known)).is_ok_and(|stats| {
        let are_alike = stats.homophily.is_some_and(|[share, chance]| 2.0 * share > 1.0 + chance);
        are_alike && stats.relations.len() == 1 && stats.negative_weights == 0
    })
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
        Self::Mlp,
        Self::Gcn2,
        Self::Fagcn,
        Self::Gen,
        Self::Pna,
        Self::Film,
        Self::Rgat,
        Self::Gps,
        Self::Lightgcn,
        Self::Embedding,
        Self::Gine,
    ];

    /// What `--model` and `parse` take.
    pub fn name(self) -> &'static str {
        [
            "gcn",
            "gat",
            "sage",
            "gin",
            "gatv2",
            "transformer",
            "appnp",
            "rgcn",
            "dirsage",
            "mlp",
            "gcn2",
            "fagcn",
            "gen",
            "pna",
            "film",
            "rgat",
            "gps",
            "lightgcn",
            "embedding",
            "gine",
        ][self as usize]
    }

    /// The usual stack of layers where there is no [race](crate::Auto): GINE for molecules, GIN for other graphs, and `Dirsage` for edges and nodes,
    /// unless those have so few labels that spreading them matters most. Then, and for links, GCN, or R-GCN for several
    /// relations. For links, [`Self::for_links`] does better.
    pub fn default_for(data: &Dataset) -> Self {
        match data {
            Dataset::Graphs(data) if data.columns.are_of_molecules() => Self::Gine,
            Dataset::Graphs(_) => Self::Gin,
            Dataset::Links(data) => Self::for_relations(data.links.num_types()),
            Dataset::Nodes(data) => {
                let training = data.split(0).train;
                let are_scarce = !data.columns.are_from_tables() && 4 * training.len() < data.targets.num_rows();
                match are_scarce || training.len() < FEW_LABELS && follow_the_edges(data, &training) {
                    true => Self::for_relations(data.graph.relations().len()),
                    false => Self::Dirsage,
                }
            }
            _ => Self::Dirsage,
        }
    }

    pub(crate) fn for_relations(count: usize) -> Self {
        if count > 1 { Self::Rgcn } else { Self::Gcn }
    }

    /// Whether it can be trained with fan-outs. The others reach further than one hop in a layer, or have no layers.
    pub fn takes_samples(self) -> bool {
        !matches!(self, Self::Appnp | Self::Gcn2 | Self::Fagcn | Self::Gps | Self::Embedding)
    }

    /// Whether it is one of the two for links alone, whose layers have no weights.
    pub fn is_linear(self) -> bool {
        matches!(self, Self::Lightgcn | Self::Embedding)
    }

    /// Whether its layers need an encoder before them and a head behind them.
    pub(crate) fn keeps_width(self) -> bool {
        matches!(
            self,
            Self::Gcn2 | Self::Fagcn | Self::Gen | Self::Pna | Self::Film | Self::Rgat | Self::Gps | Self::Gine
        )
    }

    /// Whether it divides by sums of weights, which negative ones would cancel.
    pub(crate) fn normalizes(self) -> bool {
        matches!(self, Self::Gcn | Self::Appnp | Self::Gcn2 | Self::Fagcn | Self::Lightgcn)
    }

    /// Whether it learns a weight for each edge, in which one that the data has is a feature.
    pub fn attends(self) -> bool {
        matches!(self, Self::Gat | Self::Gatv2 | Self::Transformer | Self::Rgat)
    }
}
