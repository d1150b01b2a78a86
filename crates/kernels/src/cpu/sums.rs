//! The inner loops of SpMM, of dot products along edges, and of attention: one pass over gathered rows.

use pulp::Simd;

use super::{
    direct::Direct,
    part::Part,
    reader::{Reader, with_way},
    simd::{Real, TILE, Vector, vectorized},
    table::Table,
    tiles::{Tiles, cover, has_few_tiles},
    visit::Batch,
};
use crate::{Binary, kernel::Lookup, memory::ahead};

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
    pub table: Table<'a, T>,
    pub lookup: Lookup,
    pub heads: usize,
    /// For each edge and head.
    pub factors: &'a [T],
    /// For each run and head, what its sum is multiplied by; or nothing.
    pub scales: &'a [T],
    pub own: Table<'a, T>,
    pub op: Binary,
    pub other: Option<(Table<'a, T>, Lookup)>,
}

/// How many edges ahead the rows of `other` are asked for.
const OTHER_AHEAD: usize = 32;

impl<'a, T: Real> Terms<'a, T> {
    #[inline(always)]
    pub fn of(table: Table<'a, T>, lookup: Lookup, heads: usize) -> Self {
        Self { table, lookup, heads, factors: &[], scales: &[], own: table, op: Binary::Mul, other: None }
    }

    /// One size of tile for all runs. `R` of the `K` vectors share a head. As a function of its own, it keeps all that
    /// its loop needs in registers.
    #[inline(never)]
    fn tiles<S: Simd, const MODE: u8, const K: usize, const R: usize, const WAY: u8>(
        self,
        simd: S,
        (part, tiles): (&Part, &Tiles),
        out: Option<Direct<T>>,
        dots: &mut [T],
    ) {
        let Self { table, lookup, heads, factors, scales, own, op, other } = self;
        let has_all = |numbers: &[T], bit: u8| MODE & bit == 0 || part.edges * heads <= numbers.len();
        assert!(
            has_all(factors, SCALED) && has_all(dots, DOTS) && tiles.list.iter().all(|tile| tile.head + K / R <= heads)
        );
        vectorized(
            simd,
            #[inline(always)]
            move || {
                let (reader, zero) = (Reader::<T, K, WAY>::new::<S>(table, (part, lookup), tiles), Vector::zero(simd));
                let other = other.map(|(table, lookup)| (table, part.ids(lookup)));
                for (index, (run, span)) in part.spans().enumerate() {
                    if MODE & DOTS != 0 {
                        part.prefetch_own(index, &own);
                    }
                    for &tile in &tiles.list {
                        let (mut totals, mut own_row, mut own_lanes) = ([zero; K], [zero; K], zero);
                        if MODE & DOTS != 0 {
                            for (k, vector) in own_row.iter_mut().enumerate() {
                                *vector = own.load(simd, run.row as usize * own.width + tile.column::<T, S, K>(k));
                            }
                            own_lanes = tile.own_lanes(simd);
                        }
                        // SAFETY: the tile is one of the reader's, and the factors and dots hold every head of every edge.
                        unsafe {
                            reader.for_each(
                                simd,
                                span.clone(),
                                tile,
                                #[inline(always)]
                                |position: usize, values: [Vector<T, S>; K]| {
                                    for first in (0..K).step_by(R) {
                                        let at = position * heads + tile.head + first / R;
                                        if MODE & SCALED != 0 {
                                            let factor = Vector::splat(simd, *factors.get_unchecked(at));
                                            for k in first..first + R {
                                                totals[k] = values[k].mul_add(factor, totals[k]);
                                            }
                                        } else if MODE & COMBINED != 0 {
                                            if let Some((table, ids)) = other {
                                                table.prefetch(
                                                    ahead(ids, position, OTHER_AHEAD) * table.width + tile.first,
                                                    tile.end - tile.first,
                                                );
                                            }
                                            for k in first..first + R {
                                                let operand = match other {
                                                    Some((table, ids)) => table.load(
                                                        simd,
                                                        ids[position] as usize * table.width
                                                            + tile.column::<T, S, K>(k),
                                                    ),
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
                                            let mut sums = [
                                                values[first + R - 1] * own_row[first + R - 1],
                                                values[first] * own_row[first],
                                            ];
                                            if R == K {
                                                sums[0] = own_lanes.if_at_most(zero, zero, sums[0]);
                                            }
                                            for k in first + 1..first + R - 1 {
                                                sums[k % 2] = values[k].mul_add(own_row[k], sums[k % 2]);
                                            }
                                            *dots.get_unchecked_mut(at) +=
                                                if R == 1 { sums[0] } else { sums[0] + sums[1] }.sum();
                                        }
                                    }
                                },
                            )
                        };
                        if MODE & SCALED != 0 && !scales.is_empty() {
                            for (k, total) in totals.iter_mut().enumerate() {
                                *total = *total * Vector::splat(simd, scales[index * heads + tile.head + k / R]);
                            }
                        }
                        if MODE & SUMS != 0
                            && let Some(out) = &out
                        {
                            // SAFETY: the tiles were made for the band.
                            unsafe { out.store::<S, K, WAY>(simd, run, tile, totals) };
                        }
                    }
                }
            },
        )
    }

    /// `out` is needed with `SUMS`, and `dots` with `DOTS`. The first columns of the table count, as many as `out` has.
    #[inline(never)]
    pub fn pass<S: Simd, const MODE: u8>(self, simd: S, part: &Part, out: Option<&mut Batch<T>>, dots: &mut [T]) {
        assert_eq!(out.is_some(), MODE & SUMS != 0);
        // SAFETY: the tiles cover its columns, and each is stored for every run.
        let out = out.map(|out| unsafe { out.direct() });
        let columns = out.map_or(self.table.width, |out| out.columns());
        for tiles in &cover::<T, S>(columns, self.heads, TILE, MODE & (SCALED | DOTS) != 0) {
            macro_rules! tiles {
                ($vectors:literal, $per_head:literal) => {
                    with_way!(self.table, $vectors + (MODE & (COMBINED | DOTS)), WAY => {
                        self.tiles::<S, MODE, $vectors, $per_head, WAY>(simd, (part, tiles), out, dots)
                    })
                };
            }
            match (tiles.vectors, tiles.per_head) {
                (1, _) => tiles!(1, 1),
                (4, _) => tiles!(4, 4),
                (8, 8) => tiles!(8, 8),
                _ if const { has_few_tiles::<T, S>() } => unreachable!("there is no such tile"),
                (2, _) => tiles!(2, 2),
                (3, _) => tiles!(3, 3),
                (5, _) => tiles!(5, 5),
                (6, _) => tiles!(6, 6),
                _ if const { MODE & (SCALED | DOTS) == 0 } => unreachable!("its heads are not joined"),
                (_, 1) => tiles!(8, 1),
                (_, 2) => tiles!(8, 2),
                _ => tiles!(8, 4),
            }
        }
    }
}
