//! GATv2's scores, and the sums for their gradients.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group, groups_for, vector_size},
    layout::{Stage, Walk},
    math::{horizontal_sum, zeros},
    spmm::{Sum, merge},
};
use crate::kernel::{LeakySum, Lookup};

#[cube]
fn slopes<A: Float, N: Size>(sums: Vector<A, N>, negative_slope: A) -> Vector<A, N> {
    select_many(sums.less_equal(&zeros::<A, N>()), Vector::new(negative_slope), Vector::new(A::from_int(1)))
}

/// A thread takes one head of one edge.
#[cube(launch_unchecked)]
fn score_edges<F: Float, A: Float, N: Size>(
    index: &[u32],
    owners: &[u32],
    neighbors: &[Vector<F, N>],
    own: &[Vector<F, N>],
    vectors: &[Vector<F, N>],
    out: &mut [F],
    neighbor_ids: usize,
    edge_ids: usize,
    edges: usize,
    heads: usize,
    run: usize,
    negative_slope: InputScalar,
    #[define(F, A)] _types: [ElemType; 2],
) {
    let (position, head) = (ABSOLUTE_POS / heads, ABSOLUTE_POS % heads);
    if position >= edges {
        terminate!();
    }
    let left = (index[neighbor_ids + position] as usize * heads + head) * run;
    let right = (owners[position] as usize * heads + head) * run;
    let mut total = zeros::<A, N>();
    for column in 0..run {
        let sum = Vector::<A, N>::cast_from(neighbors[left + column]) + Vector::cast_from(own[right + column]);
        total += sum * slopes::<A, N>(sum, negative_slope.get::<A>()) * Vector::cast_from(vectors[head * run + column]);
    }
    out[index[edge_ids + position] as usize * heads + head] = F::cast_from(horizontal_sum::<A, N>(total));
}

pub(super) fn scores(gpu: &Gpu, sum: &LeakySum, [neighbors, own, vectors]: [&Buffer; 3], out: &Buffer) {
    let (index, size) = (gpu.index(&sum.rows), vector_size(vectors.width));
    // SAFETY: the ids in the index are below the inputs' row counts, and `out` has a row for each edge.
    unsafe {
        score_edges::launch_unchecked(
            &gpu.client,
            groups_for(out.rows * out.width),
            group(),
            size,
            index.words.arg(),
            gpu.owners(&sum.rows).arg(),
            neighbors.arg(),
            own.arg(),
            vectors.arg(),
            out.arg(),
            index.start_of(Lookup::Neighbor),
            index.start_of(Lookup::Edge),
            out.rows,
            out.width,
            vectors.width / size,
            InputScalar::new(sum.negative_slope, own.wide()),
            [own.element(), own.wide()],
        )
    }
}

#[cube(launch_unchecked)]
fn sum_slopes<F: Float, A: Float, N: Size>(
    index: &[u32],
    neighbors: &[Vector<F, N>],
    own: &[Vector<F, N>],
    grad: &[F],
    scratch: &mut [Vector<A, N>],
    out: &mut [Vector<F, N>],
    walk: &Walk,
    heads: usize,
    run: usize,
    negative_slope: InputScalar,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if walk.is_past_the_end() {
        terminate!();
    }
    let piece = walk.piece(index);
    let (head, here) = (piece.column / run, Vector::<A, N>::cast_from(own[piece.in_output]));
    let mut total = zeros::<A, N>();
    for position in piece.start..piece.end {
        let there = neighbors[index[walk.neighbors + position] as usize * walk.vectors + piece.column];
        let weight = A::cast_from(grad[index[walk.edge_ids + position] as usize * heads + head]);
        total += slopes::<A, N>(here + Vector::cast_from(there), negative_slope.get::<A>()) * Vector::new(weight);
    }
    if piece.is_partial {
        scratch[piece.in_scratch] = total;
    } else {
        out[piece.in_output] = Vector::cast_from(total);
    }
}

pub(super) fn slope_sums(gpu: &Gpu, sum: &LeakySum, [neighbors, own, grad]: [&Buffer; 3], out: &Buffer) {
    let (index, size) = (gpu.index(&sum.rows), vector_size(own.width / grad.width));
    let scratch = gpu.empty(index.partial, out.width, out.wide_dtype());
    let (groups, walk) = index.walk(Stage::Edges, own.width / size, neighbors);
    // SAFETY: the ids in the index are below the inputs' row counts, and `scratch` has a row for
    // each partial piece.
    unsafe {
        sum_slopes::launch_unchecked(
            &gpu.client,
            groups,
            group(),
            size,
            index.words.arg(),
            neighbors.arg(),
            own.arg(),
            grad.arg(),
            scratch.arg(),
            out.arg(),
            walk,
            grad.width,
            own.width / grad.width / size,
            InputScalar::new(sum.negative_slope, own.wide()),
            [own.element(), own.wide()],
        )
    }
    merge(gpu, &index, Sum::of(Lookup::Neighbor, neighbors), &scratch, out);
}
