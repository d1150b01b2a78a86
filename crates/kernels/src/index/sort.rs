//! A stable counting sort in two passes: into bands of rows, and then within each band.
//!
//! One pass would write to as many places at once as there are rows, which misses the cache.

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use crate::cpu::{prefetch, with_capacity};

/// There are about two to the power of this many bands.
const BAND_BITS: u32 = 7;
/// Fewer keys than this are not worth another thread.
const SHORTEST_PART: usize = 1 << 16;

pub(super) struct Sorted {
    /// Where each row starts, and then the end.
    pub offsets: Vec<usize>,
    pub positions: Vec<u32>,
    /// Empty if none were given.
    pub others: Vec<u32>,
}

fn blank<A: Default + Send>(length: usize) -> Vec<A> {
    let mut slots = with_capacity(length);
    slots.par_extend((0..length).into_par_iter().with_min_len(4 * SHORTEST_PART).map(|_| A::default()));
    slots
}

/// Sorts by `key >> shift`, with an offset for each band. Also returns each key's row in its band.
fn into_bands(keys: &[u32], bands: usize, shift: u32, others: Option<&[u32]>) -> (Sorted, Vec<u16>) {
    let part = keys.len().div_ceil(rayon::current_num_threads()).max(SHORTEST_PART);
    let count = |keys: &[u32]| {
        let mut counts = vec![0; bands];
        keys.iter().for_each(|&key| counts[(key >> shift) as usize] += 1);
        counts
    };
    let mut cursors: Vec<Vec<usize>> = keys.par_chunks(part).map(count).collect();
    let (mut offsets, mut total) = (vec![0], 0);
    for band in 0..bands {
        for cursor in &mut cursors {
            total += std::mem::replace(&mut cursor[band], total);
        }
        offsets.push(total);
    }

    let [positions, moved] = [keys.len(), others.map_or(0, <[u32]>::len)].map(blank::<AtomicU32>);
    let rows = blank::<AtomicU16>(keys.len());
    keys.par_chunks(part).zip(cursors).enumerate().for_each(|(index, (keys, mut cursor))| {
        let (positions, moved, rows) = (&positions[..], &moved[..], &rows[..]);
        for (position, &key) in (index * part..).zip(keys) {
            let band = key >> shift;
            let slot = cursor[band as usize];
            cursor[band as usize] += 1;
            // There are more streams than the processor follows by itself.
            prefetch(positions, slot + 16);
            prefetch(moved, slot + 16);
            prefetch(rows, slot + 32);
            positions[slot].store(position as u32, Relaxed);
            rows[slot].store((key - (band << shift)) as u16, Relaxed);
            if let Some(others) = others {
                moved[slot].store(others[position], Relaxed);
            }
        }
    });
    let [positions, others] = [positions, moved].map(|slots| slots.into_iter().map(AtomicU32::into_inner).collect());
    (Sorted { offsets, positions, others }, rows.into_iter().map(AtomicU16::into_inner).collect())
}

/// Sorts a band by `rows`, and writes where each row starts. The band starts at `first`.
fn within_band(rows: &[u16], first: usize, offsets: &mut [usize], [positions, others]: [&mut [u32]; 2]) {
    rows.iter().for_each(|&row| offsets[usize::from(row)] += 1);
    let mut total = first;
    offsets.iter_mut().for_each(|offset| total += std::mem::replace(offset, total));
    let mut cursor: Vec<u32> = offsets.iter().map(|offset| (offset - first) as u32).collect();
    let (unsorted_positions, unsorted_others) = (positions.to_vec(), others.to_vec());
    for (at, (&row, position)) in rows.iter().zip(unsorted_positions).enumerate() {
        let slot = cursor[usize::from(row)] as usize;
        cursor[usize::from(row)] += 1;
        positions[slot] = position;
        if let Some(&other) = unsorted_others.get(at) {
            others[slot] = other;
        }
    }
}

/// The positions of `keys`, which are below `rows`, and the `others` beside them, in the order of the keys.
pub(super) fn sort_by_key(keys: &[u32], rows: usize, others: Option<&[u32]>) -> Sorted {
    let band_bits = if keys.len() < SHORTEST_PART { 0 } else { BAND_BITS };
    let shift = rows.next_power_of_two().ilog2().saturating_sub(band_bits).min(u16::BITS);
    let (Sorted { offsets: bounds, mut positions, mut others }, local_rows) =
        into_bands(keys, rows.div_ceil(1 << shift), shift, others);

    let mut offsets = vec![0; rows + 1];
    offsets[rows] = keys.len();
    let mut rest = [&mut positions[..], &mut others[..]];
    let band = |bounds: &[usize]| {
        let columns = rest.each_mut().map(|rest| rest.split_off_mut(..bounds[1] - bounds[0]).unwrap_or_default());
        (bounds[0]..bounds[1], columns)
    };
    let bands: Vec<_> = bounds.windows(2).map(band).collect();
    bands
        .into_par_iter()
        .zip(offsets[..rows].par_chunks_mut(1 << shift))
        .for_each(|((span, columns), offsets)| within_band(&local_rows[span.clone()], span.start, offsets, columns));
    Sorted { offsets, positions, others }
}

/// The offsets of [`sort_by_key`] for keys that are in order already.
pub(super) fn offsets_of_sorted(keys: &[u32], rows: usize) -> Vec<usize> {
    let mut offsets = vec![0; rows + 1];
    for (end, &key) in (1..).zip(keys) {
        offsets[key as usize + 1] = end;
    }
    for row in 0..rows {
        offsets[row + 1] = offsets[row + 1].max(offsets[row]);
    }
    offsets
}

#[cfg(test)]
mod tests {
    use super::{offsets_of_sorted, sort_by_key};

    #[test]
    fn it_agrees_with_a_stable_sort() {
        for (length, rows) in
            [(0, 0), (0, 5), (9, 1), (1000, 70_000), (200_000, 3), (200_000, 1001), (70_000, 9_000_000)]
        {
            let keys: Vec<u32> =
                (0..length).map(|at: u64| (at * (at % 1000) * 2_654_435_761 % 4_294_967_291 % rows) as u32).collect();
            let mut expected: Vec<u32> = (0..length as u32).collect();
            expected.sort_by_key(|&at| keys[at as usize]);

            let sorted = sort_by_key(&keys, rows as usize, Some(&keys));
            assert!(sorted.positions == expected && sorted.others.is_sorted());
            for (row, span) in (0..).zip(sorted.offsets.windows(2)) {
                assert!(sorted.others[span[0]..span[1]].iter().all(|&key| key == row));
            }
            assert!(offsets_of_sorted(&sorted.others, rows as usize) == sorted.offsets);
            assert_eq!((sorted.offsets[0], sorted.offsets[rows as usize]), (0, keys.len()));
        }
    }
}
