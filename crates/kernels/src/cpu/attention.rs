//! Fused attention. A node's weights live in a scratch buffer, with the heads across the lanes.
//!
//! With weights `a`, mask `m`, the leaky ReLU's slope `d` and `delta = <grad, out>` at the
//! destination, an edge adds `a d (m <grad, value> - delta)` to the gradients of both its scores.
//! Summing `a d m` times the gathered rows first leaves one dot product per node, not per edge.

use std::ops::Range;

use pulp::Simd;

use super::{
    Matrix, Real,
    memory::{ahead, prefetch_run},
    row_sum::{Gathered, PIECE, Scaled},
    simd::{Vector, dot},
    softmax::exponentiate,
    tasks::{Task, by_edges, by_rows, fill},
};
use crate::{index::Adjacency, kernel::Attention};

/// A destination's statistics are these four runs of one number per head.
const SCORE: usize = 0;
const SHIFT: usize = 1;
const INVERSE_SUM: usize = 2;
const DELTA: usize = 3;

/// One walk over the edges grouped by either end.
#[derive(Clone, Copy)]
struct Walk<'a, T> {
    attention: &'a Attention,
    rows: &'a Adjacency,
    negative_slope: T,
    heads: usize,
    /// The head of each column.
    head_of: &'a [u32],
    /// What is gathered from the neighbours.
    table: Matrix<'a, T>,
}

impl<T: Real> Walk<'_, T> {
    /// Applies dropout to the weights of the heads from `first` on.
    #[inline(always)]
    fn dropped<S: Simd>(&self, position: usize, first: usize, weights: Vector<T, S>) -> Vector<T, S> {
        let mask = self.attention.mask;
        if !mask.drops_any() {
            return weights;
        }
        let (start, scale) = ((self.rows.edge_ids()[position] as usize * self.heads + first) as u32, T::of(mask.scale));
        weights.map(
            #[inline(always)]
            |lane, weight| if mask.keeps(start.wrapping_add(lane as u32)) { weight * scale } else { T::zero() },
        )
    }

    /// Where the neighbour's row of `per_node` starts. Asks for a later one.
    #[inline(always)]
    fn neighbor_row(&self, per_node: Matrix<T>, position: usize) -> usize {
        let ids = &self.rows.neighbors()[..];
        prefetch_run(per_node.data, ahead(ids, position) * per_node.width, per_node.width);
        ids[position] as usize * per_node.width
    }

    /// Sums the neighbours' columns of the heads from `first` on into their part of `out`, each
    /// weighted by its lane of `weights`.
    #[inline(always)]
    fn weighted_sums<S: Simd>(
        &self,
        simd: S,
        span: Range<usize>,
        first: usize,
        weights: &[Vector<T, S>],
        out: &mut [T],
    ) {
        let (start, lanes, length) = (span.start, Vector::<T, S>::LANES, self.length());
        let (heads, rows) =
            (first..self.heads.min(first + lanes), Gathered { table: self.table, ids: self.rows.neighbors() });
        // Where no vector straddles two heads, one pass over the neighbours serves them all.
        let together = if length % lanes == 0 { heads.len() } else { 1 };
        for head in heads.step_by(together) {
            let (column, lane) = (head * length, head - first);
            let out = &mut out[column..][..together * length];
            if together == 1 {
                let factor = Scaled(
                    #[inline(always)]
                    |position: usize| Vector::splat(simd, weights[position - start].lane(lane)),
                );
                rows.sum_into(simd, span.clone(), column, out, factor);
            } else {
                rows.sum_into(
                    simd,
                    span.clone(),
                    column,
                    out,
                    #[inline(always)]
                    |position: usize, column: usize, value: Vector<T, S>, total| {
                        value.mul_add(
                            Vector::splat(simd, weights[position - start].lane(self.head_of[column] as usize % lanes)),
                            total,
                        )
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn length(&self) -> usize {
        self.table.width / self.heads
    }
}

pub(super) fn head_of_columns(width: usize, heads: usize) -> Vec<u32> {
    (0..width).map(|column| (column * heads / width) as u32).collect()
}

struct Forward<'a, T> {
    walk: Walk<'a, T>,
    src_scores: Matrix<'a, T>,
    dst_scores: Matrix<'a, T>,
}

impl<T: Real> Task<T, 2> for Forward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out, statistics]: [&mut [T]; 2]) {
        let (walk, lanes) = (self.walk, Vector::<T, S>::LANES);
        let (heads, width) = (walk.heads, walk.table.width);
        let mut weights = Vec::new();
        for (row, (out, statistics)) in
            rows.zip(out.chunks_exact_mut(width).zip(statistics.chunks_exact_mut(4 * heads)))
        {
            let span = walk.rows.span(row);
            for first in (0..heads).step_by(lanes) {
                let own = Vector::load(simd, self.dst_scores.data, row * heads + first);
                weights.clear();
                for position in span.clone() {
                    let sum = own
                        + Vector::load(
                            simd,
                            self.src_scores.data,
                            walk.neighbor_row(self.src_scores, position) + first,
                        );
                    weights.push(sum * sum.leaky_slope(walk.negative_slope));
                }
                let [shift, inverse] = exponentiate(simd, &mut weights);
                for (part, vector) in [(SCORE, own), (SHIFT, shift), (INVERSE_SUM, inverse)] {
                    vector.store(&mut statistics[part * heads + first..(part + 1) * heads]);
                }
                for (position, weight) in span.clone().zip(&mut weights) {
                    *weight = walk.dropped(position, first, *weight * inverse);
                }
                walk.weighted_sums(simd, span.clone(), first, &weights, out);
            }
        }
    }
}

