//! Products of bf16 on an [`Engine`]. A factor that lacks its layout is copied into it, with zeros up to its sizes.

use std::ops::Range;

use pulp::Simd;

use super::{
    super::{
        halves::brain_bits,
        lookahead::{Lookahead, addresses},
        matrix::Matrix,
        simd::Real,
        tasks::Task,
    },
    Source,
    engine::{Engine, PAIRS, Running, SIDE},
};
use crate::memory::{LINE, aligned};

/// The rows of a transposed product that are multiplied at once.
const DEPTH: usize = 256;

fn pairs_in(length: usize) -> usize {
    length.div_ceil(2).next_multiple_of(PAIRS)
}

/// For each [`SIDE`] columns of a matrix, a row of words for each pair of its rows.
struct Panels {
    buffer: Vec<u32>,
    columns: usize,
    pairs: usize,
}

impl Panels {
    fn new(rows: usize, columns: usize) -> Self {
        let pairs = pairs_in(rows);
        Self { buffer: vec![0; columns.next_multiple_of(SIDE) * pairs + LINE], columns, pairs }
    }

    fn each(&self) -> impl Iterator<Item = &[u32]> {
        self.buffer[aligned(&self.buffer)..].chunks_exact(SIDE * self.pairs)
    }

    /// Takes the rows from the even one `top` on.
    #[inline(always)]
    fn copy(&mut self, top: usize, bits: &[u16]) {
        let start = aligned(&self.buffer);
        for (pair, rows) in (top / 2..).zip(bits.chunks(2 * self.columns)) {
            let (even, odd) = rows.split_at(self.columns);
            for (panel, even) in even.chunks(SIDE).enumerate() {
                let words = &mut self.buffer[start + (panel * self.pairs + pair) * SIDE..][..SIDE];
                let odd = odd.get(panel * SIDE..).unwrap_or_default();
                if let (Some(&even), Some(&odd)) = (even.first_chunk::<SIDE>(), odd.first_chunk::<SIDE>()) {
                    (0..SIDE).for_each(|at| words[at] = u32::from(even[at]) | u32::from(odd[at]) << 16);
                } else {
                    words.iter_mut().zip(even).for_each(|(word, &even)| *word = even.into());
                    words.iter_mut().zip(odd).for_each(|(word, &odd)| *word |= u32::from(odd) << 16);
                }
            }
        }
    }

    /// Adds the product of [`SIDE`] rows and all panels to as many rows of `out`.
    #[inline(always)]
    fn add_product(&self, running: &Running, (lhs, is_turned): (&[u32], bool), out: &mut [f32], next: &mut Lookahead) {
        let stride = out.len() / SIDE;
        for (first, panel) in (0..).step_by(SIDE).zip(self.each()) {
            running.add_product(([lhs, panel], is_turned), (&mut out[first..], stride), next);
        }
    }
}

/// Runs `add`, which must be `#[inline(always)]`, on `out` or on a copy that is padded to whole tiles.
#[inline(always)]
fn with_padding<T: Real>(out: &mut [T], columns: usize, add: impl FnOnce(&mut [f32])) {
    let (out, stride): (&mut [f32], _) = (bytemuck::cast_slice_mut(out), columns.next_multiple_of(SIDE));
    let length = (out.len() / columns).next_multiple_of(SIDE) * stride;
    let mut padded = vec![0.0; if length == out.len() { 0 } else { length }];
    add(if padded.is_empty() { out } else { &mut padded });
    for (out, sums) in out.chunks_exact_mut(columns).zip(padded.chunks_exact(stride)) {
        out.copy_from_slice(&sums[..columns]);
    }
}

/// It takes up to [`SIDE`] rows at a time.
pub(super) struct Tall<'a, T> {
    engine: Engine,
    lhs: Source<'a, T>,
    rhs: Panels,
    /// Where the rows are that finishing will read.
    operands: [[usize; 2]; 2],
}

impl<'a, T: Real> Tall<'a, T> {
    pub fn new(
        engine: Engine,
        lhs: Source<'a, T>,
        rhs: Matrix<T>,
        transposed: bool,
        operands: [[usize; 2]; 2],
    ) -> Self {
        let (rounded, inner) = (|value: &T| brain_bits(value.widened() as f32), lhs.table.width);
        let bits: Vec<u16> = match transposed {
            true => (0..inner).flat_map(|row| rhs.data[row..].iter().step_by(inner)).map(rounded).collect(),
            false => rhs.data.iter().map(rounded).collect(),
        };
        let mut rhs = Panels::new(inner, bits.len() / inner);
        rhs.copy(0, &bits);
        Self { engine, lhs, rhs, operands }
    }
}

impl<T: Real> Task<T, 1> for Tall<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (mut scratch, mut padded, &Panels { columns, pairs, .. }) = (Vec::new(), Vec::new(), &self.rhs);
        let bits = self.lhs.brain_rows(simd, rows.clone(), &mut scratch);
        let words = match bytemuck::try_cast_slice::<_, u32>(bits) {
            Ok(words) if words.len() == SIDE * pairs => words,
            _ => {
                padded.resize(SIDE * pairs, 0);
                for (words, bits) in padded.chunks_exact_mut(pairs).zip(bits.chunks_exact(self.lhs.table.width)) {
                    bytemuck::cast_slice_mut(words)[..bits.len()].copy_from_slice(bits);
                }
                &padded
            }
        };
        let [before, addend] = self.operands.map(|place| addresses(place, rows.clone()));
        let later = addresses(self.lhs.place(), rows.end..rows.end + SIDE);
        let mut next = Lookahead::new([before, addend, later], columns.next_multiple_of(SIDE));
        with_padding(out, columns, |sums| {
            self.engine.with(|running| self.rhs.add_product(running, (words, false), sums, &mut next))
        });
    }
}

