//! The kernels that compute a row for each edge.

use std::ops::Range;

use pulp::Simd;

use super::{
    gather::{Gathered, unpack},
    outlet::{Buffer, Outlet, SCRATCH},
    part::Part,
    simd::{Real, Vector},
    sums::{DOTS, Terms},
    table::Table,
    tasks::{Task, is_narrow, zeros},
    visit::{Batch, Trip, Visit},
};
use crate::{
    Binary,
    index::Adjacency,
    kernel::{Lookup, RowIds},
    memory::Scattered,
};

/// The rows of a table, all in order or the listed ones.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a, T> {
    table: Table<'a, T>,
    listed: Option<Gathered<'a, T>>,
}

impl<'a, T: Real> Operand<'a, T> {
    pub fn new(ids: &'a RowIds, table: Table<'a, T>) -> Self {
        Self { table, listed: ids.as_ref().map(|ids| Gathered::new(table, ids)) }
    }

    #[inline(always)]
    fn start(&self, position: usize) -> usize {
        match &self.listed {
            Some(rows) => rows.start(position),
            None => position * self.table.width,
        }
    }
}

pub(super) struct Gather<'a, T>(pub Gathered<'a, T>);

impl<T: Real> Task<T, 1> for Gather<'_, T> {
    fn is_narrow(&self) -> bool {
        is_narrow::<T>(self.0.table.width)
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (gathered, width) = (self.0, self.0.table.width);
        for (index, position) in rows.enumerate() {
            let start = gathered.start(position);
            for column in (0..width).step_by(Vector::<T, S>::LANES) {
                // Lanes past the row's end are overwritten by the next row.
                gathered.table.load(simd, start + column).store(&mut out[index * width + column..]);
            }
        }
    }
}

pub(super) struct Combine<'a, T>(pub Binary, pub Operand<'a, T>, pub Operand<'a, T>);

impl<T: Real> Task<T, 1> for Combine<'_, T> {
    fn is_narrow(&self) -> bool {
        is_narrow::<T>(self.1.table.width)
    }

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
                        true => rhs.table.load(simd, right + column),
                        false => Vector::splat(simd, rhs.table.get(right + run)),
                    };
                    // Lanes past the run's end are overwritten by the next run.
                    lhs.table.load(simd, left + column).apply(op, right).store(&mut out[index * width + column..]);
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Dot<'a, T>(usize, Operand<'a, T>, Option<Operand<'a, T>>);

impl<T: Real> Task<T, 1> for Dot<'_, T> {
    fn is_narrow(&self) -> bool {
        is_narrow::<T>(self.1.table.width / self.0)
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (Self(groups, lhs, rhs), lanes) = (*self, Vector::<T, S>::LANES);
        let length = lhs.table.width / groups;
        for (position, out) in rows.zip(out.chunks_exact_mut(groups)) {
            let (left, right) = (
                lhs.start(position),
                rhs.map(
                    #[inline(always)]
                    |rhs| (rhs.table, rhs.start(position)),
                ),
            );
            for (first, out) in (0..).step_by(length).zip(out) {
                let mut totals = [Vector::zero(simd); 2];
                for done in (0..length).step_by(lanes) {
                    let mut term = lhs.table.load(simd, left + first + done);
                    if let Some((table, right)) = right {
                        term = term * table.load(simd, right + first + done);
                    }
                    totals =
                        [totals[1], totals[0] + if done + lanes > length { term.first(length - done) } else { term }];
                }
                *out = (totals[0] + totals[1]).sum();
            }
        }
    }
}

/// The narrow sums of `lhs`, times `rhs` if there is one.
pub(super) fn dot<T: Real>(lhs: Operand<T>, rhs: Option<Operand<T>>, outlet: Outlet<T>) -> Buffer<T> {
    let groups = outlet.columns().len();
    outlet.filled_in([(8 * SCRATCH).div_ceil(lhs.table.width), 4], &Dot(groups, lhs, rhs))
}

struct EdgeDot<'a, T> {
    groups: usize,
    table: Table<'a, T>,
    own: Table<'a, T>,
    out: Scattered<'a, T>,
}

impl<T: Real> Visit<T, 0> for EdgeDot<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, _: &mut [Batch<T>; 0]) {
        let mut dots = vec![T::zero(); part.edges * self.groups];
        Terms { own: self.own, ..Terms::of(self.table, Lookup::Neighbor, self.groups) }
            .pass::<S, DOTS>(simd, part, None, &mut dots);
        // SAFETY: the edge ids are a permutation, and each run is visited by one task.
        unsafe { unpack(&dots, self.groups, &part.edge_ids[..part.edges], &self.out) };
    }
}

pub(super) fn edge_dot<T: Real>(rows: &Adjacency, groups: usize, table: Table<T>, own: Table<T>) -> Vec<T> {
    let (mut out, mut trip) = (zeros(rows.num_edges() * groups), Trip::new(rows, Lookup::Neighbor, table));
    (trip.reads_edge_ids, trip.heads) = (true, groups);
    trip.along(&mut [], &EdgeDot { groups, table, own, out: Scattered::new(&mut out) });
    out
}
