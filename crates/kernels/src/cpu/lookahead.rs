//! Prefetching for kernels that read rows in order.

use std::ops::Range;

use crate::memory::{LINE, prefetch_address};

/// Prefetches, to be spread over some work.
pub(super) trait Advance {
    /// Must be `#[inline(always)]`.
    fn advance(&mut self, units: usize);
}

/// Asks for some rows of a few matrices bit by bit, while others are worked on.
pub(super) struct Lookahead {
    /// Addresses.
    rest: [Range<usize>; 3],
    /// The bytes to ask for with each unit of work.
    pace: usize,
}

/// The addresses of `rows`, which may pass the end, from that of a matrix and the bytes of a row.
#[inline(always)]
pub(super) fn addresses([start, row_bytes]: [usize; 2], rows: Range<usize>) -> Range<usize> {
    start + rows.start * row_bytes..start + rows.end * row_bytes
}

impl Lookahead {
    /// Spreads `addresses` over `units` of work.
    #[inline(always)]
    pub fn new(addresses: [Range<usize>; 3], units: usize) -> Self {
        let pace = addresses.iter().map(Range::len).sum::<usize>().div_ceil(units).next_multiple_of(LINE);
        Self { rest: addresses, pace }
    }
}

impl Advance for Lookahead {
    #[inline(always)]
    fn advance(&mut self, units: usize) {
        if self.rest[0].is_empty() {
            self.rest = [self.rest[1].clone(), self.rest[2].clone(), 0..0];
        }
        let end = self.rest[0].end.min(self.rest[0].start + units * self.pace);
        while self.rest[0].start < end {
            prefetch_address(std::ptr::without_provenance::<u8>(self.rest[0].start));
            self.rest[0].start += LINE;
        }
    }
}
