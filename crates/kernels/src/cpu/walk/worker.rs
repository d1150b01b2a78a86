//! One thread's way through its tasks, tile by tile.

use std::ops::Range;

use super::{
    super::{simd::Real, tasks::dispatch},
    ahead::Ahead,
    code::{Base, By, Code, Step, WIDEST},
    step::{Call, MapCall},
    sums::{Pending, Sums},
    tile::Tile,
};
use crate::{
    memory::{Scattered, aligned},
    program::{Op, Place},
};

/// How many edges beyond a tile have been asked for when it is done.
const EDGES_AHEAD: usize = 96;

pub(super) struct Worker<'a, 'b, T> {
    code: &'a Code<'a, T>,
    written: &'a [Scattered<'a, T>],
    sums: &'a Sums<'b, T>,
    scratch: Vec<T>,
    tile: Tile<'a>,
    ahead: Ahead,
    pending: Pending<T>,
    task: usize,
    /// The task's positions that have not been asked for.
    unasked: Range<usize>,
}

impl<'a, 'b, T: Real> Worker<'a, 'b, T> {
    pub fn new(code: &'a Code<'a, T>, written: &'a [Scattered<'a, T>], sums: &'a Sums<'b, T>) -> Self {
        let mut scratch = vec![T::zero(); code.scratch + WIDEST];
        let start = aligned(&scratch);
        code.constants.iter().for_each(|(range, number)| scratch[start..][range.clone()].fill(T::of(*number)));
        let (tile, pending) = (Tile::new(code.rows, code.capacity.max(code.tile_rows)), Pending::new(code));
        Self { code, written, sums, scratch, tile, ahead: Ahead::default(), pending, task: 0, unasked: 0..0 }
    }

    pub fn run(&mut self, task: usize, rows: Range<usize>) {
        let (code, span) = (self.code, self.code.rows.spans(&rows));
        (self.task, self.pending.first, self.unasked) = (task, span.start, span.clone());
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
        let rest = self.pending.first..span.end;
        self.sums.add_at_sources(task, code, &mut self.pending, rest, true);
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
            self.unasked.start = span.start;
            for start in span.clone().step_by(code.tile_edges).filter(|_| !on_edges.is_empty()) {
                self.tile.start_at(start, start > span.start);
                self.tile.push(hub, code.tile_edges.min(span.end - start));
                self.run_on_edges(on_edges);
            }
        }
        self.unasked.start = span.end;
        self.tile.start_at(span.end, false);
    }

    fn run_on_edges(&mut self, steps: &[Step]) {
        let span = self.tile.span.clone();
        let is_full = span.end > self.pending.first + self.pending.capacity;
        if is_full && steps.iter().any(|step| matches!(step.op, Op::Store(Place::Src, _))) {
            let earlier = self.pending.first..span.start;
            self.sums.add_at_sources(self.task, self.code, &mut self.pending, earlier, false);
            self.pending.first = span.start;
        }
        if self.code.walks {
            self.queue_up_to(span.end.min(span.start + EDGES_AHEAD / 2));
            self.ahead.finish();
            self.queue_up_to(span.end + EDGES_AHEAD);
        }
        self.run_steps(steps);
        self.ahead.finish();
    }

    /// Queues the rows that the edges before the position `end` gather or write.
    fn queue_up_to(&mut self, end: usize) {
        let (code, span) = (self.code, self.unasked.start..end.min(self.unasked.end));
        if span.is_empty() {
            return;
        }
        self.unasked.start = span.end;
        let (neighbors, edge_ids) = (&code.rows.neighbors()[span.clone()], &code.rows.edge_ids()[span]);
        for operand in &code.gathered {
            let ids = if operand.by == By::Neighbor { neighbors } else { edge_ids };
            if let (Base::Input(input), By::Neighbor | By::EdgeId) = (operand.base, operand.by) {
                self.ahead.queue(code.inputs[input].data.as_ptr(), operand.width, ids);
            }
        }
        for (output, buffer) in code.outputs.iter().zip(self.written) {
            if let Op::Store(Place::Edge, _) = output.store {
                self.ahead.queue(buffer.address(), output.width, edge_ids);
            }
        }
    }

    fn run_steps(&mut self, steps: &[Step]) {
        let Self { code, written, scratch, tile, ahead, pending, .. } = self;
        let start = aligned(scratch);
        for step in steps {
            let call = Call { code, step, tile, scratch: &mut scratch[start..], ahead, pending, written };
            if let Op::Map(_) = step.op { dispatch(MapCall(call)) } else { dispatch(call) }
        }
    }
}
