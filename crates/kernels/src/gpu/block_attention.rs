//! Attention over blocks. A thread takes one query, or one key for its gradients, and the threads of a block read the
//! other side's rows together.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group, groups_for, vector_size},
    math::{Mask, horizontal_sum, mask_arg, zeros},
};
use crate::{Endpoint, kernel::BlockAttention};

#[derive(CubeLaunch, CubeType)]
struct Pattern {
    blocks: usize,
    entries: usize,
    biases: usize,
    queries: usize,
    keys: usize,
}

#[cube]
impl Pattern {
    fn across(&self, index: &[u32], position: usize) -> usize {
        index[self.blocks + 1 + position] as usize
    }

    fn entry(&self, index: &[u32], position: usize) -> usize {
        index[self.blocks + 1 + self.entries + position] as usize
    }

    fn in_bias(&self, entry: usize, query: usize, key: usize) -> usize {
        (entry % self.biases * self.queries + query) * self.keys + key
    }

    fn in_mask(&self, entry: usize, query: usize, key: usize) -> usize {
        (entry * self.keys + key) * self.queries + query
    }
}

fn pattern_of(kernel: &BlockAttention, bias: &Buffer) -> PatternLaunch {
    PatternLaunch::new(kernel.rows.num_rows(), kernel.rows.num_edges(), bias.rows, kernel.sides[0], kernel.sides[1])
}

/// The size of a vector, and the vectors in a key and in a value.
fn vectors_of(kernel: &BlockAttention, inputs: &[Buffer]) -> (usize, [usize; 2]) {
    let widths = [&inputs[1], &inputs[2]].map(|rows| rows.width / kernel.sides[1]);
    let size = vector_size(widths[0] | widths[1]);
    (size, widths.map(|width| width / size))
}

#[cube]
fn own_row<A: Float, N: Size>(table: &[Vector<A, N>], #[comptime] width: usize) -> Array<Vector<A, N>> {
    let mut row = Array::<Vector<A, N>>::new(width);
    #[unroll]
    for column in 0..width {
        row[column] = table[ABSOLUTE_POS * width + column];
    }
    row
}

#[cube]
fn empty_row<A: Float, N: Size>(#[comptime] width: usize) -> Array<Vector<A, N>> {
    let mut row = Array::<Vector<A, N>>::new(width);
    #[unroll]
    for column in 0..width {
        row[column] = zeros::<A, N>();
    }
    row
}

#[cube]
fn dot<A: Float, N: Size>(
    own: &Array<Vector<A, N>>,
    table: &[Vector<A, N>],
    row: usize,
    #[comptime] width: usize,
) -> A {
    let mut total = zeros::<A, N>();
    #[unroll]
    for column in 0..width {
        total += own[column] * table[row * width + column];
    }
    horizontal_sum::<A, N>(total)
}

#[cube(launch_unchecked)]
fn attend<A: Float, N: Size>(
    index: &[u32],
    queries: &[Vector<A, N>],
    keys: &[Vector<A, N>],
    values: &[Vector<A, N>],
    bias: &[A],
    out: &mut [Vector<A, N>],
    statistics: &mut [A],
    pattern: &Pattern,
    mask: &Mask,
    #[comptime] d_key: usize,
    #[comptime] d_value: usize,
    #[define(A)] _type: ElemType,
) {
    let (block, own) = (ABSOLUTE_POS / pattern.queries, ABSOLUTE_POS % pattern.queries);
    if block >= pattern.blocks {
        terminate!();
    }
    let query = own_row::<A, N>(queries, d_key);
    let mut sums = empty_row::<A, N>(d_value);
    // A finite start gives weights of 0, not NaN, where all scores are minus infinity.
    let mut top = A::min_value();
    let mut total = A::from_int(0);
    for position in index[block] as usize..index[block + 1] as usize {
        let (first, entry) = (pattern.across(index, position) * pattern.keys, pattern.entry(index, position));
        for key in 0..pattern.keys {
            let score = bias[pattern.in_bias(entry, own, key)] + dot::<A, N>(&query, keys, first + key, d_key);
            let higher = select(score > top, score, top);
            let (shrink, power) = ((top - higher).exp(), (score - higher).exp());
            let weight = Vector::<A, N>::new(mask.applied::<A>(pattern.in_mask(entry, own, key), power));
            top = higher;
            total = total * shrink + power;
            #[unroll]
            for column in 0..d_value {
                sums[column] = sums[column] * Vector::new(shrink) + weight * values[(first + key) * d_value + column];
            }
        }
    }
    let inverse = select(total == A::from_int(0), A::from_int(0), A::from_int(1) / total);
    #[unroll]
    for column in 0..d_value {
        out[ABSOLUTE_POS * d_value + column] = sums[column] * Vector::new(inverse);
    }
    statistics[2 * ABSOLUTE_POS] = top;
    statistics[2 * ABSOLUTE_POS + 1] = inverse;
}

