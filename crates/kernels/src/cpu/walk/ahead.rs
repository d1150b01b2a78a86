//! Asks for the rows that the edges read or write in no order, evenly over a step that has time to spare.
//!
//! A burst of requests stalls the processor. Asking a whole tile ahead, or for the gradients of the sources, measures no
//! better.

use std::ops::Range;

use super::{super::lookahead::Advance, operand::Operand};
use crate::memory::{LINE, prefetch_address};

/// The processor follows a longer row by itself.
const MOST_BYTES: usize = 512;
/// The lines that a step has asked for before it reads them.
const LINES_AHEAD: usize = 48;
/// What a line takes to come, in the unit of [`Needs::cycles`].
const LINE_CYCLES: usize = 100;
const ONE_EDGE: usize = 1 << 16;

/// The rows of an input or an output, this many edges ahead of the step's own.
pub(super) struct Request {
    pub rows: Operand,
    pub distance: usize,
}

/// What a step reads or writes in no order.
pub(super) struct Needs {
    pub rows: Vec<Operand>,
    /// For 8 edges, if it takes them one by one.
    pub cycles: Option<usize>,
}

/// Gives each table to the step with the most time to spare, of those up to the first that needs it.
pub(super) fn requests(steps: &[Needs], element_bytes: usize) -> Vec<Vec<Request>> {
    let mut spare = Vec::from_iter(steps.iter().map(|step| step.cycles.map(|cycles| cycles as isize)));
    let mut requests = Vec::from_iter(steps.iter().map(|_| Vec::<Request>::new()));
    for (needed, rows) in steps.iter().enumerate().flat_map(|(at, step)| step.rows.iter().map(move |rows| (at, rows))) {
        if requests.iter().flatten().any(|known| (known.rows.base, known.rows.by) == (rows.base, rows.by)) {
            continue;
        }
        let host = (0..=needed).max_by_key(|&step| spare[step]).unwrap_or(needed);
        let lines = (rows.width * element_bytes).min(MOST_BYTES).div_ceil(LINE);
        spare[host] = spare[host].map(|cycles| cycles - (lines.max(3) * LINE_CYCLES) as isize);
        let distance = if host == needed { (LINES_AHEAD / lines).max(8) } else { 0 };
        requests[host].push(Request { rows: rows.clone(), distance });
    }
    requests
}

/// A [`Request`] for a table in memory.
pub(super) struct Table<'a> {
    start: usize,
    /// For each edge, the row to ask for.
    ids: &'a [u32],
    row_bytes: usize,
    /// Of the last byte to ask for.
    offset: usize,
}

impl<'a> Table<'a> {
    pub fn new<T>(start: *const T, ids: &'a [u32], Request { rows, distance }: &Request) -> Self {
        let (start, row_bytes) = (start.addr(), rows.width * size_of::<T>());
        let bytes = row_bytes.min(MOST_BYTES);
        let is_aligned = (start | row_bytes).is_multiple_of(bytes.next_power_of_two().min(LINE));
        let offset = if is_aligned { (bytes - 1) / LINE * LINE } else { bytes - 1 };
        Self { start, ids: &ids[ids.len().min(*distance)..], row_bytes, offset }
    }

    #[inline(always)]
    fn ask(&self, position: usize) {
        let Some(&id) = self.ids.get(position) else { return };
        let (row, mut offset) = (self.start + id as usize * self.row_bytes, 0);
        while offset < self.offset {
            prefetch_address(std::ptr::without_provenance::<u8>(row + offset));
            offset += LINE;
        }
        prefetch_address(std::ptr::without_provenance::<u8>(row + self.offset));
    }
}

/// The requests of one step on one tile.
pub(super) struct Ahead<'a> {
    tables: &'a [Table<'a>],
    positions: Range<usize>,
    /// The edges that are due, and that fall due with each unit of work, in fractions.
    due: usize,
    pace: usize,
}

impl<'a> Ahead<'a> {
    pub fn new(tables: &'a [Table<'a>], positions: Range<usize>) -> Self {
        Self { tables, positions, due: 0, pace: 0 }
    }

    /// For a step that takes the edges one by one.
    #[inline(always)]
    pub fn ask(&self, edge: usize) {
        for table in self.tables {
            table.ask(self.positions.start + edge);
        }
    }

    /// For any other, which then advances by `units` in all.
    #[inline(always)]
    pub fn spread(&mut self, units: usize) {
        if !self.tables.is_empty() {
            self.pace = (self.positions.len() * ONE_EDGE).div_ceil(units);
        }
    }
}

impl Advance for Ahead<'_> {
    #[inline(always)]
    fn advance(&mut self, units: usize) {
        self.due += units * self.pace;
        while self.due >= ONE_EDGE {
            self.ask(0);
            self.positions.start += 1;
            self.due -= ONE_EDGE;
        }
    }
}
