//! A long function of single elements, over a slot's packed rows. It may write over its operand.

use pulp::Simd;

use super::{
    super::{
        functions::{Applies, SIDE_BY_SIDE, Vectors},
        lookahead::Advance,
        simd::{Real, Vector},
    },
    ahead::Ahead,
    rows::put,
};

/// Both slots have room for whole blocks.
pub(super) struct Map<'a, T, S> {
    pub simd: S,
    pub scratch: &'a mut [T],
    pub from: usize,
    pub to: usize,
    pub elements: usize,
    pub ahead: Ahead<'a>,
}

impl<T: Real, S: Simd> Applies<T, S> for Map<'_, T, S> {
    #[inline(always)]
    fn with(mut self, function: impl Fn(Vectors<T, S>) -> Vectors<T, S>) {
        let (length, mut done) = (SIDE_BY_SIDE * Vector::<T, S>::LANES, 0);
        while done < self.elements {
            self.ahead.advance(length);
            put(function(Vector::load_many(self.simd, self.scratch, self.from + done)), self.scratch, self.to + done);
            done += length;
        }
    }
}
