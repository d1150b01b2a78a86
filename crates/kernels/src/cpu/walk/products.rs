//! Matrix products of a tile's packed rows.

use std::ops::Range;

use pulp::Simd;

use super::{
    super::{
        panel::{Block, Factor, Panels, SIDE},
        simd::Real,
        tile::Left,
    },
    ahead::Ahead,
    rows::Rows,
};
use crate::program::Product;

/// The rows of `x`, seen as runs of `product.inner` elements, each with its matrix.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a, T> {
    pub x: Rows<'a, T>,
    pub types: Option<Rows<'a, T>>,
    pub product: Product,
    pub is_sparse: bool,
}

impl<T: Real> Typed<'_, T> {
    /// The matrix of `row`, and the runs from its first on that share it.
    #[inline(always)]
    fn stretch(&self, row: &mut usize) -> Option<(usize, Range<usize>)> {
        let (rows, first, runs) = (self.x.ids.len(), *row, self.x.width / self.product.inner);
        let types = if let Some(types) = self.types { &types.data[first..rows] } else { &[] };
        let own = types.first().copied().unwrap_or(T::zero());
        *row = types.iter().position(|&other| other != own).map_or(rows, |length| first + length);
        (first < rows).then(|| (own.widened() as usize, first * runs..*row * runs))
    }

    #[inline(always)]
    pub fn times<S: Simd>(self, simd: S, weights: &[Panels<T>], out: &mut [T], mut ahead: Ahead) {
        let Product { inner, columns, .. } = self.product;
        let (runs, mut row) = (self.x.ids.len() * self.x.width / inner, 0);
        out[..runs * columns].fill(T::zero());
        ahead.spread(runs * inner.div_ceil(SIDE) * columns.div_ceil(SIDE));
        while let Some((matrix, runs)) = self.stretch(&mut row) {
            // A multiple of the rows in the registers.
            for top in runs.clone().step_by(60) {
                for step in (0..inner).step_by(SIDE) {
                    let lhs = Left { data: &self.x.data[top * inner + step..], down: inner, along: 1 };
                    let block = Block { lhs, rows: 60.min(runs.end - top), steps: SIDE.min(inner - step) };
                    block.add_product(
                        simd,
                        weights[matrix].below(step),
                        self.is_sparse,
                        &mut out[top * columns..],
                        &mut ahead,
                    );
                }
            }
        }
    }

    /// Adds `xᵀ grad` to each matrix of `totals`, or with a sparse `grad` its transpose. It marks those in `touched`.
    #[inline(always)]
    pub fn add_outer<S: Simd>(
        self,
        simd: S,
        grad: Rows<T>,
        (totals, touched): (&mut [T], &mut [bool]),
        mut ahead: Ahead,
    ) {
        let sides = [(self.x.data, self.product.inner), (grad.data, self.product.columns)];
        let [(left, height), (right, columns)] = if self.is_sparse { [sides[1], sides[0]] } else { sides };
        let (runs, mut row) = (self.x.ids.len() * self.x.width / self.product.inner, 0);
        let stretches = if self.types.is_some() { self.x.ids.len() } else { runs.div_ceil(SIDE) };
        ahead.spread(stretches * height * columns.div_ceil(SIDE));
        while let Some((matrix, runs)) = self.stretch(&mut row) {
            touched[matrix] = true;
            let length = runs.len().div_ceil(runs.len().div_ceil(SIDE));
            for top in runs.clone().step_by(length) {
                let rhs = Factor {
                    data: &right[top * columns..],
                    stride: columns,
                    between: SIDE,
                    columns,
                    out_width: columns,
                };
                for first in (0..height).step_by(SIDE) {
                    let lhs = Left { data: &left[top * height + first..], down: 1, along: height };
                    let block = Block { lhs, rows: SIDE.min(height - first), steps: length.min(runs.end - top) };
                    let out = &mut totals[(matrix * height + first) * columns..];
                    block.add_product(simd, rhs, self.is_sparse, out, &mut ahead);
                }
            }
        }
    }
}
