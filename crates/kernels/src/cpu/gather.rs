//! Reads and writes the rows that a list of ids names, and asks for later ones meanwhile.

use super::{
    simd::{Real, WIDEST},
    table::Table,
};
use crate::memory::{FAR, LINE, Scattered, ahead, distance, prefetch_address};

/// No more than this much of a row is asked for ahead; the processor follows the rest.
const PREFETCHED_BYTES: usize = 512;

/// The rows `table[ids[position]]`.
#[derive(Clone, Copy)]
pub(super) struct Gathered<'a, T> {
    pub table: Table<'a, T>,
    ids: &'a [u32],
    distance: usize,
    /// What is asked for of a row, with the line that it reaches into if rows do not start on one.
    bytes: usize,
}

impl<'a, T: Real> Gathered<'a, T> {
    pub fn new(table: Table<'a, T>, ids: &'a [u32]) -> Self {
        let bytes = table.row_bytes();
        let straddles = !(table.address(0).addr() | bytes).is_multiple_of(bytes.next_power_of_two().min(LINE));
        Self {
            table,
            ids,
            distance: distance::<u8>(bytes),
            bytes: bytes.min(PREFETCHED_BYTES) + usize::from(straddles) * (LINE - 1),
        }
    }

    /// Where the row for `position` starts. Asks for a later row.
    #[inline(always)]
    pub fn start(&self, position: usize) -> usize {
        let (later, mut offset) =
            (self.table.address(ahead(self.ids, position, self.distance) * self.table.width), LINE);
        prefetch_address(later);
        while offset < self.bytes {
            prefetch_address(later.wrapping_add(offset));
            offset += LINE;
        }
        self.ids[position] as usize * self.table.width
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
