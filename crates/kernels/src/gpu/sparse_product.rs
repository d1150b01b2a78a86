//! Sparse times sparse, and its gradients: a thread takes one dot product of two sorted rows.

use std::sync::Arc;

use cubecl::prelude::*;

use super::buffer::{Buffer, Gpu, group, groups_for};
use crate::index::Adjacency;

/// The buffer of [`Gpu::compressed`], and where its parts start.
#[derive(CubeLaunch, CubeType)]
struct Compressed {
    words: Box<[u32]>,
    neighbors: usize,
    edge_ids: usize,
}

#[cube]
impl Compressed {
    fn start(&self, row: usize) -> usize {
        self.words[row] as usize
    }

    fn column(&self, position: usize) -> usize {
        self.words[self.neighbors + position] as usize
    }

    fn edge(&self, position: usize) -> usize {
        self.words[self.edge_ids + position] as usize
    }
}

/// Walks the shorter row, and searches the longer one for each of its columns.
#[cube]
fn dot<F: Float, A: Float>(
    short: &Compressed,
    short_row: usize,
    short_values: &[F],
    long: &Compressed,
    long_row: usize,
    long_values: &[F],
) -> A {
    let end = long.start(long_row + 1);
    let mut low = long.start(long_row);
    let mut total = A::from_int(0);
    for position in short.start(short_row)..short.start(short_row + 1) {
        let column = short.column(position);
        let mut high = end;
        while low < high {
            let middle = low + (high - low) / 2;
            let is_before = long.column(middle) < column;
            low = select(is_before, middle + 1, low);
            high = select(is_before, high, middle);
        }
        let found = min(low, end - 1);
        if long.column(found) == column {
            total += A::cast_from(short_values[short.edge(position)]) * A::cast_from(long_values[long.edge(found)]);
        }
    }
    total
}

#[cube(launch_unchecked)]
fn dot_sorted_rows<F: Float, A: Float>(
    lhs: &Compressed,
    rhs: &Compressed,
    wanted: &Compressed,
    owners: &[u32],
    lhs_values: &[F],
    rhs_values: &[F],
    out: &mut [F],
    count: usize,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let (left, right) = (owners[ABSOLUTE_POS] as usize, wanted.column(ABSOLUTE_POS));
    let total = if lhs.start(left + 1) - lhs.start(left) <= rhs.start(right + 1) - rhs.start(right) {
        dot::<F, A>(lhs, left, lhs_values, rhs, right, rhs_values)
    } else {
        dot::<F, A>(rhs, right, rhs_values, lhs, left, lhs_values)
    };
    out[wanted.edge(ABSOLUTE_POS)] = F::cast_from(total);
}

/// As `Kernel::RowDots` for the rows `[lhs, rhs, wanted]`, where either row may lack a column.
pub(super) fn row_dots(gpu: &Gpu, rows: [&Arc<Adjacency>; 3], lhs_values: &Buffer, rhs_values: &Buffer, out: &Buffer) {
    let [lhs, rhs, wanted] = rows.map(|rows| {
        let neighbors = rows.num_rows() + 1;
        CompressedLaunch::new(gpu.compressed(rows).arg(), neighbors, neighbors + rows.num_edges())
    });
    // SAFETY: the rows and neighbours of `wanted` are rows of `lhs` and `rhs`, each of the three has a
    // value for each edge, and a row is searched only if it is at least as long as one with an entry.
    unsafe {
        dot_sorted_rows::launch_unchecked(
            &gpu.client,
            groups_for(out.rows),
            group(),
            lhs,
            rhs,
            wanted,
            gpu.owners(rows[2]).arg(),
            lhs_values.arg(),
            rhs_values.arg(),
            out.arg(),
            out.rows,
            [out.element(), out.wide()],
        )
    }
}