pub(super) fn forward(gpu: &Gpu, kernel: &BlockAttention, inputs: &[Buffer], outputs: &[Buffer]) {
    let (size, [d_key, d_value]) = vectors_of(kernel, inputs);
    // SAFETY: the ids in the index are below the inputs' numbers of blocks, and the outputs have a row for each query.
    unsafe {
        attend::launch_unchecked(
            &gpu.client,
            groups_for(kernel.rows.num_rows() * kernel.sides[0]),
            group(),
            size,
            gpu.compressed(&kernel.rows).arg(),
            inputs[0].arg(),
            inputs[1].arg(),
            inputs[2].arg(),
            inputs[3].arg(),
            outputs[0].arg(),
            outputs[1].arg(),
            pattern_of(kernel, &inputs[3]),
            mask_arg(&kernel.mask, inputs[0].wide()),
            d_key,
            d_value,
            inputs[0].element(),
        )
    }
}

/// Whose gradient a launch computes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Of {
    Queries,
    Keys,
    Values,
}

/// The queries and the keys are `scoring`, and the output's gradient and the values are `carried`.
#[cube(launch_unchecked)]
fn differentiate<A: Float, N: Size>(
    index: &[u32],
    own_scoring: &[Vector<A, N>],
    own_carried: &[Vector<A, N>],
    scoring: &[Vector<A, N>],
    carried: &[Vector<A, N>],
    bias: &[A],
    statistics: &[A],
    out: &mut [Vector<A, N>],
    pattern: &Pattern,
    mask: &Mask,
    side: usize,
    other_side: usize,
    #[comptime] d_key: usize,
    #[comptime] d_value: usize,
    #[comptime] of: Of,
    #[define(A)] _type: ElemType,
) {
    let (block, own) = (ABSOLUTE_POS / side, ABSOLUTE_POS % side);
    if block >= pattern.blocks {
        terminate!();
    }
    let width = comptime!(if of == Of::Values { d_value } else { d_key });
    let owns_queries = comptime!(of == Of::Queries);
    let first_row = own_row::<A, N>(own_scoring, d_key);
    let second_row = own_row::<A, N>(own_carried, d_value);
    let mut sums = empty_row::<A, N>(width);
    for position in index[block] as usize..index[block + 1] as usize {
        let (first, entry) = (pattern.across(index, position) * other_side, pattern.entry(index, position));
        for other in 0..other_side {
            let row = first + other;
            let (query, key) = (select(owns_queries, own, other), select(owns_queries, other, own));
            let at = 3 * select(owns_queries, ABSOLUTE_POS, row);
            let score = bias[pattern.in_bias(entry, query, key)] + dot::<A, N>(&first_row, scoring, row, d_key);
            let weight = (score - statistics[at]).exp() * statistics[at + 1];
            let kept = mask.applied::<A>(pattern.in_mask(entry, query, key), weight);
            if comptime!(of == Of::Values) {
                #[unroll]
                for column in 0..width {
                    sums[column] += Vector::new(kept) * carried[row * width + column];
                }
            } else {
                let slope = kept * dot::<A, N>(&second_row, carried, row, d_value) - weight * statistics[at + 2];
                #[unroll]
                for column in 0..width {
                    sums[column] += Vector::new(slope) * scoring[row * width + column];
                }
            }
        }
    }
    #[unroll]
    for column in 0..width {
        out[ABSOLUTE_POS * width + column] = sums[column];
    }
}

pub(super) fn backward(gpu: &Gpu, kernel: &BlockAttention, by: Endpoint, inputs: &[Buffer], outputs: &[Buffer]) {
    let (size, [d_key, d_value]) = vectors_of(kernel, inputs);
    let (of_rows, of_columns) = (([0, 4], kernel.sides[0]), ([1, 2], kernel.sides[1]));
    let (wanted, (ours, side), (theirs, other_side)) = match by {
        Endpoint::Dst => (&[Of::Queries][..], of_rows, of_columns),
        Endpoint::Src => (&[Of::Keys, Of::Values][..], of_columns, of_rows),
    };
    for (&of, out) in wanted.iter().zip(outputs) {
        // SAFETY: the ids in the index are below the other side's number of blocks, and `out` has a row for each thread.
        unsafe {
            differentiate::launch_unchecked(
                &gpu.client,
                groups_for(kernel.rows.num_rows() * side),
                group(),
                size,
                gpu.compressed(&kernel.rows).arg(),
                inputs[ours[0]].arg(),
                inputs[ours[1]].arg(),
                inputs[theirs[0]].arg(),
                inputs[theirs[1]].arg(),
                inputs[3].arg(),
                inputs[5].arg(),
                out.arg(),
                pattern_of(kernel, &inputs[3]),
                mask_arg(&kernel.mask, out.wide()),
                side,
                other_side,
                d_key,
                d_value,
                of,
                out.element(),
            )
        }
    }
}
