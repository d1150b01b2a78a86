//! Edge softmax: each node's maximum and sum first, then a pass over the edges in id order.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    row_sum::{Gathered, PIECE},
    simd::{Real, Vector},
    tasks::{Task, by_edges, by_rows, fill},
};
use crate::index::Adjacency;

/// What a node's scores are lowered by. Where all are minus infinity, their weights are 0 and not NaN.
#[inline(always)]
pub(super) fn shift_of<T: Real, S: Simd>(simd: S, largest: Vector<T, S>) -> Vector<T, S> {
    largest.if_at_most(Vector::splat(simd, T::neg_infinity()), Vector::zero(simd), largest)
}

#[inline(always)]
pub(super) fn inverse_of<T: Real, S: Simd>(simd: S, total: Vector<T, S>) -> Vector<T, S> {
    total.if_at_most(Vector::zero(simd), Vector::zero(simd), Vector::splat(simd, T::one()) / total)
}

/// For each node the shifts of all columns, then their inverse sums.
struct Statistics<'a, T>(&'a Adjacency, Gathered<'a, T>);

impl<T: Real> Task<T, 1> for Statistics<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let width = self.1.table.width;
        let mut scores = Vec::new();
        for (row, out) in rows.zip(out.chunks_exact_mut(2 * width)) {
            for column in (0..width).step_by(Vector::<T, S>::LANES) {
                let (mut largest, mut total) = (Vector::splat(simd, T::neg_infinity()), Vector::zero(simd));
                scores.clear();
                for position in self.0.span(row) {
                    let [score] = self.1.load(simd, position, column);
                    largest = largest.max(score);
                    scores.push(score);
                }
                let shift = shift_of(simd, largest);
                for piece in scores.chunks(PIECE) {
                    let mut sum = Vector::zero(simd);
                    for &score in piece {
                        sum = sum + (score - shift).exp_nonpositive();
                    }
                    total = total + sum;
                }
                shift.store(&mut out[column..width]);
                inverse_of(simd, total).store(&mut out[width + column..]);
            }
        }
    }
}

/// The weights from the scores and statistics or, given `grad`, the gradient from the weights and totals.
struct PerEdge<'a, T> {
    edges: Matrix<'a, T>,
    grad: Option<Matrix<'a, T>>,
    nodes: Gathered<'a, T>,
}

impl<T: Real> Task<T, 1> for PerEdge<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (width, nodes) = (self.edges.width, self.nodes.table.data);
        for (index, edge) in rows.enumerate() {
            let node = self.nodes.start(edge);
            for column in (0..width).step_by(Vector::<T, S>::LANES) {
                let own = Vector::load(simd, self.edges.data, edge * width + column);
                let shared = Vector::load(simd, nodes, node + column);
                let result = match self.grad {
                    None => (own - shared).exp_nonpositive() * Vector::load(simd, nodes, node + width + column),
                    Some(grad) => own * (Vector::load(simd, grad.data, edge * width + column) - shared),
                };
                // Lanes past the row's end are overwritten by the next row.
                result.store(&mut out[index * width + column..]);
            }
        }
    }
}

fn per_edge<T: Real>(ends: &[u32], edges: Matrix<T>, grad: Option<Matrix<T>>, table: Matrix<T>) -> Vec<T> {
    let task = PerEdge { edges, grad, nodes: Gathered::new(table, ends) };
    let [out] = fill(by_rows(ends.len(), edges.width), [edges.width], &task);
    out
}

pub(super) fn forward<T: Real>(rows: &Adjacency, ends: &[u32], scores: Matrix<T>) -> Vec<T> {
    let width = 2 * scores.width;
    let [statistics] = fill(by_edges(rows, width), [width], &Statistics(rows, Gathered::new(scores, rows.edge_ids())));
    per_edge(ends, scores, None, Matrix { data: &statistics, width })
}

pub(super) fn backward<T: Real>(ends: &[u32], weights: Matrix<T>, grad: Matrix<T>, totals: Matrix<T>) -> Vec<T> {
    per_edge(ends, weights, Some(grad), totals)
}
