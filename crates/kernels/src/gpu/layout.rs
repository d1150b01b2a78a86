//! An adjacency as work for threads.
//!
//! A thread takes one vector of columns of one piece of a row, so that neighbouring threads read
//! neighbouring memory and narrow rows share a plane. A hub is cut into pieces by its degree alone.
//! Their results go to a scratch buffer, and a second launch merges them in order.

use std::cmp::Reverse;

use burn_cubecl::CubeDevice;
use cubecl::prelude::*;

use super::buffer::{Buffer, Gpu, groups_for};
use crate::{
    index::{Adjacency, Cache},
    kernel::Lookup,
};

/// A row with more edges is a hub.
const SHORTEST_PIECE: usize = 64;
/// How much of a gathered table can be expected to stay in the cache of a large GPU.
const CACHED_BYTES: usize = 24 << 20;
/// Fewer vectors than this from a row waste part of a cache line.
const FEWEST_LANES: usize = 8;

/// Records of `[row, start, end, degree]`: the hubs' pieces, then the other rows with the longest
/// first, then the hubs with the range of their pieces.
#[derive(Debug)]
pub(super) struct Pieces {
    pub records: Vec<[u32; 4]>,
    pub partial: usize,
    pub whole: usize,
}

impl Pieces {
    fn of(rows: &Adjacency) -> Self {
        let (mut partial, mut whole, mut hubs) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..rows.num_rows() {
            let span = rows.span(row);
            let record = |start: usize, end: usize| [row, start, end, span.len()].map(|word| word as u32);
            let pieces = span.len().div_ceil(span.len().isqrt().max(SHORTEST_PIECE));
            if pieces <= 1 {
                whole.push(record(span.start, span.end));
                continue;
            }
            let bound = |piece: usize| span.start + span.len() * piece / pieces;
            hubs.push(record(partial.len(), partial.len() + pieces));
            partial.extend((0..pieces).map(|piece| record(bound(piece), bound(piece + 1))));
        }
        // The threads of a plane then finish together.
        whole.sort_by_key(|record| Reverse(record[3]));
        Self { partial: partial.len(), whole: whole.len(), records: [partial, whole, hubs].concat() }
    }
}

pub(super) fn pieces_of(rows: &Adjacency) -> &Pieces {
    rows.derived(|| Pieces::of(rows))
}

/// What an adjacency keeps for the GPUs that use it.
#[derive(Debug, Default)]
struct Uploads {
    indices: Cache<CubeDevice, Index>,
    owners: Cache<CubeDevice, Buffer>,
    compressed: Cache<CubeDevice, Buffer>,
}

/// The records, the neighbours and the edge ids in one buffer, to save bindings.
#[derive(Debug, Clone)]
pub(super) struct Index {
    pub words: Buffer,
    pub partial: usize,
    pub whole: usize,
    pub hubs: usize,
    edges: usize,
}

impl Gpu {
    pub fn index(&self, rows: &Adjacency) -> Index {
        rows.derived(Uploads::default).indices.get_or_make(self.device.clone(), || {
            let &Pieces { ref records, partial, whole } = pieces_of(rows);
            let words = self.upload(&[records.as_flattened(), rows.neighbors(), rows.any_edge_ids()].concat());
            Index { words, partial, whole, hubs: records.len() - partial - whole, edges: rows.num_edges() }
        })
    }

    /// The offsets, the neighbours and the edge ids in one buffer.
    pub fn compressed(&self, rows: &Adjacency) -> Buffer {
        rows.derived(Uploads::default).compressed.get_or_make(self.device.clone(), || {
            let offsets = Vec::from_iter(rows.offsets().iter().map(|&offset| offset as u32));
            self.upload(&[&offsets[..], rows.neighbors(), rows.edge_ids()].concat())
        })
    }

    /// The row of each position in the adjacency.
    pub fn owners(&self, rows: &Adjacency) -> Buffer {
        rows.derived(Uploads::default).owners.get_or_make(self.device.clone(), || {
            let owners = (0..rows.num_rows()).flat_map(|row| rows.span(row).map(move |_| row as u32));
            self.upload(&Vec::from_iter(owners))
        })
    }
}

/// Which records a launch walks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// The edges of every piece.
    Edges,
    /// The results of each hub's pieces.
    Merge,
}

impl Index {
    /// Where the ids of `lookup` start in `words`.
    pub fn start_of(&self, lookup: Lookup) -> usize {
        4 * (self.partial + self.whole + self.hubs) + if lookup == Lookup::Edge { self.edges } else { 0 }
    }

    /// The threads for rows of `vectors`. Where `table` is larger than the cache and a band of its
    /// columns is not, all pieces finish one band before the next begins.
    pub fn walk(&self, stage: Stage, vectors: usize, table: &Buffer) -> (CubeCount, WalkLaunch) {
        self.walk_in(1, stage, vectors, table)
    }

    /// [`Self::walk`] where each `together` vectors of a row stay with neighbouring threads.
    pub fn walk_in(&self, together: usize, stage: Stage, vectors: usize, table: &Buffer) -> (CubeCount, WalkLaunch) {
        let (first, pieces, partial) = match stage {
            Stage::Edges => (0, self.partial + self.whole, self.partial),
            Stage::Merge => (self.partial + self.whole, self.hubs, 0),
        };
        let bytes_per_lane = table.rows * table.width * table.dtype.size() / vectors;
        let fits = |&lanes: &usize| {
            vectors.is_multiple_of(lanes) && lanes.is_multiple_of(together) && lanes * bytes_per_lane <= CACHED_BYTES
        };
        let lanes = (FEWEST_LANES..=vectors).rev().find(fits).unwrap_or(vectors);
        let [neighbors, edge_ids] = [Lookup::Neighbor, Lookup::Edge].map(|lookup| self.start_of(lookup));
        (groups_for(pieces * vectors), WalkLaunch::new(first, pieces, partial, lanes, vectors, neighbors, edge_ids))
    }
}

#[derive(CubeLaunch, CubeType)]
pub(super) struct Walk {
    first: usize,
    pieces: usize,
    /// The pieces below this write to the scratch buffer.
    partial: usize,
    lanes: usize,
    pub vectors: usize,
    pub neighbors: usize,
    pub edge_ids: usize,
}

/// One thread's work.
#[derive(CubeType)]
pub(super) struct Piece {
    pub row: usize,
    pub start: usize,
    pub end: usize,
    pub degree: usize,
    pub column: usize,
    /// Whether the result belongs at `in_scratch`, or else at `in_output`.
    pub is_partial: bool,
    pub in_scratch: usize,
    pub in_output: usize,
}

#[cube]
impl Walk {
    pub fn is_past_the_end(&self) -> bool {
        ABSOLUTE_POS >= self.pieces * self.vectors
    }

    pub fn piece(&self, index: &[u32]) -> Piece {
        let slot = ABSOLUTE_POS / self.lanes;
        let number = slot % self.pieces;
        let column = slot / self.pieces * self.lanes + ABSOLUTE_POS % self.lanes;
        let record = 4 * (self.first + number);
        let row = index[record] as usize;
        Piece {
            row,
            start: index[record + 1] as usize,
            end: index[record + 2] as usize,
            degree: index[record + 3] as usize,
            column,
            is_partial: number < self.partial,
            in_scratch: number * self.vectors + column,
            in_output: row * self.vectors + column,
        }
    }
}

/// How many edges a thread reads at once, so that their loads overlap. Steps past the end read the
/// last edge again and are ignored, which needs no branch.
pub(super) const UNROLL: usize = 4;
