//! Draws some of the incoming edges of each of a list of nodes.

use std::ops::Range;

use embergraph_kernels::{Incoming, RawIndex, Topology, mixed, prefetch};
use hashbrown::HashSet;
use rand::{
    RngExt, SeedableRng,
    distr::{Distribution, weighted::WeightedIndex},
    seq::index,
};
use rayon::prelude::*;

use crate::Random;

/// The nodes in one task.
const CHUNK: usize = 256;
/// Up to this many draws, searching the earlier ones is faster than any set.
const FEW: usize = 32;

/// The seed of one of the things that `seed` decides.
pub fn key_of(seed: u64, part: usize) -> u64 {
    mixed(mixed(seed) ^ part as u64)
}

/// The edges of one node after another.
#[derive(Debug, Default)]
pub struct Drawn {
    /// For each node, how many it has.
    pub counts: Vec<u32>,
    /// Each edge's source.
    pub sources: Vec<u32>,
    /// Where each edge is in the index of incoming edges.
    pub places: Vec<u32>,
}

/// For each edge of a [`Drawn`] with these counts, its node's position in the list.
pub fn destinations(counts: &[u32]) -> Vec<u32> {
    let mut positions = Vec::with_capacity(counts.iter().map(|&count| count as usize).sum());
    (0..).zip(counts).for_each(|(node, &count)| positions.extend(std::iter::repeat_n(node, count as usize)));
    positions
}

/// The ids of the edges at the `places` of a [`Drawn`].
pub fn edge_ids_at(edges: &Topology, places: &[u32]) -> Vec<u32> {
    let edge_ids = edges.incoming().edge_ids;
    places.iter().map(|&place| edge_ids[place as usize]).collect()
}

/// How the edges of one relation are drawn for one layer.
#[derive(Debug, Clone, Copy)]
pub struct Rule<'r> {
    pub(crate) fanout: usize,
    key: u64,
    pub(crate) replace: bool,
    /// By edge id.
    pub(crate) chances: Option<&'r [f32]>,
    /// Pairs of a destination and an edge into it, sorted.
    pub(crate) excluded: &'r [(u32, u32)],
}

