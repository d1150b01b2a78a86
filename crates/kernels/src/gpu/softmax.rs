//! Edge softmax: each node's maximum and sum first, then a pass over the edges in id order.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group, groups_for},
    layout::{Index, Stage, UNROLL, Walk},
};

/// A node's statistics are these four numbers for each head.
pub(super) type Statistics<A> = Vector<A, Const<4>>;
pub(super) const SCORE: usize = 0;
pub(super) const SHIFT: usize = 1;
/// In a hub's piece, the sum itself.
pub(super) const INVERSE_SUM: usize = 2;
pub(super) const DELTA: usize = 3;

/// The leaky ReLU's slope at `sum`.
#[cube]
pub(super) fn slope_at<A: Float>(sum: A, negative_slope: A) -> A {
    select(sum <= A::from_int(0), negative_slope, A::from_int(1))
}

#[cube]
pub(super) fn weight_of<A: Float>(score: A, statistics: Statistics<A>) -> A {
    (score - statistics.extract(SHIFT)).exp() * statistics.extract(INVERSE_SUM)
}

#[cube(launch_unchecked)]
fn row_statistics<F: Float, A: Float>(
    index: &[u32],
    scores: &[F],
    dst_scores: &[F],
    scratch: &mut [Statistics<A>],
    out: &mut [Statistics<A>],
    walk: &Walk,
    negative_slope: InputScalar,
    #[comptime] stage: Stage,
    #[comptime] additive: bool,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if walk.is_past_the_end() {
        terminate!();
    }
    let piece = walk.piece(index);
    let mut own = A::from_int(0);
    if additive {
        own = A::cast_from(dst_scores[piece.in_output]);
    }
    // A finite start gives weights of 0, not NaN, where all of a node's scores are minus infinity.
    let mut top = A::min_value();
    let mut total = A::from_int(0);
    let mut next = piece.start;
    while next < piece.end {
        #[unroll]
        for step in 0..UNROLL {
            let position = min(next + step, piece.end - 1);
            let mut count = A::from_int(1);
            let score = if comptime!(stage == Stage::Merge) {
                let part = scratch[position * walk.vectors + piece.column];
                count = part.extract(INVERSE_SUM);
                part.extract(SHIFT)
            } else if additive {
                let sum =
                    own + A::cast_from(scores[index[walk.neighbors + position] as usize * walk.vectors + piece.column]);
                sum * slope_at::<A>(sum, negative_slope.get::<A>())
            } else {
                A::cast_from(scores[index[walk.edge_ids + position] as usize * walk.vectors + piece.column])
            };
            let higher = select(score > top, score, top);
            total = total * (top - higher).exp()
                + select(next + step < piece.end, count * (score - higher).exp(), A::from_int(0));
            top = higher;
        }
        next += UNROLL;
    }
    let mut found = Statistics::<A>::new(own);
    found.insert(SHIFT, top);
    if piece.is_partial {
        found.insert(INVERSE_SUM, total);
        scratch[piece.in_scratch] = found;
    } else {
        found.insert(INVERSE_SUM, select(total <= A::from_int(0), total, A::from_int(1) / total));
        out[piece.in_output] = found;
    }
}

/// The statistics of the edges' `scores` or, given the destinations' scores and a slope, of the
/// leaky ReLU of those plus the sources' `scores`.
pub(super) fn statistics(gpu: &Gpu, index: &Index, scores: &Buffer, additive: Option<(&Buffer, f64)>, out: &Buffer) {
    let (scratch, (dst_scores, slope)) =
        (gpu.empty(index.partial, out.width, out.dtype), additive.unwrap_or((scores, 1.0)));
    for stage in [Stage::Edges, Stage::Merge].into_iter().take(1 + usize::from(index.hubs > 0)) {
        let (groups, walk) = index.walk(stage, scores.width, scores);
        // SAFETY: the ids in the index are below the scores' row counts, and both outputs have four
        // numbers for each head.
        unsafe {
            row_statistics::launch_unchecked(
                &gpu.client,
                groups,
                group(),
                index.words.arg(),
                scores.arg(),
                dst_scores.arg(),
                scratch.arg(),
                out.arg(),
                walk,
                InputScalar::new(slope, scores.wide()),
                stage,
                additive.is_some(),
                [scores.element(), scores.wide()],
            )
        }
    }
}

#[cube(launch_unchecked)]
fn edge_weights<F: Float, A: Float, N: Size>(
    ends: &[u32],
    edges: &[Vector<F, N>],
    grad: &[Vector<F, N>],
    statistics: &[Statistics<A>],
    totals: &[Vector<A, N>],
    out: &mut [Vector<F, N>],
    count: usize,
    vectors: usize,
    #[comptime] backward: bool,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let at_node = ends[ABSOLUTE_POS / vectors] as usize * vectors + ABSOLUTE_POS % vectors;
    let mut value = Vector::<A, N>::cast_from(edges[ABSOLUTE_POS]);
    if backward {
        value *= Vector::cast_from(grad[ABSOLUTE_POS]) - totals[at_node];
    } else {
        #[unroll]
        for lane in 0..N::value() {
            value.insert(lane, weight_of::<A>(value.extract(lane), statistics[at_node * N::value() + lane]));
        }
    }
    out[ABSOLUTE_POS] = Vector::cast_from(value);
}

/// The weights from the scores and statistics or, given `grad`, the gradient from the weights and totals.
pub(super) fn per_edge(gpu: &Gpu, ends: &Buffer, edges: &Buffer, grad: Option<&Buffer>, nodes: &Buffer, out: &Buffer) {
    let [size, _] = edges.vector_sizes(None);
    let (count, vectors) = (edges.rows * edges.width / size, edges.width / size);
    // SAFETY: there is an end for each edge, below the row count of `nodes`.
    unsafe {
        edge_weights::launch_unchecked(
            &gpu.client,
            groups_for(count),
            group(),
            size,
            ends.arg(),
            edges.arg(),
            grad.unwrap_or(edges).arg(),
            nodes.arg(),
            nodes.arg(),
            out.arg(),
            count,
            vectors,
            grad.is_some(),
            [edges.element(), edges.wide()],
        )
    }
}

pub(super) fn forward(gpu: &Gpu, index: &Index, ends: &Buffer, scores: &Buffer, out: &Buffer) {
    let nodes = gpu.empty(index.whole + index.hubs, 4 * scores.width, scores.wide_dtype());
    statistics(gpu, index, scores, None, &nodes);
    per_edge(gpu, ends, scores, None, &nodes, out);
}
