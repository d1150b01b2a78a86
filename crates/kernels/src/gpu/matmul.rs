//! Matrix products in full precision. A long inner axis is cut by the shapes alone and its parts are
//! added in order, which keeps the GPU busy for a weight's gradient.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, GROUP, Gpu, group, groups_for, vector_size},
    dense::column_sum,
    tensor_cores,
};
use crate::kernel::{Form, Product};

type Quad<A> = Vector<A, Const<4>>;

/// A workgroup is a square of threads with this side, and walks the inner axis in steps of it.
const SIDE: usize = 16;
/// A band is `SIDE` quads of rows or columns; a workgroup's tile is one or two bands each way.
const BAND: usize = 4 * SIDE;
/// The inner axis is cut until there are about this many workgroups.
const BUSY_GROUPS: usize = 512;
const SHORTEST_PART: usize = 128;

/// How a factor lies in memory, seen as `outer` rows or columns by the inner axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Factor {
    bands: usize,
    inner_is_contiguous: bool,
}

/// Where a head's part of a matrix lies.
#[derive(CubeLaunch, CubeType)]
struct Strides {
    rows: usize,
    heads: usize,
}

/// The quad and the inner step of the `load`-th part of a tile that this thread copies.
/// Neighbouring threads read neighbouring memory.
#[cube]
fn share(#[comptime] load: usize, #[comptime] factor: Factor) -> (usize, usize) {
    let number = UNIT_POS as usize + comptime!(load * GROUP);
    let quads = comptime!(factor.bands * SIDE);
    if factor.inner_is_contiguous { (number / SIDE, number % SIDE) } else { (number % quads, number / quads) }
}

/// Reads this thread's share of a tile, with zeros past the ends.
#[cube]
fn fetch<F: Float, A: Float>(
    matrix: &[F],
    held: &mut Array<Quad<A>>,
    first: usize,
    outer: usize,
    start: usize,
    end: usize,
    strides: &Strides,
    head: usize,
    #[comptime] factor: Factor,
) {
    #[unroll]
    for load in 0..factor.bands {
        let (quad, step) = share(load, factor);
        let mut values = Quad::<A>::new(A::from_int(0));
        #[unroll]
        for lane in 0..4usize {
            let (line, depth) = (first + 4 * quad + lane, start + step);
            let within =
                if factor.inner_is_contiguous { line * strides.rows + depth } else { depth * strides.rows + line };
            let at = head * strides.heads + within;
            let inside = select(line < outer, depth < end, false);
            values.insert(lane, select(inside, A::cast_from(matrix[select(inside, at, 0usize)]), A::from_int(0)));
        }
        held[load] = values;
    }
}

/// A tile's rows are padded by one quad, so that a column of it spreads over the memory banks.
#[cube]
fn stash<A: Float>(held: &Array<Quad<A>>, tile: &mut Shared<[Quad<A>]>, #[comptime] factor: Factor) {
    #[unroll]
    for load in 0..factor.bands {
        let (quad, step) = share(load, factor);
        tile[step * comptime!(factor.bands * SIDE + 1) + quad] = held[load];
    }
}

