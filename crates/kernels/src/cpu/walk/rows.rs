//! Ops that move or combine the elements within a row.
//!
//! They write whole vectors in the order of the addresses, so that what spills past a run is overwritten by the next.

use pulp::Simd;

use super::{
    super::simd::{Real, Vector},
    ahead::Ahead,
};
use crate::DropoutMask;

/// The rows of an operand.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, T> {
    pub data: &'a [T],
    pub ids: &'a [u32],
    pub stride: usize,
    pub width: usize,
}

impl<T: Real> Rows<'_, T> {
    #[inline(always)]
    pub fn start(&self, row: usize) -> usize {
        self.ids[row] as usize * self.stride
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.data[self.start(row)..][..self.width]
    }

    #[inline(always)]
    pub fn load<S: Simd, const K: usize>(&self, simd: S, at: usize) -> [Vector<T, S>; K] {
        Vector::load_many(simd, self.data, at)
    }
}

/// Evaluates `$body` for the runs of `$k` vectors of `T`, each from `$column` on, that cover `$length` elements.
macro_rules! in_vectors {
    ($length:expr, |$column:ident, $k:ident| $body:expr) => {{
        let (lanes, length, mut $column) = (Vector::<T, S>::LANES, $length, 0);
        while $column + 4 * lanes <= length {
            const $k: usize = 4;
            $body;
            $column += 4 * lanes;
        }
        while $column < length {
            const $k: usize = 1;
            $body;
            $column += lanes;
        }
    }};
}
pub(super) use in_vectors;

/// Writes whole vectors, for which `out` has room.
#[inline(always)]
pub(super) fn put<T: Real, S: Simd, const K: usize>(vectors: [Vector<T, S>; K], out: &mut [T], at: usize) {
    let lanes = Vector::<T, S>::LANES;
    let out = &mut out[at..at + K * lanes];
    for k in 0..K {
        vectors[k].store(&mut out[k * lanes..][..lanes]);
    }
}

/// One op on each row, whose result has `width` elements.
pub(super) struct InRows<'a, T, S> {
    pub simd: S,
    pub out: &'a mut [T],
    pub width: usize,
    pub ahead: Ahead<'a>,
}

