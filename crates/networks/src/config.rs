//! All that a network is apart from its weights.

use embergraph_data::{Dataset, Encoding, Metric, Names, TargetKind};
use embergraph_error::Result;
use embergraph_kernels::DropoutMask;
use embergraph_train::{KnownLabels, check_rules};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Design, ExtraInput, Precision, ScorerKind, bins::Bins, edge_stats::EdgeStats, scale::Scale};

/// The most parameters, which with their gradients and Adam's state take 16 GiB.
const PARAMETER_LIMIT: usize = 1 << 30;
/// Among fewer features than this, each may be the one that tells, so dropout spares them.
const FEW_FEATURES: usize = 100;
/// The most networks in an average.
pub(crate) const MOST_MEMBERS: usize = 32;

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
    /// With none, and no degrees or labels, each of the nodes gets an embedding.
    pub features: usize,
    #[serde(default)]
    pub edge_features: usize,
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
    #[serde(default)]
    pub bins: Bins,
    /// The data's own.
    #[serde(default)]
    pub metric: Option<Metric>,
    /// Tells the training data, and so its test rows, from other data.
    pub rows_crc32: u32,
    /// Whether the nodes that it predicts for [stand for edges](embergraph_data::EdgeDataset::as_nodes).
    #[serde(default)]
    pub labels_edges: bool,
    /// For links within one set.
    #[serde(default)]
    pub degree_weight: f32,
    /// For links between two sets, the nodes of the second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destinations: Option<std::ops::Range<usize>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub node_types: Vec<(String, usize)>,
    /// Those of the nodes that have embeddings.
    #[serde(skip)]
    pub node_names: Names,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NetworkConfig {
    #[serde(flatten)]
    pub design: Design,
    /// Those of the networks whose outputs are added to its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Design>,
    /// Whether they are of one design, so that their spread tells how sure it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ensemble: bool,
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
        let links = if let Dataset::Links(data) = data { Some(data) } else { None };
        Self {
            labels_edges: matches!(data, Dataset::Edges(_)),
            degree_weight: 0.0,
            destinations: links.and_then(|data| data.two_sets()).map(|[_, destinations]| destinations),
            node_types: links.map(|data| data.node_types.clone()).unwrap_or_default(),
            node_names: if encoding.width() == 0 { node_names } else { Names::default() },
            encoding,
            class_names: data.class_names().into(),
            relation_names: data.relation_names(),
            directed: data.is_directed(),
            weighted: data.has_weights(),
            edges,
            bins: Bins::default(),
            metric: data.metric(),
            bag_of_words: matches!(data, Dataset::Nodes(data) if data.bag_of_words),
            rows_crc32: data.rows_fingerprint(),
        }
    }
}

impl NetworkConfig {
    pub fn reads_types(&self) -> bool {
        match self.design.architecture {
            Architecture::Rgcn | Architecture::Film | Architecture::Rgat => true,
            Architecture::Dirsage => self.sizes.relations > 1,
            _ => false,
        }
    }

    pub fn reads_directions(&self) -> bool {
        (self.design.reads_degrees() || self.edge_features() > 0) && self.preparation.edges.has_directions
    }

    /// The width of those that it reads. Where nodes stand for edges, they only repeat the types.
    pub fn edge_features(&self) -> usize {
        let are_idle =
            self.design.architecture == Architecture::Mlp || self.preparation.labels_edges && self.reads_types();
        if are_idle { 0 } else { self.sizes.edge_features }
    }

    pub fn scorer_kind(&self) -> ScorerKind {
        self.design.scorer.unwrap_or(if self.preparation.relation_names.len() == 1 {
            ScorerKind::Dot
        } else {
            ScorerKind::DistMult
        })
    }

    pub fn pools(&self) -> bool {
        matches!(self.sizes.purpose, Purpose::Graphs(_))
    }

    /// Whether a graph's row is the mean of its nodes beside their sum.
    pub fn pools_twice(&self) -> bool {
        self.design.architecture == Architecture::Gine
    }

    pub fn has_embeddings(&self) -> bool {
        self.sizes.features == 0 && self.design.inputs.is_empty() && !self.design.architecture.is_linear()
    }

    pub fn has_few_features(&self) -> bool {
        (1..FEW_FEATURES).contains(&self.sizes.features)
    }

    /// Whether its first layer sums the features over the edges before any product, and so needs them dense.
    pub fn expands_features(&self) -> bool {
        !self.design.has_blocks() && (self.design.architecture == Architecture::Gin || self.reads_types())
    }

    /// Those of the features, the degrees and the labels that come before blocks.
    pub fn encoder_widths(&self) -> [usize; 3] {
        let (Sizes { features, purpose, outputs, .. }, preparation) = (&self.sizes, &self.preparation);
        let labels = if let Purpose::Nodes(kind) = purpose { KnownLabels::width_for(*kind, *outputs) } else { 0 };
        [
            (ExtraInput::Bins, preparation.bins.width(), *features),
            (ExtraInput::Degrees, preparation.edges.num_degrees(preparation.weighted), 0),
            (ExtraInput::Labels, labels, 0),
        ]
        .map(|(input, with, without)| if self.design.takes(input) { with } else { without })
    }

