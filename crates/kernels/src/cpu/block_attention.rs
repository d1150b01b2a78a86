//! Attention over blocks, with one block of scores at a time.
//!
//! A task owns blocks of queries, or of keys for their gradients. It transposes its own block once, so that its rows
//! fill the lanes of a vector: the other side is then read where it lies, and the softmax sums across no lanes.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    simd::{Real, Vector},
    tasks::{Task, fill, of_edges},
    transposed::Transposed,
};
use crate::{Endpoint, kernel::BlockAttention, memory::prefetch_run};

/// The multiply-adds of one product in a task.
const TASK_WORK: usize = 1 << 21;

struct Blocks<'a, T> {
    kernel: &'a BlockAttention,
    inputs: &'a [Matrix<'a, T>],
    /// `Dst` where the task owns queries.
    by: Endpoint,
}

impl<T: Real> Blocks<'_, T> {
    /// The rows in an own block and in one of the other side, and the widths of a key and of a value.
    fn sizes(&self) -> [usize; 4] {
        let [queries, keys] = self.kernel.sides;
        let [own, other] = if self.by == Endpoint::Dst { [queries, keys] } else { [keys, queries] };
        [own, other, self.inputs[1].width / keys, self.inputs[2].width / keys]
    }

    fn tasks(&self) -> Vec<Range<usize>> {
        of_edges(&self.kernel.rows, (TASK_WORK / self.inputs[1].width / self.kernel.sides[0]).max(4))
    }

    /// The other side's block and the entry at a position. It asks for the next one's blocks of `tables`.
    #[inline(always)]
    fn entry(&self, position: usize, tables: [Matrix<T>; 2]) -> [usize; 2] {
        let (rows, bias) = (&self.kernel.rows, self.inputs[3]);
        if let Some(&next) = rows.neighbors().get(position + 1) {
            let entry = rows.edge_ids()[position + 1] as usize % bias.rows();
            for (table, block) in [(tables[0], next as usize), (tables[1], next as usize), (bias, entry)] {
                prefetch_run(table.data, block * table.width, table.width);
            }
        }
        [rows.neighbors()[position] as usize, rows.edge_ids()[position] as usize]
    }

    /// Starts the scores from the entry's bias, and sets what dropout multiplies each weight by.
    #[inline(always)]
    fn start<S: Simd>(&self, entry: usize, scores: &mut Transposed<T, S>, kept: &mut Transposed<T, S>) {
        let (&BlockAttention { sides: [queries, keys], mask, .. }, bias) = (self.kernel, self.inputs[3]);
        let bias = bias.row(entry % bias.rows());
        if self.by == Endpoint::Dst {
            scores.load(bias);
        } else {
            scores
                .elements_mut()
                .zip(bias.chunks_exact(keys))
                .for_each(|(lanes, row)| lanes[..keys].copy_from_slice(row));
        }
        if mask.drops_any() {
            let [down, along] = if self.by == Endpoint::Dst { [queries, 1] } else { [1, queries] };
            for (row, lanes) in kept.elements_mut().enumerate() {
                for (lane, factor) in lanes.iter_mut().enumerate() {
                    let position = entry * queries * keys + row * down + lane * along;
                    *factor = if mask.keeps(position as u32) { T::of(mask.scale) } else { T::zero() };
                }
            }
        }
    }
}

struct Forward<'a, T>(Blocks<'a, T>);

impl<T: Real> Task<T, 2> for Forward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, blocks: Range<usize>, [out, statistics]: [&mut [T]; 2]) {
        let (inputs, [own, other, d_key, d_value]) = (self.0.inputs, self.0.sizes());
        let [mut queries, mut sums, mut scores, mut running] =
            [d_key, d_value, other, 2].map(|width| Transposed::new(simd, [own, width], T::zero()));
        let (mut kept, vector) = (Transposed::new(simd, [own, other], T::one()), |it| Vector::<T, S>(it, simd));
        let (zero, mut factors) = (Vector::zero(simd), running.vectors().next().expect("it has two rows").to_vec());
        for (at, block) in blocks.enumerate() {
            queries.load(inputs[0].row(block));
            let [tops, totals] = running.halves();
            // A finite start gives weights of 0, not NaN, where all scores are minus infinity.
            tops.fill(Vector::splat(simd, T::min_value()).0);
            for position in self.0.kernel.rows.span(block) {
                let [column, entry] = self.0.entry(position, [inputs[1], inputs[2]]);
                self.0.start(entry, &mut scores, &mut kept);
                scores.add_product(inputs[1].row(column), false, &queries);
                for (lane, ((top, total), shrink)) in tops.iter_mut().zip(&mut *totals).zip(&mut factors).enumerate() {
                    let mut higher = vector(*top);
                    for row in scores.vectors() {
                        higher = higher.max(vector(row[lane]));
                    }
                    *shrink = (vector(*top) - higher).exp_nonpositive().0;
                    let mut sum = vector(*total) * vector(*shrink);
                    for (row, kept) in scores.vectors_mut().zip(kept.vectors()) {
                        let power = (vector(row[lane]) - higher).exp_nonpositive();
                        (sum, row[lane]) = (sum + power, (power * vector(kept[lane])).0);
                    }
                    (*top, *total) = (higher.0, sum.0);
                }
                sums.scale(&factors);
                sums.add_product(inputs[2].row(column), true, &scores);
            }
            for total in &mut *totals {
                *total = vector(*total).if_equal(zero, zero, Vector::splat(simd, T::one()) / vector(*total)).0;
            }
            sums.scale(totals);
            sums.unload(&mut out[at * own * d_value..][..own * d_value]);
            running.unload(&mut statistics[at * own * 2..][..own * 2]);
        }
    }
}

