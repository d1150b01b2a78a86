//! The innermost loop: it reads a tile of each gathered row, and asks for a later one meanwhile.

use std::ops::Range;

use pulp::Simd;

use super::{
    halves::Half,
    part::Part,
    simd::{Real, Vector},
    table::Table,
    tiles::{Tile, Tiles},
};
use crate::{
    kernel::Lookup,
    memory::{LINE, distance, prefetch_address},
};

/// A table up to this size is in the last cache, from which the processor fetches short rows faster by itself.
const NEAR_BYTES: usize = 6 << 20;

/// How a table is read: in full precision without asking ahead, with it, or from a half type.
pub(super) const NEAR: u8 = 0;
pub(super) const FAR: u8 = 1;
pub(super) const HALVES: u8 = 2;

/// Evaluates `$body` with the constant `$way` that suits `$table`. Only a tile of so many `$vectors` can be near.
macro_rules! with_way {
    ($table:expr, $vectors:expr, $way:ident => $body:expr) => {
        match $crate::cpu::reader::way_of($table) {
            $crate::cpu::reader::NEAR if const { $vectors < 3 } => {
                const $way: u8 = $crate::cpu::reader::NEAR;
                $body
            }
            $crate::cpu::reader::HALVES if const { size_of::<T>() == 4 } => {
                const $way: u8 = $crate::cpu::reader::HALVES;
                $body
            }
            _ => {
                const $way: u8 = $crate::cpu::reader::FAR;
                $body
            }
        }
    };
}
pub(super) use with_way;

pub(super) fn way_of<T: Real>(table: Table<T>) -> u8 {
    match table.half() {
        Some(_) => HALVES,
        None if table.row_bytes() <= LINE && table.len() * size_of::<T>() <= NEAR_BYTES => NEAR,
        None => FAR,
    }
}

/// Tiles of `K` vectors of the rows that a part's edges name. All is checked when it is made.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a, T, const K: usize, const WAY: u8> {
    table: Table<'a, T>,
    ids: &'a [u32],
    /// As many, from some way on.
    later: &'a [u32],
    /// Whether tiles start inside cache lines, and so can reach into one more.
    straddles: bool,
}

impl<'a, T: Real, const K: usize, const WAY: u8> Reader<'a, T, K, WAY> {
    const ELEMENT: usize = if WAY == HALVES { 2 } else { size_of::<T>() };

    #[inline(always)]
    pub fn new<S: Simd>(table: Table<'a, T>, (part, lookup): (&Part<'a>, Lookup), tiles: &Tiles) -> Self {
        let (lanes, ids) = (Vector::<T, S>::LANES, part.ids(lookup));
        let fits =
            |tile: &Tile| K == 1 || tile.last.max(tile.first + K.saturating_sub(2) * lanes) + lanes <= table.width;
        assert!(
            part.bounds[lookup as usize] <= table.rows()
                && tiles.list.iter().all(fits)
                && table.half().is_some() == (WAY == HALVES)
        );
        let starts = tiles
            .list
            .iter()
            .fold(table.address(0).addr() | table.row_bytes(), |all, tile| all | (tile.first * Self::ELEMENT));
        let bytes = (tiles.list[0].end - tiles.list[0].first) * Self::ELEMENT;
        let later = &ids[distance::<u8>(bytes).min(ids.len() - part.edges)..][..part.edges];
        Self {
            table,
            ids: &ids[..part.edges],
            later,
            straddles: !starts.is_multiple_of(bytes.next_power_of_two().min(LINE)),
        }
    }

    /// Calls `visit`, which must be `#[inline(always)]`, with each of `positions` and the tile of its row.
    ///
    /// # Safety
    /// The tile must be one of those that it was made for.
    #[inline(always)]
    pub unsafe fn for_each<S: Simd>(
        &self,
        simd: S,
        positions: Range<usize>,
        tile: Tile,
        mut visit: impl FnMut(usize, [Vector<T, S>; K]),
    ) {
        let (Self { table, straddles, .. }, lanes) = (*self, Vector::<T, S>::LANES);
        let (row_bytes, is_brain) = (table.width * Self::ELEMENT, table.half() == Some(Half::Brain));
        let (first, to_last) =
            (table.address(0).wrapping_add(tile.first * Self::ELEMENT), (tile.last - tile.first) * Self::ELEMENT);
        let (first_position, to_end) = (positions.start, (tile.end - tile.first) * Self::ELEMENT - 1);
        for (step, (&row, &later)) in self.ids[positions.clone()].iter().zip(&self.later[positions]).enumerate() {
            if WAY != NEAR {
                let later = first.wrapping_add(later as usize * row_bytes);
                for line in 0..(K * lanes * Self::ELEMENT).div_ceil(LINE) {
                    prefetch_address(later.wrapping_add(line * LINE));
                }
                if straddles {
                    prefetch_address(later.wrapping_add(to_end));
                }
            }
            let (start, mut vectors) = (first.wrapping_add(row as usize * row_bytes), [Vector::zero(simd); K]);
            let address = |k: usize| start.wrapping_add(if k + 1 == K { to_last } else { k * lanes * Self::ELEMENT });
            // SAFETY: the rows and the tiles were checked when it was made.
            unsafe {
                if K == 1 {
                    vectors[0] = table.load(simd, row as usize * table.width + tile.first);
                } else if WAY != HALVES {
                    for (k, vector) in vectors.iter_mut().enumerate() {
                        vector.0 = address(k).cast::<T::Register<S>>().read_unaligned();
                    }
                } else if is_brain {
                    for (k, vector) in vectors.iter_mut().enumerate() {
                        *vector = Half::Brain.load(simd, address(k).cast());
                    }
                } else {
                    for (k, vector) in vectors.iter_mut().enumerate() {
                        *vector = Half::Ieee.load(simd, address(k).cast());
                    }
                }
            }
            visit(first_position + step, vectors);
        }
    }
}
