//! The best destinations of many sources: an exact search that holds one block of scores at a time.

use std::ops::Range;

use embergraph_data::LinkDataset;
use embergraph_error::Result;
use embergraph_nn::LinkScorer;
use rayon::prelude::*;

use super::{
    link::{Link, links_from},
    scoring::Scoring,
};
use crate::{rows_of, to_host};

const SOURCES_IN_BLOCK: usize = 1024;
/// On a CPU these stay in the second cache between the product and the search.
const SCORES_IN_BLOCK: usize = 1 << 17;
const SCORES_IN_GPU_BLOCK: usize = 1 << 24;
/// The scores that are compared with the bar without a branch.
const RUN: usize = 64;

/// A source and a type of link, which may be that of a reverse.
#[derive(Debug, Clone)]
pub(super) struct Ask {
    pub source: usize,
    pub kind: usize,
    pub among: Range<usize>,
    pub may_be_itself: bool,
}

/// Destinations with their scores.
pub(super) type Found = Vec<(usize, f32)>;

struct Best {
    found: Found,
    /// The lowest score among those that are sure to be better than the rest.
    bar: f32,
}

impl Best {
    /// Among equal scores, the earlier node comes first.
    fn keep(&mut self, count: usize) {
        self.found.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.found.truncate(count);
        self.bar = self.found.get(count - 1).map_or(self.bar, |last| last.1);
    }

    /// `scores` are those of the nodes from `first` on.
    fn offer(&mut self, (first, scores): (usize, &[f32]), count: usize, is_allowed: impl Fn(usize) -> bool) {
        for (run, first) in scores.chunks(RUN).zip((first..).step_by(RUN)) {
            let bar = self.bar;
            if run.iter().fold(false, |any, &score| any | (score > bar)) {
                self.found.extend(
                    (first..).zip(run.iter().copied()).filter(|&(node, score)| score > bar && is_allowed(node)),
                );
                if self.found.len() >= count.saturating_mul(2) {
                    self.keep(count);
                }
            }
        }
    }
}

impl<S: LinkScorer> Scoring<'_, S> {
    /// All of `asks` are among the same nodes.
    fn best_in_block(&self, asks: &[&Ask], count: usize, known: &[Link]) -> Result<Vec<Found>> {
        let (among, is_gpu) = (asks[0].among.clone(), self.embeddings.device().memory_pool_usage().is_some());
        let width = (if is_gpu { SCORES_IN_GPU_BLOCK } else { SCORES_IN_BLOCK } / asks.len())
            .next_multiple_of(RUN)
            .min(1 << 14);
        let sources = rows_of(self.embeddings, asks.iter().map(|ask| ask.source))?;
        let types = Vec::from_iter(asks.iter().map(|ask| ask.kind));
        let known = Vec::from_iter(asks.iter().map(|ask| links_from(known, ask.source, ask.kind)));
        let mut all = Vec::from_iter(asks.iter().map(|_| Best { found: Vec::new(), bar: f32::NEG_INFINITY }));
        for first in among.clone().step_by(width) {
            let candidates = first..among.end.min(first + width);
            let scores =
                to_host(self.rows_against((sources.clone(), &types), rows_of(self.embeddings, candidates.clone())?)?);
            for (((best, scores), ask), known) in
                all.iter_mut().zip(scores.chunks(candidates.len())).zip(asks).zip(&known)
            {
                let is_new = |node: usize| known.binary_search_by_key(&node, |link| link[2]).is_err();
                best.offer((first, scores), count, |node| (ask.may_be_itself || node != ask.source) && is_new(node));
            }
        }
        all.iter_mut().for_each(|best| best.keep(count));
        Ok(all.into_iter().map(|best| best.found).collect())
    }

    /// Up to `count` for each of `asks`, the best first, without the `known` links, which are sorted. `count` is not 0.
    pub fn best(&self, asks: &[Ask], count: usize, known: &[Link]) -> Result<Vec<Found>> {
        let mut order = Vec::from_iter(0..asks.len());
        order.sort_by_key(|&at| (asks[at].among.start, asks[at].among.end));
        let alike = order.chunk_by(|&a, &b| asks[a].among == asks[b].among);
        // An even number of blocks of one size keeps two threads busy.
        let size = |count: usize| count.div_ceil(count.div_ceil(SOURCES_IN_BLOCK).next_multiple_of(2));
        // A scorer need not be `Sync`, so each block takes a clone.
        let blocks =
            Vec::from_iter(alike.flat_map(|all| all.chunks(size(all.len()))).map(|it| (it, self.scorer.clone())));
        let (embeddings, data): (_, &LinkDataset) = (self.embeddings, self.data);
        let search = |(block, scorer): (&[usize], S)| {
            let asks = Vec::from_iter(block.iter().map(|&at| &asks[at]));
            Scoring { scorer: &scorer, embeddings, data }.best_in_block(&asks, count, known)
        };
        let found: Vec<Vec<Found>> = blocks.into_par_iter().with_max_len(1).map(search).collect::<Result<_>>()?;
        let mut placed = vec![Vec::new(); asks.len()];
        order.iter().zip(found.into_iter().flatten()).for_each(|(&at, found)| placed[at] = found);
        Ok(placed)
    }
}
