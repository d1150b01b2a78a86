//! Matrix products whose left factor is mostly zeros, as word counts and one-hot features are.

use std::ops::Range;

use super::{
    Matrix, Real,
    tasks::{by_rows, fill_plain, ranges_of},
};

/// Skipping zeros pays when no more than one element in this many is not zero.
const RARITY: usize = 24;
const SAMPLE: usize = 1024;

/// Whether to skip the zeros of `lhs`. The data alone decides, and the answer changes only rounding:
/// where `rhs` has an infinity or NaN, which a zero would turn into NaN, it is no.
pub(super) fn is_worth_skipping<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>) -> bool {
    let scattered = |draw: usize| lhs.data[(draw as u64 * 0x9e37_79b9 % lhs.data.len() as u64) as usize];
    lhs.data.len() >= 64 * SAMPLE
        && (0..SAMPLE).filter(|&draw| !scattered(draw).is_zero()).nth(SAMPLE / RARITY).is_none()
        && rhs.data.iter().fold(true, |finite, value| finite & value.is_finite())
}

/// Calls `visit` with the position and value of each element that is not zero.
#[inline(always)]
fn for_nonzero<T: Real>(row: &[T], mut visit: impl FnMut(usize, T)) {
    let (blocks, rest) = row.as_chunks::<32>();
    for (number, block) in blocks.iter().enumerate() {
        let mut found = 0u32;
        for (lane, value) in block.iter().enumerate() {
            found |= u32::from(!value.is_zero()) << lane;
        }
        while found != 0 {
            let lane = found.trailing_zeros() as usize;
            visit(32 * number + lane, block[lane]);
            found &= found - 1;
        }
    }
    for (position, &value) in (32 * blocks.len()..).zip(rest).filter(|(_, value)| !value.is_zero()) {
        visit(position, value);
    }
}

#[inline(always)]
fn add_scaled<T: Real>(total: &mut [T], factor: T, row: &[T]) {
    for (total, &value) in total.iter_mut().zip(row) {
        *total += factor * value;
    }
}

/// `lhs * rhs`
pub(super) fn product<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>) -> Vec<T> {
    let [out] = fill_plain(
        by_rows(lhs.rows(), lhs.width),
        [rhs.width],
        #[inline(always)]
        |rows, [out]| {
            for (row, out) in rows.zip(out.chunks_exact_mut(rhs.width)) {
                for_nonzero(
                    lhs.row(row),
                    #[inline(always)]
                    |inner, factor| add_scaled(out, factor, rhs.row(inner)),
                );
            }
        },
    );
    out
}

/// `lhsᵀ * rhs` for each of `pieces` of their rows.
pub(super) fn transposed_products<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>, pieces: &[Range<usize>]) -> Vec<T> {
    let [partials] = fill_plain(
        ranges_of(pieces.len(), 1),
        [lhs.width * rhs.width],
        #[inline(always)]
        |piece, [out]| {
            for row in pieces[piece.start].clone() {
                for_nonzero(
                    lhs.row(row),
                    #[inline(always)]
                    |inner, factor| add_scaled(&mut out[inner * rhs.width..], factor, rhs.row(row)),
                );
            }
        },
    );
    partials
}
