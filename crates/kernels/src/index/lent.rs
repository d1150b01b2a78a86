//! Topologies over arrays that are checked where they lie, without a copy.

use easy_ext::ext;
use embergraph_error::{Error, Result};
use rayon::prelude::*;

use super::{Adjacency, Ids, Lent, Topology, checked_count, checked_ids};
use crate::{Endpoint, Incoming, mask::mixed};

const CHUNK: usize = 1 << 20;

fn check_below(what: &'static str, ids: &[u32], count: usize) -> Result<()> {
    let limit = count.min(u32::MAX as usize) as u32;
    let fits = |ids: &[u32]| ids.iter().fold(true, |all, &id| all & (id < limit));
    if ids.chunks(CHUNK).all(fits) { Ok(()) } else { checked_ids(what, ids, count).map(drop) }
}

fn hash(src: u32, dst: u32, tag: u32) -> u64 {
    mixed(mixed(u64::from(src) << 32 | u64::from(dst)) ^ u64::from(tag))
}

impl Topology {
    /// Whether `other` has these edges turned round, in any order. It compares 64-bit hashes, and so needs no index.
    pub fn mirrors(&self, other: &Self) -> bool {
        self.num_edges() == other.num_edges() && self.unordered_hash(|_| 0) == other.reversed().unordered_hash(|_| 0)
    }

    /// A hash of the edges that ignores their order. `tag` says how much of an edge's id counts.
    fn unordered_hash(&self, tag: impl Fn(u32) -> u32 + Sync) -> u64 {
        let of_chunk = |(index, (src, dst)): (usize, (&[u32], &[u32]))| {
            let hashes = src.iter().zip(dst).zip(index * CHUNK..).map(|((&u, &v), id)| hash(u, v, tag(id as u32)));
            hashes.fold(0, u64::wrapping_add)
        };
        let chunks = self.src().par_chunks(CHUNK).zip(self.dst().par_chunks(CHUNK));
        chunks.enumerate().map(of_chunk).reduce(|| 0, u64::wrapping_add)
    }

    /// Whether `index` groups these edges. Each array is read in order, since it may be larger than memory.
    fn is_grouped_by(&self, Incoming { offsets, sources, edge_ids }: Incoming<&[usize], &[u32]>) -> bool {
        let edges = self.num_edges();
        let has_sizes = offsets.len() == self.num_dst() + 1 && sources.len() == edges && edge_ids.len() == edges;
        if !(has_sizes && offsets[0] == 0 && offsets[self.num_dst()] == edges && offsets.is_sorted()) {
            return false;
        }
        let is_permutation = || {
            let mut seen = vec![0u64; edges.div_ceil(64)];
            edge_ids.iter().for_each(|&id| seen[id as usize / 64] |= 1 << (id % 64));
            seen.iter().map(|word| word.count_ones() as usize).sum::<usize>() == edges
        };
        let of_row = |(dst, span): (usize, &[usize])| {
            let (sources, ids) = (&sources[span[0]..span[1]], &edge_ids[span[0]..span[1]]);
            let hashes = sources.iter().zip(ids).map(|(&src, &id)| hash(src, dst as u32, id));
            ids.is_sorted().then(|| hashes.fold(0, u64::wrapping_add))
        };
        let total = || offsets.par_windows(2).enumerate().map(of_row).try_reduce(|| 0, |a, b| Some(a.wrapping_add(b)));
        // The kernels' safety rests on the exact checks. The hash only finds an index of other edges.
        check_below("node", sources, self.num_src()).and(check_below("edge", edge_ids, edges)).is_ok()
            && rayon::join(is_permutation, || total() == Some(self.unordered_hash(|id| id))) == (true, true)
    }
}

/// Topologies over arrays that something else keeps alive.
#[ext(LentIndex)]
pub impl Topology
where
    Self: Sized,
{
    /// [`Topology::new`] from the counts and the arrays of sources and destinations.
    fn lent(counts: [usize; 2], ends: [Lent; 2]) -> Result<Self> {
        let [src, dst] = ends.map(Ids::lent);
        check_below("source node", &src, checked_count("nodes", counts[0])?)?;
        check_below("destination node", &dst, checked_count("nodes", counts[1])?)?;
        Self::of_ends([src, dst], counts)
    }

    /// Takes an index that `RawIndex::incoming` gave, in place of building one.
    fn with_incoming(self, index: Incoming<Vec<usize>, Lent>) -> Result<Self> {
        let (offsets, sources, edge_ids) = (index.offsets, Ids::lent(index.sources), Ids::lent(index.edge_ids));
        if !self.is_grouped_by(Incoming { offsets: &offsets, sources: &sources, edge_ids: &edge_ids }) {
            return Err(Error::mismatch("the edges", "those of the graph", "those of its index of incoming edges"));
        }
        self.adjacency_cell(Endpoint::Dst)
            .get_or_init(|| self.own(Adjacency::of_valid(offsets, sources, Some(edge_ids))));
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn only_the_true_index_is_taken() {
        let with = |offsets: &[usize], sources: [u32; 3], edge_ids: [u32; 3]| {
            let index = Incoming::<_, Lent> {
                offsets: offsets.into(),
                sources: Arc::new(sources),
                edge_ids: Arc::new(edge_ids),
            };
            Topology::new(3, 2, [2, 0, 1], [1, 0, 1]).unwrap().with_incoming(index).is_ok()
        };
        assert!(with(&[0, 1, 3], [0, 2, 1], [1, 0, 2]));
        for offsets in [&[0, 2, 3][..], &[0, 4, 3], &[1, 1, 3], &[0, 1, 2], &[0, 3], &[]] {
            assert!(!with(offsets, [0, 2, 1], [1, 0, 2]));
        }
        for (sources, ids) in [
            ([0, 1, 2], [1, 2, 0]),
            ([0, 2, 2], [1, 0, 0]),
            ([0, 2, 3], [1, 0, 2]),
            ([0, 2, 0], [1, 0, 2]),
            ([0, 2, 1], [1, 0, 99]),
        ] {
            assert!(!with(&[0, 1, 3], sources, ids));
        }
        assert!(Topology::lent([3, 2], [Arc::new([2]), Arc::new([2])]).is_err());
    }
}
