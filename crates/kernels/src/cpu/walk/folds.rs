//! Reductions over each destination's edges in a tile.

use std::ops::Range;

use pulp::Simd;

use super::{
    super::simd::{Real, Vector},
    rows::{InRows, Rows, in_vectors, put},
    tile::Tile,
};
use crate::Reduce;

/// A mark for the edge at `position`: a normal number, which no other edge of its destination has.
#[inline(always)]
pub(super) fn mark<T: Real>(position: usize) -> T {
    const NORMAL: usize = 0x7f00_0000;
    match size_of::<T>() {
        4 => T::from_index((1 << 23) + position % NORMAL + ((position / NORMAL % 2) << 31)),
        _ => T::of(position as f64),
    }
}

/// In each lane `then` where `new` replaces `best`. A tie keeps the earlier edge, and so does a best that is NaN.
#[inline(always)]
fn if_better<T: Real, S: Simd>(largest: bool, [new, best, then, otherwise]: [Vector<T, S>; 4]) -> Vector<T, S> {
    let unless_nan = best.if_at_most(best, then, otherwise);
    if largest { new.if_at_most(best, otherwise, unless_nan) } else { best.if_at_most(new, otherwise, unless_nan) }
}

impl<T: Real, S: Simd> InRows<'_, T, S> {
    /// Calls `fold`, which must be `#[inline(always)]`, with each destination's edges and where its result starts.
    #[inline(always)]
    fn destinations(&mut self, tile: &Tile, fold: impl Fn(&mut Self, Range<usize>, usize)) {
        let mut start = 0;
        for (row, &end) in tile.ends.iter().enumerate() {
            fold(self, start..end, row * self.width);
            start = end;
        }
    }

    /// The prefetches for an edge go with its first columns.
    #[inline(always)]
    fn next<const K: usize>(&mut self, x: Rows<T>, edge: usize, column: usize) -> [Vector<T, S>; K] {
        if column == 0 {
            self.ahead.ask(edge);
        }
        x.load(self.simd, x.start(edge) + column)
    }

    #[inline(always)]
    pub fn add_up(&mut self, x: Rows<T>, tile: &Tile) {
        self.destinations(
            tile,
            #[inline(always)]
            |this, edges, to| {
                in_vectors!(x.width, |column, K| {
                    let mut totals = [Vector::zero(this.simd); K];
                    for edge in edges.clone() {
                        let values = this.next::<K>(x, edge, column);
                        for k in 0..K {
                            totals[k] = totals[k] + values[k];
                        }
                    }
                    if tile.resumes {
                        Vector::add_all(totals, &mut this.out[to + column..]);
                    } else {
                        put(totals, this.out, to + column);
                    }
                });
            },
        );
    }

    /// With `MARKED`, the winners' marks come before the extremes.
    #[inline(always)]
    pub fn extreme<const MARKED: bool>(&mut self, x: Rows<T>, reduce: Reduce, tile: &Tile) {
        match reduce {
            Reduce::Max => self.best::<MARKED, true>(x, tile),
            _ => self.best::<MARKED, false>(x, tile),
        }
    }

    #[inline(always)]
    fn best<const MARKED: bool, const LARGEST: bool>(&mut self, x: Rows<T>, tile: &Tile) {
        let (simd, worst) = (self.simd, if LARGEST { T::neg_infinity() } else { T::infinity() });
        self.destinations(
            tile,
            #[inline(always)]
            |this, edges, to| {
                let extremes = if MARKED { to + x.width } else { to };
                in_vectors!(x.width, |column, K| {
                    let mut best = [Vector::splat(simd, worst); K];
                    let mut marks = [Vector::splat(simd, mark(tile.span.start + edges.start)); K];
                    if tile.resumes {
                        best = Vector::load_many(simd, this.out, extremes + column);
                        marks = Vector::load_many(simd, this.out, to + column);
                    }
                    for edge in edges.clone() {
                        let values = this.next::<K>(x, edge, column);
                        let own = Vector::splat(simd, mark(tile.span.start + edge));
                        for k in 0..K {
                            marks[k] = if_better(LARGEST, [values[k], best[k], own, marks[k]]);
                            best[k] = if_better(LARGEST, [values[k], best[k], values[k], best[k]]);
                        }
                    }
                    if MARKED {
                        Vector::store_all(marks, &mut this.out[to + column..extremes]);
                    }
                    put(best, this.out, extremes + column)
                });
            },
        );
    }

    /// `grad` where the edge has the mark in `winners`, and else 0.
    #[inline(always)]
    pub fn won(&mut self, grad: Rows<T>, winners: Rows<T>, tile: &Tile) {
        let zero = Vector::zero(self.simd);
        for edge in 0..grad.ids.len() {
            self.ahead.ask(edge);
            let own = Vector::splat(self.simd, mark(tile.span.start + edge));
            let (from, marks_from) = (grad.start(edge), winners.start(edge));
            in_vectors!(self.width, |column, K| {
                let mut values = grad.load::<S, K>(self.simd, from + column);
                let marks = winners.load::<S, K>(self.simd, marks_from + column);
                for k in 0..K {
                    values[k] = marks[k].if_equal(own, values[k], zero);
                }
                put(values, self.out, edge * self.width + column)
            });
        }
    }
}
