//! Fused attention. A task keeps the weights of its own edges, packed so that a vector holds several edges.
//!
//! With weights `a`, mask `m`, the leaky ReLU's slope `d` and `c = m <grad, value>`, an edge adds
//! `a d (c - delta)` to the gradients of both its scores, where `delta` is its destination's sum of `a c`.
//! One walk from the sources gathers the gradient's rows, for the values' gradient and for `c` at once.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Mutex, PoisonError},
};

use pulp::Simd;

use super::{
    matrix::Matrix,
    row_sum::{Gathered, PIECE},
    scaled_sum::Scaled,
    simd::{Real, Vector},
    softmax::{inverse_of, shift_of},
    tasks::{Task, by_edges, by_rows, fill, fill_with, revise, zeros},
};
use crate::{
    index::Adjacency,
    kernel::Attention,
    memory::{FAR, ahead},
    prefetch,
};

/// A destination's statistics are these four runs of one number per head.
const SCORE: usize = 0;
const SHIFT: usize = 1;
/// What the exponentials are multiplied by.
const FACTOR: usize = 2;
/// The sum of `a d`.
const SLOPE: usize = 3;

/// One walk over the edges grouped by either end.
#[derive(Clone, Copy)]
struct Walk<'a, T> {
    attention: &'a Attention,
    rows: &'a Adjacency,
    heads: usize,
    src_scores: Matrix<'a, T>,
}

/// `a` and `a d`, or their products with something, for each head of the edges at `span`.
struct Weights<T> {
    span: Range<usize>,
    both: [Vec<T>; 2],
}

impl<T: Real> Weights<T> {
    #[inline(always)]
    fn multiply(&mut self, factors: &[T]) {
        for weights in &mut self.both {
            weights.iter_mut().zip(factors).for_each(|(weight, &factor)| *weight = *weight * factor);
        }
    }

    /// `rows` times the first of both.
    #[inline(always)]
    fn scale<'a, S: Simd>(&'a self, rows: Gathered<'a, T>, heads: usize) -> Scaled<'a, T> {
        Scaled::new::<S>(rows, Matrix { data: &self.both[0], width: heads }, self.span.start)
    }

    /// Both sums over the edges at `span`, for the heads from `first` on.
    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, span: Range<usize>, first: usize, heads: usize) -> [Vector<T, S>; 2] {
        let mut totals = [Vector::zero(simd); 2];
        for start in span.clone().step_by(PIECE) {
            let mut sums = [Vector::zero(simd); 2];
            for position in start..span.end.min(start + PIECE) {
                for (sum, weights) in sums.iter_mut().zip(&self.both) {
                    *sum = *sum + Vector::load(simd, weights, (position - self.span.start) * heads + first);
                }
            }
            totals = [totals[0] + sums[0], totals[1] + sums[1]];
        }
        totals
    }
}

impl<T: Real> Walk<'_, T> {
    /// A number for each head of `edges`, and room for a vector to spill into.
    #[inline(always)]
    fn scratch<S: Simd>(&self, edges: usize) -> Vec<T> {
        vec![T::zero(); edges * self.heads + Vector::<T, S>::LANES]
    }

    /// `starts` gives, from a row and a position, where the edge's source score and statistics are.
    #[inline(always)]
    fn weights<S: Simd>(
        &self,
        simd: S,
        rows: Range<usize>,
        statistics: &[T],
        starts: impl Fn(usize, usize) -> [usize; 2],
    ) -> Weights<T> {
        let (heads, lanes) = (self.heads, Vector::<T, S>::LANES);
        let span = self.rows.spans(&rows);
        let [mut sums, mut shifts, mut factors] = [span.len(); 3].map(|edges| self.scratch::<S>(edges));
        for row in rows {
            for position in self.rows.span(row) {
                let [src, dst] = starts(row, position);
                // Lanes past the last head are overwritten by the next edge.
                for first in (0..heads).step_by(lanes) {
                    let (at, dst) = ((position - span.start) * heads + first, dst + first);
                    let own = Vector::load(simd, statistics, dst + SCORE * heads);
                    (own + Vector::load(simd, self.src_scores.data, src + first)).store(&mut sums[at..at + lanes]);
                    Vector::load(simd, statistics, dst + SHIFT * heads).store(&mut shifts[at..at + lanes]);
                    Vector::load(simd, statistics, dst + FACTOR * heads).store(&mut factors[at..at + lanes]);
                }
            }
        }
        for at in (0..span.len() * heads).step_by(lanes) {
            let sum = Vector::load(simd, &sums, at);
            let slope = sum.leaky_slope(T::of(self.attention.negative_slope));
            let exponential = (sum * slope - Vector::load(simd, &shifts, at)).exp_nonpositive();
            let weight = exponential * Vector::load(simd, &factors, at);
            weight.store(&mut sums[at..at + lanes]);
            (weight * slope).store(&mut shifts[at..at + lanes]);
        }
        Weights { span, both: [sums, shifts] }
    }

    /// [`Self::weights`] where the rows are sources.
    #[inline(always)]
    fn outgoing_weights<S: Simd>(&self, simd: S, rows: Range<usize>, statistics: Matrix<T>) -> Weights<T> {
        let gathered = Gathered::new(statistics, self.rows.neighbors());
        self.weights(
            simd,
            rows,
            statistics.data,
            #[inline(always)]
            |row, position| [row * self.heads, gathered.start(position)],
        )
    }

    #[inline(always)]
    fn apply_dropout<S: Simd>(&self, weights: &mut Weights<T>) {
        let mask = self.attention.mask;
        if !mask.drops_any() {
            return;
        }
        let mut positions = vec![0; weights.span.len() * self.heads];
        for (&edge, positions) in
            self.rows.edge_ids()[weights.span.clone()].iter().zip(positions.chunks_mut(self.heads))
        {
            for (head, position) in positions.iter_mut().enumerate() {
                *position = (edge as usize * self.heads + head) as u32;
            }
        }
        let mut factors = self.scratch::<S>(weights.span.len());
        for (factor, &position) in factors.iter_mut().zip(&positions) {
            *factor = if mask.keeps(position) { T::of(mask.scale) } else { T::zero() };
        }
        weights.multiply(&factors);
    }
}

