//! The settings that a network was made and trained with.

use std::{fmt, str::FromStr};

use embergraph_data::{Dataset, NodeDataset};
use embergraph_error::{Error, Result};
use embergraph_nn::Norm;
use embergraph_train::TrainConfig;
use serde::{Deserialize, Serialize};

use crate::{Architecture, ScorerKind};

/// What a network can get besides the features as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExtraInput {
    /// In place of each of up to 128 features, how far it reaches into each of up to 16 quantiles.
    Bins,
    /// Each node's numbers of edges and sums of weights. Nodes without features then get no embeddings.
    Degrees,
    /// The targets of the other training nodes, which the network keeps.
    Labels,
}

impl ExtraInput {
    /// Each of them.
    pub const ALL: &[Self] = &[Self::Bins, Self::Degrees, Self::Labels];

    /// What `--inputs` and `parse` take.
    pub fn name(self) -> &'static str {
        ["bins", "degrees", "labels"][self as usize]
    }
}

impl FromStr for ExtraInput {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::setting("an input", name, "bins, degrees or labels"))
    }
}

fn no_norm() -> Norm {
    Norm::None
}

/// What a [`Network`](crate::Network) keeps of its [`Recipe`](crate::Recipe), whose fields these are. It prints in words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the recipe documents them")]
pub struct Design {
    pub architecture: Architecture,
    pub hidden: usize,
    pub layers: usize,
    pub heads: usize,
    pub dropout: f64,
    #[serde(default)]
    pub residual: bool,
    #[serde(default = "no_norm")]
    pub norm: Norm,
    #[serde(default)]
    pub inputs: Vec<ExtraInput>,
    #[serde(default)]
    pub fanouts: Option<Vec<usize>>,
    #[serde(default)]
    pub scorer: Option<ScorerKind>,
    /// Files of version 1 have none.
    #[serde(default)]
    pub training: Option<TrainConfig>,
    /// What its outputs are multiplied by: its share of an average, and for logits their calibration.
    #[serde(default)]
    pub factor: Option<f32>,
}

impl Design {
    pub(crate) fn takes(&self, input: ExtraInput) -> bool {
        self.inputs.contains(&input)
    }

    /// Whether all its layers have one width, between a linear encoder and a linear head.
    pub(crate) fn has_blocks(&self) -> bool {
        self.residual || self.norm != Norm::None || !self.inputs.is_empty() || self.architecture.keeps_width()
    }

    pub(crate) fn reads_degrees(&self) -> bool {
        self.architecture == Architecture::Dirsage || self.takes(ExtraInput::Degrees)
    }

    /// Whether each layer needs only the rows of the one before, and one hop.
    pub(crate) fn runs_by_layer(&self) -> bool {
        self.architecture.takes_samples() && self.inputs.iter().all(|&input| input == ExtraInput::Labels)
    }

    /// Whether it sees nothing but each row's own features.
    pub fn ignores_the_graph(&self) -> bool {
        self.architecture == Architecture::Mlp && !self.takes(ExtraInput::Degrees) && !self.takes(ExtraInput::Labels)
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.layers == 1 { "" } else { "s" };
        match self.architecture {
            Architecture::Embedding => write!(f, "embeddings of width {}", self.hidden)?,
            _ => write!(f, "{} with {} layer{plural} of width {}", self.architecture.name(), self.layers, self.hidden)?,
        }
        self.scorer.iter().try_for_each(|scorer| write!(f, ", scored by {}", scorer.name()))?;
        let parts = [
            (self.residual, "residuals"),
            (self.norm == Norm::Layer, "layer norms"),
            (self.norm == Norm::Batch, "batch norms"),
            (self.takes(ExtraInput::Bins), "binned numbers"),
            (self.takes(ExtraInput::Degrees), "degrees"),
            (self.takes(ExtraInput::Labels), "known labels"),
            (self.training.as_ref().is_some_and(|training| training.consistency > 0.0), "a consistency loss"),
        ];
        parts.into_iter().filter(|(is_there, _)| *is_there).try_for_each(|(_, words)| write!(f, ", {words}"))
    }
}

fn has_edge_features(data: &NodeDataset) -> bool {
    data.num_edge_features() > 0 || data.columns.have_edge_features()
}

/// `data` without the directions of its edges, unless one of `designs` reads them. They would be copied out of a mapped
/// file.
pub(crate) fn part_read_by<'d>(designs: impl IntoIterator<Item = &'d Design>, data: Dataset) -> Dataset {
    match data {
        Dataset::Nodes(data) if !has_edge_features(&data) && !designs.into_iter().any(Design::reads_degrees) => {
            Dataset::Nodes(data.without_directions())
        }
        other => other,
    }
}
