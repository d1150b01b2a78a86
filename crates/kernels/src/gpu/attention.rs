//! Fused attention. Every pass recomputes the weights from the destinations' statistics; the
//! formula of the gradients is in `cpu::attention`.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group, groups_for, vector_size},
    layout::{Index, Stage, UNROLL, Walk},
    math::{Mask, horizontal_sum, mask_arg, sum_over_lanes, zeros},
    softmax,
    softmax::{DELTA, SCORE, Statistics, slope_at, weight_of},
    spmm::{Sum, merge},
};
use crate::{
    index::Adjacency,
    kernel::{Attention, Lookup},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Pass {
    /// Sums the values at each destination.
    Forward,
    /// The gradients of the values and of the sources' scores.
    Sources,
    /// The gradient of the destinations' scores.
    Destinations,
}

#[cube(launch_unchecked)]
fn attend<F: Float, A: Float, O: Float, N: Size>(
    index: &[u32],
    table: &[Vector<F, N>],
    own: &[Vector<F, N>],
    src_scores: &[F],
    statistics: &[Statistics<A>],
    scratch: &mut [Vector<A, N>],
    out: &mut [Vector<O, N>],
    score_shares: &mut [A],
    walk: &Walk,
    heads: usize,
    run: usize,
    negative_slope: InputScalar,
    mask: &Mask,
    #[comptime] pass: Pass,
    #[comptime] drops: bool,
    #[comptime] together: usize,
    #[define(F, A, O)] _types: [ElemType; 3],
) {
    if walk.is_past_the_end() {
        terminate!();
    }
    let piece = walk.piece(index);
    let head = piece.column / run;
    let mut src_score = A::from_int(0);
    let mut at_dst = Statistics::<A>::new(A::from_int(0));
    if comptime!(pass == Pass::Sources) {
        src_score = A::cast_from(src_scores[piece.row * heads + head]);
    } else {
        at_dst = statistics[piece.row * heads + head];
    }

    let mut plain = zeros::<A, N>();
    let mut sloped = zeros::<A, N>();
    let mut deltas = A::from_int(0);
    let mut next = piece.start;
    while next < piece.end {
        #[unroll]
        for step in 0..UNROLL {
            let (position, counts) = (min(next + step, piece.end - 1), next + step < piece.end);
            let neighbor = index[walk.neighbors + position] as usize;
            if comptime!(pass == Pass::Sources) {
                at_dst = statistics[neighbor * heads + head];
            } else {
                src_score = A::cast_from(src_scores[neighbor * heads + head]);
            }
            let value = Vector::<A, N>::cast_from(table[neighbor * walk.vectors + piece.column]);
            let sum = src_score + at_dst.extract(SCORE);
            let slope = slope_at::<A>(sum, negative_slope.get::<A>());
            let mut weight = weight_of::<A>(sum * slope, at_dst);
            deltas += select(counts, weight * slope * at_dst.extract(DELTA), A::from_int(0));
            if drops {
                weight = mask.applied::<A>(index[walk.edge_ids + position] as usize * heads + head, weight);
            }
            let term = select(counts, value * Vector::new(weight), zeros::<A, N>());
            plain += term;
            sloped += term * Vector::new(slope);
        }
        next += UNROLL;
    }
    if comptime!(pass != Pass::Destinations) {
        if piece.is_partial {
            scratch[piece.in_scratch] = plain;
        } else {
            out[piece.in_output] = Vector::cast_from(plain);
        }
    }
    if comptime!(pass != Pass::Forward) {
        let share = horizontal_sum::<A, N>(sloped * Vector::cast_from(own[piece.in_output]));
        let once = select(piece.column == head * run, deltas, A::from_int(0));
        let sum = sum_over_lanes::<A>(select(piece.degree == 0, A::from_int(0), share - once), together);
        let shares = piece.in_scratch / together;
        if piece.in_scratch == shares * together {
            score_shares[shares] = sum;
        }
    }
}

/// Copies the statistics and fills in `DELTA`.
#[cube(launch_unchecked)]
fn fill_deltas<F: Float, A: Float, N: Size>(
    grad: &[Vector<F, N>],
    forward: &[Vector<A, N>],
    statistics: &[Statistics<A>],
    out: &mut [Statistics<A>],
    count: usize,
    run: usize,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let mut total = zeros::<A, N>();
    for column in ABSOLUTE_POS * run..(ABSOLUTE_POS + 1) * run {
        total += Vector::<A, N>::cast_from(grad[column]) * forward[column];
    }
    let mut filled = statistics[ABSOLUTE_POS];
    filled.insert(DELTA, horizontal_sum::<A, N>(total));
    out[ABSOLUTE_POS] = filled;
}

/// Adds up the shares of a head's threads, over all pieces of a row.
#[cube(launch_unchecked)]
fn sum_shares<F: Float, A: Float>(
    index: &[u32],
    shares: &[A],
    out: &mut [F],
    partial: usize,
    whole: usize,
    rows: usize,
    heads: usize,
    run: usize,
    #[define(F, A)] _types: [ElemType; 2],
) {
    let (number, head) = (ABSOLUTE_POS / heads, ABSOLUTE_POS % heads);
    if number >= rows {
        terminate!();
    }
    let record = partial + number;
    let first = select(number < whole, record, index[4 * record + 1] as usize);
    let end = select(number < whole, record + 1, index[4 * record + 2] as usize);
    let mut total = A::from_int(0);
    for piece in first..end {
        for column in 0..run {
            total += shares[(piece * heads + head) * run + column];
        }
    }
    out[index[4 * record] as usize * heads + head] = F::cast_from(total);
}

struct Passes<'a> {
    gpu: &'a Gpu,
    attention: &'a Attention,
    src_scores: &'a Buffer,
    statistics: &'a Buffer,
}

