//! A scorer with the embeddings that it scores.

use burn::tensor::Tensor;
use embergraph_data::{LinkDataset, LinkLists};
use embergraph_error::Result;
use embergraph_kernels::ops;
use embergraph_nn::LinkScorer;

use super::link::Link;
use crate::{loss::mean, rows_of, to_host};

/// The links whose rows are held at once.
pub(super) const LINKS_AT_ONCE: usize = 1 << 16;

pub(super) struct Scoring<'s, S> {
    pub scorer: &'s S,
    pub embeddings: &'s Tensor<2>,
    pub data: &'s LinkDataset,
}

/// 1 for each positive, then 0 for each negative.
pub(super) fn truth([positives, negatives]: [usize; 2]) -> Vec<f32> {
    [vec![1.0; positives], vec![0.0; negatives]].concat()
}

fn checked<const D: usize>(scores: Tensor<D>, shape: [usize; D]) -> Result<Tensor<D>> {
    ops::check_shape("training", "the scorer's output", &scores.clone().into(), &shape).map(|()| scores)
}

impl<S: LinkScorer> Scoring<'_, S> {
    /// A score for each link.
    pub fn column(&self, links: &[Link]) -> Result<Tensor<2>> {
        let edges = self.data.edges_among(self.embeddings.dims()[0], links)?;
        Ok(checked(self.scorer.score(&edges, self.embeddings.clone().into())?, [links.len()])?.unsqueeze_dim(1))
    }

    /// The same on the host, for any number of links.
    pub fn listed(&self, links: &[Link]) -> Result<Vec<f32>> {
        let parts = links.chunks(LINKS_AT_ONCE).map(|part| self.column(part).map(to_host));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    /// `[links, candidates]`: each link's score if it led to each candidate.
    pub fn against(&self, links: &[Link], candidates: Tensor<2>) -> Result<Tensor<2>> {
        let sources = rows_of(self.embeddings, links.iter().map(|link| link[0]))?;
        self.rows_against((sources, &Vec::from_iter(links.iter().map(|link| link[1]))), candidates)
    }

    pub fn rows_against(&self, (sources, types): (Tensor<2>, &[usize]), candidates: Tensor<2>) -> Result<Tensor<2>> {
        let shape = [types.len(), candidates.dims()[0]];
        checked(self.scorer.score_against(sources, types, self.data.num_relations(), candidates)?, shape)
    }

    pub fn mean_cubes(&self, links: &[Link]) -> Result<Tensor<1>> {
        let edges = self.data.edges_among(self.embeddings.dims()[0], links)?;
        mean(checked(self.scorer.cubes(&edges, self.embeddings.clone().into())?, [links.len()])?.unsqueeze_dim(1))
    }
}
