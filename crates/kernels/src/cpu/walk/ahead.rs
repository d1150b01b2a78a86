//! Asks for the rows of later edges bit by bit, so that all ops of a tile work while memory answers.

use super::super::lookahead::Advance;
use crate::memory::{LINE, prefetch_address};

/// The processor follows a longer row by itself.
const MOST_BYTES: usize = 512;
const FRACTION_BITS: u32 = 12;

#[derive(Default)]
pub(super) struct Ahead {
    lines: Vec<*const u8>,
    next: usize,
    /// The lines that are due, and that fall due with each unit of work, in fractions.
    due: usize,
    pace: usize,
}

impl Ahead {
    /// Queues the rows `ids` of a table.
    #[inline]
    pub fn queue<T>(&mut self, table: *const T, width: usize, ids: &[u32]) {
        let (table, bytes) = (table.cast::<u8>(), width * size_of::<T>());
        let straddles = !(table.addr() | bytes).is_multiple_of(bytes.next_power_of_two().min(LINE));
        let (last, lines) = (bytes.min(MOST_BYTES) - 1, bytes.min(MOST_BYTES).div_ceil(LINE) + usize::from(straddles));
        let start = self.lines.len();
        self.lines.resize(start + lines * ids.len(), table);
        for (row, &id) in self.lines[start..].chunks_exact_mut(lines).zip(ids) {
            for (line, address) in row.iter_mut().enumerate() {
                *address = table.wrapping_add(id as usize * bytes + (line * LINE).min(last));
            }
        }
    }

    /// Spreads `share` of the queue over the next `units` of work.
    #[inline(always)]
    pub fn spread(&mut self, share: f32, units: usize) {
        self.pace = ((self.lines.len() << FRACTION_BITS) as f32 * share / units as f32) as usize;
    }

    /// Asks for the rest, and empties the queue.
    pub fn finish(&mut self) {
        self.lines[self.next..].iter().for_each(|&line| prefetch_address(line));
        self.lines.clear();
        (self.next, self.due) = (0, 0);
    }
}

impl Advance for Ahead {
    #[inline(always)]
    fn advance(&mut self, units: usize) {
        self.due += units * self.pace;
        let end = self.lines.len().min(self.due >> FRACTION_BITS);
        while self.next < end {
            prefetch_address(self.lines[self.next]);
            self.next += 1;
        }
    }
}