impl Rule<'_> {
    /// Uniform, and without replacement.
    pub fn new(fanout: usize, seed: u64, [layer, relation]: [usize; 2]) -> Self {
        Self { fanout, key: key_of(key_of(seed, layer), relation), replace: false, chances: None, excluded: &[] }
    }

    /// Adds offsets below `count`.
    pub(crate) fn uniform(&self, count: usize, id: u32, chosen: &mut Vec<u32>) {
        if count == 0 || self.fanout == usize::MAX || (count <= self.fanout && !self.replace) {
            return chosen.extend(0..count as u32);
        }
        let (mut random, first, count) = (self.random(id), chosen.len(), count as u32);
        if self.replace {
            chosen.extend((0..self.fanout).map(|_| random.random_range(0..count)));
        } else if self.fanout <= FEW {
            // Floyd's algorithm. Most offsets are known to be new by their low bits alone.
            let mut seen = [0u64; 16];
            let place = |offset: u32| (offset as usize / 64 % 16, 1 << (offset % 64));
            chosen.resize(first + self.fanout, 0);
            let own = &mut chosen[first..];
            for (at, last) in (count - self.fanout as u32..count).enumerate() {
                let offset = random.random_range(0..=last);
                let (word, bit) = place(offset);
                let is_taken = seen[word] & bit != 0;
                own[at] = if count <= 1024 {
                    [offset, last][usize::from(is_taken)]
                } else if is_taken && own[..at].contains(&offset) {
                    last
                } else {
                    offset
                };
                let (word, bit) = place(own[at]);
                seen[word] |= bit;
            }
        } else {
            chosen.extend(index::sample(&mut random, count as usize, self.fanout).iter().map(|offset| offset as u32));
        }
    }

    /// [`Self::uniform`] for chances that are all above 0.
    fn weighted(&self, chances: &[f64], id: u32, chosen: &mut Vec<u32>) {
        const CHECKED: &str = "the chances are finite and above 0";
        if chances.is_empty() || self.fanout == usize::MAX || (chances.len() <= self.fanout && !self.replace) {
            return chosen.extend(0..chances.len() as u32);
        }
        let mut random = self.random(id);
        if self.replace {
            let offsets = WeightedIndex::new(chances).expect(CHECKED).sample_iter(random);
            chosen.extend(offsets.take(self.fanout).map(|offset| offset as u32));
        } else {
            let offsets = index::sample_weighted(&mut random, chances.len(), |at| chances[at], self.fanout);
            chosen.extend(offsets.expect(CHECKED).iter().map(|offset| offset as u32));
        }
    }

    /// A node's draws depend on nothing else in its batch, so that any machine can make them.
    fn random(&self, id: u32) -> Random {
        Random::seed_from_u64(mixed(self.key ^ u64::from(id)))
    }

    /// Adds offsets into `edges`, which are those into the node in `row`.
    fn choose(&self, edges: &[u32], [row, id]: [u32; 2], chosen: &mut Vec<u32>) {
        let excluded = &self.excluded[self.excluded.partition_point(|&(node, _)| node < row)..];
        let excluded = &excluded[..excluded.partition_point(|&(node, _)| node == row)];
        if excluded.is_empty() && self.chances.is_none() {
            return self.uniform(edges.len(), id, chosen);
        }
        let excluded: HashSet<u32> = excluded.iter().map(|&(_, edge)| edge).collect();
        let chance = |edge: u32| self.chances.map_or(1.0, |chances| f64::from(chances[edge as usize]));
        let open = (0u32..).zip(edges).filter(|&(_, &edge)| chance(edge) > 0.0 && !excluded.contains(&edge));
        let (offsets, chances): (Vec<u32>, Vec<f64>) = open.map(|(offset, &edge)| (offset, chance(edge))).unzip();
        let first = chosen.len();
        match self.chances {
            Some(_) => self.weighted(&chances, id, chosen),
            None => self.uniform(offsets.len(), id, chosen),
        }
        chosen[first..].iter_mut().for_each(|offset| *offset = offsets[*offset as usize]);
    }

    /// Draws for the destinations `rows` of `edges`, whose ids in the whole graph are `ids`.
    pub fn draw(&self, edges: &Topology, rows: &[u32], ids: &[u32]) -> Drawn {
        let Incoming { offsets, sources, edge_ids } = edges.incoming();
        let of_chunk = |(rows, ids): (&[u32], &[u32])| {
            // A loop of its own, so that many of its cache misses are waited for at once.
            let spans: Vec<Range<usize>> =
                rows.iter().map(|&row| offsets[row as usize]..offsets[row as usize + 1]).collect();
            let mut places = Vec::with_capacity(spans.iter().map(|span| span.len().min(self.fanout)).sum());
            let count = |(span, (&row, &id)): (Range<usize>, (&u32, &u32))| {
                let first = places.len();
                self.choose(&edge_ids[span.clone()], [row, id], &mut places);
                for place in &mut places[first..] {
                    *place += span.start as u32;
                    // It arrives while the next nodes are drawn for.
                    prefetch(sources, *place as usize);
                }
                (places.len() - first) as u32
            };
            let counts = spans.into_iter().zip(rows.iter().zip(ids)).map(count).collect();
            Drawn { counts, sources: places.iter().map(|&place| sources[place as usize]).collect(), places }
        };
        let parts: Vec<Drawn> = rows.par_chunks(CHUNK).zip(ids.par_chunks(CHUNK)).map(of_chunk).collect();
        let joined = |list: fn(&Drawn) -> &[u32]| Vec::from_iter(parts.iter().map(list)).concat();
        let (sources, places) = rayon::join(|| joined(|it| &it.sources), || joined(|it| &it.places));
        Drawn { counts: joined(|it| &it.counts), sources, places }
    }
}
