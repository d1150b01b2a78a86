//! Takes a kernel along an adjacency's route. The pieces of a hub are tasks like any other, and are merged in order.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::{
    dense::column_sum,
    matrix::Matrix,
    outlet::{Outlet, SCRATCH, settle},
    simd::Real,
    table::Table,
    tasks::{dispatch, zeros},
};
use crate::{
    index::{Adjacency, Ids, Run, STAGE},
    kernel::Lookup,
    memory::{Scattered, prefetch_run},
    threads::{share_out, take_turns},
};

/// How many runs ahead their own data is asked for.
pub(super) const RUNS_AHEAD: usize = 8;
/// More ids than a kernel looks ahead.
const PADDING: usize = 128;
/// The elements that a task gathers: enough to pay for waking a thread, and then enough that its start costs nothing.
const TASK_ELEMENTS: [usize; 2] = [1 << 15, 1 << 19];

/// One task's runs, with the ids of their edges one after another. More ids may follow.
pub(super) struct Part<'a> {
    pub runs: &'a [Run],
    pub edges: usize,
    pub neighbors: &'a [u32],
    /// Empty unless they were asked for.
    pub edge_ids: &'a [u32],
}

impl<'a> Part<'a> {
    #[inline(always)]
    pub fn ids(&self, lookup: Lookup) -> &'a [u32] {
        if lookup == Lookup::Edge { self.edge_ids } else { self.neighbors }
    }

    /// Each run, and where its edges are here.
    #[inline(always)]
    pub fn spans(&self) -> impl Iterator<Item = (&'a Run, Range<usize>)> + use<'a> {
        let mut end = 0;
        self.runs.iter().map(
            #[inline(always)]
            move |run| {
                end += run.span().len();
                (run, end - run.span().len()..end)
            },
        )
    }

    /// Asks for the row of `table` that a run after the one at `index` will read.
    #[inline(always)]
    pub fn prefetch_own<T: Real>(&self, index: usize, table: &Table<T>) {
        if let Some(later) = self.runs.get(index + RUNS_AHEAD) {
            table.prefetch(later.row as usize * table.width, table.width);
        }
    }
}

/// The ids of `runs`: where they lie if the runs follow each other, and else copied into `packed`.
fn ids_of<'a>(ids: &'a Ids, runs: &[Run], are_in_order: bool, packed: &'a mut Vec<u32>) -> &'a [u32] {
    if are_in_order {
        return &ids[runs[0].span().start..];
    }
    packed.clear();
    for (index, run) in runs.iter().enumerate() {
        if let Some(later) = runs.get(index + RUNS_AHEAD) {
            prefetch_run(ids, later.span().start, later.span().len().min(256) + 15);
        }
        packed.extend_from_slice(&ids[run.span()]);
    }
    packed.extend([0; PADDING]);
    packed
}

/// Takes a row for each run of a part, in turn.
pub(super) struct Batch<'b, T> {
    outlet: &'b Outlet<'b, T>,
    pieces: &'b Scattered<'b, T>,
    /// Those that have not left yet.
    runs: &'b [Run],
    width: usize,
    rows: Vec<T>,
    filled: usize,
    scratch: Vec<T>,
}

impl<T: Real> Batch<'_, T> {
    /// The next run's row, all of which must be written.
    #[inline(always)]
    pub fn next(&mut self) -> &mut [T] {
        if self.filled == self.rows.len() {
            self.flush();
        }
        self.filled += self.width;
        &mut self.rows[self.filled - self.width..self.filled]
    }

    #[inline(never)]
    fn flush(&mut self) {
        dispatch(self)
    }
}

impl<T: Real> WithSimd for &mut Batch<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (width, rows) = (self.width, &mut self.rows[..std::mem::take(&mut self.filled)]);
        let runs = self.runs.split_off(..rows.len() / width).expect("a run has one row");
        let Some(top) = runs.first().map(|run| run.row) else { return };
        let follow =
            runs.iter().zip(top..).fold(true, |all, (run, row)| all & (run.row == row) & run.piece().is_none());
        let together = if follow && self.outlet.has_one_band() { runs.len() } else { 1 };
        for (run, values) in runs.iter().step_by(together).zip(rows.chunks_mut(together * width)) {
            // SAFETY: a route has each row and each piece once, and `along` settles.
            unsafe {
                match run.piece() {
                    None => self.outlet.put(simd, run.row as usize, values, &mut self.scratch),
                    Some(piece) => self.pieces.run(piece * width, width).copy_from_slice(values),
                }
            }
        }
    }
}

/// A kernel that gives `N` rows for each run.
pub(super) trait Visit<T: Real, const N: usize>: Sync {
    /// Must be `#[inline(always)]`.
    fn run<S: Simd>(&self, simd: S, part: &Part, out: &mut [Batch<T>; N]);