    /// Its own config, and those of the others, each by itself.
    pub fn members(&self) -> impl Iterator<Item = Self> {
        std::iter::once(&self.design).chain(&self.others).enumerate().map(|(at, design)| {
            let mut alone = Self { design: design.clone(), others: Vec::new(), is_ensemble: false, ..self.clone() };
            alone.sizes.scale.offsets.retain(|_| at == 0);
            alone
        })
    }

    /// Each layer's input and output, with those of an encoder and a head first and last.
    pub fn widths(&self) -> Vec<[usize; 2]> {
        let (Sizes { features, outputs, .. }, Design { hidden, layers, .. }) = (&self.sizes, &self.design);
        let last = if self.pools() { *hidden } else { *outputs };
        let (first, count) = match self.design.has_blocks() {
            true => (self.encoder_widths().into_iter().fold(0, usize::saturating_add), layers + 2),
            false => (if *features > 0 { *features } else { *hidden }, *layers),
        };
        let of_layer =
            |at: usize| [if at == 0 { first } else { *hidden }, if at + 1 == count { last } else { *hidden }];
        (0..count).map(of_layer).collect()
    }

    /// Those of the weight matrices of this one network, of which most layers have at least one.
    pub fn least_parameters(&self) -> usize {
        let (Sizes { nodes, relations, outputs, purpose, .. }, hidden) = (&self.sizes, self.design.hidden as u128);
        let ([nodes, relations, outputs], widths) =
            ([nodes, relations, outputs].map(|&size| size as u128), self.widths());
        let pools = self.pools();
        let of_layer = |(at, own): (usize, &[usize; 2])| {
            let [input, output] = own.map(|width| width as u128);
            match self.design.architecture {
                _ if self.design.has_blocks() && [0, widths.len() - 1].contains(&at) => input * output,
                Architecture::Gin => (input + output) * hidden,
                Architecture::Fagcn => output,
                Architecture::Lightgcn => 0,
                _ if self.reads_types() => (input * output).saturating_mul(relations + 1),
                _ => input * output,
            }
        };
        let has_scorer = *purpose == Purpose::Links && self.scorer_kind() != ScorerKind::Dot;
        let is_linear = self.design.architecture.is_linear();
        let others = [
            (self.has_embeddings() || is_linear, nodes),
            (is_linear, self.sizes.features as u128),
            (pools, outputs),
            (has_scorer, relations),
        ];
        let others = others.into_iter().filter_map(|(is_there, rows)| is_there.then_some(rows * hidden));
        let all = widths.iter().enumerate().map(of_layer).chain(others).chain([16 * self.edge_features() as u128]);
        all.fold(0, u128::saturating_add).try_into().unwrap_or(usize::MAX)
    }

    /// Checks this one network.
    pub fn check(&self) -> Result<()> {
        let (design @ Design { layers, hidden, heads, dropout, .. }, preparation) = (&self.design, &self.preparation);
        let (Sizes { outputs, moments, scale, features, purpose, .. }, name) =
            (&self.sizes, design.architecture.name());
        let has_bins = preparation.bins.fit_features(*features) && !preparation.bag_of_words;
        let (bins, labels) = (design.takes(ExtraInput::Bins), design.takes(ExtraInput::Labels));
        let drops_weights =
            matches!(design.architecture, Architecture::Film | Architecture::Gine) && preparation.weighted;
        let lacks_halves =
            self.precision == Precision::Bf16 && (design.architecture.keeps_width() || design.architecture.is_linear());
        let (is_linear, is_table) = (design.architecture.is_linear(), design.architecture == Architecture::Embedding);
        let scorer = design.scorer.map_or("", ScorerKind::name);
        check_rules(&[
            ("the model", &name, "another, except for links", !is_linear || *purpose == Purpose::Links),
            ("the scorer", &scorer, "unset, except for links", scorer.is_empty() || *purpose == Purpose::Links),
            ("the model", &name, "another with residuals, norms or inputs", !is_linear || !design.has_blocks()),
            (
                "the model",
                &name,
                "another with layers, fan-outs or weights, as it passes no messages",
                !is_table || *layers == 0 && !preparation.weighted,
            ),
            (
                "hidden",
                hidden,
                "even for complex numbers",
                hidden.is_multiple_of(2) || !self.scorer_kind().is_complex(),
            ),
            ("hidden", hidden, "at least 2 for this model", !is_linear || *hidden > 1),
            ("layers", layers, "from 1 to 256", is_table || (1..=256).contains(layers)),
            ("hidden", hidden, "from 1 to 8192", (1..=8192).contains(hidden)),
            ("heads", heads, "a divisor of hidden", hidden.is_multiple_of(*heads)),
            (
                "an input",
                &"bins",
                "another, unless there are up to 128 features, which vary and are no word counts",
                !bins || has_bins,
            ),
            ("the model", &name, "another in bf16, since its layers would need their weights in that", !lacks_halves),
            (
                "an input",
                &"labels",
                "another, except for nodes and edges",
                !labels || matches!(purpose, Purpose::Nodes(_)),
            ),
            (
                "the model",
                &name,
                "another for edges without features",
                design.architecture != Architecture::Gine || self.edge_features() > 0,
            ),
            ("the model", &name, "another for edges with weights, which it cannot read", !drops_weights),
        ])?;
        DropoutMask::new(*dropout, 0)?;
        let parameters = self.least_parameters();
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
