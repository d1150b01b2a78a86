//! Sums of block products. A tile of the result stays in registers over several terms.
//!
//! The columns are cut into panels of a few vectors. A right factor that is transposed, or whose
//! rows are far apart, is first copied so that each panel of a block is contiguous.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    simd::{Real, Vector},
    tasks::{Task, by_rows, fill, ranges_of},
    tile::{Left, multiply_add},
};
use crate::{kernel::BlockProducts, prefetch};

/// The vectors of a panel that a tile takes in one go. They stay in the first cache for the next tile.
const PANEL_VECTORS: usize = 256;
/// The multiply-adds in a task.
const TASK_WORK: usize = 1 << 21;
/// A taller result is shared out among tasks.
const TALLEST_TASK: usize = 96;
/// Rows further apart than this fall into too few sets of the first cache.
const WIDEST_STRIDE: usize = 512;
/// Spare elements after the copy, so that a whole vector can be read from its last element.
const PADDING: usize = 16;

/// The columns of the panel that starts at `first`, and the vectors that hold them.
#[inline(always)]
fn panel_at<T: Real, S: Simd>(first: usize, columns: usize) -> (usize, usize) {
    let lanes = Vector::<T, S>::LANES;
    let vectors = match (columns - first).div_ceil(lanes) {
        4.. if S::REGISTER_COUNT >= 32 => 4,
        2.. => 2,
        _ => 1,
    };
    ((vectors * lanes).min(columns - first), vectors)
}

/// Copies each block panel by panel.
struct Pack<'a, T>(&'a BlockProducts, Matrix<'a, T>);

impl<T: Real> Task<T, 1> for Pack<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, blocks: Range<usize>, [out]: [&mut [T]; 1]) {
        let [_, inner, columns] = self.0.sides;
        for (block, out) in (blocks.start..self.1.rows()).zip(out.chunks_exact_mut(self.1.width)) {
            let (block, mut first) = (self.1.row(block), 0);
            while first < columns {
                let (width, _) = panel_at::<T, S>(first, columns);
                for (step, out) in out[first * inner..][..width * inner].chunks_exact_mut(width).enumerate() {
                    if self.0.transposed[1] {
                        for (column, out) in out.iter_mut().enumerate() {
                            *out = block[(first + column) * inner + step];
                        }
                    } else {
                        for column in (0..width).step_by(Vector::<T, S>::LANES) {
                            Vector::load(simd, block, step * columns + first + column).store(&mut out[column..]);
                        }
                    }
                }
                first += width;
            }
        }
    }
}

struct Multiply<'a, T> {
    kernel: &'a BlockProducts,
    lhs: Matrix<'a, T>,
    rhs: Matrix<'a, T>,
    packed: bool,
}

/// Some terms of one result, and one panel of its columns.
struct Pass {
    terms: Range<usize>,
    /// Whether these are the result's first terms.
    fresh: bool,
    first_column: usize,
    width: usize,
}

impl<T: Real> Multiply<'_, T> {
    /// Adds to `ROWS` rows from `row` on, with which `out` starts, and returns how many that is.
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        pass: &Pass,
        row: usize,
        out: &mut [T],
    ) -> usize {
        let BlockProducts { sides: [rows, inner, columns], ids_at, transposed, ref sums } = *self.kernel;
        let lanes = Vector::<T, S>::LANES;
        let (down, along) = if transposed[0] { (1, rows) } else { (inner, 1) };
        let (panel, stride) =
            if self.packed { (pass.first_column * inner, pass.width) } else { (pass.first_column, columns) };
        let mut totals = [[Vector::zero(simd); VECTORS]; ROWS];
        if !pass.fresh {
            for (at, totals) in totals.iter_mut().enumerate() {
                *totals = Vector::load_many(simd, out, at * columns + pass.first_column);
            }
        }
        // Between them, the tiles of a pass ask for the next panel of each term.
        let (share, pace) = (panel + stride * inner * (rows + row) / rows, (stride * ROWS).div_ceil(rows));
        for term in pass.terms.clone() {
            let [left, right] = ids_at.map(|start| sums.words[start + term] as usize);
            let (lhs, start) = (Left { data: self.lhs.row(left), down, along }.below(row), right * self.rhs.width);
            let next_panel = |step: usize| prefetch(self.rhs.data, start + share + step * pace);
            multiply_add(simd, lhs, (&self.rhs.data[start + panel..], stride), inner, &mut totals, next_panel);
        }
        for (at, totals) in totals.into_iter().enumerate() {
            let out = &mut out[at * columns + pass.first_column..][..pass.width];
            for (vector, total) in totals.into_iter().enumerate() {
                total.store(&mut out[vector * lanes..]);
            }
        }
        ROWS
    }

    /// Covers `rows` with the tallest tiles that fit in the registers.
    #[inline(always)]
    fn tiles<S: Simd, const VECTORS: usize>(&self, simd: S, pass: &Pass, rows: Range<usize>, out: &mut [T]) {
        let mut row = rows.start;
        while row < rows.end {
            let out = &mut out[(row - rows.start) * self.kernel.sides[2]..];
            row += match rows.end - row {
                8.. if 9 * VECTORS < S::REGISTER_COUNT => self.tile::<S, 8, VECTORS>(simd, pass, row, out),
                6 | 7 | 9.. => self.tile::<S, 6, VECTORS>(simd, pass, row, out),
                4.. => self.tile::<S, 4, VECTORS>(simd, pass, row, out),
                2.. => self.tile::<S, 2, VECTORS>(simd, pass, row, out),
                _ => self.tile::<S, 1, VECTORS>(simd, pass, row, out),
            };
        }
    }
}