struct Forward<'a, T> {
    walk: Walk<'a, T>,
    values: Matrix<'a, T>,
    dst_scores: Matrix<'a, T>,
}

impl<T: Real> Task<T, 2> for Forward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out, statistics]: [&mut [T]; 2]) {
        let (walk, lanes, top) = (self.walk, Vector::<T, S>::LANES, rows.start);
        let (heads, ids, length) = (walk.heads, &walk.rows.neighbors()[..], self.values.width / walk.heads);
        let (values, src_scores) = (Gathered::new(self.values, ids), Gathered::new(walk.src_scores, ids));
        let run = |part: usize, first: usize| part * heads + first..(part + 1) * heads;
        for (row, statistics) in rows.clone().zip(statistics.chunks_exact_mut(4 * heads)) {
            for first in (0..heads).step_by(lanes) {
                let own = Vector::load(simd, self.dst_scores.data, row * heads + first);
                let mut largest = Vector::splat(simd, T::neg_infinity());
                for position in walk.rows.span(row) {
                    let sum = own + src_scores.load::<S, 1>(simd, position, first)[0];
                    largest = largest.max(sum * sum.leaky_slope(T::of(walk.attention.negative_slope)));
                }
                own.store(&mut statistics[run(SCORE, first)]);
                shift_of(simd, largest).store(&mut statistics[run(SHIFT, first)]);
                Vector::splat(simd, T::one()).store(&mut statistics[run(FACTOR, first)]);
            }
        }
        let mut weights = walk.weights(
            simd,
            rows.clone(),
            statistics,
            #[inline(always)]
            |row, position| [ids[position] as usize * heads, (row - top) * 4 * heads],
        );
        for (row, statistics) in rows.clone().zip(statistics.chunks_exact_mut(4 * heads)) {
            for first in (0..heads).step_by(lanes) {
                let [total, sloped] = weights.sums(simd, walk.rows.span(row), first, heads);
                let inverse = inverse_of(simd, total);
                inverse.store(&mut statistics[run(FACTOR, first)]);
                (sloped * inverse).store(&mut statistics[run(SLOPE, first)]);
            }
        }
        walk.apply_dropout::<S>(&mut weights);
        let scaled = weights.scale::<S>(values, heads);
        for (row, out) in rows.zip(out.chunks_exact_mut(self.values.width)) {
            scaled.sum_into(simd, walk.rows.span(row), out);
            let inverses = &statistics[((row - top) * 4 + FACTOR) * heads..];
            for (out, &inverse) in out.chunks_exact_mut(length).zip(inverses) {
                for column in (0..length).step_by(lanes) {
                    (Vector::load(simd, out, column) * Vector::splat(simd, inverse)).store(&mut out[column..]);
                }
            }
        }
    }
}

pub(super) fn forward<T: Real>(
    attention: &Attention,
    values: Matrix<T>,
    src_scores: Matrix<T>,
    dst_scores: Matrix<T>,
) -> [Vec<T>; 2] {
    let walk = Walk { attention, rows: &attention.incoming, heads: src_scores.width, src_scores };
    fill(walk.tasks(values.width), [values.width, 4 * walk.heads], &Forward { walk, values, dst_scores })
}

impl<T> Walk<'_, T> {
    /// Short enough for their weights to stay in the second cache.
    fn tasks(&self, width: usize) -> Vec<Range<usize>> {
        by_edges(self.rows, width.max(32 * self.heads))
    }
}

/// Each destination's sums of `a c` and of `a d c`. Tasks finish in any order, but their terms are
/// added in the order of the edges.
struct AtDestinations<T> {
    /// In f64, since a hub's terms are added one by one.
    sums: Vec<f64>,
    next: usize,
    waiting: BTreeMap<usize, Weights<T>>,
}

