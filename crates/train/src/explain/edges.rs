//! A model's score as edges are taken away.

use std::{collections::HashMap, sync::Mutex};

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Topology};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rayon::prelude::*;

use super::{config::ExplainConfig, masks::learned, nearby::nearest_nodes, score::Score};
use crate::{Model, ModelInput, Random, to_host};

const MOST_OWN_EDGES: usize = 1024;
/// The graphs that a step of the masks draws.
const DRAWS: usize = 16;
/// A run of edges that together change the score by less than this share of its range is not looked into.
const NEGLIGIBLE: f64 = 2e-3;

pub(super) struct Removal<'r, M> {
    /// A model need not be `Sync`, so each pass takes a clone.
    model: Mutex<M>,
    input: &'r ModelInput,
    score: &'r Score<'r>,
    /// The ends of one edge for each pair of nodes that is weighed.
    pub pairs: Vec<[usize; 2]>,
    /// Each edge's position among those.
    pair_of_edge: Vec<Option<usize>>,
}

fn unordered([one, other]: [usize; 2]) -> [usize; 2] {
    [one.min(other), one.max(other)]
}

/// The edges that lead to `node`, the one that a walk from it most likely takes first.
fn by_nearness(edges: &Topology, node: usize, most: usize) -> Vec<[usize; 2]> {
    let mut found = Vec::new();
    for (near, chance) in nearest_nodes(edges, &[node], usize::MAX, most.saturating_mul(8)) {
        let sources = edges.neighbors_at(Endpoint::Dst, near);
        let chance = if near == node { f64::INFINITY } else { chance / sources.len() as f64 };
        found.extend(sources.iter().take(most).map(|&source| (chance, [source as usize, near])));
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, ends)| ends).collect()
}

impl<'r, M: Model> Removal<'r, M> {
    pub fn new(
        model: &M,
        input: &'r ModelInput,
        score: &'r Score<'r>,
        node: Option<usize>,
        most: usize,
    ) -> Result<Self> {
        let edges = input.all_edges()?;
        let all = || edges.src().iter().zip(edges.dst()).map(|(&src, &dst)| [src as usize, dst as usize]);
        let most =
            node.map_or(usize::MAX, |node| edges.neighbors_at(Endpoint::Dst, node).len().min(MOST_OWN_EDGES).max(most));
        let (mut pairs, mut places) = (Vec::new(), HashMap::new());
        for ends in node.map_or_else(|| all().collect(), |node| by_nearness(edges, node, most)) {
            if pairs.len() < most && !places.contains_key(&unordered(ends)) {
                places.insert(unordered(ends), pairs.len());
                pairs.push(ends);
            }
        }
        let pair_of_edge = all().map(|ends| places.get(&unordered(ends)).copied()).collect();
        Ok(Self { model: Mutex::new(model.clone()), input, score, pairs, pair_of_edge })
    }

    /// With the pairs for which `is_kept` holds, and all edges that are not weighed.
    pub fn score(&self, is_kept: impl Fn(usize) -> bool) -> Result<f64> {
        let input = self.input.with_edges(|edge| self.pair_of_edge[edge].is_none_or(&is_kept))?;
        let model = self.model.lock().expect("nothing panics under this lock").clone();
        let outputs = model.forward(&input)?;
        Ok(self.score.of(&to_host(outputs.clone()), outputs.dims()[1]).0)
    }

    /// What each pair adds to the score when they are added in `order`.
    fn gains(&self, order: &[usize], ends @ [bare, whole]: [f64; 2]) -> Result<Vec<f64>> {
        let (mut turns, mut gains) = (vec![0; order.len()], vec![0.0; order.len()]);
        order.iter().enumerate().for_each(|(turn, &pair)| turns[pair] = turn);
        let (mut runs, mut range) = (vec![(0..order.len(), ends)], (whole - bare).abs());
        while let Some((run, [before, after])) = runs.pop() {
            // Gains can cancel in a long run.
            let is_short = 8 * run.len() <= order.len();
            if run.len() <= 1 || is_short && (after - before).abs() <= NEGLIGIBLE * range {
                order[run.clone()].iter().for_each(|&pair| gains[pair] = (after - before) / run.len() as f64);
                continue;
            }
            let middle = run.start.midpoint(run.end);
            let between = self.score(|pair| turns[pair] < middle)?;
            range = range.max((between - whole).abs());
            runs.extend([(run.start..middle, [before, between]), (middle..run.end, [between, after])]);
        }
        Ok(gains)
    }

    /// The integral of the mean score's gradient, as the chance of each pair goes from 0 to 1. That is each pair's mean
    /// gain over the orders in which they can be added (Owen, 1972). `ends` are the scores with none and with all.
    pub fn integrated(&self, ends: [f64; 2], config: &ExplainConfig) -> Result<Vec<f64>> {
        let (mut random, mut order) = (Random::seed_from_u64(config.seed), Vec::from_iter(0..self.pairs.len()));
        let orders = Vec::from_iter((0..config.steps).map(|step| {
            // An order and its reverse err in opposite ways.
            if step % 2 == 0 {
                order.shuffle(&mut random)
            } else {
                order.reverse()
            }
            order.clone()
        }));
        let gains: Vec<Vec<f64>> = orders.par_iter().map(|order| self.gains(order, ends)).collect::<Result<_>>()?;
        Ok((0..self.pairs.len())
            .map(|pair| gains.iter().map(|it| it[pair]).sum::<f64>() / gains.len() as f64)
            .collect())
    }

    /// Each pair's chance to be kept. Graphs are drawn by those chances, and their losses tell the gradient.
    pub fn masks(&self, loss: impl Fn(f64) -> [f64; 2], seed: u64) -> Result<Vec<f64>> {
        let mut random = Random::seed_from_u64(!seed);
        learned(self.pairs.len(), |chances| {
            let draws =
                [(); DRAWS].map(|()| Vec::from_iter(chances.iter().map(|&chance| random.random::<f64>() < chance)));
            let scores: Vec<f64> = draws.par_iter().map(|kept| self.score(|pair| kept[pair])).collect::<Result<_>>()?;
            let losses = Vec::from_iter(scores.into_iter().map(|score| loss(score)[0]));
            let mean = losses.iter().sum::<f64>() / DRAWS as f64;
            let slope = |(pair, chance): (usize, &f64)| {
                let terms =
                    draws.iter().zip(&losses).map(|(kept, loss)| (loss - mean) * (f64::from(kept[pair]) - chance));
                terms.sum::<f64>() / (DRAWS - 1) as f64
            };
            Ok(chances.iter().enumerate().map(slope).collect())
        })
    }
}
