//! The kernels that compute a row for each edge.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    row_sum::Gathered,
    simd::{Real, Vector, dot as dot_product},
    tasks::{Task, by_edges, by_rows, fill, zeros},
};
use crate::{
    Binary,
    index::Adjacency,
    kernel::RowIds,
    memory::{FAR, Scattered, ahead},
};

/// The rows of a table, all in order or the listed ones.
#[derive(Clone, Copy)]
struct Operand<'a, T> {
    table: Matrix<'a, T>,
    listed: Option<Gathered<'a, T>>,
}

impl<'a, T: Real> Operand<'a, T> {
    fn new((ids, table): (&'a RowIds, Matrix<'a, T>)) -> Self {
        Self { table, listed: ids.as_ref().map(|ids| Gathered::new(table, ids)) }
    }

    #[inline(always)]
    fn start(&self, position: usize) -> usize {
        match self.listed {
            Some(rows) => rows.start(position),
            None => position * self.table.width,
        }
    }
}

pub(super) fn gather<T: Real>(table: Matrix<T>, ids: &[u32]) -> Vec<T> {
    struct Gather<'a, T>(Gathered<'a, T>);

    impl<T: Real> Task<T, 1> for Gather<'_, T> {
        #[inline(always)]
        fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
            let Matrix { data, width } = self.0.table;
            for (index, position) in rows.enumerate() {
                let start = self.0.start(position);
                for column in (0..width).step_by(Vector::<T, S>::LANES) {
                    // Lanes past the row's end are overwritten by the next row.
                    Vector::load(simd, data, start + column).store(&mut out[index * width + column..]);
                }
            }
        }
    }

    let [out] = fill(by_rows(ids.len(), table.width), [table.width], &Gather(Gathered::new(table, ids)));
    out
}

struct Combine<'a, T>(Binary, Operand<'a, T>, Operand<'a, T>);

impl<T: Real> Task<T, 1> for Combine<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let Self(op, lhs, rhs) = *self;
        let (width, full) = (lhs.table.width, lhs.table.width == rhs.table.width);
        let runs = if full { 1 } else { rhs.table.width };
        let length = width / runs;
        for (index, position) in rows.enumerate() {
            let (left, right) = (lhs.start(position), rhs.start(position));
            for run in 0..runs {
                for column in (run * length..(run + 1) * length).step_by(Vector::<T, S>::LANES) {
                    let right = match full {
                        true => Vector::load(simd, rhs.table.data, right + column),
                        false => Vector::splat(simd, rhs.table.data[right + run]),
                    };
                    // Lanes past the run's end are overwritten by the next run.
                    Vector::load(simd, lhs.table.data, left + column)
                        .apply(op, right)
                        .store(&mut out[index * width + column..]);
                }
            }
        }
    }
}

pub(super) fn combine<T: Real>(
    op: Binary,
    rows: usize,
    lhs: (&RowIds, Matrix<T>),
    rhs: (&RowIds, Matrix<T>),
) -> Vec<T> {
    let width = lhs.1.width;
    let [out] = fill(by_rows(rows, width), [width], &Combine(op, Operand::new(lhs), Operand::new(rhs)));
    out
}

struct Dot<'a, T>(usize, Operand<'a, T>, Operand<'a, T>);

impl<T: Real> Task<T, 1> for Dot<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let Self(groups, lhs, rhs) = *self;
        let length = lhs.table.width / groups;
        for (position, out) in rows.zip(out.chunks_exact_mut(groups)) {
            let (left, right) = (lhs.start(position), rhs.start(position));
            for (group, out) in out.iter_mut().enumerate() {
                let skipped = group * length;
                *out = dot_product(simd, length, (lhs.table.data, left + skipped), (rhs.table.data, right + skipped));
            }
        }
    }
}

pub(super) fn dot<T: Real>(rows: usize, groups: usize, lhs: (&RowIds, Matrix<T>), rhs: (&RowIds, Matrix<T>)) -> Vec<T> {
    let [out] = fill(by_rows(rows, lhs.1.width), [groups], &Dot(groups, Operand::new(lhs), Operand::new(rhs)));
    out
}

struct EdgeDot<'a, T> {
    rows: &'a Adjacency,
    groups: usize,
    neighbors: Gathered<'a, T>,
    own: Matrix<'a, T>,
    out: Scattered<'a, T>,
}

impl<T: Real> Task<T, 0> for EdgeDot<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, _: [&mut [T]; 0]) {
        let (width, lanes) = (self.own.width, Vector::<T, S>::LANES);
        match (self.groups, width / lanes, width % lanes) {
            (1, 1, 0) => self.in_registers::<S, 1>(simd, rows),
            (1, 2, 0) => self.in_registers::<S, 2>(simd, rows),
            (1, 4, 0) => self.in_registers::<S, 4>(simd, rows),
            (1, 8, 0) => self.in_registers::<S, 8>(simd, rows),
            _ => self.of_any_width(simd, rows),
        }
    }
}

impl<T: Real> EdgeDot<'_, T> {
    /// One group of exactly `K` vectors, so that a row is loaded once for all its edges.
    #[inline(always)]
    fn in_registers<S: Simd, const K: usize>(&self, simd: S, rows: Range<usize>) {
        let (gathered, edge_ids, out) = (self.neighbors, &self.rows.edge_ids()[..], &self.out);
        for row in rows {
            let own: [_; K] = Vector::load_many(simd, self.own.data, row * self.own.width);
            for position in self.rows.span(row) {
                let values = gathered.load::<S, K>(simd, position, 0);
                out.prefetch(ahead(edge_ids, position, FAR));
                let mut totals = [Vector::zero(simd); 2];
                for k in 0..K {
                    totals[k % 2] = values[k].mul_add(own[k], totals[k % 2]);
                }
                // SAFETY: the edge ids are a permutation, and each row is visited by one task.
                unsafe { *out.at(edge_ids[position] as usize) = (totals[0] + totals[1]).sum() };
            }
        }
    }

    #[inline(always)]
    fn of_any_width<S: Simd>(&self, simd: S, rows: Range<usize>) {
        let Self { groups, neighbors, own, .. } = *self;
        let (edge_ids, length) = (&self.rows.edge_ids()[..], own.width / groups);
        for row in rows {
            for position in self.rows.span(row) {
                let (left, right) = (neighbors.start(position), row * own.width);
                self.out.prefetch(ahead(edge_ids, position, FAR) * groups);
                for group in 0..groups {
                    let skipped = group * length;
                    let sum =
                        dot_product(simd, length, (neighbors.table.data, left + skipped), (own.data, right + skipped));
                    // SAFETY: the edge ids are a permutation, and each row is visited by one task.
                    unsafe { *self.out.at(edge_ids[position] as usize * groups + group) = sum };
                }
            }
        }
    }
}

pub(super) fn edge_dot<T: Real>(rows: &Adjacency, groups: usize, table: Matrix<T>, own: Matrix<T>) -> Vec<T> {
    let mut out = zeros(rows.num_edges() * groups);
    let neighbors = Gathered::new(table, rows.neighbors());
    let [] =
        fill(by_edges(rows, own.width), [], &EdgeDot { rows, groups, neighbors, own, out: Scattered::new(&mut out) });
    out
}
