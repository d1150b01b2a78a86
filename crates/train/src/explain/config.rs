//! The settings of an explanation.

use embergraph_data::TargetKind;
use embergraph_error::Result;

use crate::check_rules;

/// The settings of [`explain`](crate::explain).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ExplainConfig {
    /// What the outputs stand for. The default is classes.
    pub kind: TargetKind,
    /// The class, label or value to explain. The default is the highest logit's, or the first value.
    pub output: Option<usize>,
    /// For a node, the most edges to weigh: those that a walk from it most likely takes. The default is 128. Up to
    /// 1,024 of its own are weighed whatever this is, and of a graph all.
    pub edges: usize,
    /// The points at which gradients are taken, and the orders in which edges are added: from 2 to 4,096. The default is 32.
    pub steps: usize,
    /// Decides those orders, and the masks' draws.
    pub seed: u64,
}

impl Default for ExplainConfig {
    fn default() -> Self {
        Self { kind: TargetKind::Class, output: None, edges: 128, steps: 32, seed: 0 }
    }
}

impl ExplainConfig {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn check(&self) -> Result<()> {
        check_rules(&[("the number of steps", &self.steps, "from 2 to 4096", (2..=4096).contains(&self.steps))])
    }

    setters!(
        with_kind kind: TargetKind, with_output output: Option<usize>, with_edges edges: usize, with_steps steps: usize,
        with_seed seed: u64
    );
}