pub(super) fn forward<T: Real>(
    attention: &Attention,
    table: Matrix<T>,
    src_scores: Matrix<T>,
    dst_scores: Matrix<T>,
) -> [Vec<T>; 2] {
    let head_of = &head_of_columns(table.width, src_scores.width);
    let negative_slope = T::of(attention.negative_slope);
    let walk = Walk { attention, rows: &attention.incoming, negative_slope, heads: src_scores.width, head_of, table };
    fill(by_edges(walk.rows, table.width), [table.width, 4 * walk.heads], &Forward { walk, src_scores, dst_scores })
}

/// Copies the statistics and fills in `DELTA`.
struct Deltas<'a, T> {
    grad: Matrix<'a, T>,
    out: Matrix<'a, T>,
    statistics: Matrix<'a, T>,
}

impl<T: Real> Task<T, 1> for Deltas<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [filled]: [&mut [T]; 1]) {
        let heads = self.statistics.width / 4;
        let length = self.grad.width / heads;
        for (row, filled) in rows.zip(filled.chunks_exact_mut(4 * heads)) {
            filled.copy_from_slice(self.statistics.row(row));
            for head in 0..heads {
                let start = row * self.grad.width + head * length;
                filled[DELTA * heads + head] = dot(simd, length, (self.grad.data, start), (self.out.data, start));
            }
        }
    }
}

/// The gradients at one end: of its scores and, at the sources, of the values.
struct Backward<'a, T> {
    walk: Walk<'a, T>,
    at_sources: bool,
    /// The row's own side of the dot product: the values at a source, the gradient at a destination.
    own: Matrix<'a, T>,
    src_scores: Matrix<'a, T>,
    statistics: Matrix<'a, T>,
}

impl<T: Real> Task<T, 2> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [values_grad, scores_grad]: [&mut [T]; 2]) {
        let (walk, lanes) = (self.walk, Vector::<T, S>::LANES);
        let (heads, width) = (walk.heads, walk.table.width);
        let length = width / heads;
        let (mut plain, mut sloped, mut sums) = (Vec::new(), Vec::new(), vec![T::zero(); width + lanes]);
        for (index, row) in rows.enumerate().filter(|&(_, row)| !walk.rows.span(row).is_empty()) {
            let span = walk.rows.span(row);
            for first in (0..heads).step_by(lanes) {
                plain.clear();
                sloped.clear();
                let (mut deltas, mut earlier_deltas) = (Vector::zero(simd), Vector::zero(simd));
                for position in span.clone() {
                    if (position - span.start) % PIECE == PIECE - 1 {
                        earlier_deltas = earlier_deltas + std::mem::replace(&mut deltas, Vector::zero(simd));
                    }
                    let (src, dst) = match self.at_sources {
                        true => (row * heads, walk.neighbor_row(self.statistics, position)),
                        false => (walk.neighbor_row(self.src_scores, position), row * 4 * heads),
                    };
                    let (statistics, dst) = (self.statistics.data, dst + first);
                    let sum = Vector::load(simd, self.src_scores.data, src + first)
                        + Vector::load(simd, statistics, dst + SCORE * heads);
                    let slope = sum.leaky_slope(walk.negative_slope);
                    let shifted = sum * slope - Vector::load(simd, statistics, dst + SHIFT * heads);
                    let weight = shifted.exp_nonpositive() * Vector::load(simd, statistics, dst + INVERSE_SUM * heads);
                    deltas = (weight * slope).mul_add(Vector::load(simd, statistics, dst + DELTA * heads), deltas);
                    let kept = walk.dropped(position, first, weight);
                    plain.push(kept);
                    sloped.push(kept * slope);
                }
                if self.at_sources {
                    walk.weighted_sums(simd, span.clone(), first, &plain, &mut values_grad[index * width..]);
                }
                walk.weighted_sums(simd, span.clone(), first, &sloped, &mut sums);
                for head in first..heads.min(first + lanes) {
                    let product =
                        dot(simd, length, (&sums, head * length), (self.own.data, row * width + head * length));
                    scores_grad[index * heads + head] = product - (earlier_deltas + deltas).lane(head - first);
                }
            }
        }
    }
}

pub(super) fn backward<T: Real>(attention: &Attention, outgoing: &Adjacency, inputs: &[Matrix<T>]) -> [Vec<T>; 3] {
    let &[grad, out, values, src_scores, statistics] = inputs else { unreachable!("the kernel has five inputs") };
    let (heads, width) = (src_scores.width, values.width);
    let [filled] = fill(by_rows(grad.rows(), width), [4 * heads], &Deltas { grad, out, statistics });
    let statistics = Matrix { data: &filled, ..statistics };
    let (head_of, negative_slope) = (&head_of_columns(width, heads), T::of(attention.negative_slope));
    let at = |at_sources: bool, rows: &Adjacency, table: Matrix<T>, own: Matrix<T>| {
        let task = Backward {
            walk: Walk { attention, rows, negative_slope, heads, head_of, table },
            at_sources,
            own,
            src_scores,
            statistics,
        };
        fill(by_edges(rows, width), [if at_sources { width } else { 0 }, heads], &task)
    };
    let [values_grad, src_grad] = at(true, outgoing, grad, values);
    let [_, dst_grad] = at(false, &attention.incoming, values, grad);
    [values_grad, src_grad, dst_grad]
}
