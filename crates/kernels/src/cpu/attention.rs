//! Fused attention. A task keeps the weights of its own edges, packed so that a vector holds several edges.
//!
//! With weights `a`, mask `m`, the leaky ReLU's slope `d` and `c = m <grad, value>`, an edge adds
//! `a d (c - delta)` to the gradients of both its scores, where `delta` is its destination's sum of `a c`.
//! The backward pass walks the edges from each end, so that every sum has one owner.

use pulp::Simd;

use super::{
    gather::Gathered,
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    part::Part,
    simd::{Real, Vector, WIDEST},
    softmax::{inverse_of, merged, shift_of},
    sums::{DOTS, SCALED, SUMS, Terms},
    table::Table,
    tasks::{by_rows, fill_with},
    visit::{Batch, Trip, Visit},
};
use crate::{
    index::Adjacency,
    kernel::{Attention, Lookup},
    memory::{FAR, prefetch},
};

/// A destination's statistics are these four runs of one number per head.
const SCORE: usize = 0;
const SHIFT: usize = 1;
/// What the exponentials are multiplied by.
const FACTOR: usize = 2;
/// It is filled in by the backward pass.
const DELTA: usize = 3;

/// The weights of a task, which then stay in the cache.
const TASK_WEIGHTS: usize = 1 << 13;

#[derive(Clone, Copy)]
struct Scores<'a, T> {
    attention: &'a Attention,
    heads: usize,
    of_sources: Matrix<'a, T>,
}

/// For each edge and head of a part.
struct Weights<T> {
    /// `a m`
    kept: Vec<T>,
    /// `a d`
    sloped: Vec<T>,
    /// `a d m`, unless nothing is dropped.
    both: Option<Vec<T>>,
    deltas: Vec<T>,
}

/// The statistics of each edge's neighbour.
#[inline(always)]
fn in_fours<T: Real>(statistics: Matrix<T>, part: &Part) -> Vec<T> {
    let (heads, fours, rows) =
        (statistics.width / 4, statistics.data.as_chunks::<4>().0, Gathered::new(statistics.into(), part.neighbors));
    let mut packed = vec![[T::zero(); 4]; part.edges * heads + WIDEST];
    for (position, row) in packed.chunks_exact_mut(heads).take(part.edges).enumerate() {
        let start = rows.start(position) / 4;
        match heads {
            1 => row[0] = fours[start],
            4 => row[..4].copy_from_slice(&fours[start..start + 4]),
            _ => row.copy_from_slice(&fours[start..start + heads]),
        }
    }
    packed.into_flattened()
}