/// The product over each of `pieces` of the rows.
pub(super) struct Transposed<'a, T> {
    pub engine: Engine,
    pub factors: [Source<'a, T>; 2],
    pub pieces: &'a [Range<usize>],
}

impl<T: Real> Transposed<'_, T> {
    fn add_product(&self, [left, right]: &[Panels; 2], sums: &mut [f32], next: &mut Lookahead) {
        let (stride, mut turned) = (right.columns.next_multiple_of(SIDE), Vec::new());
        self.engine.with(|running| {
            for (panel, sums) in left.each().zip(sums.chunks_exact_mut(SIDE * stride)) {
                if running.takes_turned() {
                    right.add_product(running, (panel, true), sums, next);
                    continue;
                }
                turned.clear();
                for column in 0..SIDE {
                    turned.extend(panel.as_chunks::<SIDE>().0.iter().map(|words| words[column]));
                }
                right.add_product(running, (&turned, false), sums, next);
            }
        });
    }
}

impl<T: Real> Task<T, 1> for Transposed<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, piece: Range<usize>, [out]: [&mut [T]; 1]) {
        /// The rows that pass their gate at once, and stay in the first cache meanwhile.
        const GATED: usize = 8;
        let (piece, widths @ [height, columns]) =
            (&self.pieces[piece.start], self.factors.map(|factor| factor.table.width));
        let (mut panels, mut scratch) = (widths.map(|width| Panels::new(DEPTH, width)), Vec::new());
        with_padding(
            out,
            columns,
            #[inline(always)]
            |sums| {
                for top in piece.clone().step_by(DEPTH) {
                    let end = piece.end.min(top + DEPTH);
                    if end - top < DEPTH {
                        panels = widths.map(|width| Panels::new(end - top, width));
                    }
                    for (panels, factor) in panels.iter_mut().zip(self.factors) {
                        for row in (top..end).step_by(GATED) {
                            panels.copy(row - top, factor.brain_rows(simd, row..end.min(row + GATED), &mut scratch));
                        }
                    }
                    let [first, second] = self.factors.map(|factor| addresses(factor.place(), end..end + DEPTH));
                    let units = height.next_multiple_of(SIDE) * columns.div_ceil(SIDE);
                    self.add_product(&panels, sums, &mut Lookahead::new([first, second, 0..0], units));
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::{super::summed, *};
    use crate::{
        cpu::{halves::Half, outlet::Outlet, table::Table, tasks::ranges_of},
        mixed,
    };

    /// Small whole numbers, whose sums are exact in any order.
    fn drawn(seed: u64, count: usize) -> Vec<f32> {
        (0..count as u64).map(|at| (mixed(seed << 32 | at) % 15) as f32 - 7.0).collect()
    }

    fn product(
        [rows, inner, columns]: [usize; 3],
        lhs: impl Fn(usize, usize) -> f32,
        rhs: impl Fn(usize, usize) -> f32,
    ) -> Vec<f32> {
        (0..rows * columns)
            .map(|at| (0..inner).map(|step| lhs(at / columns, step) * rhs(step, at % columns)).sum())
            .collect()
    }

    #[test]
    fn each_engine_gives_the_three_products_for_any_shape() {
        for engine in Engine::all_and_plain() {
            for [rows, inner, columns] in [[1, 1, 1], [32, 32, 32], [70, 33, 65], [600, 64, 96], [601, 100, 7]] {
                let (x, weight, grad) = (drawn(0, rows * inner), drawn(1, inner * columns), drawn(2, rows * columns));
                let bits = [&x, &grad].map(|values| Vec::from_iter(values.iter().copied().map(brain_bits)));
                let source = |at: usize, width| Source::<f32> {
                    table: Table::of_halves(Half::Brain, &bits[at], width),
                    gate: None,
                };
                let tall = |lhs, width: usize, transposed: bool| {
                    let task =
                        Tall::new(engine, lhs, Matrix { data: &weight, width: columns }, transposed, [[0; 2]; 2]);
                    Outlet::new([rows, width], None).filled_in([SIDE, 2], &task).full()
                };
                let expected = product([rows, inner, columns], |i, k| x[i * inner + k], |k, j| weight[k * columns + j]);
                assert_eq!(tall(source(0, inner), columns, false), expected, "{engine:?}");
                let expected =
                    product([rows, columns, inner], |i, k| grad[i * columns + k], |k, j| weight[j * columns + k]);
                assert_eq!(tall(source(1, columns), inner, true), expected, "{engine:?}");

                let (pieces, factors) = (&ranges_of(rows, 320), [source(0, inner), source(1, columns)]);
                let expected = product([inner, rows, columns], |i, k| x[k * inner + i], |k, j| grad[k * columns + j]);
                assert_eq!(
                    summed(pieces, inner * columns, &Transposed { engine, factors, pieces }),
                    expected,
                    "{engine:?}"
                );
            }
        }
    }
}
