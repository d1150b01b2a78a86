//! SpMM with max or min. A winner is an edge's id, as a `u32` at the start of its buffer.

use burn::tensor::{DType, TensorData};
use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group},
    layout::{Index, Stage, UNROLL, Walk},
    math::{is_better, zeros},
    spmm::{Operands, Sum},
};
use crate::Reduce;

#[cube(launch_unchecked)]
fn extreme_rows<F: Float, O: Float, A: Float, N: Size>(
    index: &[u32],
    values: &[Vector<F, N>],
    scratch: &mut [Vector<A, N>],
    scratch_winners: &mut [Vector<u32, N>],
    out: &mut [Vector<O, N>],
    winners: &mut [Vector<u32, N>],
    walk: &Walk,
    operands: &Operands,
    #[comptime] stage: Stage,
    #[comptime] largest: bool,
    #[define(F, O, A)] _types: [ElemType; 3],
) {
    if walk.is_past_the_end() {
        terminate!();
    }
    let piece = walk.piece(index);
    let mut best = zeros::<A, N>();
    let mut winner = Vector::<u32, N>::new(0u32);
    let mut next = piece.start;
    while next < piece.end {
        #[unroll]
        for step in 0..UNROLL {
            let position = min(next + step, piece.end - 1);
            let row = operands.value_row(index, position, stage);
            let message = Vector::<A, N>::cast_from(values[row * walk.vectors + piece.column]);
            #[unroll]
            for lane in 0..N::value() {
                let (new, old) = (message.extract(lane), best.extract(lane));
                let wins = select(position == piece.start, true, is_better::<A>(new, old, largest));
                best.insert(lane, select(wins, new, old));
                winner.insert(lane, select(wins, position as u32, winner.extract(lane)));
            }
        }
        next += UNROLL;
    }
    #[unroll]
    for lane in 0..N::value() {
        let position = winner.extract(lane) as usize;
        if comptime!(stage == Stage::Merge) {
            winner.insert(lane, scratch_winners[position * walk.vectors + piece.column].extract(lane));
        } else {
            winner.insert(lane, index[walk.edge_ids + position]);
        }
    }
    if piece.is_partial {
        scratch[piece.in_scratch] = best;
        scratch_winners[piece.in_scratch] = winner;
    } else {
        out[piece.in_output] = Vector::cast_from(best);
        winners[piece.in_output] = winner;
    }
}

/// The edge that each of the kernel's winners stands for.
pub(crate) fn winning_edges(winners: &TensorData) -> Vec<u32> {
    winners.as_bytes().as_chunks().0[..winners.num_elements()].iter().map(|&word| u32::from_ne_bytes(word)).collect()
}

pub(super) fn reduce(gpu: &Gpu, index: &Index, messages: Sum, out: &Buffer, winners: &Buffer) {
    let [scratch, scratch_winners] =
        [out.wide_dtype(), DType::U32].map(|dtype| gpu.empty(index.partial, out.width, dtype));
    let launch = |stage: Stage, messages: Sum, scratch: &Buffer| {
        let (values, [size, _]) = (messages.values.1, messages.vector_sizes());
        let (groups, walk) = index.walk(stage, values.width / size, values);
        // SAFETY: as for a sum. A row without edges reads the id at position 0, and there is an edge.
        unsafe {
            extreme_rows::launch_unchecked(
                &gpu.client,
                groups,
                group(),
                size,
                index.words.arg(),
                values.arg(),
                scratch.arg(),
                scratch_winners.arg(),
                out.arg(),
                winners.arg(),
                walk,
                messages.operands(index),
                stage,
                messages.reduce == Reduce::Max,
                [values.element(), out.element(), values.wide()],
            )
        }
    };
    launch(Stage::Edges, messages, &scratch);
    if index.hubs > 0 {
        launch(Stage::Merge, messages.merging(&scratch), &gpu.empty(0, 0, scratch.dtype));
    }
}