impl<T: Real> Scores<'_, T> {
    fn trip<'r>(&self, rows: &'r Adjacency, table: Table<T>) -> Trip<'r> {
        let mut trip = Trip::new(rows, Lookup::Neighbor, table);
        (trip.budget, trip.reads_edge_ids) =
            (trip.budget.min(TASK_WEIGHTS.div_ceil(self.heads)), self.attention.mask.drops_any());
        trip.heads = self.heads;
        trip
    }

    /// A number for each head of `count` things, and room for a vector to spill into.
    #[inline(always)]
    fn scratch<S: Simd>(&self, count: usize) -> Vec<T> {
        vec![T::zero(); count * self.heads + Vector::<T, S>::LANES]
    }

    /// The first head of each vector, from the last: its spare lanes spill into what the earlier ones then overwrite.
    #[inline(always)]
    fn vectors<S: Simd>(&self) -> impl Iterator<Item = usize> + use<T, S> {
        (0..self.heads.div_ceil(Vector::<T, S>::LANES)).rev().map(|vector| vector * Vector::<T, S>::LANES)
    }

    #[inline(always)]
    fn slope<S: Simd>(&self, sum: Vector<T, S>) -> Vector<T, S> {
        sum.leaky_slope(T::of(self.attention.negative_slope))
    }

    #[inline(always)]
    fn drop_from(&self, part: &Part, weights: &mut [T]) {
        let (mask, mut positions) = (self.attention.mask, vec![0; part.edges * self.heads]);
        for (&edge, positions) in part.edge_ids.iter().zip(positions.chunks_exact_mut(self.heads)) {
            positions.iter_mut().zip(edge as usize * self.heads..).for_each(|(position, own)| *position = own as u32);
        }
        for (weight, &position) in weights.iter_mut().zip(&positions) {
            *weight = *weight * if mask.keeps(position) { T::of(mask.scale) } else { T::zero() };
        }
    }

    /// Packs what `visit`, which must be `#[inline(always)]`, gives for each vector of each edge's heads, from where that is
    /// in both `tables`. One loop over all edges hides the most misses.
    #[inline(always)]
    fn per_edge<S: Simd, const N: usize>(
        &self,
        tables: [(Matrix<T>, &[u32]); 2],
        edges: usize,
        visit: impl Fn([usize; 2]) -> [Vector<T, S>; N],
    ) -> [Vec<T>; N] {
        let ([(own, owners), (far, neighbors)], heads) = (tables, self.heads);
        let later = neighbors.get(FAR..FAR + edges).unwrap_or(neighbors);
        let mut outs = [edges; N].map(|edges| self.scratch::<S>(edges));
        let starts = outs.each_mut().map(|out| out.as_mut_ptr());
        for first in self.vectors::<S>() {
            for (position, ((&row, &neighbor), &later)) in owners[..edges].iter().zip(neighbors).zip(later).enumerate()
            {
                prefetch(far.data, later as usize * far.width + first);
                let vectors = visit([row as usize * own.width + first, neighbor as usize * far.width + first]);
                for output in 0..N {
                    // SAFETY: a scratch has room for a whole vector from each head of each edge.
                    unsafe {
                        starts[output]
                            .add(position * heads + first)
                            .cast::<T::Register<S>>()
                            .write_unaligned(vectors[output].0)
                    };
                }
            }
        }
        outs
    }

    /// For the backward pass, whose runs are sources if `OUTGOING`.
    #[inline(always)]
    fn weights<S: Simd, const OUTGOING: bool>(&self, simd: S, part: &Part, statistics: Matrix<T>) -> Weights<T> {
        let (heads, lanes) = (self.heads, Vector::<T, S>::LANES);
        let (owners, of_sources) = (part.for_edges(|_, run| run.row), self.of_sources);
        let own = if OUTGOING { of_sources } else { statistics };
        part.runs.iter().for_each(|run| prefetch(own.data, run.row as usize * own.width));
        // Where they lie, a vector from the last of a row's statistics would fetch the next row's line too.
        let packed = OUTGOING.then(|| (in_fours(statistics, part), Vec::from_iter(0..part.edges as u32)));
        let (statistics, far) = match &packed {
            Some((data, positions)) => (&data[..], (Matrix { data, ..statistics }, &positions[..])),
            None => (statistics.data, (of_sources, part.neighbors)),
        };
        let of_sources = of_sources.data;
        let [mut sums, mut shifts, mut factors, deltas] = self.per_edge(
            [(own, &owners), far],
            part.edges,
            #[inline(always)]
            |[own, far]| {
                let [src, dst] = if OUTGOING { [own, far] } else { [far, own] };
                [
                    Vector::load(simd, statistics, dst + SCORE * heads) + Vector::load(simd, of_sources, src),
                    Vector::load(simd, statistics, dst + SHIFT * heads),
                    Vector::load(simd, statistics, dst + FACTOR * heads),
                    Vector::load(simd, statistics, dst + DELTA * heads),
                ]
            },
        );
        for at in (0..part.edges * heads).step_by(lanes) {
            let (sum, shift) = (Vector::load(simd, &sums, at), Vector::load(simd, &shifts, at));
            let weight = (sum * self.slope(sum) - shift).exp_nonpositive() * Vector::load(simd, &factors, at);
            weight.store(&mut sums[at..at + lanes]);
            (weight * self.slope(sum)).store(&mut shifts[at..at + lanes]);
        }
        let mut both = self.attention.mask.drops_any().then(|| shifts.clone());
        if let Some(both) = &mut both {
            factors.fill(T::one());
            self.drop_from(part, &mut factors);
            for ((kept, both), &factor) in sums.iter_mut().zip(both).zip(&factors) {
                (*kept, *both) = (*kept * factor, *both * factor);
            }
        }
        Weights { kept: sums, sloped: shifts, both, deltas }
    }
}

struct Forward<'a, T> {
    scores: Scores<'a, T>,
    values: Table<'a, T>,
    dst_scores: Matrix<'a, T>,
}