impl Passes<'_> {
    /// Gathers rows of `table` into `out`, and their dot products with `own` into `scores_grad`.
    fn run(
        &self,
        pass: Pass,
        index: &Index,
        [table, own]: [&Buffer; 2],
        out: Option<&Buffer>,
        scores_grad: Option<&Buffer>,
    ) {
        let Self { gpu, attention, src_scores, statistics } = *self;
        let (heads, wide) = (src_scores.width, table.wide_dtype());
        let size = vector_size(table.width / heads);
        let (run, types) = (table.width / heads / size, [table.element(), table.wide()]);
        let scratch = gpu.empty(out.map_or(0, |_| index.partial), table.width, wide);
        // The threads of a head that add up their shares within a plane.
        let together = scores_grad.and(gpu.plane_width()).map_or(1, |width| width.min(1 << run.trailing_zeros()));
        let shares = gpu.empty(scores_grad.map_or(0, |_| index.partial + index.whole), heads * run / together, wide);
        let (groups, walk) = index.walk_in(together, Stage::Edges, heads * run, table);
        let written = out.cloned().unwrap_or_else(|| gpu.empty(0, 0, table.dtype));
        // SAFETY: the ids in the index are below the inputs' row counts, and a pass writes only to
        // the buffers that were given rows for it.
        unsafe {
            attend::launch_unchecked(
                &gpu.client,
                groups,
                group(),
                size,
                index.words.arg(),
                table.arg(),
                own.arg(),
                src_scores.arg(),
                statistics.arg(),
                scratch.arg(),
                written.arg(),
                shares.arg(),
                walk,
                heads,
                run,
                InputScalar::new(attention.negative_slope, table.wide()),
                mask_arg(&attention.mask, table.wide()),
                pass,
                attention.mask.drops_any(),
                together,
                [table.element(), table.wide(), written.element()],
            )
        }
        if let Some(out) = out {
            merge(gpu, index, Sum::of(Lookup::Neighbor, table), &scratch, out);
        }
        if let Some(grad) = scores_grad {
            // SAFETY: the whole rows and the hubs are the rows of `grad`, and `shares` has every piece.
            unsafe {
                sum_shares::launch_unchecked(
                    &gpu.client,
                    groups_for(grad.rows * heads),
                    group(),
                    index.words.arg(),
                    shares.arg(),
                    grad.arg(),
                    index.partial,
                    index.whole,
                    grad.rows,
                    heads,
                    run / together,
                    types,
                )
            }
        }
    }
}

pub(super) fn forward(gpu: &Gpu, attention: &Attention, inputs: &[Buffer], outputs: &[Buffer]) {
    let ([values, src_scores, dst_scores], [out, statistics]) = (inputs, outputs) else { unreachable!("see `Kernel`") };
    let index = gpu.index(&attention.incoming);
    softmax::statistics(gpu, &index, src_scores, Some((dst_scores, attention.negative_slope)), statistics);
    Passes { gpu, attention, src_scores, statistics }.run(Pass::Forward, &index, [values; 2], Some(out), None);
}

pub(super) fn backward(gpu: &Gpu, attention: &Attention, outgoing: &Adjacency, inputs: &[Buffer], outputs: &[Buffer]) {
    let ([grad, values, src_scores, saved, out], [values_grad, src_grad, dst_grad]) = (inputs, outputs) else {
        unreachable!("see `Kernel`")
    };
    let statistics = &gpu.empty(saved.rows, saved.width, saved.dtype);
    let (length, count) = (values.width / src_scores.width, grad.rows * src_scores.width);
    // SAFETY: all four buffers have `count` heads.
    unsafe {
        fill_deltas::launch_unchecked(
            &gpu.client,
            groups_for(count),
            group(),
            vector_size(length),
            grad.arg(),
            out.arg(),
            saved.arg(),
            statistics.arg(),
            count,
            length / vector_size(length),
            [grad.element(), grad.wide()],
        )
    }
    let passes = Passes { gpu, attention, src_scores, statistics };
    passes.run(Pass::Sources, &gpu.index(outgoing), [grad, values], Some(values_grad), Some(src_grad));
    passes.run(Pass::Destinations, &gpu.index(&attention.incoming), [values, grad], None, Some(dst_grad));
}
