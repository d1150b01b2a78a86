//! The inner loops of SpMM, of dot products along edges, and of attention: one pass over gathered rows.

use std::ops::Range;

use pulp::Simd;

use super::{
    gather::{Gathered, Tile, has_few_tiles},
    simd::{Real, TILE, Vector, vectorized},
    table::Table,
    visit::{Batch, Part},
};
use crate::Binary;

/// What a pass does, as bits. It gives each run the sum of its rows.
pub(super) const SUMS: u8 = 1;
/// Each head of a row is first multiplied by its factor.
pub(super) const SCALED: u8 = 2;
/// Or else combined by `op` with its factor, or with the row of `other`.
pub(super) const COMBINED: u8 = 4;
/// It adds each head's dot product with the run's own row to the dots, which are laid out as the factors are.
pub(super) const DOTS: u8 = 8;

/// What a pass reads. Each mode uses some of it.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a, T> {
    pub rows: Gathered<'a, T>,
    /// The first so many of each row count.
    pub columns: usize,
    pub heads: usize,
    /// For each edge and head.
    pub factors: &'a [T],
    /// For each run and head, what its sum is multiplied by; or nothing.
    pub scales: &'a [T],
    pub own: Table<'a, T>,
    pub op: Binary,
    pub other: Option<Gathered<'a, T>>,
}

/// One run's share of a pass.
struct Work<'w, T> {
    span: Range<usize>,
    row: usize,
    scales: &'w [T],
    out: &'w mut [T],
    dots: &'w mut [T],
}

impl<'a, T: Real> Terms<'a, T> {
    #[inline(always)]
    pub fn of(table: Table<'a, T>, ids: &'a [u32], heads: usize) -> Self {
        let rows = Gathered::new(table, ids);
        Self { rows, columns: table.width, heads, factors: &[], scales: &[], own: table, op: Binary::Mul, other: None }
    }

    /// `R` of the `K` vectors share a head.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn tile<S: Simd, const MODE: u8, const K: usize, const R: usize, const NEAR: bool>(
        &self,
        simd: S,
        tile: &Tile<T>,
        work: &mut Work<T>,
    ) {
        let (Self { heads, factors, op, other, .. }, zero, head) = (*self, Vector::zero(simd), tile.head);
        let (mut totals, mut own, mut own_lanes, dots) = ([zero; K], [zero; K], zero, &mut *work.dots);
        if MODE & DOTS != 0 {
            assert!(work.span.end * heads <= dots.len());
            for (k, own) in own.iter_mut().enumerate() {
                *own = self.own.load(simd, work.row * self.own.width + tile.column::<S, K>(k));
            }
            own_lanes = Vector::load(simd, &tile.own_lanes, 0);
        }
        assert!(head + K / R <= heads && (MODE & SCALED == 0 || work.span.end * heads <= factors.len()));
        self.rows.for_each::<S, K, NEAR>(
            simd,
            work.span.clone(),
            tile,
            #[inline(always)]
            |position, values| {
                for first in (0..K).step_by(R) {
                    let at = position * heads + head + first / R;
                    if MODE & SCALED != 0 {
                        // SAFETY: the factors were checked to hold every head of the span.
                        let factor = Vector::splat(simd, unsafe { *factors.get_unchecked(at) });
                        for k in first..first + R {
                            totals[k] = values[k].mul_add(factor, totals[k]);
                        }
                    } else if MODE & COMBINED != 0 {
                        let start = other.map(
                            #[inline(always)]
                            |other| (other.table, other.start(position)),
                        );
                        for k in first..first + R {
                            let operand = match start {
                                Some((table, start)) => table.load(simd, start + tile.column::<S, K>(k)),
                                None => Vector::splat(simd, factors[at]),
                            };
                            totals[k] = totals[k] + values[k].apply(op, operand);
                        }
                    } else if MODE & SUMS != 0 {
                        for k in first..first + R {
                            totals[k] = totals[k] + values[k];
                        }
                    }
                    if MODE & DOTS != 0 {
                        let mut sums = [values[first + R - 1] * own[first + R - 1], values[first] * own[first]];
                        if R == K {
                            sums[0] = own_lanes.if_at_most(zero, zero, sums[0]);
                        }
                        for k in first + 1..first + R - 1 {
                            sums[k % 2] = values[k].mul_add(own[k], sums[k % 2]);
                        }
                        // SAFETY: the dots were checked to hold every head of the span.
                        unsafe {
                            *dots.get_unchecked_mut(at) += if R == 1 { sums[0] } else { sums[0] + sums[1] }.sum()
                        };
                    }
                }
            },
        );
        if MODE & SUMS != 0 {
            if MODE & SCALED != 0 && !work.scales.is_empty() {
                for (k, total) in totals.iter_mut().enumerate() {
                    *total = *total * Vector::splat(simd, work.scales[head + k / R]);
                }
            }
            tile.store(totals, work.out);
        }
    }

    /// `out` is needed with `SUMS`, and `dots` with `DOTS`. It is one function for all kernels that take a mode.
    #[inline(never)]
    pub fn pass<S: Simd, const MODE: u8>(self, simd: S, part: &Part, mut out: Option<&mut Batch<T>>, dots: &mut [T]) {
        let has_heads = MODE & (SCALED | DOTS) != 0;
        let (tiles, is_near) = (Tile::cover::<S>(self.columns, self.heads, TILE, has_heads), self.rows.is_near());
        vectorized(
            simd,
            #[inline(always)]
            || {
                for (index, (run, span)) in part.spans().enumerate() {
                    if MODE & DOTS != 0 {
                        part.prefetch_own(index, &self.own);
                    }
                    let scales = self.scales.get(index * self.heads..).unwrap_or_default();
                    let out = match &mut out {
                        Some(out) => out.next(),
                        None => &mut [],
                    };
                    let work = &mut Work { span, row: run.row as usize, scales, out, dots };
                    for tile in &tiles {
                        macro_rules! tile {
                            ($vectors:literal, $per_head:literal, $near:literal) => {
                                self.tile::<S, MODE, $vectors, $per_head, $near>(simd, tile, work)
                            };
                        }
                        match (tile.vectors, tile.per_head) {
                            (1, _) if const { MODE & (COMBINED | DOTS) == 0 } && is_near => tile!(1, 1, true),
                            (1, _) => tile!(1, 1, false),
                            (4, _) => tile!(4, 4, false),
                            (8, 8) => tile!(8, 8, false),
                            _ if const { has_few_tiles::<T, S>() } => unreachable!("there is no such tile"),
                            (2, _) if const { MODE & (COMBINED | DOTS) == 0 } && is_near => tile!(2, 2, true),
                            (2, _) => tile!(2, 2, false),
                            (3, _) => tile!(3, 3, false),
                            (5, _) => tile!(5, 5, false),
                            (6, _) => tile!(6, 6, false),
                            _ if const { MODE & (SCALED | DOTS) == 0 } => unreachable!("its heads are not joined"),
                            (_, 1) => tile!(8, 1, false),
                            (_, 2) => tile!(8, 2, false),
                            _ => tile!(8, 4, false),
                        }
                    }
                }
            },
        )
    }
}
