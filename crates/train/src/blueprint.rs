//! All that a network is apart from its weights.

use embergraph_data::{Dataset, Encoding, Names, TargetKind};
use embergraph_kernels::{DropoutMask, Result};
use serde::{Deserialize, Serialize};

use crate::{Architecture, config::check_rules};

/// The most parameters, which with their gradients and Adam's state take 16 GiB.
const PARAMETER_LIMIT: usize = 1 << 30;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Nodes(TargetKind),
    Graphs(TargetKind),
    Links,
}

/// What a dataset decides of a network.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sizes {
    pub purpose: Purpose,
    pub nodes: usize,
    /// With none, each of the nodes gets an embedding.
    pub features: usize,
    pub relations: usize,
    pub outputs: usize,
    /// The means and deviations of values that are predicted.
    pub moments: Option<[Vec<f32>; 2]>,
}

/// How the training data was prepared, so that other data can be prepared alike.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub encoding: Encoding,
    pub class_names: Vec<String>,
    pub relation_names: Vec<String>,
    pub directed: bool,
    pub weighted: bool,
    pub bag_of_words: bool,
    /// Tells the training data, and so its test rows, from other data.
    pub rows_crc32: u32,
    /// Those of the nodes that have embeddings.
    #[serde(skip)]
    pub node_names: Names,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Blueprint {
    pub architecture: Architecture,
    pub hidden: usize,
    pub layers: usize,
    pub heads: usize,
    pub dropout: f64,
    pub seed: u64,
    /// Whether it was trained on samples, and so predicts layer by layer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sampled: bool,
    pub sizes: Sizes,
    pub origin: Origin,
}

impl Origin {
    pub fn of(data: &Dataset, encoding: Encoding) -> Self {
        let (class_names, node_names, bag_of_words) = match data {
            Dataset::Nodes(data) => (data.class_names.clone(), data.node_names.clone(), data.bag_of_words),
            Dataset::Graphs(data) => (data.class_names.clone(), Names::default(), false),
            Dataset::Links(data) => (Vec::new(), data.node_names.clone(), false),
            _ => unreachable!("the crates are released together"),
        };
        Self {
            node_names: if encoding.width() == 0 { node_names } else { Names::default() },
            encoding,
            class_names,
            relation_names: data.relation_names(),
            directed: data.is_directed(),
            weighted: matches!(data, Dataset::Nodes(data) if data.has_weights()),
            bag_of_words,
            rows_crc32: data.rows_fingerprint(),
        }
    }
}

impl Blueprint {
    fn rough_parameters(&self) -> usize {
        let Sizes { nodes, features, relations, outputs, purpose, .. } = self.sizes;
        let copies = if self.architecture == Architecture::Rgcn { relations.saturating_add(1) } else { 1 };
        let rows = features.saturating_add(outputs).saturating_add((self.layers - 1) * self.hidden);
        let more =
            if features == 0 { nodes } else { 0 }.saturating_add(if purpose == Purpose::Links { relations } else { 0 });
        rows.saturating_mul(copies).saturating_add(more).saturating_mul(self.hidden)
    }

    pub fn check(&self) -> Result<()> {
        check_rules(&[
            ("layers", &self.layers, "from 1 to 256", (1..=256).contains(&self.layers)),
            ("hidden", &self.hidden, "from 1 to 8192", (1..=8192).contains(&self.hidden)),
            ("heads", &self.heads, "a divisor of hidden", self.hidden.is_multiple_of(self.heads)),
        ])?;
        DropoutMask::new(self.dropout, 0)?;
        let (parameters, Sizes { outputs, moments, .. }) = (self.rough_parameters(), &self.sizes);
        let has_moments = moments.iter().flatten().all(|row| row.len() == *outputs);
        check_rules(&[
            ("the number of outputs", outputs, "at least 1, with a mean for each value", *outputs > 0 && has_moments),
            (
                "the network's number of parameters",
                &format!("about {parameters}"),
                "at most 2^30; try a lower hidden width",
                parameters <= PARAMETER_LIMIT,
            ),
        ])
    }
}
