//! Sparse times sparse, a row at a time through a dense scratch row (Gustavson's method).

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use embergraph_error::Result;
use rayon::prelude::*;

use super::{
    simd::Real,
    tasks::{ranges_of, zeros},
};
use crate::{
    Endpoint, Topology,
    index::{Adjacency, checked_count},
    kernel::RowDots,
    memory::{Scattered, with_capacity},
};

/// Short, because one row of a product can be much work.
const TASK_ROWS: usize = 32;
/// With this many columns for each term of a row, sorting them is faster than scanning the marks.
const COLUMNS_PER_TERM: usize = 32;

fn row_of(rows: &Adjacency, row: usize) -> &[u32] {
    &rows.neighbors()[rows.span(row)]
}

/// Appends the marked columns, and clears the marks.
fn collect_marked(marks: &mut [u8], found: &mut Vec<u32>) {
    // Multiplying by this moves the low bits of eight bytes into the top byte.
    const GATHER_BITS: u64 = 0x0102_0408_1020_4080;
    for (first, marks) in (0..).step_by(64).zip(marks.as_chunks_mut::<64>().0) {
        let bytes = marks.as_chunks::<8>().0.iter().rev();
        let mut bits =
            bytes.fold(0, |bits, &bytes| bits << 8 | u64::from_le_bytes(bytes).wrapping_mul(GATHER_BITS) >> 56);
        marks.fill(0);
        found.extend((0..bits.count_ones()).map(|_| {
            let column: u64 = first + u64::from(bits.trailing_zeros());
            bits &= bits - 1;
            column as u32
        }));
    }
}

/// Appends, in order, the columns that any of the rows `factors` of `rhs` has.
fn collect_union(factors: &[u32], rhs: &Adjacency, marks: &mut [u8], found: &mut Vec<u32>) {
    let rows = factors.iter().map(|&factor| row_of(rhs, factor as usize));
    if rows.clone().map(<[u32]>::len).sum::<usize>() * COLUMNS_PER_TERM >= marks.len() {
        for row in rows {
            let (eights, rest) = row.as_chunks::<8>();
            eights.iter().for_each(|columns| columns.iter().for_each(|&column| marks[column as usize] = 1));
            rest.iter().for_each(|&column| marks[column as usize] = 1);
        }
        return collect_marked(marks, found);
    }
    let start = found.len();
    found.extend(rows.flatten().filter(|&&column| std::mem::replace(&mut marks[column as usize], 1) == 0));
    found[start..].sort_unstable();
    found[start..].iter().for_each(|&column| marks[column as usize] = 0);
}

/// The entries of the product, in row-major order.
pub(crate) fn product_pattern(lhs: &Adjacency, rhs: &Adjacency, columns: usize) -> Result<Topology> {
    let total = AtomicUsize::new(0);
    let part = |marks: &mut Vec<u8>, rows: Range<usize>| {
        let mut found = Vec::new();
        let lengths = Vec::from_iter(rows.map(|row| {
            let start = found.len();
            collect_union(row_of(lhs, row), rhs, marks, &mut found);
            found.len() - start
        }));
        checked_count("entries of the product", total.fetch_add(found.len(), Relaxed) + found.len())?;
        Ok((lengths, found))
    };
    let parts: Vec<(Vec<usize>, Vec<u32>)> = (ranges_of(lhs.num_rows(), TASK_ROWS).into_par_iter())
        .map_init(|| vec![0; columns.next_multiple_of(64)], part)
        .collect::<Result<_>>()?;

    let mut cols = with_capacity(total.into_inner());
    let lengths = Vec::from_iter(parts.into_iter().flat_map(|(lengths, found)| {
        cols.extend_from_slice(&found);
        lengths
    }));
    Topology::of_rows(lengths.into_iter(), Some((cols, columns)))
}

/// A value for each edge of `wanted`. A row is `load`ed into a scratch row of `columns`, and then
/// each of its neighbours `pick`s its value from there.
fn per_edge<T: Real>(
    wanted: &Adjacency,
    columns: usize,
    load: impl Fn(usize, &mut [T]) + Sync,
    pick: impl Fn(usize, &mut [T]) -> T + Sync,
) -> Vec<T> {
    let mut out = zeros(wanted.num_edges());
    let results = Scattered::new(&mut out);
    let part = |scratch: &mut Vec<T>, rows: Range<usize>| {
        for row in rows.filter(|&row| !wanted.span(row).is_empty()) {
            load(row, scratch);
            for (&neighbor, &edge) in row_of(wanted, row).iter().zip(&wanted.edge_ids()[wanted.span(row)]) {
                // SAFETY: the edge ids are a permutation, and each row is visited by one task.
                unsafe { *results.at(edge as usize) = pick(neighbor as usize, scratch) };
            }
        }
    };
    ranges_of(wanted.num_rows(), TASK_ROWS).into_par_iter().for_each_init(|| vec![T::zero(); columns], part);
    out
}

pub(super) fn values<T: Real>(patterns: &[Topology; 3], lhs_values: &[T], rhs_values: &[T]) -> Vec<T> {
    let [lhs, rhs, product] = patterns.each_ref().map(|pattern| pattern.adjacency(Endpoint::Dst));
    // In row-major order, a position in the adjacency is also that of the value.
    let accumulate = |row: usize, sums: &mut [T]| {
        for (&inner, &factor) in row_of(lhs, row).iter().zip(&lhs_values[lhs.span(row)]) {
            let (columns, values) =
                (row_of(rhs, inner as usize).as_chunks::<4>(), rhs_values[rhs.span(inner as usize)].as_chunks::<4>());
            // A row has no repeats, so four sums can be read before any is written.
            for (columns, values) in columns.0.iter().zip(values.0) {
                let new: [T; 4] = std::array::from_fn(|at| sums[columns[at] as usize] + factor * values[at]);
                columns.iter().zip(new).for_each(|(&column, sum)| sums[column as usize] = sum);
            }
            columns.1.iter().zip(values.1).for_each(|(&column, &value)| sums[column as usize] += factor * value);
        }
    };
    per_edge(product, patterns[2].num_src(), accumulate, |column, sums| std::mem::replace(&mut sums[column], T::zero()))
}

fn entries<'a, T: Real>(rows: &'a Adjacency, row: usize, values: &'a [T]) -> impl Iterator<Item = (usize, T)> + 'a {
    let edges = &rows.edge_ids()[rows.span(row)];
    row_of(rows, row).iter().zip(edges).map(|(&column, &edge)| (column as usize, values[edge as usize]))
}

pub(super) fn row_dots<T: Real>(dots: &RowDots, lhs_values: &[T], rhs_values: &[T]) -> Vec<T> {
    // Only columns that this row has are read, so those of earlier rows need no clearing.
    per_edge(
        &dots.wanted,
        dots.columns,
        |row, dense| entries(&dots.lhs, row, lhs_values).for_each(|(column, value)| dense[column] = value),
        |row, dense| {
            entries(&dots.rhs, row, rhs_values).fold(T::zero(), |sum, (column, value)| sum + dense[column] * value)
        },
    )
}
