//! One thread's way through its tasks, tile by tile.

use std::ops::Range;

use super::{
    super::simd::Real,
    ahead::{Ahead, Table},
    chain::Bound,
    code::Code,
    layout::Step,
    schedule::WIDEST,
    step::Call,
    sums::{Pending, Sums},
    tile::Tile,
};
use crate::memory::{Scattered, aligned};

pub(super) struct Worker<'a, 'b, T> {
    code: &'a Code<'a, T>,
    written: &'a [Scattered<'a, T>],
    sums: &'a Sums<'b, T>,
    scratch: Vec<T>,
    tile: Tile<'a>,
    tables: &'a [Table<'a>],
    bound: Vec<Bound<T>>,
    pending: Pending<T>,
    task: usize,
}

impl<'a, 'b, T: Real> Worker<'a, 'b, T> {
    pub fn new(
        code: &'a Code<'a, T>,
        written: &'a [Scattered<'a, T>],
        sums: &'a Sums<'b, T>,
        tables: &'a [Table],
    ) -> Self {
        let mut scratch = vec![T::zero(); code.scratch + WIDEST];
        let start = aligned(&scratch);
        code.constants.iter().for_each(|(range, number)| scratch[start..][range.clone()].fill(T::of(*number)));
        let (tile, pending) = (Tile::new(code.rows, code.most_rows), Pending::new(code));
        Self { code, written, sums, scratch, tile, tables, bound: Vec::new(), pending, task: 0 }
    }

    pub fn run(&mut self, task: usize, rows: Range<usize>) {
        let (code, span) = (self.code, self.code.rows.spans(&rows));
        (self.task, self.pending.first) = (task, span.start);
        self.tile.start_at(span.start, false);
        for node in rows {
            let own = code.rows.span(node);
            let edges = if code.walks { own.len() } else { 0 };
            if self.tile.nodes.len() == code.tile_rows || self.tile.span.len() + edges > code.tile_edges {
                self.run_whole(own.start);
            }
            if edges > code.capacity {
                self.sweep(node);
            } else if !own.is_empty() {
                self.tile.push(node, edges);
            }
        }
        self.run_whole(span.end);
        self.sums.add_at_sources(task, code, &mut self.pending, span.end, true);
        self.sums.add_totals(task, code, &mut self.pending);
    }

    /// Runs the tile, and starts the next at `position`.
    fn run_whole(&mut self, position: usize) {
        if !self.tile.nodes.is_empty() {
            self.run_on_edges(&self.code.whole);
        }
        self.tile.start_at(position, false);
    }

    fn sweep(&mut self, hub: usize) {
        let (code, span) = (self.code, self.code.rows.span(hub));
        for [at_destinations, on_edges] in &code.sweeps {
            self.tile.start_at(span.start, false);
            self.tile.push(hub, 0);
            self.run_steps(at_destinations);
            for start in span.clone().step_by(code.tile_edges).filter(|_| !on_edges.is_empty()) {
                self.tile.start_at(start, start > span.start);
                self.tile.push(hub, code.tile_edges.min(span.end - start));
                self.run_on_edges(on_edges);
            }
        }
        self.tile.start_at(span.end, false);
    }

    fn run_on_edges(&mut self, steps: &[Step]) {
        let span = self.tile.span.clone();
        let is_full = span.end > self.pending.first + self.pending.capacity;
        if is_full && steps.iter().any(Step::adds_at_sources) {
            self.sums.add_at_sources(self.task, self.code, &mut self.pending, span.start, false);
        }
        self.run_steps(steps);
    }

    fn run_steps(&mut self, steps: &[Step]) {
        let Self { code, written, scratch, tile, tables, bound, pending, .. } = self;
        let start = aligned(scratch);
        for step in steps {
            let ahead = Ahead::new(&tables[step.requests.clone()], tile.span.clone());
            Call { code, step, tile, scratch: &mut scratch[start..], ahead, bound, pending, written }.run();
        }
    }
}