impl<T: Real> Task<T, 1> for Multiply<'_, T> {
    /// The rows of all results are numbered in one run.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, own: Range<usize>, [out]: [&mut [T]; 1]) {
        let ([height, inner, columns], offsets) = (self.kernel.sides, &self.kernel.sums.words);
        let together = (PANEL_VECTORS / panel_at::<T, S>(0, columns).1 / inner).max(1);
        for piece in own.start / height..own.end.div_ceil(height) {
            let (top, terms) = (piece * height, offsets[piece] as usize..offsets[piece + 1] as usize);
            let rows = own.start.max(top) - top..height.min(own.end - top);
            let out = &mut out[(top + rows.start - own.start) * columns..];
            // The left blocks stay in the first cache while the panels stream past.
            for start in terms.clone().step_by(together) {
                let (fresh, mut first_column) = (start == terms.start, 0);
                while first_column < columns {
                    let (width, vectors) = panel_at::<T, S>(first_column, columns);
                    let pass = Pass { terms: start..terms.end.min(start + together), fresh, first_column, width };
                    match vectors {
                        4 => self.tiles::<S, 4>(simd, &pass, rows.clone(), out),
                        2 => self.tiles::<S, 2>(simd, &pass, rows.clone(), out),
                        _ => self.tiles::<S, 1>(simd, &pass, rows.clone(), out),
                    }
                    first_column += width;
                }
            }
        }
    }
}

/// Ranges of result rows with about the same work each.
fn by_work(kernel: &BlockProducts) -> Vec<Range<usize>> {
    let ([height, inner, columns], sums) = (kernel.sides, &kernel.sums);
    let (mut ranges, mut start, mut work) = (Vec::new(), 0, 0);
    for piece in 0..sums.pieces {
        let (terms, end) = ((sums.words[piece + 1] - sums.words[piece]) as usize, (piece + 1) * height);
        work += (terms * inner + 8) * height * columns.max(PADDING);
        if work >= TASK_WORK || piece + 1 == sums.pieces {
            let length = if height > TALLEST_TASK { TALLEST_TASK } else { end - start };
            ranges.extend(ranges_of(end - start, length).into_iter().map(|rows| start + rows.start..start + rows.end));
            (start, work) = (end, 0);
        }
    }
    ranges
}

pub(super) fn products<T: Real>(kernel: &BlockProducts, lhs: Matrix<T>, rhs: Matrix<T>) -> Vec<T> {
    let [rows, _, columns] = kernel.sides;
    let aliases = columns * size_of::<T>() > WIDEST_STRIDE && kernel.sums.terms * rows >= 16 * rhs.rows();
    let packed = kernel.transposed[1] || aliases || !(columns * size_of::<T>()).is_multiple_of(64);
    let copy = packed.then(|| {
        let blocks = by_rows(rhs.rows() + PADDING.div_ceil(rhs.width), rhs.width);
        fill(blocks, [rhs.width], &Pack(kernel, rhs))
    });
    let rhs = copy.as_ref().map_or(rhs, |[data]| Matrix { data, ..rhs });
    let [out] = fill(by_work(kernel), [columns], &Multiply { kernel, lhs, rhs, packed });
    out
}
