//! All that a network is apart from its weights.

use embergraph_data::{Dataset, Encoding, Metric, Names, TargetKind};
use embergraph_error::Result;
use embergraph_kernels::DropoutMask;
use embergraph_train::check_rules;
use serde::{Deserialize, Serialize};

use crate::{Architecture, Precision, edge_stats::EdgeStats, scale::Scale};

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
    /// The means and deviations of values that are predicted, after their squashes.
    pub moments: Option<[Vec<f32>; 2]>,
    #[serde(default)]
    pub scale: Scale,
}

/// How the training data was prepared, so that other data can be prepared alike.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Preparation {
    pub encoding: Encoding,
    pub class_names: Vec<String>,
    pub relation_names: Vec<String>,
    pub directed: bool,
    pub weighted: bool,
    pub bag_of_words: bool,
    #[serde(default)]
    pub edges: EdgeStats,
    /// The data's own.
    #[serde(default)]
    pub metric: Option<Metric>,
    /// Tells the training data, and so its test rows, from other data.
    pub rows_crc32: u32,
    /// Those of the nodes that have embeddings.
    #[serde(skip)]
    pub node_names: Names,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NetworkConfig {
    pub architecture: Architecture,
    pub hidden: usize,
    pub layers: usize,
    pub heads: usize,
    pub dropout: f64,
    pub seed: u64,
    /// Whether it was trained on samples, and so predicts layer by layer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sampled: bool,
    #[serde(default, skip_serializing_if = "Precision::is_full")]
    pub precision: Precision,
    pub sizes: Sizes,
    #[serde(rename = "origin")]
    pub preparation: Preparation,
}

impl Preparation {
    pub fn of(data: &Dataset, encoding: Encoding, edges: EdgeStats) -> Self {
        let node_names = match data {
            Dataset::Nodes(data) => data.node_names.clone(),
            Dataset::Links(data) => data.node_names.clone(),
            _ => Names::default(),
        };
        Self {
            node_names: if encoding.width() == 0 { node_names } else { Names::default() },
            encoding,
            class_names: data.class_names().into(),
            relation_names: data.relation_names(),
            directed: data.is_directed(),
            weighted: data.has_weights(),
            edges,
            metric: data.metric(),
            bag_of_words: matches!(data, Dataset::Nodes(data) if data.bag_of_words),
            rows_crc32: data.rows_fingerprint(),
        }
    }
}

impl NetworkConfig {
    pub fn reads_types(&self) -> bool {
        self.architecture == Architecture::Rgcn
            || self.architecture == Architecture::Dirsage && self.sizes.relations > 1
    }

    pub fn reads_directions(&self) -> bool {
        self.architecture == Architecture::Dirsage && self.preparation.edges.has_directions
    }

    /// Those of the weight matrices, of which a layer has at least one.
    pub fn least_parameters(&self) -> usize {
        let (Sizes { nodes, features, relations, outputs, purpose, .. }, hidden) = (&self.sizes, self.hidden as u128);
        let [nodes, features, relations, outputs] = [nodes, features, relations, outputs].map(|&size| size as u128);
        let pools = matches!(purpose, Purpose::Graphs(_));
        let of_layer = |depth: usize| {
            let input = if depth == 0 && features > 0 { features } else { hidden };
            let output = if depth + 1 == self.layers && !pools { outputs } else { hidden };
            match self.architecture {
                Architecture::Gin => (input + output) * hidden,
                _ if self.reads_types() => (input * output).saturating_mul(relations + 1),
                _ => input * output,
            }
        };
        let has_scorer = *purpose == Purpose::Links && self.preparation.relation_names.len() != 1;
        let others = [(features == 0, nodes), (pools, outputs), (has_scorer, relations)];
        let others = others.into_iter().filter_map(|(is_there, rows)| is_there.then_some(rows * hidden));
        (0..self.layers).map(of_layer).chain(others).fold(0, u128::saturating_add).try_into().unwrap_or(usize::MAX)
    }

    pub fn check(&self) -> Result<()> {
        check_rules(&[
            ("layers", &self.layers, "from 1 to 256", (1..=256).contains(&self.layers)),
            ("hidden", &self.hidden, "from 1 to 8192", (1..=8192).contains(&self.hidden)),
            ("heads", &self.heads, "a divisor of hidden", self.hidden.is_multiple_of(self.heads)),
        ])?;
        DropoutMask::new(self.dropout, 0)?;
        let (parameters, Sizes { outputs, moments, scale, .. }) = (self.least_parameters(), &self.sizes);
        let has_moments = moments.iter().flatten().all(|row| row.len() == *outputs) && scale.fits(*outputs);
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