#[cube(launch_unchecked)]
fn multiply_tiles<F: Float, O: Float, A: Float, N: Size>(
    lhs: &[F],
    rhs: &[F],
    out: &mut [Vector<O, N>],
    rows: usize,
    inner: usize,
    columns: usize,
    part_length: usize,
    heads: usize,
    of_lhs: &Strides,
    of_rhs: &Strides,
    of_out: &Strides,
    #[comptime] left: Factor,
    #[comptime] right: Factor,
    #[define(F, O, A)] _types: [ElemType; 3],
) {
    let (height, width) = comptime!((left.bands * BAND, right.bands * BAND));
    let (across, down) = (columns.div_ceil(width), rows.div_ceil(height));
    let (first_column, first_row) = (CUBE_POS % across * width, CUBE_POS / across % down * height);
    let (head, part) = (CUBE_POS / across / down % heads, CUBE_POS / across / down / heads);
    let (x, y) = (UNIT_POS as usize % SIDE, UNIT_POS as usize / SIDE);
    let (left_stride, right_stride) = comptime!((left.bands * SIDE + 1, right.bands * SIDE + 1));
    let mut left_tile = Shared::<[Quad<A>]>::new_slice(comptime!(SIDE * left_stride));
    let mut right_tile = Shared::<[Quad<A>]>::new_slice(comptime!(SIDE * right_stride));
    let mut left_held = Array::<Quad<A>>::new(left.bands);
    let mut right_held = Array::<Quad<A>>::new(right.bands);
    let mut totals = Array::<Quad<A>>::new(comptime!(4 * left.bands * right.bands));
    #[unroll]
    for at in 0..comptime!(4 * left.bands * right.bands) {
        totals[at] = Quad::<A>::new(A::from_int(0));
    }

    let size = N::value().comptime();
    let mut start = part * part_length;
    let end = min(start + part_length, inner);
    fetch::<F, A>(lhs, &mut left_held, first_row, rows, start, end, of_lhs, head, left);
    fetch::<F, A>(rhs, &mut right_held, first_column, columns, start, end, of_rhs, head, right);
    while start < end {
        stash::<A>(&left_held, &mut left_tile, left);
        stash::<A>(&right_held, &mut right_tile, right);
        sync_cube();
        // The next tiles travel while these are multiplied.
        start += SIDE;
        fetch::<F, A>(lhs, &mut left_held, first_row, rows, start, end, of_lhs, head, left);
        fetch::<F, A>(rhs, &mut right_held, first_column, columns, start, end, of_rhs, head, right);
        for step in 0..SIDE {
            #[unroll]
            for row_band in 0..left.bands {
                let a = left_tile[step * left_stride + row_band * SIDE + y];
                #[unroll]
                for column_band in 0..right.bands {
                    let b = right_tile[step * right_stride + column_band * SIDE + x];
                    #[unroll]
                    for lane in 0..4usize {
                        totals[comptime!((row_band * 4 + lane) * right.bands + column_band)] +=
                            Quad::<A>::new(a.extract(lane)) * b;
                    }
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for at in 0..comptime!(4 * left.bands * right.bands) {
        let row = first_row + 4 * y + comptime!(at / right.bands / 4 * BAND + at / right.bands % 4);
        #[unroll]
        for store in 0..comptime!(4 / size) {
            let column = first_column + 4 * x + comptime!(at % right.bands * BAND) + store * size;
            if row < rows && column < columns && part * part_length < inner {
                let mut values = Vector::<O, N>::new(O::from_int(0));
                #[unroll]
                for lane in 0..size {
                    values.insert(lane, O::cast_from(totals[at].extract(comptime!(store * size + lane))));
                }
                out[(part * heads * rows * columns + head * of_out.heads + row * of_out.rows + column) / size] = values;
            }
        }
    }
}

pub(super) fn product(gpu: &Gpu, product: &Product, lhs: &Buffer, rhs: &Buffer, out: &Buffer) {
    if tensor_cores::product(gpu, product, lhs, rhs, out) {
        return;
    }
    let (heads, transpose_lhs, transpose_rhs) =
        (product.heads, product.form == Form::OfTransposed, product.form == Form::ByTransposed);
    let [rows, inner, columns] = if transpose_lhs {
        [out.rows / heads, lhs.rows, out.width]
    } else {
        [out.rows, lhs.width / heads, out.width / heads]
    };
    let strides = |matrix: &Buffer, is_tall: bool| {
        StridesLaunch::new(matrix.width, if is_tall { 1 } else { matrix.rows } * matrix.width / heads)
    };
    let factor =
        |outer: usize, inner_is_contiguous| Factor { bands: if outer > BAND { 2 } else { 1 }, inner_is_contiguous };
    let (left, right) = (factor(rows, !transpose_lhs), factor(columns, transpose_rhs));
    let tiles = heads * rows.div_ceil(left.bands * BAND) * columns.div_ceil(right.bands * BAND);
    let part_length = inner.div_ceil((BUSY_GROUPS / tiles).max(1)).max(SHORTEST_PART).next_multiple_of(SIDE);
    let parts = inner.div_ceil(part_length);
    let target = if parts == 1 { out.clone() } else { gpu.empty(parts, out.rows * out.width, out.wide_dtype()) };
    // SAFETY: the kernel keeps every access inside these shapes, and `target` has room for each part.
    unsafe {
        multiply_tiles::launch_unchecked(
            &gpu.client,
            groups_for(tiles * parts * GROUP),
            group(),
            vector_size(columns),
            lhs.arg(),
            rhs.arg(),
            target.arg(),
            rows,
            inner,
            columns,
            part_length,
            heads,
            strides(lhs, true),
            strides(rhs, transpose_lhs),
            strides(out, !transpose_lhs),
            left,
            right,
            [lhs.element(), target.element(), lhs.wide()],
        )
    }
    if parts > 1 {
        column_sum(gpu, &target, out);
    }
}
