//! A stable counting sort in two passes: into bands of rows, and then within each band.
//!
//! One pass would write to as many places at once as there are rows, which misses the cache.
#![allow(unsafe_code, reason = "it is a kernel, whose threads write to places that slices cannot express")]

use rayon::prelude::*;

use crate::{
    memory::{Scattered, with_capacity},
    threads::share_out,
};

/// There are about two to the power of this many bands.
const BAND_BITS: u32 = 8;
/// The keys are read in parts of this many. A key's place in its part and its row in its band then
/// share one word between the passes.
const PART: usize = 1 << 16;

pub(crate) struct Sorted {
    /// Where each row starts, and then the end.
    pub offsets: Vec<usize>,
    pub positions: Vec<u32>,
    /// Empty if none were given.
    pub others: Vec<u32>,
}

/// Sorts by `key >> shift` into shared words, and moves the `others` along. Also returns, for each part and
/// then for the end, where its keys start in each band.
fn into_bands(keys: &[u32], bands: usize, shift: u32, others: Option<&[u32]>) -> ([Vec<u32>; 2], Vec<Vec<u32>>) {
    let count = |keys: &[u32]| {
        let mut counts = vec![0u32; bands];
        keys.iter().for_each(|&key| counts[(key >> shift) as usize] += 1);
        counts
    };
    let mut starts: Vec<Vec<u32>> = keys.par_chunks(PART).map(count).collect();
    starts.push(vec![0; bands]);
    let mut total = 0;
    for band in 0..bands {
        starts.iter_mut().for_each(|starts| total += std::mem::replace(&mut starts[band], total));
    }

    let lengths = [keys.len(), others.map_or(0, |_| keys.len())];
    let mut sorted = lengths.map(with_capacity::<u32>);
    let [words, moved] = sorted.each_mut().map(|column| Scattered::new(column.spare_capacity_mut()));
    share_out(Vec::from_iter(keys.chunks(PART).enumerate()), &|(part, keys)| {
        let (mut cursors, others) = (starts[part].clone(), others.map(|others| &others[part * PART..][..keys.len()]));
        for (place, &key) in keys.iter().enumerate() {
            let band = key >> shift;
            let slot = cursors[band as usize] as usize;
            cursors[band as usize] += 1;
            // There are more streams than the processor follows by itself.
            words.prefetch(slot + 16);
            // SAFETY: the counts give each key a slot of its own.
            unsafe { words.at(slot).write((key - (band << shift)) << 16 | place as u32) };
            if let Some(others) = others {
                moved.prefetch(slot + 16);
                // SAFETY: as above.
                unsafe { moved.at(slot).write(others[place]) };
            }
        }
    });
    for (column, length) in sorted.iter_mut().zip(lengths) {
        // SAFETY: there are as many keys as slots, and each wrote its own.
        unsafe { column.set_len(length) };
    }
    (sorted, starts)
}

/// Sorts a band by row, and writes where each row starts. `bounds` are those of the parts' keys in the band.
fn within_band(bounds: &[usize], offsets: &mut [usize], [positions, others]: [&mut [u32]; 2]) {
    let (words, unsorted_others, first) = (positions.to_vec(), others.to_vec(), bounds[0]);
    let (mut cursors, mut total) = (vec![0u32; offsets.len()], 0);
    words.iter().for_each(|&word| cursors[(word >> 16) as usize] += 1);
    for (cursor, offset) in cursors.iter_mut().zip(offsets) {
        *offset = first + total as usize;
        total += std::mem::replace(cursor, total);
    }
    for (part, span) in bounds.windows(2).enumerate() {
        for (at, &word) in (span[0] - first..).zip(&words[span[0] - first..span[1] - first]) {
            let slot = cursors[(word >> 16) as usize] as usize;
            cursors[(word >> 16) as usize] += 1;
            positions[slot] = (part * PART) as u32 + (word & 0xffff);
            if let Some(&other) = unsorted_others.get(at) {
                others[slot] = other;
            }
        }
    }
}

/// The positions of `keys`, which are below `rows`, and the `others` beside them, in the order of the keys.
pub(crate) fn sort_by_key(keys: &[u32], rows: usize, others: Option<&[u32]>) -> Sorted {
    let band_bits = if keys.len() < PART { 0 } else { BAND_BITS };
    let shift = rows.next_power_of_two().ilog2().saturating_sub(band_bits).min(u16::BITS);
    let ([mut positions, mut others], starts) = into_bands(keys, rows.div_ceil(1 << shift), shift, others);

    let mut offsets = vec![0; rows + 1];
    offsets[rows] = keys.len();
    let mut rest = [&mut positions[..], &mut others[..]];
    let cut = |(band, offsets): (usize, _)| {
        let length = (starts[starts.len() - 1][band] - starts[0][band]) as usize;
        (band, offsets, rest.each_mut().map(|rest| rest.split_off_mut(..length).unwrap_or_default()))
    };
    share_out(offsets[..rows].chunks_mut(1 << shift).enumerate().map(cut).collect(), &|(band, offsets, columns)| {
        within_band(&Vec::from_iter(starts.iter().map(|starts| starts[band] as usize)), offsets, columns)
    });
    Sorted { offsets, positions, others }
}

/// The offsets of [`sort_by_key`] for keys that are in order already.
pub(crate) fn offsets_of_sorted(keys: &[u32], rows: usize) -> Vec<usize> {
    let mut start = 0;
    let end_of = |row: u32| {
        // Eight at a time, which needs no branch for most rows.
        loop {
            let own = keys[start..].iter().take(8).filter(|&&key| key == row).count();
            start += own;
            if own < 8 {
                return start;
            }
        }
    };
    let mut offsets = Vec::with_capacity(rows + 1);
    offsets.extend(std::iter::once(0).chain((0..rows as u32).map(end_of)));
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