    /// A hub's rows, from those of its pieces.
    fn merge(&self, pieces: [Matrix<T>; N]) -> [Vec<T>; N] {
        pieces.map(|pieces| column_sum(pieces.into()))
    }
}

/// What a kernel reads of an adjacency.
#[derive(Clone, Copy)]
pub(super) struct Trip<'a> {
    pub rows: &'a Adjacency,
    /// As for [`Adjacency::route`].
    table: Option<[usize; 2]>,
    pub reads_edge_ids: bool,
    /// About the edges in a task.
    pub budget: usize,
}

impl<'a> Trip<'a> {
    /// One that gathers the rows of `table` by `lookup`.
    pub fn new<T: Real>(rows: &'a Adjacency, lookup: Lookup, table: Table<T>) -> Self {
        let [least, most] = TASK_ELEMENTS.map(|elements| elements / table.width.clamp(16, 128));
        Self {
            rows,
            table: (lookup == Lookup::Neighbor).then(|| [table.rows(), table.row_bytes()]),
            reads_edge_ids: lookup == Lookup::Edge,
            budget: (rows.num_edges() / 16).clamp(least, most),
        }
    }

    /// Writes the next band of each of `outlets`.
    pub fn along<T: Real, V: Visit<T, N>, const N: usize>(self, outlets: &mut [Outlet<T>; N], kernel: &V) {
        struct Call<'c, 'b, V, T, const N: usize>(&'c V, &'c Part<'c>, &'c mut [Batch<'b, T>; N]);

        impl<T: Real, V: Visit<T, N>, const N: usize> WithSimd for Call<'_, '_, V, T, N> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.run(simd, self.1, self.2)
            }
        }

        self.along_with(outlets, &|part, out| dispatch(Call(kernel, part, out)), &|pieces| kernel.merge(pieces));
    }

    fn along_with<T: Real, const N: usize>(self, outlets: &mut [Outlet<T>; N], work: &Work<T, N>, merge: &Merge<T, N>) {
        assert!(outlets.iter().all(|outlet| outlet.rows() == self.rows.num_rows()));
        let (route, widths) = (self.rows.route(self.table), outlets.each_ref().map(|outlet| outlet.columns().len()));
        let mut pieces = widths.map(|width| zeros::<T>(route.num_pieces() * width));
        let (shared, (stages, together)) =
            (pieces.each_mut().map(|rows| Scattered::new(rows)), (&route.stages, self.budget.div_ceil(STAGE)));
        let batches = || {
            std::array::from_fn::<_, N, _>(|at| {
                let (width, outlet, pieces) = (widths[at], &outlets[at], &shared[at]);
                let rows = vec![T::zero(); (SCRATCH / 2).next_multiple_of(width)];
                Batch { outlet, pieces, runs: &[], width, rows, filled: 0, scratch: Vec::new() }
            })
        };
        let close = |batch: &mut Batch<T>| {
            batch.flush();
            assert!(batch.runs.is_empty(), "a kernel gives a row for each run");
        };
        let task = |first: usize| &route.runs[stages[first]..stages[(first + together).min(stages.len() - 1)]];
        take_turns((0..stages.len() - 1).step_by(together).map(task).collect(), &|tasks| {
            let (mut batches, [neighbors, edge_ids]) = (batches(), &mut [Vec::new(), Vec::new()]);
            for runs in tasks {
                let neighbors = ids_of(self.rows.neighbors(), runs, route.is_in_row_order, neighbors);
                let edge_ids = match self.reads_edge_ids {
                    true => ids_of(self.rows.edge_ids(), runs, route.is_in_row_order, edge_ids),
                    false => &[],
                };
                batches.iter_mut().for_each(|batch| batch.runs = runs);
                work(
                    &Part { runs, edges: runs.iter().map(|run| run.span().len()).sum(), neighbors, edge_ids },
                    &mut batches,
                );
                batches.iter_mut().for_each(close);
            }
            settle();
        });

        share_out(route.hubs.chunks(64).filter(|_| N > 0).collect(), &|hubs| {
            for (row, own) in hubs {
                let of_output = |at: usize| Matrix {
                    data: &pieces[at][own.start * widths[at]..own.end * widths[at]],
                    width: widths[at],
                };
                for (outlet, mut values) in outlets.iter().zip(merge(std::array::from_fn(of_output))) {
                    // SAFETY: a hub is listed once, and has no run of its own.
                    unsafe { outlet.put(pulp::Scalar::new(), *row, &mut values, &mut Vec::new()) };
                }
            }
            settle();
        });
        // SAFETY: each row was a run or a hub, and each run has left its batch.
        outlets.iter_mut().for_each(|outlet| unsafe { outlet.end_band() });
    }
}

type Work<'a, T, const N: usize> = dyn Fn(&Part, &mut [Batch<T>; N]) + Sync + 'a;
type Merge<'a, T, const N: usize> = dyn Fn([Matrix<T>; N]) -> [Vec<T>; N] + Sync + 'a;
