//! Edge softmax: each node's maximum and sum first, then a pass over the edges in id order.

use std::ops::Range;

use pulp::Simd;

use super::{
    Matrix, Real,
    row_sum::Gathered,
    sddmm::Operand,
    simd::Vector,
    tasks::{Task, by_edges, by_rows, fill},
};
use crate::index::Adjacency;

/// Replaces a node's scores by `exp(score - shift)`. Returns the shift, and the inverse of their sum.
#[inline(always)]
pub(super) fn exponentiate<T: Real, S: Simd>(simd: S, scores: &mut [Vector<T, S>]) -> [Vector<T, S>; 2] {
    let (zero, lowest) = (Vector::zero(simd), Vector::splat(simd, T::neg_infinity()));
    let mut top = lowest;
    for &score in &*scores {
        top = score.if_at_most(top, top, score);
    }
    // A node whose edges are all masked gets weights of 0, not NaN.
    let shift = top.if_at_most(lowest, zero, top);
    let mut total = zero;
    for piece in scores.chunks_mut(1024) {
        let mut sum = zero;
        for score in piece {
            *score = (*score - shift).exp_nonpositive();
            sum = sum + *score;
        }
        total = total + sum;
    }
    [shift, total.if_at_most(zero, zero, Vector::splat(simd, T::one()) / total)]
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
                scores.clear();
                for position in self.0.span(row) {
                    scores.push(self.1.load::<S, 1>(simd, position, column)[0]);
                }
                let [shift, inverse] = exponentiate(simd, &mut scores);
                shift.store(&mut out[column..width]);
                inverse.store(&mut out[width + column..]);
            }
        }
    }
}

/// The weights from the scores and statistics or, given `grad`, the gradient from the weights and totals.
struct PerEdge<'a, T> {
    edges: Matrix<'a, T>,
    grad: Option<Matrix<'a, T>>,
    nodes: Operand<'a, T>,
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
    let task = PerEdge { edges, grad, nodes: Operand { table, ids: Some(ends) } };
    let [out] = fill(by_rows(ends.len(), edges.width), [edges.width], &task);
    out
}

pub(super) fn forward<T: Real>(rows: &Adjacency, ends: &[u32], scores: Matrix<T>) -> Vec<T> {
    let width = 2 * scores.width;
    let [statistics] =
        fill(by_edges(rows, width), [width], &Statistics(rows, Gathered { table: scores, ids: rows.edge_ids() }));
    per_edge(ends, scores, None, Matrix { data: &statistics, width })
}

pub(super) fn backward<T: Real>(ends: &[u32], weights: Matrix<T>, grad: Matrix<T>, totals: Matrix<T>) -> Vec<T> {
    per_edge(ends, weights, Some(grad), totals)
}
