//! A link's rank among the links to all other nodes.

use std::ops::Range;

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Labels, checked_ids, ops};
use embergraph_nn::LinkScorer;
use rayon::prelude::*;

use super::{
    link::{Link, links_from},
    scoring::{LINKS_AT_ONCE, Scoring},
};
use crate::{rows_of, to_host};

/// The scores that are held at once.
const SCORES_AT_ONCE: usize = 1 << 20;

/// The rank, from 1, of `answer` among `scores`, leaving out the `other_answers` that are true too.
///
/// Candidates that tie share the mean of their ranks. A NaN counts against the answer.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for an answer that has no score.
pub fn filtered_rank(scores: &[f32], answer: usize, other_answers: impl IntoIterator<Item = usize>) -> Result<f64> {
    let mut left_out = checked_ids("answer", other_answers.into_iter().chain([answer]), scores.len())?;
    let own = scores[answer];
    left_out.sort_unstable();
    left_out.dedup();
    let halves_lost = |&score: &f32| if score < own { 0 } else { 2 - usize::from(score == own) };
    let all: usize = scores.iter().map(halves_lost).sum();
    Ok(1.0 + (all - left_out.iter().map(|&node| halves_lost(&scores[node as usize])).sum::<usize>()) as f64 / 2.0)
}

/// The cross-entropy of each link's destination among the nodes from `first` on.
pub(super) fn softmax_loss(scores: Tensor<2>, links: &[Link], first: usize) -> Result<Tensor<1>> {
    let labels = Labels::new(scores.dims(), 0..links.len(), links.iter().map(|link| link[2] - first))?;
    ops::cross_entropy(scores, &labels)
}

impl<S: LinkScorer> Scoring<'_, S> {
    /// The summed softmax loss of `links` among some nodes, and their filtered ranks. `known` is sorted. Without
    /// `has_loops`, a node is no rival for its own links.
    pub fn rank_among(
        &self,
        links: &[Link],
        among: Range<usize>,
        (known, has_loops): (&[Link], bool),
    ) -> Result<(f64, Vec<f64>)> {
        let ([nodes, width], mut loss, mut ranks) = (self.embeddings.dims(), 0.0, Vec::with_capacity(links.len()));
        let candidates =
            if among.len() == nodes { self.embeddings.clone() } else { rows_of(self.embeddings, among.clone())? };
        // More links than an embedding is wide, so that their scores outweigh reading the embeddings.
        for part in links.chunks((SCORES_AT_ONCE / among.len()).max(2 * width).max(1)) {
            let scores = self.against(part, candidates.clone())?;
            loss += softmax_loss(scores.clone(), part, among.start)?.into_scalar::<f64>() * part.len() as f64;
            let rank = |(&[src, kind, dst], scores): (&Link, &[f32])| {
                let others = links_from(known, src, kind).iter().map(|link| link[2]).chain((!has_loops).then_some(src));
                filtered_rank(
                    scores,
                    dst - among.start,
                    others.filter(|node| among.contains(node)).map(|node| node - among.start),
                )
            };
            ranks.extend(
                part.par_iter().zip(to_host(scores).par_chunks(among.len())).map(rank).collect::<Result<Vec<_>>>()?,
            );
        }
        Ok((loss, ranks))
    }

    /// The same for links that each have their own rivals for the destination.
    pub fn rank_against(&self, asked: &[(Link, &[u32])]) -> Result<(f64, Vec<f64>)> {
        let (mut loss, mut ranks) = (0.0, Vec::with_capacity(asked.len()));
        for part in asked
            .chunk_by(|a, b| a.1.len() == b.1.len())
            .flat_map(|all| all.chunks(LINKS_AT_ONCE.div_ceil(all[0].1.len())))
        {
            let with_rivals = |&(link @ [src, kind, _], rivals): &(Link, &[u32])| {
                Vec::from_iter([link].into_iter().chain(rivals.iter().map(|&rival| [src, kind, rival as usize])))
            };
            for scores in self.listed(&Vec::from_iter(part.iter().flat_map(with_rivals)))?.chunks(1 + part[0].1.len()) {
                let top = scores.iter().copied().fold(f32::MIN, f32::max);
                loss += scores.iter().map(|score| f64::from(score - top).exp()).sum::<f64>().ln()
                    + f64::from(top - scores[0]);
                ranks.push(filtered_rank(scores, 0, [])?);
            }
        }
        Ok((loss, ranks))
    }
}
