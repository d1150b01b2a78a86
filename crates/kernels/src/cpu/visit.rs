//! Takes a kernel along an adjacency's route. The pieces of a hub are tasks like any other, and are merged in order.

use pulp::{Simd, WithSimd};

use super::{
    dense::column_sum,
    direct::Direct,
    matrix::Matrix,
    outlet::{Outlet, SCRATCH, settle},
    part::Part,
    simd::Real,
    table::Table,
    tasks::{dispatch, dispatch_for, is_narrow, zeros},
};
use crate::{
    index::{Adjacency, Run, STAGE},
    kernel::Lookup,
    memory::Scattered,
    threads::{share_out, take_turns},
};

/// The elements that a task gathers: enough to pay for waking a thread, and then enough that its start costs nothing.
const TASK_ELEMENTS: [usize; 2] = [1 << 15, 1 << 19];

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

    /// For a kernel that has the rows in registers.
    ///
    /// # Safety
    /// It must store every column of each of the part's runs, and take no row by [`Self::next`].
    #[inline(always)]
    pub unsafe fn direct(&mut self) -> Direct<'_, T> {
        self.runs = &[];
        Direct::new(self.outlet, self.pieces)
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
                    None => self.outlet.put(simd, run.row as usize, self.outlet.columns(), values, &mut self.scratch),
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
    /// Of the gathered rows, and the parts of one that a kernel takes one by one.
    width: usize,
    pub heads: usize,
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
            width: table.width,
            heads: 1,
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

        let is_narrow = is_narrow::<T>(self.width / self.heads);
        let work: &Work<T, N> = &|part, out| dispatch_for(is_narrow, Call(kernel, part, out));
        self.along_with(outlets, work, &|pieces| kernel.merge(pieces));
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
        let (neighbors, bounds) =
            (route.neighbors(self.rows.neighbors()), [route.neighbors_below, self.rows.num_edges()]);
        let edge_ids = self.reads_edge_ids.then(|| route.edge_ids(self.rows.edge_ids()));
        take_turns((0..stages.len() - 1).step_by(together).collect(), &|tasks| {
            let mut batches = batches();
            for first in tasks {
                let [[first_run, start], [end_run, end]] =
                    [stages[first], stages[(first + together).min(stages.len() - 1)]];
                let (runs, edge_ids) = (&route.runs[first_run..end_run], edge_ids.map_or(&[][..], |ids| &ids[start..]));
                batches.iter_mut().for_each(|batch| batch.runs = runs);
                work(
                    &Part { runs, edges: end - start, neighbors: &neighbors[start..], edge_ids, bounds },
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
                    unsafe { outlet.put(pulp::Scalar::new(), *row, outlet.columns(), &mut values, &mut Vec::new()) };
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