impl<T: Real> Visit<T, 2> for Forward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [out, statistics]: &mut [Batch<T>; 2]) {
        let (scores, heads, lanes) = (self.scores, self.scores.heads, Vector::<T, S>::LANES);
        let (of_dst, of_src, owners) = (self.dst_scores, scores.of_sources, part.for_edges(|_, run| run.row));
        part.runs.iter().for_each(|run| prefetch(of_dst.data, run.row as usize * heads));
        let [own_scores] = scores.per_edge(
            [(of_dst, &owners), (of_src, part.neighbors)],
            part.edges,
            #[inline(always)]
            |[dst, src]| {
                let sum = Vector::load(simd, of_dst.data, dst) + Vector::load(simd, of_src.data, src);
                [sum * scores.slope(sum)]
            },
        );
        let [mut shifts, mut inverses] = [part.runs.len(); 2].map(|runs| scores.scratch::<S>(runs));
        for first in scores.vectors::<S>() {
            for (index, (_, span)) in part.spans().enumerate() {
                let mut largest = Vector::splat(simd, T::neg_infinity());
                for position in span {
                    largest = largest.max(Vector::load(simd, &own_scores, position * heads + first));
                }
                shift_of(simd, largest).store(&mut shifts[index * heads + first..][..lanes]);
            }
        }
        let (places, of_runs) = (part.for_edges(|index, _| index as u32), Matrix { data: &shifts, width: heads });
        let [mut weights] = scores.per_edge(
            [(of_runs, &places); 2],
            part.edges,
            #[inline(always)]
            |[run, _]| [Vector::load(simd, of_runs.data, run)],
        );
        for at in (0..part.edges * heads).step_by(lanes) {
            (Vector::load(simd, &own_scores, at) - Vector::load(simd, &weights, at))
                .exp_nonpositive()
                .store(&mut weights[at..at + lanes]);
        }
        for (index, (run, span)) in part.spans().enumerate() {
            let statistics = statistics.next();
            for first in scores.vectors::<S>() {
                let mut total = Vector::zero(simd);
                for position in span.clone() {
                    total = total + Vector::load(simd, &weights, position * heads + first);
                }
                let (inverse, shift) = (inverse_of(simd, total), Vector::load(simd, &shifts, index * heads + first));
                inverse.store(&mut inverses[index * heads + first..][..lanes]);
                let score = Vector::load(simd, self.dst_scores.data, run.row as usize * heads + first);
                for (kind, values) in [(SCORE, score), (SHIFT, shift), (FACTOR, inverse), (DELTA, Vector::zero(simd))] {
                    values.store(&mut statistics[kind * heads + first..(kind + 1) * heads]);
                }
            }
        }
        if scores.attention.mask.drops_any() {
            scores.drop_from(part, &mut weights);
        }
        let terms = Terms { factors: &weights, scales: &inverses, ..Terms::of(self.values, Lookup::Neighbor, heads) };
        terms.pass::<S, { SUMS | SCALED }>(simd, part, Some(out), &mut []);
    }

    fn merge(&self, [rows, statistics]: [Matrix<T>; 2]) -> [Vec<T>; 2] {
        let (heads, mut out, mut whole) = (self.scores.heads, Vec::new(), statistics.row(0).to_vec());
        for head in 0..heads {
            let (places, length) = ([SHIFT, FACTOR].map(|kind| kind * heads + head), rows.width / heads);
            let shares;
            ([whole[places[0]], whole[places[1]]], shares) =
                merged(statistics.data.chunks_exact(4 * heads).map(|row| places.map(|at| row[at])));
            let sum = |column: usize| {
                shares
                    .iter()
                    .zip(rows.data.chunks_exact(rows.width))
                    .map(|(share, row)| share.widened() * row[column].widened())
                    .sum()
            };
            out.extend((head * length..(head + 1) * length).map(|column| T::of(sum(column))));
        }
        [out, whole]
    }
}

pub(super) fn forward<T: Real>(
    attention: &Attention,
    values: Table<T>,
    [of_sources, dst_scores]: [Matrix<T>; 2],
    mut outlets: [Outlet<T>; 2],
) -> [Buffer<T>; 2] {
    let scores = Scores { attention, heads: of_sources.width, of_sources };
    scores.trip(&attention.incoming, values).along(&mut outlets, &Forward { scores, values, dst_scores });
    outlets.map(Outlet::into_buffer)
}

#[derive(Clone, Copy)]
struct Backward<'a, T> {
    scores: Scores<'a, T>,
    grad: Table<'a, T>,
    values: Table<'a, T>,
    statistics: Matrix<'a, T>,
}

