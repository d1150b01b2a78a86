//! Edge softmax: each node's maximum and sum first, then a pass over the edges in id order.

use std::ops::Range;

use pulp::Simd;

use super::{
    gather::Gathered,
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    part::Part,
    simd::{Real, Vector},
    table::Table,
    tasks::{Task, is_narrow},
    visit::{Batch, Trip, Visit},
};
use crate::{index::Adjacency, kernel::Lookup};

/// What a node's scores are lowered by. Where all are minus infinity, their weights are 0 and not NaN.
#[inline(always)]
pub(super) fn shift_of<T: Real, S: Simd>(simd: S, largest: Vector<T, S>) -> Vector<T, S> {
    largest.if_at_most(Vector::splat(simd, T::neg_infinity()), Vector::zero(simd), largest)
}

#[inline(always)]
pub(super) fn inverse_of<T: Real, S: Simd>(simd: S, total: Vector<T, S>) -> Vector<T, S> {
    total.if_at_most(Vector::zero(simd), Vector::zero(simd), Vector::splat(simd, T::one()) / total)
}

/// From the shift and the inverse sum of each of a hub's pieces to those of the hub, and each piece's share of its weights.
pub(super) fn merged<T: Real>(pieces: impl Iterator<Item = [T; 2]> + Clone) -> ([T; 2], Vec<T>) {
    let counted = pieces.clone().filter(|[_, inverse]| !inverse.is_zero());
    let shift = counted.map(|[shift, _]| shift).reduce(T::max).unwrap_or_else(T::zero);
    let total_of = |[own, inverse]: [T; 2]| {
        if inverse.is_zero() { 0.0 } else { (own - shift).widened().exp() / inverse.widened() }
    };
    let total: f64 = pieces.clone().map(total_of).sum();
    let inverse = if total == 0.0 { 0.0 } else { total.recip() };
    ([shift, T::of(inverse)], pieces.map(|piece| T::of(total_of(piece) * inverse)).collect())
}

/// For each node the shifts of all columns, then their inverse sums.
struct Statistics<'a, T>(Table<'a, T>);

impl<T: Real> Visit<T, 1> for Statistics<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [out]: &mut [Batch<T>; 1]) {
        let (table, width, lanes) = (self.0, self.0.width, Vector::<T, S>::LANES);
        let (rows, mut scores) = (Gathered::new(table, part.edge_ids), Vec::new());
        for (_, span) in part.spans() {
            let (shifts, inverses) = out.next().split_at_mut(width);
            scores.resize(scores.len().max(span.len()), Vector::zero(simd));
            for column in (0..width).step_by(lanes) {
                let (mut largest, mut total) = (Vector::splat(simd, T::neg_infinity()), Vector::zero(simd));
                for (score, position) in scores.iter_mut().zip(span.clone()) {
                    *score = table.load(simd, rows.start(position) + column);
                    largest = largest.max(*score);
                }
                let shift = shift_of(simd, largest);
                for &score in &scores[..span.len()] {
                    total = total + (score - shift).exp_nonpositive();
                }
                shift.store(&mut shifts[column..]);
                inverse_of(simd, total).store(&mut inverses[column..]);
            }
        }
    }

    fn merge(&self, [pieces]: [Matrix<T>; 1]) -> [Vec<T>; 1] {
        let (width, mut out) = (self.0.width, vec![T::zero(); pieces.width]);
        for column in 0..width {
            ([out[column], out[width + column]], _) =
                merged(pieces.data.chunks_exact(2 * width).map(|row| [row[column], row[width + column]]));
        }
        [out]
    }
}

/// The weights from the scores and statistics or, given `grad`, the gradient from the weights and totals.
#[derive(Clone, Copy)]
pub(super) struct PerEdge<'a, T> {
    pub edges: Table<'a, T>,
    pub grad: Option<Table<'a, T>>,
    pub nodes: Gathered<'a, T>,
}

impl<T: Real> Task<T, 1> for PerEdge<'_, T> {
    fn is_narrow(&self) -> bool {
        is_narrow::<T>(self.edges.width)
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (Self { edges, grad, nodes }, width) = (*self, self.edges.width);
        let (lanes, span) = (Vector::<T, S>::LANES, rows.start * width..rows.end * width);
        // The nodes' rows are spread out first, so that the rest takes whole vectors whatever the width.
        let (mut inverses, [own, other]) =
            (vec![T::zero(); if grad.is_none() { out.len() } else { 0 }], &mut [Vec::new(), Vec::new()]);
        for (index, edge) in rows.enumerate() {
            let node = nodes.start(edge);
            for column in (0..width).step_by(lanes) {
                // Lanes past the row's end are overwritten by the next row.
                nodes.table.load(simd, node + column).store(&mut out[index * width + column..]);
                if grad.is_none() {
                    nodes.table.load(simd, node + width + column).store(&mut inverses[index * width + column..]);
                }
            }
        }
        let own = edges.span(simd, span.clone(), own);
        if let Some(grad) = grad {
            let terms = own.iter().zip(grad.span(simd, span, other));
            return out.iter_mut().zip(terms).for_each(|(out, (&weight, &grad))| *out = weight * (grad - *out));
        }
        for at in (0..out.len()).step_by(lanes) {
            let lowered = Vector::load(simd, own, at) - Vector::load(simd, out, at);
            (lowered.exp_nonpositive() * Vector::load(simd, &inverses, at)).store(&mut out[at..]);
        }
    }
}

pub(super) fn forward<T: Real>(rows: &Adjacency, ends: &[u32], scores: Table<T>, outlet: Outlet<T>) -> Buffer<T> {
    let (width, mut statistics) = (2 * scores.width, [Outlet::new([rows.num_rows(), 2 * scores.width], None)]);
    Trip::new(rows, Lookup::Edge, scores).along(&mut statistics, &Statistics(scores));
    let [data] = &statistics.map(|outlet| outlet.into_buffer().full());
    outlet.filled(&PerEdge { edges: scores, grad: None, nodes: Gathered::new(Matrix { data, width }.into(), ends) })
}
