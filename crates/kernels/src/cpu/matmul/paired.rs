//! Products of bf16 on an [`Engine`]. Both factors are copied into its layout, with zeros up to its sizes.

use std::ops::Range;

use pulp::Simd;

use super::{
    super::{halves::brain_bits, matrix::Matrix, simd::Real, tasks::Task},
    Source,
    engine::{Engine, PAIRS, SIDE},
};

/// The rows of a transposed product that are multiplied at once.
const DEPTH: usize = 256;

#[inline(always)]
fn bits<T: Real>(value: T) -> u16 {
    brain_bits(value.widened() as f32)
}

fn pairs_in(length: usize) -> usize {
    length.div_ceil(2).next_multiple_of(PAIRS)
}

/// For each [`SIDE`] columns, a row of words for each pair of rows.
#[inline(always)]
fn in_panels<T: Real>(matrix: Matrix<T>, panels: &mut Vec<u32>) {
    let pairs = pairs_in(matrix.rows());
    panels.clear();
    panels.resize(matrix.width.next_multiple_of(SIDE) * pairs, 0);
    for (row, values) in matrix.data.chunks_exact(matrix.width).enumerate() {
        for (panel, values) in values.chunks(SIDE).enumerate() {
            let words = &mut panels[(panel * pairs + row / 2) * SIDE..];
            words.iter_mut().zip(values).for_each(|(word, &value)| *word |= u32::from(bits(value)) << (16 * (row % 2)));
        }
    }
}

/// Adds the product of [`SIDE`] rows and all `panels` to as many rows of `out`.
#[inline(always)]
fn add_rows(running: &super::engine::Running, lhs: &[u32], panels: &[u32], out: &mut [f32]) {
    let stride = out.len() / SIDE;
    for (first, panel) in (0..).step_by(SIDE).zip(panels.chunks_exact(lhs.len())) {
        running.add_product(lhs, panel, &mut out[first..], stride);
    }
}

/// Takes the padding off the rows of `sums`.
#[inline(always)]
fn unpad<T: Real>(sums: &[f32], columns: usize, out: &mut [T]) {
    for (out, sums) in out.chunks_exact_mut(columns).zip(sums.chunks_exact(columns.next_multiple_of(SIDE))) {
        out.iter_mut().zip(sums).for_each(|(out, &sum)| *out = T::of(sum.into()));
    }
}

/// It takes up to [`SIDE`] rows at a time.
pub(super) struct Tall<'a, T> {
    engine: Engine,
    lhs: Source<'a, T>,
    panels: Vec<u32>,
    columns: usize,
}

impl<'a, T: Real> Tall<'a, T> {
    pub fn new(engine: Engine, lhs: Source<'a, T>, rhs: Matrix<T>, transposed: bool) -> Self {
        let turned = transposed
            .then(|| Vec::from_iter((0..rhs.width).flat_map(|row| rhs.data[row..].iter().step_by(rhs.width).copied())));
        let (rhs, mut panels) = (turned.as_ref().map_or(rhs, |data| Matrix { data, width: rhs.rows() }), Vec::new());
        in_panels(rhs, &mut panels);
        Self { engine, lhs, panels, columns: rhs.width }
    }
}

impl<T: Real> Task<T, 1> for Tall<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (mut scratch, pairs) = (Vec::new(), pairs_in(self.lhs.table.width));
        let (lhs, mut words) = (self.lhs.rows(simd, rows, &mut scratch), vec![0u32; SIDE * pairs]);
        for (words, values) in words.chunks_exact_mut(pairs).zip(lhs.data.chunks_exact(lhs.width)) {
            bytemuck::cast_slice_mut::<_, u16>(words)
                .iter_mut()
                .zip(values)
                .for_each(|(half, &value)| *half = bits(value));
        }
        let mut sums = vec![0.0; SIDE * self.columns.next_multiple_of(SIDE)];
        self.engine.with(|running| add_rows(running, &words, &self.panels, &mut sums));
        unpad(&sums, self.columns, out);
    }
}

/// The product over each of `pieces` of the rows.
pub(super) struct Transposed<'a, T> {
    pub engine: Engine,
    pub factors: [Source<'a, T>; 2],
    pub pieces: &'a [Range<usize>],
}

impl<T: Real> Task<T, 1> for Transposed<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, piece: Range<usize>, [out]: [&mut [T]; 1]) {
        let (piece, [height, stride]) =
            (&self.pieces[piece.start], self.factors.map(|factor| factor.table.width.next_multiple_of(SIDE)));
        let (mut sums, mut scratch, [left, right]) =
            (vec![0.0; height * stride], Vec::new(), &mut [Vec::new(), Vec::new()]);
        for top in piece.clone().step_by(DEPTH) {
            let rows = top..piece.end.min(top + DEPTH);
            in_panels(self.factors[0].rows(simd, rows.clone(), &mut scratch), left);
            in_panels(self.factors[1].rows(simd, rows.clone(), &mut scratch), right);
            let (pairs, mut turned) = (pairs_in(rows.len()), vec![0; SIDE * pairs_in(rows.len())]);
            self.engine.with(|running| {
                for (panel, sums) in left.chunks_exact(SIDE * pairs).zip(sums.chunks_exact_mut(SIDE * stride)) {
                    for (column, row) in turned.chunks_exact_mut(pairs).enumerate() {
                        row.iter_mut().zip(panel.chunks_exact(SIDE)).for_each(|(word, words)| *word = words[column]);
                    }
                    add_rows(running, &turned, right, sums);
                }
            });
        }
        unpad(&sums, self.factors[1].table.width, out);
    }
}

#[cfg(test)]
mod tests {
    use super::{super::summed, *};
    use crate::{
        cpu::{outlet::Outlet, tasks::ranges_of},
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
            for [rows, inner, columns] in [[1, 1, 1], [32, 32, 32], [70, 33, 65], [601, 100, 7]] {
                let (x, weight, grad) = (drawn(0, rows * inner), drawn(1, inner * columns), drawn(2, rows * columns));
                let source = |data, width| Source { table: Matrix { data, width }.into(), gate: None };
                let tall = |lhs, width: usize, transposed: bool| {
                    let task = Tall::new(engine, lhs, Matrix { data: &weight, width: columns }, transposed);
                    Outlet::new([rows, width], None).filled_in([SIDE, 2], &task).full()
                };
                let expected = product([rows, inner, columns], |i, k| x[i * inner + k], |k, j| weight[k * columns + j]);
                assert_eq!(tall(source(&x, inner), columns, false), expected, "{engine:?}");
                let expected =
                    product([rows, columns, inner], |i, k| grad[i * columns + k], |k, j| weight[j * columns + k]);
                assert_eq!(tall(source(&grad, columns), inner, true), expected, "{engine:?}");

                let (pieces, factors) = (&ranges_of(rows, 320), [source(&x, inner), source(&grad, columns)]);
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
