//! The gradients of sources and of shared tensors, to which many tasks add.
//!
//! A task keeps its terms until its turn, so each sum runs in the order of the tasks, whichever threads compute them.
//! The sources are cut into parts with turns of their own, so that several tasks can add at once.

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use pulp::{Simd, WithSimd};

use super::{
    super::{
        simd::{Real, Vector},
        tasks::dispatch,
    },
    code::Code,
    operand::BLOCK,
    schedule::WIDEST,
};
use crate::{
    RawIndex, Topology,
    memory::{aligned, distance, prefetch_run},
    program::{Op, Place},
};

/// A source with more edges is summed in f64, since its terms come one by one.
const HUB_EDGES: u32 = 4096;

/// Packed rows that start on a cache line, with room for a whole block after the last.
pub(super) struct Terms<T>(Vec<T>);

impl<T: Real> Terms<T> {
    fn new(elements: usize) -> Self {
        Self(vec![T::zero(); WIDEST + elements + BLOCK])
    }

    pub fn start(&mut self) -> *mut T {
        self.0.as_mut_ptr().wrapping_add(aligned(&self.0))
    }

    fn rows(&self) -> &[T] {
        &self.0[aligned(&self.0)..]
    }
}

/// What a task has yet to add.
pub(super) struct Pending<T> {
    /// For each table of the sources, a row for each edge from the position `first` on.
    pub at_sources: Vec<Terms<T>>,
    pub first: usize,
    pub capacity: usize,
    pub totals: Vec<T>,
    /// For each output, which of its rows in `totals` have terms.
    pub touched: Vec<Vec<bool>>,
    /// For each part of the sources, its edges and their sources.
    by_part: Vec<Vec<[u32; 2]>>,
}

impl<T: Real> Pending<T> {
    pub fn new(code: &Code<T>) -> Self {
        let capacity = (code.task_edges + code.capacity).min(code.rows.num_edges());
        let at_sources = code.outputs.iter().filter(|output| matches!(output.store, Op::Store(Place::Src, _)));
        Self {
            at_sources: at_sources.map(|output| Terms::new(capacity * output.width)).collect(),
            first: 0,
            capacity,
            totals: vec![T::zero(); code.shared_elements],
            touched: code.outputs.iter().map(|it| vec![false; if it.store.is_total() { it.rows } else { 0 }]).collect(),
            by_part: Vec::new(),
        }
    }
}

/// A value that tasks change in their order.
#[repr(align(128))]
struct InTurn<V> {
    task: AtomicUsize,
    value: Mutex<V>,
}

impl<V> InTurn<V> {
    fn new(value: V) -> Self {
        Self { task: AtomicUsize::new(0), value: Mutex::new(value) }
    }

    /// Tasks are handed out in order, so the one that is waited for is running.
    fn wait(&self, task: usize, has_failed: &AtomicBool) -> MutexGuard<'_, V> {
        let mut tries = 0;
        while self.task.load(Ordering::Acquire) != task {
            assert!(!has_failed.load(Ordering::Relaxed), "an earlier task has panicked");
            tries += 1;
            if tries < 256 { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass_on(&self) {
        self.task.fetch_add(1, Ordering::Release);
    }

    fn into_inner(self) -> V {
        self.value.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The rows of one table for one part of the sources, which it numbers from 0.
struct Table<'a, T> {
    rows: &'a mut [T],
    width: usize,
    hubs: Vec<u32>,
    of_hubs: Vec<f64>,
}

/// The terms of some edges, and their positions and sources.
struct AddTerms<'a, 'b, T>(&'a mut Table<'b, T>, &'a [T], &'a [[u32; 2]]);

impl<T: Real> WithSimd for AddTerms<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(Table { rows, width, hubs, of_hubs }, terms, edges) = self;
        let (width, ahead, block) = (*width, distance::<T>(*width), 4 * Vector::<T, S>::LANES);
        for (position, &[edge, source]) in edges.iter().enumerate() {
            if let Some(&[_, later]) = edges.get(position + ahead) {
                prefetch_run(rows, later as usize * width, width.min(128));
            }
            let terms = &terms[edge as usize * width..];
            if let Ok(hub) = hubs.binary_search(&source) {
                of_hubs[hub * width..][..width].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term.widened());
                continue;
            }
            let mut sums = rows[source as usize * width..][..width].chunks_exact_mut(block);
            for (sums, terms) in sums.by_ref().zip(terms.chunks_exact(block)) {
                Vector::add_all(Vector::load_many::<4>(simd, terms, 0), sums);
            }
            let rest = sums.into_remainder();
            for (sum, &term) in rest.iter_mut().zip(&terms[width / block * block..]) {
                *sum += term;
            }
        }
    }
}

