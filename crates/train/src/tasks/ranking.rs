//! A link's rank among the links to all other nodes.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Labels, checked_ids, ops};
use embergraph_nn::LinkScorer;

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

/// `[links, candidates]`: each link's score if it led to each candidate.
pub(crate) fn scores_against(
    scorer: &impl LinkScorer,
    (links, relations): (&[[usize; 3]], usize),
    embeddings: &Tensor<2>,
    candidates: Tensor<2>,
) -> Result<Tensor<2>> {
    let (types, shape) = (Vec::from_iter(links.iter().map(|link| link[1])), [links.len(), candidates.dims()[0]]);
    let sources = rows_of(embeddings, links.iter().map(|link| link[0]))?;
    let scores = scorer.score_against(sources, &types, relations, candidates)?;
    ops::check_shape("training", "the scorer's output", &scores.clone().into(), &shape)?;
    Ok(scores)
}

/// The cross-entropy of each link's destination among all nodes.
pub(crate) fn softmax_loss(scores: Tensor<2>, links: &[[usize; 3]]) -> Result<Tensor<1>> {
    let labels = Labels::new(scores.dims(), 0..links.len(), links.iter().map(|link| link[2]))?;
    ops::cross_entropy(scores, &labels)
}

/// The mean softmax loss of `links`, and their filtered ranks. `known` is sorted.
pub(crate) fn rank_all(
    scorer: &impl LinkScorer,
    (links, relations): (&[[usize; 3]], usize),
    embeddings: &Tensor<2>,
    known: &[[usize; 3]],
) -> Result<(f64, Vec<f64>)> {
    let (nodes, mut loss, mut ranks) = (embeddings.dims()[0], 0.0, Vec::with_capacity(links.len()));
    // At least as many links as an embedding is wide, so that their scores outweigh reading the embeddings.
    for part in links.chunks((SCORES_AT_ONCE / nodes).max(embeddings.dims()[1]).max(1)) {
        let scores = scores_against(scorer, (part, relations), embeddings, embeddings.clone())?;
        loss += softmax_loss(scores.clone(), part)?.into_scalar::<f64>() * part.len() as f64;
        for (&[src, kind, dst], scores) in part.iter().zip(to_host(scores).chunks(nodes)) {
            let from_here = &known[known.partition_point(|link| *link < [src, kind, 0])..];
            let answers = from_here.iter().take_while(|link| link[..2] == [src, kind]).map(|link| link[2]);
            ranks.push(filtered_rank(scores, dst, answers)?);
        }
    }
    Ok((loss / links.len() as f64, ranks))
}