/// At the destinations, the sums of `a c`, `a d c` and `a d`.
impl<T: Real> Visit<T, 1> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [out]: &mut [Batch<T>; 1]) {
        let (scores, heads) = (self.scores, self.scores.heads);
        let (weights, mut dots) =
            (scores.weights::<S, false>(simd, part, self.statistics), scores.scratch::<S>(part.edges));
        Terms { own: self.grad, ..Terms::of(self.values, Lookup::Neighbor, heads) }
            .pass::<S, DOTS>(simd, part, None, &mut dots);
        let both = weights.both.as_ref().unwrap_or(&weights.sloped);
        for (_, span) in part.spans() {
            let out = out.next();
            for first in scores.vectors::<S>() {
                let mut sums = [Vector::zero(simd); 3];
                for position in span.clone() {
                    let (at, dot) = (position * heads + first, Vector::load(simd, &dots, position * heads + first));
                    sums[0] = Vector::load(simd, &weights.kept, at).mul_add(dot, sums[0]);
                    sums[1] = Vector::load(simd, both, at).mul_add(dot, sums[1]);
                    sums[2] = sums[2] + Vector::load(simd, &weights.sloped, at);
                }
                for (kind, sum) in sums.into_iter().enumerate() {
                    sum.store(&mut out[kind * heads + first..(kind + 1) * heads]);
                }
            }
        }
    }
}

/// At the sources, the gradients of the values and of the scores.
impl<T: Real> Visit<T, 2> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [values_grad, scores_grad]: &mut [Batch<T>; 2]) {
        let (scores, heads) = (self.scores, self.scores.heads);
        let (weights, mut dots) =
            (scores.weights::<S, true>(simd, part, self.statistics), scores.scratch::<S>(part.edges));
        let terms = Terms { factors: &weights.kept, own: self.values, ..Terms::of(self.grad, Lookup::Neighbor, heads) };
        terms.pass::<S, { SUMS | SCALED | DOTS }>(simd, part, Some(values_grad), &mut dots);
        let both = weights.both.as_ref().unwrap_or(&weights.sloped);
        for (((term, &both), &sloped), &delta) in dots.iter_mut().zip(both).zip(&weights.sloped).zip(&weights.deltas) {
            *term = both * *term - sloped * delta;
        }
        for (_, span) in part.spans() {
            let out = scores_grad.next();
            for first in scores.vectors::<S>() {
                let mut sum = Vector::zero(simd);
                for position in span.clone() {
                    sum = sum + Vector::load(simd, &dots, position * heads + first);
                }
                sum.store(&mut out[first..]);
            }
        }
    }
}

/// `outlets` take the gradients of the values and of the sources' scores.
pub(super) fn backward<T: Real>(
    (attention, outgoing): (&Attention, &Adjacency),
    [grad, values]: [Table<T>; 2],
    [of_sources, statistics]: [Matrix<T>; 2],
    mut outlets: [Outlet<T>; 2],
) -> [Buffer<T>; 3] {
    let (heads, nodes) = (of_sources.width, grad.rows());
    let scores = Scores { attention, heads, of_sources };
    let (kernel, mut sums) = (Backward { scores, grad, values, statistics }, [Outlet::new([nodes, 3 * heads], None)]);
    scores.trip(&attention.incoming, values).along(&mut sums, &kernel);

    let [sums] = sums.map(|outlet| outlet.into_buffer().full());
    let [with_deltas, dst_grad] = fill_with(by_rows(nodes, 4 * heads), [4 * heads, heads], &|rows, [changed, out]| {
        changed.copy_from_slice(&statistics.data[rows.start * 4 * heads..rows.end * 4 * heads]);
        for (row, (changed, out)) in rows.zip(changed.chunks_exact_mut(4 * heads).zip(out.chunks_exact_mut(heads))) {
            for (head, out) in out.iter_mut().enumerate() {
                let [delta, weighted, sloped] = [0, 1, 2].map(|kind| sums[(3 * row + kind) * heads + head]);
                (changed[DELTA * heads + head], *out) = (delta, weighted - delta * sloped);
            }
        }
    });
    drop(sums);
    scores
        .trip(outgoing, grad)
        .along(&mut outlets, &Backward { statistics: Matrix { data: &with_deltas, ..statistics }, ..kernel });
    let [values_grad, src_grad] = outlets.map(Outlet::into_buffer);
    [values_grad, src_grad, dst_grad.into()]
}
