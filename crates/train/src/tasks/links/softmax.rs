//! A softmax over all destinations, estimated from some, after Jean et al., "On Using Very Large Target Vocabulary for
//! Neural Machine Translation", 2015.

use std::ops::Range;

use burn::tensor::{Tensor, TensorData};
use embergraph_error::Result;
use embergraph_kernels::{Labels, ops};
use embergraph_nn::LinkScorer;
use rand::{RngExt, seq::index};

use super::{
    link::{Link, ends},
    scoring::Scoring,
};
use crate::{Negatives, Random, TrainConfig, rows_of};

/// The size of batches of up to `most` that differ least, since a small last one would take as long a step.
pub(super) fn even_batches(items: usize, most: usize) -> usize {
    items.div_ceil(items.div_ceil(most).max(1)).max(1)
}

pub(super) struct Softmax {
    /// Where each item's links start among the positives, and where the last ends.
    starts: Vec<usize>,
    destinations: Range<usize>,
    draws: usize,
    /// For each destination, minus the logarithm of its chance to be a candidate. It is empty if all always are.
    corrections: Vec<f32>,
}

/// What one step scores.
pub(super) struct Step {
    /// One link of each item.
    pub asked: Vec<Link>,
    /// The position of its destination among the candidates.
    answers: Vec<usize>,
    candidates: Vec<usize>,
    corrections: Vec<f32>,
    /// Links whose scores are added to the loss, and their factors.
    added: (Vec<Link>, Vec<f32>),
}

impl Softmax {
    /// `positives` are sorted. Other kinds of negatives need none.
    pub fn new(positives: &[Link], destinations: Range<usize>, config: &TrainConfig) -> Option<Self> {
        let (draws, is_by_source) = match config.negatives {
            Negatives::InBatch(draws) => (draws, false),
            Negatives::PerSource(draws) => (draws, true),
            _ => return None,
        };
        let items = || positives.chunk_by(|a, b| is_by_source && a[..2] == b[..2]);
        let ends = items().scan(0, |end, links| Some(std::mem::replace(end, *end + links.len()) + links.len()));
        let starts = Vec::from_iter([0].into_iter().chain(ends));
        let count = starts.len() - 1;
        let share = even_batches(count, config.batch_size.unwrap_or(usize::MAX)) as f64 / count as f64;
        let undrawn = 1.0 - draws as f64 / destinations.len() as f64;
        let mut missed = if undrawn > 0.0 { vec![undrawn; destinations.len()] } else { Vec::new() };
        for links in items() {
            let chances = links.iter().map(|link| (link[2], share / links.len() as f64)).chain([(links[0][0], share)]);
            for (node, chance) in chances {
                let place = node.checked_sub(destinations.start).and_then(|place| missed.get_mut(place));
                place.into_iter().for_each(|missed| *missed *= 1.0 - chance);
            }
        }
        let corrections = missed.into_iter().map(|missed| -(1.0 - missed).ln() as f32).collect();
        Some(Self { starts, destinations, draws, corrections })
    }

    pub fn num_items(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn draw(&self, positives: &[Link], batch: &[usize], random: &mut Random) -> Step {
        let (mut asked, mut added) = (Vec::with_capacity(batch.len()), (Vec::new(), Vec::new()));
        for links in batch.iter().map(|&item| &positives[self.starts[item]..self.starts[item + 1]]) {
            let chosen = random.random_range(0..links.len());
            asked.push(links[chosen]);
            // The mean score of all its links takes the place of the chosen one's.
            let factor = |at: usize| (f32::from(at == chosen) - (links.len() as f32).recip()) / batch.len() as f32;
            added.extend(links.iter().enumerate().filter(|_| links.len() > 1).map(|(at, link)| (*link, factor(at))));
        }
        let first = self.destinations.start;
        let mut candidates = match self.corrections.is_empty() {
            true => Vec::from_iter(self.destinations.clone()),
            false => {
                let drawn = index::sample(random, self.destinations.len(), self.draws).into_iter().map(|at| first + at);
                let own =
                    asked.iter().flat_map(|link| [link[0], link[2]]).filter(|node| self.destinations.contains(node));
                drawn.chain(own).collect()
            }
        };
        candidates.sort_unstable();
        candidates.dedup();
        Step {
            answers: asked.iter().map(|link| candidates.partition_point(|&node| node < link[2])).collect(),
            corrections: candidates.iter().filter_map(|node| self.corrections.get(node - first).copied()).collect(),
            asked,
            candidates,
            added,
        }
    }
}

impl Step {
    /// All that need an embedding, the candidates first.
    pub fn nodes(&mut self) -> impl Iterator<Item = &mut usize> {
        self.candidates.iter_mut().chain(ends(&mut self.asked)).chain(ends(&mut self.added.0))
    }

    pub fn loss(&self, scoring: &Scoring<impl LinkScorer>) -> Result<Tensor<1>> {
        let (embeddings, (links, factors)) = (scoring.embeddings, &self.added);
        let beside = |values: &[f32]| {
            Tensor::<1>::from_data(
                TensorData::new(values.to_vec(), [values.len()]),
                (&embeddings.device(), embeddings.dtype()),
            )
        };
        let are_all = self.candidates.iter().copied().eq(0..embeddings.dims()[0]);
        let candidates =
            if are_all { embeddings.clone() } else { rows_of(embeddings, self.candidates.iter().copied())? };
        let scores = scoring.against(&self.asked, candidates)?;
        let scores =
            if self.corrections.is_empty() { scores } else { ops::add_bias(scores, beside(&self.corrections))? };
        let labels = Labels::new(scores.dims(), 0..self.asked.len(), &self.answers)?;
        let loss = ops::cross_entropy(scores, &labels)?;
        if links.is_empty() {
            return Ok(loss);
        }
        Ok(loss + ops::column_sums(scoring.column(links)? * beside(factors).unsqueeze_dim(1))?.reshape([1]))
    }
}
