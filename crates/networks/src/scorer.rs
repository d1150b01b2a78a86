//! The scorers of links.

use burn::{module::Module, tensor::Tensor};
use embergraph_error::Result;
use embergraph_graph_core::TypedEdges;
use embergraph_nn::*;

#[derive(Module, Debug)]
pub(crate) enum Scorer {
    Dot(DotScorer),
    DistMult(DistMult),
}

impl LinkScorer for Scorer {
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        match self {
            Self::Dot(scorer) => scorer.score(links, x),
            Self::DistMult(scorer) => scorer.score(links, x),
        }
    }

    fn score_against(
        &self,
        sources: Tensor<2>,
        types: &[usize],
        num_types: usize,
        candidates: Tensor<2>,
    ) -> Result<Tensor<2>> {
        match self {
            Self::Dot(scorer) => scorer.score_against(sources, types, num_types, candidates),
            Self::DistMult(scorer) => scorer.score_against(sources, types, num_types, candidates),
        }
    }
}
