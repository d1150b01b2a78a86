//! What a network tells of itself.

use embergraph_data::{Encoding, TargetKind};

use crate::{Design, Network, Precision, config::Purpose};

impl Network {
    /// Those of the networks that it averages, the best first, or else its own.
    pub fn designs(&self) -> impl Iterator<Item = &Design> {
        std::iter::once(&self.config.design).chain(&self.config.others)
    }

    /// What it was trained in.
    pub fn precision(&self) -> Precision {
        self.config.precision
    }

    /// That of its training.
    pub fn seed(&self) -> u64 {
        self.config.seed
    }

    /// What it predicts for: `node`, `edge`, `graph` or `link`.
    pub fn task(&self) -> &'static str {
        match self.config.sizes.purpose {
            Purpose::Nodes(_) if self.config.preparation.labels_edges => "edge",
            Purpose::Nodes(_) => "node",
            Purpose::Graphs(_) => "graph",
            Purpose::Links => "link",
        }
    }

    /// What it predicts, unless that is links.
    pub fn target_kind(&self) -> Option<TargetKind> {
        if let Purpose::Nodes(kind) | Purpose::Graphs(kind) = self.config.sizes.purpose { Some(kind) } else { None }
    }

    /// The name of each class, label or value, or else its number. Links have none.
    pub fn class_names(&self) -> Vec<String> {
        let name =
            |class: usize| self.config.preparation.class_names.get(class).cloned().unwrap_or_else(|| class.to_string());
        (0..self.target_kind().map_or(0, |_| self.config.sizes.outputs)).map(name).collect()
    }

    /// Those of the training data.
    pub fn relation_names(&self) -> &[String] {
        if self.config.preparation.labels_edges { &[] } else { &self.config.preparation.relation_names }
    }

    /// The width of the encoded features that it takes.
    pub fn num_features(&self) -> usize {
        self.config.sizes.features
    }

    /// Whether it was trained on edges as they are stored, without added reverses.
    pub fn is_directed(&self) -> bool {
        self.config.preparation.directed
    }

    /// Whether it needs a weight for each edge.
    pub fn is_weighted(&self) -> bool {
        self.config.preparation.weighted
    }

    /// How the training data's columns became features. `Tables::with_encoding` reads new tables by it.
    pub fn encoding(&self) -> &Encoding {
        &self.config.preparation.encoding
    }

    /// The training nodes whose labels it keeps as [inputs](crate::ExtraInput::Labels).
    pub fn num_known_labels(&self) -> usize {
        self.remembered.as_ref().map_or(0, |labels| labels.count())
    }
}