impl<T: Real> AtDestinations<T> {
    #[inline(always)]
    fn add(&mut self, walk: Walk<T>, terms: Weights<T>) {
        let (ids, heads) = (&walk.rows.neighbors()[..], walk.heads);
        self.waiting.insert(terms.span.start, terms);
        while let Some(Weights { span, both: [plain, sloped] }) = self.waiting.remove(&self.next) {
            self.next = span.end;
            for (position, (plain, sloped)) in span.zip(plain.chunks_exact(heads).zip(sloped.chunks_exact(heads))) {
                prefetch(&self.sums, ahead(ids, position, FAR) * 2 * heads);
                let sums = self.sums[ids[position] as usize * 2 * heads..][..2 * heads].as_chunks_mut::<2>().0;
                for (sums, (plain, sloped)) in sums.iter_mut().zip(plain.iter().zip(sloped)) {
                    *sums = [sums[0] + plain.widened(), sums[1] + sloped.widened()];
                }
            }
        }
    }
}

/// The values' gradient, and each source's sum of `a d c`.
struct Backward<'a, T> {
    walk: Walk<'a, T>,
    grad: Matrix<'a, T>,
    values: Matrix<'a, T>,
    statistics: Matrix<'a, T>,
    at_destinations: Mutex<AtDestinations<T>>,
}

impl<T: Real> Task<T, 2> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [values_grad, scores_grad]: [&mut [T]; 2]) {
        let (walk, width) = (self.walk, self.values.width);
        let (heads, grad) = (walk.heads, Gathered::new(self.grad, walk.rows.neighbors()));
        let mut weights = walk.outgoing_weights(simd, rows.clone(), self.statistics);
        walk.apply_dropout::<S>(&mut weights);
        let mut products = walk.scratch::<S>(weights.span.len());
        let scaled = weights.scale::<S>(grad, heads);
        for (row, out) in rows.clone().zip(values_grad.chunks_exact_mut(width)) {
            scaled.sum_with_dots(simd, walk.rows.span(row), out, &self.values.data[row * width..], &mut products);
        }
        weights.multiply(&products);
        for (row, out) in rows.zip(scores_grad.chunks_exact_mut(heads)) {
            for first in (0..heads).step_by(Vector::<T, S>::LANES) {
                weights.sums(simd, walk.rows.span(row), first, heads)[1].store(&mut out[first..]);
            }
        }
        if !weights.span.is_empty() {
            self.at_destinations.lock().unwrap_or_else(PoisonError::into_inner).add(walk, weights);
        }
    }
}

/// Subtracts each source's sum of `a d delta`, given statistics whose factors include `delta`.
struct Deltas<'a, T>(Walk<'a, T>, Matrix<'a, T>);

impl<T: Real> Task<T, 1> for Deltas<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [scores_grad]: [&mut [T]; 1]) {
        let Self(walk, statistics) = *self;
        let weights = walk.outgoing_weights(simd, rows.clone(), statistics);
        for (row, out) in rows.zip(scores_grad.chunks_exact_mut(walk.heads)) {
            for first in (0..walk.heads).step_by(Vector::<T, S>::LANES) {
                let [_, sloped] = weights.sums(simd, walk.rows.span(row), first, walk.heads);
                (Vector::load(simd, out, first) - sloped).store(&mut out[first..]);
            }
        }
    }
}

pub(super) fn backward<T: Real>(attention: &Attention, outgoing: &Adjacency, inputs: &[Matrix<T>]) -> [Vec<T>; 3] {
    let &[grad, values, src_scores, statistics] = inputs else { unreachable!("the output is not kept") };
    let (heads, width) = (src_scores.width, values.width);
    let walk = Walk { attention, rows: outgoing, heads, src_scores };
    let sums = zeros(2 * heads * grad.rows());
    let at_destinations = Mutex::new(AtDestinations { sums, next: 0, waiting: BTreeMap::new() });
    let task = Backward { walk, grad, values, statistics, at_destinations };
    let [values_grad, mut src_grad] = fill(walk.tasks(width), [width, heads], &task);

    let sums = task.at_destinations.into_inner().unwrap_or_else(PoisonError::into_inner).sums;
    let ranges = by_rows(grad.rows(), 4 * heads);
    let [with_deltas, dst_grad] = fill_with(ranges, [4 * heads, heads], &|rows, [changed, out]| {
        for (row, (changed, out)) in rows.zip(changed.chunks_exact_mut(4 * heads).zip(out.chunks_exact_mut(heads))) {
            changed.copy_from_slice(statistics.row(row));
            for (head, &[delta, sloped]) in sums[row * 2 * heads..][..2 * heads].as_chunks().0.iter().enumerate() {
                out[head] = T::of(sloped - delta * changed[SLOPE * heads + head].widened());
                changed[FACTOR * heads + head] = changed[FACTOR * heads + head] * T::of(delta);
            }
        }
    });
    revise(walk.tasks(0), heads, &mut src_grad, &Deltas(walk, Matrix { data: &with_deltas, ..statistics }));
    [values_grad, src_grad, dst_grad]
}
