//! The scorers of links.

use std::str::FromStr;

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_nn::*;
use serde::{Deserialize, Serialize};

/// How a network rates a link from the embeddings of its ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScorerKind {
    /// [`DotScorer`], which ignores the link's type.
    Dot,
    /// [`DistMult`].
    DistMult,
    /// [`ComplEx`].
    ComplEx,
    /// [`RotatE`].
    RotatE,
    /// [`TransE`].
    TransE,
}

impl ScorerKind {
    /// Each of them.
    pub const ALL: &[Self] = &[Self::Dot, Self::DistMult, Self::ComplEx, Self::RotatE, Self::TransE];

    /// What `--scorer` and `parse` take.
    pub fn name(self) -> &'static str {
        ["dot", "distmult", "complex", "rotate", "transe"][self as usize]
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::ComplEx | Self::RotatE)
    }
}

impl FromStr for ScorerKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::setting("the scorer", name, "dot, distmult, complex, rotate or transe"))
    }
}

#[derive(Module, Debug)]
pub(crate) enum Scorer {
    Dot(DotScorer),
    DistMult(DistMult),
    ComplEx(ComplEx),
    RotatE(RotatE),
    TransE(TransE),
}

impl Scorer {
    pub fn new(kind: ScorerKind, [width, relations]: [usize; 2], seed: u64, device: &Device) -> Self {
        let seed = Some(seed);
        match kind {
            ScorerKind::Dot => Self::Dot(DotScorer::new()),
            ScorerKind::DistMult => Self::DistMult(DistMultConfig::new(width, relations).with_seed(seed).init(device)),
            ScorerKind::ComplEx => Self::ComplEx(ComplExConfig::new(width, relations).with_seed(seed).init(device)),
            ScorerKind::RotatE => Self::RotatE(RotatEConfig::new(width, relations).with_seed(seed).init(device)),
            ScorerKind::TransE => Self::TransE(TransEConfig::new(width, relations).with_seed(seed).init(device)),
        }
    }
}

/// A method of the scorer inside.
macro_rules! of_any {
    ($($method:ident($($argument:ident: $kind:ty),*) -> $rank:literal;)*) => {$(
        fn $method(&self, $($argument: $kind),*) -> Result<Tensor<$rank>> {
            match self {
                Self::Dot(scorer) => scorer.$method($($argument),*),
                Self::DistMult(scorer) => scorer.$method($($argument),*),
                Self::ComplEx(scorer) => scorer.$method($($argument),*),
                Self::RotatE(scorer) => scorer.$method($($argument),*),
                Self::TransE(scorer) => scorer.$method($($argument),*),
            }
        }
    )*};
}

impl LinkScorer for Scorer {
    of_any! {
        score(links: &TypedEdges, x: NodeInput) -> 1;
        score_against(sources: Tensor<2>, types: &[usize], num_types: usize, candidates: Tensor<2>) -> 2;
        queries(sources: Tensor<2>, types: &[usize], num_types: usize) -> 2;
        cubes(links: &TypedEdges, x: NodeInput) -> 1;
    }
}