impl<T: Real> Table<'_, T> {
    fn finish(self) {
        for (&hub, sums) in self.hubs.iter().zip(self.of_hubs.chunks_exact(self.width)) {
            self.rows[hub as usize * self.width..].iter_mut().zip(sums).for_each(|(out, &sum)| *out = T::of(sum));
        }
    }
}

fn hub_sources(topology: &Topology) -> &[u32] {
    struct Hubs(Vec<u32>);
    let find = || {
        let mut degrees = vec![0; topology.num_src()];
        topology.src().iter().for_each(|&source| degrees[source as usize] += 1);
        Hubs(
            (0..)
                .zip(degrees)
                .filter_map(|(source, degree): (u32, u32)| (degree > HUB_EDGES).then_some(source))
                .collect(),
        )
    };
    &topology.derived(find).0
}

pub(super) struct Sums<'a, T> {
    parts: Vec<InTurn<Vec<Table<'a, T>>>>,
    part_rows: u32,
    totals: InTurn<Vec<f64>>,
    has_failed: AtomicBool,
}

/// Ends the others' waits if its thread panics.
pub(super) struct Guard<'a>(&'a AtomicBool);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

impl<'a, T: Real> Sums<'a, T> {
    /// `tables` have a row of their width for each source.
    pub fn new(topology: &Topology, mut tables: Vec<(&'a mut [T], usize)>, totals: usize, threads: usize) -> Self {
        let (part_rows, sources) =
            (topology.num_src().div_ceil(threads), if tables.is_empty() { 0 } else { topology.num_src() });
        let part = |first: usize| {
            let own = first as u32..sources.min(first + part_rows) as u32;
            let hubs =
                Vec::from_iter(hub_sources(topology).iter().filter(|it| own.contains(it)).map(|it| it - own.start));
            let cut = |(table, width): &mut (&'a mut [T], usize)| Table {
                rows: table.split_off_mut(..own.len() * *width).expect("the table has all sources"),
                width: *width,
                hubs: hubs.clone(),
                of_hubs: vec![0.0; hubs.len() * *width],
            };
            InTurn::new(tables.iter_mut().map(cut).collect())
        };
        let (parts, totals) = ((0..sources).step_by(part_rows).map(part).collect(), InTurn::new(vec![0.0; totals]));
        Self { parts, part_rows: part_rows as u32, totals, has_failed: AtomicBool::new(false) }
    }

    pub fn guard(&self) -> Guard<'_> {
        Guard(&self.has_failed)
    }

    /// Adds the rows of the edges before the position `end` to their sources. A task that is not `done` keeps its turn.
    pub fn add_at_sources(&self, task: usize, code: &Code<T>, pending: &mut Pending<T>, end: usize, done: bool) {
        if self.parts.is_empty() {
            return;
        }
        pending.by_part.resize(self.parts.len(), Vec::new());
        for (edge, &source) in (0..).zip(&code.rows.neighbors()[std::mem::replace(&mut pending.first, end)..end]) {
            pending.by_part[(source / self.part_rows) as usize].push([edge, source % self.part_rows]);
        }
        for (part, edges) in self.parts.iter().zip(&mut pending.by_part) {
            for (table, terms) in part.wait(task, &self.has_failed).iter_mut().zip(&pending.at_sources) {
                dispatch(AddTerms(table, terms.rows(), edges));
            }
            edges.clear();
            if done {
                part.pass_on();
            }
        }
    }

    /// Ends a task.
    pub fn add_totals(&self, task: usize, code: &Code<T>, pending: &mut Pending<T>) {
        if code.shared_elements == 0 {
            return;
        }
        let mut totals = self.totals.wait(task, &self.has_failed);
        for (output, touched) in code.outputs.iter().zip(&mut pending.touched) {
            for row in (0..touched.len()).filter(|&row| std::mem::take(&mut touched[row])) {
                let range = output.at + row * output.width..output.at + (row + 1) * output.width;
                for (total, term) in totals[range.clone()].iter_mut().zip(&mut pending.totals[range]) {
                    *total += std::mem::replace(term, T::zero()).widened();
                }
            }
        }
        drop(totals);
        self.totals.pass_on();
    }

    /// Completes the sources' tables, and gives the sums over all edges.
    pub fn finish(self) -> Vec<f64> {
        self.parts.into_iter().flat_map(InTurn::into_inner).for_each(Table::finish);
        self.totals.into_inner()
    }
}