pub(super) fn forward<T: Real>(kernel: &BlockAttention, inputs: &[Matrix<T>]) -> [Vec<T>; 2] {
    let blocks = Blocks { kernel, inputs, by: Endpoint::Dst };
    let [own, .., d_value] = blocks.sizes();
    fill(blocks.tasks(), [own * d_value, own * 2], &Forward(blocks))
}

/// The queries are to the keys as the output's gradient is to the values, so one task serves both ways.
struct Backward<'a, T>(Blocks<'a, T>);

impl<T: Real> Task<T, 2> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, blocks: Range<usize>, [out, of_values]: [&mut [T]; 2]) {
        let (&[queries, keys, values, _, grad, statistics], [own, other, d_key, d_value]) =
            (self.0.inputs, self.0.sizes())
        else {
            unreachable!("the kernel has six inputs")
        };
        let owns_queries = self.0.by == Endpoint::Dst;
        let [ours, theirs] =
            if owns_queries { [[queries, grad], [keys, values]] } else { [[keys, values], [queries, grad]] };
        let [mut scoring, mut carried, mut sums, mut value_sums, mut three, mut weights, mut slopes] =
            [d_key, d_value, d_key, d_value, 3, other, other]
                .map(|width| Transposed::new(simd, [own, width], T::zero()));
        let (mut kept, vector) = (Transposed::new(simd, [own, other], T::one()), |it| Vector::<T, S>(it, simd));
        for (at, block) in blocks.enumerate() {
            scoring.load(ours[0].row(block));
            carried.load(ours[1].row(block));
            if owns_queries {
                three.load(statistics.row(block));
            }
            for position in self.0.kernel.rows.span(block) {
                let [across, entry] = self.0.entry(position, theirs);
                self.0.start(entry, &mut weights, &mut kept);
                weights.add_product(theirs[0].row(across), false, &scoring);
                slopes.data_mut().fill(T::zero());
                slopes.add_product(theirs[1].row(across), false, &carried);
                let mut own_three = three.vectors();
                let own_three: [_; 3] = std::array::from_fn(|_| own_three.next().expect("it has three rows"));
                let rows = weights.vectors_mut().zip(slopes.vectors_mut()).zip(kept.vectors());
                for (row, ((weights, slopes), kept)) in rows.enumerate() {
                    let of_row = if owns_queries { &[T::zero(); 3] } else { &statistics.row(across)[3 * row..][..3] };
                    for (lane, ((weight, slope), &factor)) in weights.iter_mut().zip(slopes).zip(kept).enumerate() {
                        let [top, inverse, mean_slope] = match owns_queries {
                            true => {
                                [vector(own_three[0][lane]), vector(own_three[1][lane]), vector(own_three[2][lane])]
                            }
                            false => [
                                Vector::splat(simd, of_row[0]),
                                Vector::splat(simd, of_row[1]),
                                Vector::splat(simd, of_row[2]),
                            ],
                        };
                        let share = (vector(*weight) - top).exp_nonpositive() * inverse;
                        *slope = (share * (vector(*slope) * vector(factor) - mean_slope)).0;
                        *weight = (share * vector(factor)).0;
                    }
                }
                sums.add_product(theirs[0].row(across), true, &slopes);
                if !owns_queries {
                    value_sums.add_product(theirs[1].row(across), true, &weights);
                }
            }
            sums.unload(&mut out[at * own * d_key..][..own * d_key]);
            if !owns_queries {
                value_sums.unload(&mut of_values[at * own * d_value..][..own * d_value]);
            }
        }
    }
}

pub(super) fn backward<T: Real>(kernel: &BlockAttention, by: Endpoint, inputs: &[Matrix<T>]) -> Vec<Vec<T>> {
    let blocks = Blocks { kernel, inputs, by };
    let [own, _, d_key, d_value] = blocks.sizes();
    let widths = [own * d_key, if by == Endpoint::Src { own * d_value } else { 0 }];
    fill(blocks.tasks(), widths, &Backward(blocks)).into()
}
