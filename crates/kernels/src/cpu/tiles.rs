//! Cuts a row into the parts that one pass over a run's edges holds in registers.

use pulp::Simd;

use super::simd::{Real, TILE, Vector};

/// Some columns. The last vector ends with them, and may overlap the one before, so no load leaves the row. Only a tile
/// that is narrower than one vector reads on into the next row.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    /// Where its first and its last vector start, and where it ends.
    pub first: usize,
    pub last: usize,
    pub end: usize,
    /// The lanes at the start of its last vector that an earlier vector has too.
    pub shared: usize,
    /// Its first head.
    pub head: usize,
}

/// Tiles that have equally many vectors, and equally many of those for each head.
pub(super) struct Tiles {
    pub vectors: usize,
    pub per_head: usize,
    pub list: Vec<Tile>,
}

/// Whether a kernel has only tiles of 1, 4 and 8 vectors. The other sizes are compiled for what people train with.
pub(super) const fn has_few_tiles<T: Real, S: Simd>() -> bool {
    size_of::<T>() == 8 || Vector::<T, S>::LANES == 1
}

/// Those for `columns` in `heads` equal parts, of at most `most` vectors. With `joins_heads`, a whole tile may have several.
pub(super) fn cover<T: Real, S: Simd>(columns: usize, heads: usize, most: usize, joins_heads: bool) -> Vec<Tiles> {
    let (lanes, length, has_few) = (Vector::<T, S>::LANES, columns / heads, has_few_tiles::<T, S>());
    let joins_heads = joins_heads && !has_few && [lanes, 2 * lanes, 4 * lanes].contains(&length);
    let (mut all, mut start) = (Vec::<Tiles>::new(), 0);
    while start < columns {
        let (left, joins) = (length - start % length, joins_heads && start + TILE * lanes <= columns);
        let vectors = match left.div_ceil(lanes).min(most) {
            _ if joins => TILE,
            TILE.. => TILE,
            4 | 7 => 4,
            5 | 6 if has_few => 4,
            _ if has_few => 1,
            vectors => vectors,
        };
        let (end, per_head) =
            if joins { (start + TILE * lanes, length / lanes) } else { (start + left.min(vectors * lanes), vectors) };
        let last = if length < lanes { start } else { end - lanes };
        let tile = Tile {
            first: start.min(last),
            last,
            end,
            shared: start + (vectors - 1) * lanes - last,
            head: start / length,
        };
        match all.iter_mut().find(|alike| (alike.vectors, alike.per_head) == (vectors, per_head)) {
            Some(alike) => alike.list.push(tile),
            None => all.push(Tiles { vectors, per_head, list: vec![tile] }),
        }
        start = end;
    }
    all
}

impl Tile {
    /// Where vector `k` of `K` starts.
    #[inline(always)]
    pub fn column<T: Real, S: Simd, const K: usize>(&self, k: usize) -> usize {
        if k + 1 == K { self.last } else { self.first + k * Vector::<T, S>::LANES }
    }

    /// 1 in each lane of its last vector that no other vector has, and else 0.
    #[inline(always)]
    pub fn own_lanes<T: Real, S: Simd>(&self, simd: S) -> Vector<T, S> {
        let ones = Vector::splat(simd, T::one());
        let inside = ones.first(self.end - self.last);
        if self.shared == 0 { inside } else { inside - ones.first(self.shared) }
    }
}
