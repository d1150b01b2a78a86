//! The usual products, through panels of the right factor.

use std::ops::Range;

use pulp::Simd;

use super::{
    super::{
        lookahead::{Lookahead, addresses},
        matrix::Matrix,
        panel::{Block, Factor, Panels, SIDE},
        simd::Real,
        tasks::Task,
        tile::Left,
    },
    Source,
};

pub(super) struct Tall<'a, T> {
    lhs: Source<'a, T>,
    /// For each head.
    rhs: Vec<Panels<T>>,
    skip_zeros: bool,
    /// Where the rows are that finishing will read.
    operands: [[usize; 2]; 2],
}

impl<'a, T: Real> Tall<'a, T> {
    pub fn new(
        lhs: Source<'a, T>,
        (rhs, transposed): (Matrix<T>, bool),
        heads: usize,
        operands: [[usize; 2]; 2],
    ) -> Self {
        let of_head = |data| Panels::of(Matrix { data, ..rhs }, transposed);
        let rhs = Vec::from_iter(rhs.data.chunks_exact(rhs.data.len() / heads).map(of_head));
        let skip_zeros = lhs.skipping_cost(rhs[0].columns) < 1.0 && rhs.iter().all(Panels::is_finite);
        Self { lhs, rhs, skip_zeros, operands }
    }
}

impl<T: Real> Task<T, 1> for Tall<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (heads, columns, mut scratch) = (self.rhs.len(), self.rhs[0].columns, Vec::new());
        let Matrix { data, width } = self.lhs.rows(simd, rows.clone(), &mut scratch);
        let (inner, [before, addend]) = (width / heads, self.operands.map(|place| addresses(place, rows.clone())));
        let later = addresses(self.lhs.place(), rows.end..rows.end + rows.len());
        let mut next =
            Lookahead::new([later, before, addend], rows.len() * heads * inner.div_ceil(SIDE) * columns.div_ceil(SIDE));
        for (head, rhs) in self.rhs.iter().enumerate() {
            for step in (0..inner).step_by(SIDE) {
                let lhs = Left { data: &data[head * inner + step..], down: width, along: 1 };
                let block = Block { lhs, rows: rows.len(), steps: SIDE.min(inner - step) };
                let rhs = Factor { out_width: heads * columns, ..rhs.below(step) };
                block.add_product(simd, rhs, self.skip_zeros, &mut out[head * columns..], &mut next);
            }
        }
    }
}

/// The product over each of `pieces` of the rows.
pub(super) struct Transposed<'a, T> {
    pub factors: [Source<'a, T>; 2],
    pub heads: usize,
    pub pieces: &'a [Range<usize>],
    pub skip_zeros: bool,
}

impl<T: Real> Task<T, 1> for Transposed<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, piece: Range<usize>, [out]: [&mut [T]; 1]) {
        let (piece, [height, columns]) =
            (&self.pieces[piece.start], self.factors.map(|factor| factor.table.width / self.heads));
        let (mut left, mut right) = (Panels::new(SIDE, height.min(SIDE)), Panels::new(SIDE, columns));
        let [left_scratch, right_scratch] = &mut [Vec::new(), Vec::new()];
        for top in piece.clone().step_by(SIDE) {
            let rows = top..piece.end.min(top + SIDE);
            let [first, second] = self.factors.map(|factor| addresses(factor.place(), rows.end..rows.end + SIDE));
            let mut next = Lookahead::new([first, second, 0..0], self.heads * height * columns.div_ceil(SIDE));
            let (lhs, rhs) = (
                self.factors[0].rows(simd, rows.clone(), left_scratch),
                self.factors[1].rows(simd, rows.clone(), right_scratch),
            );
            for (head, out) in out.chunks_exact_mut(height * columns).enumerate() {
                right.copy(simd, rhs, 0..rows.len(), head * columns);
                let skip_zeros = self.skip_zeros && right.is_finite();
                for (first, out) in (head * height..).step_by(SIDE).zip(out.chunks_mut(SIDE * columns)) {
                    left.copy(simd, lhs, 0..rows.len(), first);
                    let lhs = Left { data: left.at(0, 0), down: 1, along: left.stride };
                    let block = Block { lhs, rows: out.len() / columns, steps: rows.len() };
                    block.add_product(simd, right.below(0), skip_zeros, out, &mut next);
                }
            }
        }
    }
}
