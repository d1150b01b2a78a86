//! SpMM with sum or mean. It also merges the pieces of hubs for other kernels.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group},
    layout::{Index, Stage, UNROLL, Walk},
    math::{apply, where_won, zeros},
};
use crate::{Binary, Reduce, kernel::Lookup};

#[derive(Clone, Copy)]
pub(super) struct Sum<'a> {
    pub values: (Lookup, &'a Buffer),
    pub weights: Option<((Binary, Lookup), &'a Buffer)>,
    /// A factor for each row of the result.
    pub scales: Option<&'a Buffer>,
    /// It is added last.
    pub bias: Option<&'a Buffer>,
    /// Beside the values: an element counts only for the edge that this names.
    pub winners: Option<&'a Buffer>,
    pub reduce: Reduce,
}

impl<'a> Sum<'a> {
    pub fn of(lookup: Lookup, values: &'a Buffer) -> Self {
        Self { values: (lookup, values), weights: None, scales: None, bias: None, winners: None, reduce: Reduce::Sum }
    }

    /// The same reduction over the results of the hubs' pieces.
    pub fn merging(self, scratch: &'a Buffer) -> Self {
        Self { scales: self.scales, bias: self.bias, reduce: self.reduce, ..Self::of(Lookup::Edge, scratch) }
    }

    /// A kernel needs a buffer for an absent operand too, and never reads it.
    fn weights_or_values(&self) -> &Buffer {
        self.weights.map_or(self.values.1, |(_, weights)| weights)
    }

    pub fn vector_sizes(&self) -> [usize; 2] {
        self.values.1.vector_sizes(Some(self.weights_or_values()))
    }

    pub fn operands(&self, index: &Index) -> OperandsLaunch {
        let ([size, weight_size], (lookup, values)) = (self.vector_sizes(), self.values);
        let weight_ids = index.start_of(self.weights.map_or(lookup, |((_, lookup), _)| lookup));
        let weight_vectors = self.weights_or_values().width / weight_size;
        OperandsLaunch::new(index.start_of(lookup), weight_ids, weight_vectors, values.width / size / weight_vectors)
    }

    fn op(&self) -> Option<Binary> {
        self.weights.map(|((op, _), _)| op)
    }
}

/// Where an edge finds its value and its weight.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Operands {
    value_ids: usize,
    weight_ids: usize,
    weight_vectors: usize,
    /// The vectors of values that share one of weights.
    run: usize,
}

#[cube]
impl Operands {
    pub fn value_row(&self, index: &[u32], position: usize, #[comptime] stage: Stage) -> usize {
        if comptime!(stage == Stage::Merge) { position } else { index[self.value_ids + position] as usize }
    }

    fn weighted<W: Float, A: Float, N: Size, M: Size>(
        &self,
        value: Vector<A, N>,
        index: &[u32],
        weights: &[Vector<W, M>],
        position: usize,
        weight_column: usize,
        #[comptime] op: Option<Binary>,
    ) -> Vector<A, N> {
        if comptime!(op.is_some()) {
            let weight = weights[index[self.weight_ids + position] as usize * self.weight_vectors + weight_column];
            apply::<A, N>(value, Vector::cast_from(weight), comptime!(op.unwrap()))
        } else {
            value
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    stage: Stage,
    op: Option<Binary>,
    masked: bool,
    scaled: bool,
    mean: bool,
    biased: bool,
}

#[cube(launch_unchecked)]
fn sum_rows<F: Float, W: Float, B: Float, O: Float, A: Float, N: Size, M: Size>(
    index: &[u32],
    values: &[Vector<F, N>],
    weights: &[Vector<W, M>],
    winners: &[Vector<u32, N>],
    scales: &[A],
    bias: &[Vector<B, N>],
    scratch: &mut [Vector<A, N>],
    out: &mut [Vector<O, N>],
    walk: &Walk,
    operands: &Operands,
    #[comptime] variant: Variant,
    #[define(F, W, B, O, A)] _types: [ElemType; 5],
) {
    if walk.is_past_the_end() {
        terminate!();
    }
    let piece = walk.piece(index);
    let weight_column = piece.column / operands.run;
    let mut total = zeros::<A, N>();
    let mut next = piece.start;
    while next < piece.end {
        #[unroll]
        for step in 0..UNROLL {
            let position = min(next + step, piece.end - 1);
            let at = operands.value_row(index, position, variant.stage) * walk.vectors + piece.column;
            let value = Vector::cast_from(values[at]);
            let mut term = operands.weighted::<W, A, N, M>(value, index, weights, position, weight_column, variant.op);
            if variant.masked {
                term = where_won::<A, N>(term, winners[at], index[walk.edge_ids + position]);
            }
            total += select(next + step < piece.end, term, zeros::<A, N>());
        }
        next += UNROLL;
    }
    if piece.is_partial {
        scratch[piece.in_scratch] = total;
    } else {
        if variant.scaled {
            total *= Vector::new(scales[piece.row]);
        }
        if variant.mean {
            total /= Vector::new(A::cast_from(max(piece.degree, 1usize)));
        }
        if variant.biased {
            total += Vector::cast_from(bias[piece.column]);
        }
        out[piece.in_output] = Vector::cast_from(total);
    }
}

fn launch(gpu: &Gpu, index: &Index, stage: Stage, sum: Sum, scratch: &Buffer, out: &Buffer) {
    let (values, weights, [size, weight_size]) = (sum.values.1, sum.weights_or_values(), sum.vector_sizes());
    let (groups, walk) = index.walk(stage, values.width / size, values);
    let (masked, scaled, mean) = (sum.winners.is_some(), sum.scales.is_some(), sum.reduce == Reduce::Mean);
    // SAFETY: the ids in the index are below the operands' row counts, and `scratch` has a row for
    // each partial piece.
    unsafe {
        sum_rows::launch_unchecked(
            &gpu.client,
            groups,
            group(),
            size,
            weight_size,
            index.words.arg(),
            values.arg(),
            weights.arg(),
            sum.winners.unwrap_or(values).arg(),
            sum.scales.unwrap_or(values).arg(),
            sum.bias.unwrap_or(values).arg(),
            scratch.arg(),
            out.arg(),
            walk,
            sum.operands(index),
            Variant { stage, op: sum.op(), masked, scaled, mean, biased: sum.bias.is_some() },
            [values.element(), weights.element(), sum.bias.unwrap_or(values).element(), out.element(), values.wide()],
        )
    }
}

/// Completes the hubs' rows of `out` from the sums of their pieces.
pub(super) fn merge(gpu: &Gpu, index: &Index, sum: Sum, scratch: &Buffer, out: &Buffer) {
    if index.hubs > 0 {
        launch(gpu, index, Stage::Merge, sum.merging(scratch), &gpu.empty(0, 0, scratch.dtype), out);
    }
}

pub(super) fn sum(gpu: &Gpu, index: &Index, sum: Sum, out: &Buffer) {
    let scratch = gpu.empty(index.partial, out.width, out.wide_dtype());
    launch(gpu, index, Stage::Edges, sum, &scratch, out);
    merge(gpu, index, sum, &scratch, out);
}
