//! GATv2's scores, `vector · leaky_relu(src[u] + dst[v])` for each head, and the sums for their gradients.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    row_sum::Gathered,
    simd::{Real, Vector, dot},
    tasks::{Task, by_edges, fill, zeros},
};
use crate::{
    index::Adjacency,
    kernel::LeakySum,
    memory::{FAR, Scattered, ahead},
    prefetch,
};

#[derive(Clone, Copy)]
struct Walk<'a, T> {
    rows: &'a Adjacency,
    negative_slope: T,
    heads: usize,
    neighbors: Matrix<'a, T>,
    own: Matrix<'a, T>,
}

impl<'a, T: Real> Walk<'a, T> {
    fn new(sum: &'a LeakySum, heads: usize, neighbors: Matrix<'a, T>, own: Matrix<'a, T>) -> Self {
        Self { rows: &sum.rows, negative_slope: T::of(sum.negative_slope), heads, neighbors, own }
    }
}

struct Scores<'a, T> {
    walk: Walk<'a, T>,
    vectors: &'a [T],
    out: Scattered<'a, T>,
}

impl<T: Real> Task<T, 0> for Scores<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, range: Range<usize>, _: [&mut [T]; 0]) {
        let Walk { rows, negative_slope, heads, neighbors: table, own } = self.walk;
        let (neighbors, edge_ids) = (Gathered::new(table, rows.neighbors()), &rows.edge_ids()[..]);
        let (lanes, length) = (Vector::<T, S>::LANES, own.width / heads);
        let mut activated = vec![T::zero(); own.width + lanes];
        for row in range {
            for position in rows.span(row) {
                let start = neighbors.start(position);
                self.out.prefetch(ahead(edge_ids, position, FAR) * heads);
                for column in (0..own.width).step_by(lanes) {
                    let sum = Vector::load(simd, table.data, start + column)
                        + Vector::load(simd, own.data, row * own.width + column);
                    (sum * sum.leaky_slope(negative_slope)).store(&mut activated[column..]);
                }
                for head in 0..heads {
                    let score = dot(simd, length, (&activated, head * length), (self.vectors, head * length));
                    // SAFETY: the edge ids are a permutation, and each row is visited by one task.
                    unsafe { *self.out.at(edge_ids[position] as usize * heads + head) = score };
                }
            }
        }
    }
}

pub(super) fn scores<T: Real>(sum: &LeakySum, neighbors: Matrix<T>, own: Matrix<T>, vectors: Matrix<T>) -> Vec<T> {
    let walk = Walk::new(sum, vectors.rows(), neighbors, own);
    let mut out = zeros(walk.rows.num_edges() * walk.heads);
    let task = Scores { walk, vectors: vectors.data, out: Scattered::new(&mut out) };
    let [] = fill(by_edges(walk.rows, own.width), [], &task);
    out
}

struct SlopeSums<'a, T> {
    walk: Walk<'a, T>,
    head_of: &'a [u32],
    grad: &'a [T],
}

impl<T: Real> Task<T, 1> for SlopeSums<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, range: Range<usize>, [out]: [&mut [T]; 1]) {
        let Walk { rows, negative_slope, heads, neighbors: table, own } = self.walk;
        let (gathered, edge_ids, length) =
            (Gathered::new(table, rows.neighbors()), &rows.edge_ids()[..], own.width / heads);
        // Where no vector straddles two heads, one pass over the neighbours serves them all.
        let together = if length % Vector::<T, S>::LANES == 0 { own.width } else { length };
        for (row, out) in range.zip(out.chunks_exact_mut(own.width)) {
            for position in rows.span(row) {
                prefetch(self.grad, ahead(edge_ids, position, FAR) * heads);
            }
            for (part, out) in out.chunks_exact_mut(together).enumerate() {
                gathered.sum_into(
                    simd,
                    rows.span(row),
                    part * together,
                    out,
                    #[inline(always)]
                    |position: usize, column: usize, value: Vector<T, S>, total| {
                        let grad = self.grad[edge_ids[position] as usize * heads + self.head_of[column] as usize];
                        let sum = value + Vector::load(simd, own.data, row * own.width + column);
                        sum.leaky_slope(negative_slope).mul_add(Vector::splat(simd, grad), total)
                    },
                );
            }
        }
    }
}

pub(super) fn slope_sums<T: Real>(sum: &LeakySum, neighbors: Matrix<T>, own: Matrix<T>, grad: Matrix<T>) -> Vec<T> {
    let walk = Walk::new(sum, grad.width, neighbors, own);
    let head_of = &Vec::from_iter((0..own.width).map(|column| (column * walk.heads / own.width) as u32));
    let [out] = fill(by_edges(walk.rows, own.width), [own.width], &SlopeSums { walk, head_of, grad: grad.data });
    out
}
