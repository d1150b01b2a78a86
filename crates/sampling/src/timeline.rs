//! The edges into each node in the order of their times.

use std::ops::Range;

use rayon::prelude::*;

use crate::draw::Rule;

/// Which of the edges from before a time are taken, where they are more than the fan-out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TemporalStrategy {
    /// The latest. Among those of one time, the highest ids count as later.
    #[default]
    Latest,
    /// A uniform draw without replacement.
    Uniform,
}

/// An edge in a [`Timeline`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Dated {
    /// When it became known.
    pub time: f64,
    /// Its source.
    pub source: u32,
    /// Its id.
    pub edge: u32,
}

/// The index of one relation.
#[derive(Debug)]
pub struct Timeline {
    offsets: Vec<u32>,
    edges: Vec<Dated>,
    has_times: bool,
}

impl Timeline {
    /// From each edge's destination, in the order of the ids. One that is not below `nodes`, or has the time NaN, is
    /// left out. An edge without a time has minus infinity.
    pub fn new(nodes: usize, destinations: &[u32], source_and_time: impl Fn(usize) -> (u32, f64)) -> Self {
        let kept = || {
            let all = destinations.iter().enumerate().filter(|&(_, &node)| (node as usize) < nodes);
            all.map(|(edge, &node)| (node as usize, edge as u32, source_and_time(edge))).filter(|it| !it.2.1.is_nan())
        };
        let mut offsets = vec![0u32; nodes + 2];
        kept().for_each(|(node, ..)| offsets[node + 2] += 1);
        (2..offsets.len()).for_each(|node| offsets[node] += offsets[node - 1]);
        let mut edges = vec![Dated::default(); offsets[nodes + 1] as usize];
        for (node, edge, (source, time)) in kept() {
            edges[offsets[node + 1] as usize] = Dated { time, source, edge };
            offsets[node + 1] += 1;
        }
        offsets.pop();
        let mut rest = &mut edges[..];
        let lists = offsets.array_windows().filter_map(|[from, to]| rest.split_off_mut(..(to - from) as usize));
        let long = Vec::from_iter(lists.filter(|list| list.len() > 1));
        long.into_par_iter().for_each(|list| list.sort_by(|a, b| a.time.total_cmp(&b.time)));
        Self { has_times: edges.iter().any(|edge| edge.time > f64::NEG_INFINITY), offsets, edges }
    }

    fn span(&self, node: u32) -> Range<usize> {
        self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize
    }

    /// The edges into `node` from before `time`, the earliest first.
    pub fn before(&self, node: u32, time: f64) -> &[Dated] {
        let all = &self.edges[self.span(node)];
        &all[..all.partition_point(|edge| edge.time < time)]
    }

    /// Fills `chosen` with positions among `count` edges from [`Self::before`], the latest first. `id` decides a draw.
    pub fn choose(&self, count: usize, (rule, strategy): (&Rule, TemporalStrategy), id: u32, chosen: &mut Vec<u32>) {
        chosen.clear();
        match strategy {
            TemporalStrategy::Latest if self.has_times => chosen.extend((0..count as u32).rev().take(rule.fanout)),
            _ => {
                rule.uniform(count, id, chosen);
                chosen.sort_unstable_by(|a, b| b.cmp(a));
            }
        }
    }
}
