//! Reads the rows that a list of ids names, a few vectors of each at a time, and asks for later ones meanwhile.

use std::ops::Range;

use pulp::Simd;

use super::{
    halves::Half,
    simd::{Real, TILE, Vector, WIDEST},
    table::Table,
};
use crate::memory::{FAR, LINE, Scattered, ahead, distance, prefetch_address};

/// No more than this much of a whole row is asked for ahead; the processor follows the rest.
const PREFETCHED_ELEMENTS: usize = 128;
/// A table up to this size is in the last cache, from which the processor fetches short rows faster by itself.
const NEAR_BYTES: usize = 6 << 20;

/// The columns that one pass over a run's edges holds in registers.
///
/// Its last vector ends with it, and may overlap the one before, so no load leaves the row. Only a tile that is
/// narrower than one vector reads on into the next row.
#[derive(Clone, Copy)]
pub(super) struct Tile<T> {
    pub vectors: usize,
    /// Where its first and its last vector start, and where it ends.
    pub first: usize,
    pub last: usize,
    pub end: usize,
    /// Its first head, and the vectors that it has of each.
    pub head: usize,
    pub per_head: usize,
    /// 1 for each lane of the last vector that is in this tile alone, and else 0.
    pub own_lanes: [T; WIDEST],
}

/// Whether a kernel has only tiles of 1, 4 and 8 vectors. The other sizes are compiled for what people train with.
pub(super) const fn has_few_tiles<T: Real, S: Simd>() -> bool {
    size_of::<T>() == 8 || Vector::<T, S>::LANES == 1
}

impl<T: Real> Tile<T> {
    /// Those for `columns` in `heads` equal parts, of at most `most` vectors. With `joins_heads`, a whole tile may have several.
    pub fn cover<S: Simd>(columns: usize, heads: usize, most: usize, joins_heads: bool) -> Vec<Self> {
        let (lanes, length, has_few) = (Vector::<T, S>::LANES, columns / heads, has_few_tiles::<T, S>());
        let (mut tiles, mut start) = (Vec::new(), 0);
        while start < columns {
            let (head, left) = (start / length, length - start % length);
            let joins = joins_heads
                && !has_few
                && [1, 2, 4].map(|vectors| vectors * lanes).contains(&length)
                && start + TILE * lanes <= columns;
            let vectors = match left.div_ceil(lanes).min(most) {
                _ if joins => TILE,
                TILE.. => TILE,
                4 | 7 => 4,
                5 | 6 if has_few => 4,
                _ if has_few => 1,
                vectors => vectors,
            };
            let end = start + if joins { TILE * lanes } else { left.min(vectors * lanes) };
            let (last, counted) =
                (if length < lanes { start } else { end - lanes }, start + (vectors - 1) * lanes..end);
            let own_lanes =
                std::array::from_fn(|lane| if counted.contains(&(last + lane)) { T::one() } else { T::zero() });
            let per_head = if joins { length / lanes } else { vectors };
            tiles.push(Self { vectors, first: start.min(last), last, end, head, per_head, own_lanes });
            start = end;
        }
        tiles
    }

    /// Where vector `k` of `K` starts.
    #[inline(always)]
    pub fn column<S: Simd, const K: usize>(&self, k: usize) -> usize {
        if k + 1 == K { self.last } else { self.first + k * Vector::<T, S>::LANES }
    }

    #[inline(always)]
    pub fn store<S: Simd, const K: usize>(&self, vectors: [Vector<T, S>; K], out: &mut [T]) {
        let whole = &mut out[self.first..][..(K - 1) * Vector::<T, S>::LANES];
        for k in 0..K - 1 {
            vectors[k].store(&mut whole[k * Vector::<T, S>::LANES..]);
        }
        vectors[K - 1].store(&mut out[self.last..self.end]);
    }
}

/// The rows `table[ids[position]]`.
#[derive(Clone, Copy)]
pub(super) struct Gathered<'a, T> {
    pub table: Table<'a, T>,
    pub ids: &'a [u32],
    rows: usize,
    distance: usize,
    /// Whether rows start inside cache lines, and so can reach into one more.
    straddles: bool,
}

impl<'a, T: Real> Gathered<'a, T> {
    #[inline(always)]
    pub fn new(table: Table<'a, T>, ids: &'a [u32]) -> Self {
        let (address, bytes) = (table.address(0).addr(), table.row_bytes());
        let straddles = !(address | bytes).is_multiple_of(bytes.next_power_of_two().min(LINE));
        Self { table, ids, rows: table.rows(), distance: distance::<u8>(bytes).max(12), straddles }
    }

    /// Whether its rows are best read without asking ahead.
    #[inline(always)]
    pub fn is_near(&self) -> bool {
        self.table.half().is_none() && self.table.row_bytes() <= LINE && self.table.len() * size_of::<T>() <= NEAR_BYTES
    }