impl<T: Real, S: Simd> InRows<'_, T, S> {
    #[inline(always)]
    fn copy_run(&mut self, x: Rows<T>, from: usize, to: usize, length: usize) {
        in_vectors!(length, |column, K| put(x.load::<S, K>(self.simd, from + column), self.out, to + column));
    }

    /// Calls `run`, which must be `#[inline(always)]`, with each row, the number of a run of `length` elements in its
    /// result, and where that starts.
    #[inline(always)]
    fn runs(&mut self, rows: usize, length: usize, run: impl Fn(&mut Self, usize, usize, usize)) {
        let runs = self.width / length;
        for row in 0..rows {
            self.ahead.ask(row);
            for number in 0..runs {
                run(self, row, number, row * self.width + number * length);
            }
        }
    }

    #[inline(always)]
    pub fn slice(&mut self, x: Rows<T>, of: usize, start: usize, length: usize) {
        if length == self.width && length <= Vector::<T, S>::LANES {
            for (row, &id) in x.ids.iter().enumerate() {
                self.ahead.ask(row);
                put(x.load::<S, 1>(self.simd, id as usize * x.stride + start), self.out, row * length);
            }
            return;
        }
        self.runs(
            x.ids.len(),
            length,
            #[inline(always)]
            |this, row, run, to| this.copy_run(x, x.start(row) + run * of + start, to, length),
        );
    }

    #[inline(always)]
    pub fn concat(&mut self, (x, left): (Rows<T>, usize), (y, right): (Rows<T>, usize)) {
        self.runs(
            x.ids.len(),
            left + right,
            #[inline(always)]
            |this, row, run, to| {
                this.copy_run(x, x.start(row) + run * left, to, left);
                this.copy_run(y, y.start(row) + run * right, to + left, right);
            },
        );
    }

    #[inline(always)]
    pub fn repeat(&mut self, x: Rows<T>, count: usize, inner: usize) {
        self.runs(
            x.ids.len(),
            count * inner,
            #[inline(always)]
            |this, row, run, to| {
                let from = x.start(row) + run * inner;
                if inner == 1 {
                    let value = Vector::splat(this.simd, x.data[from]);
                    in_vectors!(count, |column, K| put([value; K], this.out, to + column));
                } else {
                    for copy in 0..count {
                        this.copy_run(x, from, to + copy * inner, inner);
                    }
                }
            },
        );
    }

    /// Over an axis that is not the last.
    #[inline(always)]
    pub fn sum(&mut self, x: Rows<T>, count: usize, inner: usize) {
        self.runs(
            x.ids.len(),
            inner,
            #[inline(always)]
            |this, row, run, to| {
                let from = x.start(row) + run * count * inner;
                in_vectors!(inner, |column, K| {
                    let mut totals = [Vector::zero(this.simd); K];
                    for term in 0..count {
                        let values = x.load::<S, K>(this.simd, from + term * inner + column);
                        for k in 0..K {
                            totals[k] = totals[k] + values[k];
                        }
                    }
                    put(totals, this.out, to + column)
                });
            },
        );
    }

    /// For rows shorter than a vector.
    #[inline(always)]
    fn short_dots(&mut self, x: Rows<T>, y: Rows<T>, count: usize) {
        for (row, (out, (&left, &right))) in self.out.iter_mut().zip(x.ids.iter().zip(y.ids)).enumerate() {
            self.ahead.ask(row);
            let ([left], [right]) =
                (x.load(self.simd, left as usize * x.stride), y.load(self.simd, right as usize * y.stride));
            *out = (left * right).first(count).sum();
        }
    }

    /// For runs of `blocks` times `K` vectors.
    #[inline(always)]
    fn whole_dots<const K: usize>(&mut self, x: Rows<T>, y: Rows<T>, blocks: usize) {
        let (simd, length) = (self.simd, K * Vector::<T, S>::LANES);
        for row in 0..x.ids.len() {
            self.ahead.ask(row);
            let mut pairs = x.row(row).chunks_exact(length).zip(y.row(row).chunks_exact(length));
            for out in &mut self.out[row * self.width..][..self.width] {
                let mut total = Vector::zero(simd);
                for _ in 0..blocks {
                    let Some((left, right)) = pairs.next() else { break };
                    let (left, right): ([_; K], [_; K]) =
                        (Vector::load_many(simd, left, 0), Vector::load_many(simd, right, 0));
                    let mut sum = left[0] * right[0];
                    for k in 1..K {
                        sum = left[k].mul_add(right[k], sum);
                    }
                    total = total + sum;
                }
                *out = total.sum();
            }
        }
    }

    /// The sums of runs of `count` elements of `x`, or of its products with `y`.
    #[inline(always)]
    pub fn dot(&mut self, x: Rows<T>, y: Option<Rows<T>>, count: usize) {
        let lanes = Vector::<T, S>::LANES;
        match (y, count / lanes) {
            (Some(y), 0) if self.width == 1 => return self.short_dots(x, y, count),
            (Some(y), 2) if count == 2 * lanes => return self.whole_dots::<2>(x, y, 1),
            (Some(y), _) if count == 4 * lanes => return self.whole_dots::<4>(x, y, 1),
            (Some(y), _) if count.is_multiple_of(4 * lanes) => return self.whole_dots::<4>(x, y, count / (4 * lanes)),
            _ => {}
        }
        let (simd, whole) = (self.simd, count - count % lanes);
        self.runs(
            x.ids.len(),
            1,
            #[inline(always)]
            |this, row, run, to| {
                let (left, right) = (x.start(row) + run * count, y.unwrap_or(x).start(row) + run * count);
                let mut total = Vector::zero(simd);
                in_vectors!(whole, |column, K| {
                    let mut terms = x.load::<S, K>(simd, left + column);
                    if let Some(y) = y {
                        let factors = y.load::<S, K>(simd, right + column);
                        for k in 0..K {
                            terms[k] = terms[k] * factors[k];
                        }
                    }
                    total = total
                        + match terms[..] {
                            [a, b, c, d] => (a + b) + (c + d),
                            _ => terms[0],
                        }
                });
                let mut sum = if whole > 0 { total.sum() } else { T::zero() };
                for column in whole..count {
                    sum += x.data[left + column] * y.map_or(T::one(), |y| y.data[right + column]);
                }
                this.out[to] = sum;
            },
        );
    }

    #[inline(always)]
    pub fn scale(&mut self, x: Rows<T>, factors: Rows<T>, count: usize) {
        if count == self.width && count <= Vector::<T, S>::LANES {
            for (row, (&id, &factor)) in x.ids.iter().zip(factors.ids).enumerate() {
                self.ahead.ask(row);
                let [values] = x.load(self.simd, id as usize * x.stride);
                put(
                    [values * Vector::splat(self.simd, factors.data[factor as usize * factors.stride])],
                    self.out,
                    row * count,
                );
            }
            return;
        }
        self.runs(
            x.ids.len(),
            count,
            #[inline(always)]
            |this, row, run, to| {
                let factor = Vector::splat(this.simd, factors.data[factors.start(row) + run]);
                let from = x.start(row) + run * count;
                in_vectors!(count, |column, K| {
                    let mut values = x.load::<S, K>(this.simd, from + column);
                    for value in &mut values {
                        *value = *value * factor;
                    }
                    put(values, this.out, to + column)
                });
            },
        );
    }

    #[inline(always)]
    pub fn dropout(&mut self, x: Rows<T>, mask: DropoutMask, edge_ids: &[u32]) {
        let scale = T::of(mask.scale);
        for (row, (out, &edge)) in self.out.chunks_exact_mut(self.width).zip(edge_ids).enumerate() {
            self.ahead.ask(row);
            let first = edge.wrapping_mul(self.width as u32);
            for (column, (out, &value)) in out.iter_mut().zip(x.row(row)).enumerate() {
                *out = if mask.keeps(first.wrapping_add(column as u32)) { value * scale } else { T::zero() };
            }
        }
    }
}
