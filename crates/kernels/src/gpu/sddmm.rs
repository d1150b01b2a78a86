//! The kernels that compute a row for each edge or id.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, GROUP, Gpu, group, groups_for, vector_size},
    math::{apply, horizontal_sum, sum_over_lanes, where_won, zeros},
};
use crate::{
    Binary,
    index::{Adjacency, Ids},
    kernel::Lookup,
};

/// The most threads that share one dot product through a workgroup's memory, where they cannot through a plane.
const DOT_LANES: usize = 8;

/// Which row of a buffer goes with each position.
#[derive(Clone)]
pub(super) enum Rows {
    Same,
    /// The ids in a buffer, from a start.
    Listed(Buffer, usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Access {
    Same,
    Listed,
}

impl Rows {
    pub fn listed(gpu: &Gpu, ids: &Ids) -> Self {
        Self::Listed(gpu.ids(ids), 0)
    }

    /// For each position in an adjacency its neighbour, its row and its edge.
    pub fn of_edges(gpu: &Gpu, rows: &Adjacency) -> [Self; 3] {
        let index = gpu.index(rows);
        let of = |lookup| Self::Listed(index.words.clone(), index.start_of(lookup));
        [of(Lookup::Neighbor), Self::Listed(gpu.owners(rows), 0), of(Lookup::Edge)]
    }

    /// `unused` is bound where there is no list.
    fn arg(&self, unused: &Buffer) -> RowListLaunch {
        match self {
            Self::Same => RowListLaunch::new(unused.arg(), 0, Access::Same),
            Self::Listed(ids, start) => RowListLaunch::new(ids.arg(), *start, Access::Listed),
        }
    }
}

#[derive(CubeLaunch, CubeType)]
struct RowList {
    ids: Box<[u32]>,
    start: usize,
    #[cube(comptime)]
    access: Access,
}

#[cube]
impl RowList {
    fn row(&self, position: usize) -> usize {
        if comptime!(self.access == Access::Listed) { self.ids[self.start + position] as usize } else { position }
    }
}

#[cube(launch_unchecked)]
fn combine_rows<F: Float, W: Float, A: Float, N: Size, M: Size>(
    lhs: &[Vector<F, N>],
    rhs: &[Vector<W, M>],
    out: &mut [Vector<F, N>],
    lhs_rows: &RowList,
    rhs_rows: &RowList,
    out_rows: &RowList,
    positions: usize,
    vectors: usize,
    rhs_vectors: usize,
    run: usize,
    #[comptime] op: Option<Binary>,
    #[define(F, W, A)] _types: [ElemType; 3],
) {
    let (position, column) = (ABSOLUTE_POS / vectors, ABSOLUTE_POS % vectors);
    if position >= positions {
        terminate!();
    }
    let mut value = lhs[lhs_rows.row(position) * vectors + column];
    if comptime!(op.is_some()) {
        let other = Vector::cast_from(rhs[rhs_rows.row(position) * rhs_vectors + column / run]);
        value = Vector::cast_from(apply::<A, N>(Vector::cast_from(value), other, comptime!(op.unwrap())));
    }
    out[out_rows.row(position) * vectors + column] = value;
}

/// Copies rows of `lhs` to rows of `out`, combined with a narrow operand if there is one.
pub(super) fn combine(
    gpu: &Gpu,
    positions: usize,
    (lhs_rows, lhs): (Rows, &Buffer),
    rest: Option<(Binary, Rows, &Buffer)>,
    (out_rows, out): (Rows, &Buffer),
) {
    let (op, rhs_rows, rhs) = rest.map_or((None, Rows::Same, lhs), |(op, rows, rhs)| (Some(op), rows, rhs));
    let [size, rhs_size] = lhs.vector_sizes(Some(rhs));
    let (vectors, rhs_vectors) = (lhs.width / size, rhs.width / rhs_size);
    // SAFETY: each list has an id for every position, below its buffer's row count.
    unsafe {
        combine_rows::launch_unchecked(
            &gpu.client,
            groups_for(positions * vectors),
            group(),
            size,
            rhs_size,
            lhs.arg(),
            rhs.arg(),
            out.arg(),
            lhs_rows.arg(lhs),
            rhs_rows.arg(lhs),
            out_rows.arg(lhs),
            positions,
            vectors,
            rhs_vectors,
            vectors / rhs_vectors,
            op,
            [lhs.element(), rhs.element(), lhs.wide()],
        )
    }
}

#[cube(launch_unchecked)]
fn dot_rows<F: Float, A: Float, N: Size>(
    lhs: &[Vector<F, N>],
    rhs: &[Vector<F, N>],
    winners: &[Vector<u32, N>],
    out: &mut [F],
    lhs_rows: &RowList,
    rhs_rows: &RowList,
    out_rows: &RowList,
    results: usize,
    groups: usize,
    run: usize,
    #[comptime] lanes: usize,
    #[comptime] in_plane: bool,
    #[comptime] multiplied: bool,
    #[comptime] masked: bool,
    #[define(F, A)] _types: [ElemType; 2],
) {
    let unit = UNIT_POS as usize;
    let (wanted, lane) = (CUBE_POS * comptime!(GROUP / lanes) + unit / lanes, unit % lanes);
    // Spare threads repeat the last result, because every thread has to reach the barrier.
    let result = min(wanted, results - 1);
    let (position, part) = (result / groups, result % groups);
    let left = (lhs_rows.row(position) * groups + part) * run;
    let right = (rhs_rows.row(position) * groups + part) * run;
    let edge = out_rows.row(position);

    let mut total = zeros::<A, N>();
    let mut column = lane;
    while column < run {
        let mut term = Vector::<A, N>::cast_from(lhs[left + column]);
        if multiplied {
            term *= Vector::cast_from(rhs[right + column]);
        }
        if masked {
            term = where_won::<A, N>(term, winners[left + column], edge as u32);
        }
        total += term;
        column += lanes;
    }
    let mut sum = horizontal_sum::<A, N>(total);
    if in_plane {
        sum = sum_over_lanes::<A>(sum, lanes);
    } else {
        let mut sums = Shared::<[A]>::new_slice(GROUP);
        sums[unit] = sum;
        sync_cube();
        #[unroll]
        for other in 1..lanes {
            sum += sums[unit - lane + other];
        }
    }
    if lane == 0 && wanted < results {
        out[edge * groups + part] = F::cast_from(sum);
    }
}

/// The narrow sums of `lhs`, times `rhs` if there is one. With `winners`, which is beside `lhs`,
/// an element counts only for the row of `out` that it names.
pub(super) fn dot(
    gpu: &Gpu,
    (lhs_rows, lhs): (Rows, &Buffer),
    factor: Option<(Rows, &Buffer)>,
    winners: Option<&Buffer>,
    (out_rows, out): (Rows, &Buffer),
) {
    let (multiplied, (rhs_rows, rhs)) = (factor.is_some(), factor.unwrap_or((Rows::Same, lhs)));
    let (size, results) = (vector_size(lhs.width / out.width), out.rows * out.width);
    let run = lhs.width / out.width / size;
    let lanes = (1 << run.div_ceil(2).ilog2()).min(gpu.plane_width().unwrap_or(DOT_LANES));
    // SAFETY: each list has an id for every row of `out`, below its buffer's row count.
    unsafe {
        dot_rows::launch_unchecked(
            &gpu.client,
            groups_for(results * lanes),
            group(),
            size,
            lhs.arg(),
            rhs.arg(),
            winners.unwrap_or(lhs).arg(),
            out.arg(),
            lhs_rows.arg(lhs),
            rhs_rows.arg(lhs),
            out_rows.arg(lhs),
            results,
            out.width,
            run,
            lanes,
            gpu.plane_width().is_some(),
            multiplied,
            winners.is_some(),
            [lhs.element(), lhs.wide()],
        )
    }
}