    /// Where the row for `position` starts. Asks for a later row.
    #[inline(always)]
    pub fn start(&self, position: usize) -> usize {
        let width = self.table.width;
        self.table.prefetch(ahead(self.ids, position, self.distance) * width, width.min(PREFETCHED_ELEMENTS));
        self.ids[position] as usize * width
    }

    /// # Safety
    /// `half` must be the table's, and the tile's vectors must lie inside the row at `start`.
    #[inline(always)]
    unsafe fn load<S: Simd, const K: usize>(
        &self,
        simd: S,
        half: Option<Half>,
        start: usize,
        tile: &Tile<T>,
    ) -> [Vector<T, S>; K] {
        let mut vectors = [Vector::zero(simd); K];
        for (k, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: see above.
            *vector = unsafe { self.table.load_unchecked(simd, half, start + tile.column::<S, K>(k)) };
        }
        vectors
    }

    #[inline(always)]
    fn ask_for<S: Simd, const K: usize>(&self, element_bytes: usize, start: usize, tile: &Tile<T>) {
        let first = self.table.address(0).wrapping_add((start + tile.first) * element_bytes);
        for line in 0..(K * Vector::<T, S>::LANES * element_bytes).div_ceil(LINE) {
            prefetch_address(first.wrapping_add(line * LINE));
        }
        if self.straddles {
            prefetch_address(first.wrapping_add((tile.end - tile.first) * element_bytes - 1));
        }
    }

    /// Calls `visit`, which must be `#[inline(always)]`, with each of `positions` and the `tile` of its row. `NEAR` must be
    /// false unless [`Self::is_near`].
    #[inline(always)]
    pub fn for_each<S: Simd, const K: usize, const NEAR: bool>(
        &self,
        simd: S,
        positions: Range<usize>,
        tile: &Tile<T>,
        mut visit: impl FnMut(usize, [Vector<T, S>; K]),
    ) {
        let (this, tile, lanes) = (*self, &{ *tile }, Vector::<T, S>::LANES);
        let (ids, width, half) = (&this.ids[positions.clone()], this.table.width, this.table.half());
        let later = this.ids.get(positions.start + this.distance..positions.end + this.distance).unwrap_or(ids);
        assert!(
            (K == 1 || tile.last.max(tile.first + K.saturating_sub(2) * lanes) + lanes <= width)
                && !(NEAR && half.is_some())
        );
        for (step, (&row, &later)) in ids.iter().zip(later).enumerate() {
            let (start, later) = (row as usize * width, later as usize * width);
            if K == 1 {
                if !NEAR {
                    this.ask_for::<S, K>(this.table.element_bytes(), later, tile);
                }
                visit(positions.start + step, [this.table.load(simd, start + tile.first); K]);
                continue;
            }
            assert!((row as usize) < this.rows);
            // SAFETY: the row and the tile were both checked.
            let vectors = unsafe {
                match half {
                    _ if NEAR => this.load(simd, None, start, tile),
                    None => {
                        this.ask_for::<S, K>(size_of::<T>(), later, tile);
                        this.load(simd, None, start, tile)
                    }
                    Some(half) => {
                        this.ask_for::<S, K>(2, later, tile);
                        match half {
                            Half::Brain => this.load(simd, Some(Half::Brain), start, tile),
                            Half::Ieee => this.load(simd, Some(Half::Ieee), start, tile),
                        }
                    }
                }
            };
            visit(positions.start + step, vectors);
        }
    }
}

/// The rows of `table` at `ids`, one after another. Fetched beside wide rows, they would wait behind those for memory.
pub(super) fn pack<T: Real>(table: Table<T>, ids: &[u32]) -> Vec<T> {
    let (width, mut packed) = (table.width, vec![T::zero(); ids.len() * table.width + WIDEST]);
    if width == 1 {
        packed.iter_mut().zip(ids).for_each(|(value, &id)| *value = table.get(id as usize));
        return packed;
    }
    for (position, (&id, row)) in ids.iter().zip(packed.chunks_exact_mut(width)).enumerate() {
        table.prefetch(ahead(ids, position, FAR) * width, 1);
        row.iter_mut().zip(id as usize * width..).for_each(|(value, at)| *value = table.get(at));
    }
    packed
}

/// The reverse of [`pack`].
///
/// # Safety
/// No other thread may use the rows at `ids`.
pub(super) unsafe fn unpack<T: Real>(packed: &[T], width: usize, ids: &[u32], table: &Scattered<T>) {
    for (position, (&id, row)) in ids.iter().zip(packed.chunks_exact(width)).enumerate() {
        table.prefetch(ahead(ids, position, FAR) * width);
        // SAFETY: see above.
        unsafe {
            match row {
                [value] => *table.at(id as usize) = *value,
                _ => table.run(id as usize * width, width).copy_from_slice(row),
            }
        }
    }
}
