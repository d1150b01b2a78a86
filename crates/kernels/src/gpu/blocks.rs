//! Sums of block products. A thread holds a tile of one result in registers, and neighbouring threads
//! take neighbouring columns. A tile's sides divide those of the blocks, so nothing is masked.

use cubecl::prelude::*;

use super::buffer::{Buffer, Gpu, group, groups_for, vector_size};
use crate::kernel::BlockProducts;

/// With fewer threads than this a large GPU idles, and tiles are halved.
const BUSY_THREADS: usize = 1 << 16;

/// The part of a factor that a thread reads in one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Patch {
    rows: usize,
    columns: usize,
    transposed: bool,
}

impl Patch {
    fn vector_size(self) -> usize {
        vector_size(if self.transposed { self.rows } else { self.columns })
    }
}

/// Reads the patch at `(row, column)` of a block of `height` by `width` into `held`, row by row.
#[cube]
fn read_patch<F: Float, A: Float, N: Size>(
    blocks: &[Vector<F, N>],
    held: &mut Array<A>,
    block: usize,
    row: usize,
    column: usize,
    height: usize,
    width: usize,
    #[comptime] patch: Patch,
) {
    let size = N::value().comptime();
    let (lines, length) =
        comptime!(if patch.transposed { (patch.columns, patch.rows) } else { (patch.rows, patch.columns) });
    let (line_step, element_step) = comptime!(if patch.transposed { (1, patch.columns) } else { (patch.columns, 1) });
    let stride = if patch.transposed { height } else { width };
    let corner = if patch.transposed { column * height + row } else { row * width + column };
    #[unroll]
    for line in 0..lines {
        #[unroll]
        for load in 0..comptime!(length / size) {
            let values = blocks[(block * height * width + corner + line * stride) / size + load];
            #[unroll]
            for lane in 0..size {
                held[comptime!(line * line_step + (load * size + lane) * element_step)] =
                    A::cast_from(values.extract(lane));
            }
        }
    }
}

#[cube(launch_unchecked)]
fn sum_block_products<F: Float, O: Float, A: Float, L: Size, R: Size, N: Size>(
    words: &[u32],
    lhs: &[Vector<F, L>],
    rhs: &[Vector<F, R>],
    out: &mut [Vector<O, N>],
    pieces: usize,
    left_ids: usize,
    right_ids: usize,
    rows: usize,
    inner: usize,
    columns: usize,
    #[comptime] left: Patch,
    #[comptime] right: Patch,
    #[define(F, O, A)] _types: [ElemType; 3],
) {
    let (height, depth, width) = comptime!((left.rows, left.columns, right.columns));
    let (down, across) = (rows / height, columns / width);
    if ABSOLUTE_POS >= pieces * down * across {
        terminate!();
    }
    let piece = ABSOLUTE_POS / across / down;
    let (row, column) = (ABSOLUTE_POS / across % down * height, ABSOLUTE_POS % across * width);
    let mut a = Array::<A>::new(comptime!(height * depth));
    let mut b = Array::<A>::new(comptime!(depth * width));
    let mut totals = Array::<A>::new(comptime!(height * width));
    #[unroll]
    for at in 0..comptime!(height * width) {
        totals[at] = A::from_int(0);
    }
    for term in words[piece] as usize..words[piece + 1] as usize {
        let (left_block, right_block) = (words[left_ids + term] as usize, words[right_ids + term] as usize);
        for step in 0..inner / depth {
            read_patch::<F, A, L>(lhs, &mut a, left_block, row, step * depth, rows, inner, left);
            read_patch::<F, A, R>(rhs, &mut b, right_block, step * depth, column, inner, columns, right);
            #[unroll]
            for along in 0..depth {
                #[unroll]
                for at in 0..comptime!(height * width) {
                    totals[at] += a[comptime!(at / width * depth + along)] * b[comptime!(along * width + at % width)];
                }
            }
        }
    }
    #[unroll]
    for line in 0..height {
        let mut values = Vector::<O, N>::new(O::from_int(0));
        #[unroll]
        for lane in 0..width {
            values.insert(lane, O::cast_from(totals[comptime!(line * width + lane)]));
        }
        out[((piece * rows + row + line) * columns + column) / width] = values;
    }
}

pub(super) fn products(gpu: &Gpu, kernel: &BlockProducts, lhs: &Buffer, rhs: &Buffer, out: &Buffer) {
    let BlockProducts { sides: [rows, inner, columns], ids_at, transposed, ref sums } = *kernel;
    let (depth, width) = (vector_size(inner), vector_size(columns));
    let threads = |height: usize| sums.pieces * (rows / height) * (columns / width);
    let height = if rows.is_multiple_of(8) && threads(8) >= BUSY_THREADS { 8 } else { vector_size(rows) };
    let left = Patch { rows: height, columns: depth, transposed: transposed[0] };
    let right = Patch { rows: depth, columns: width, transposed: transposed[1] };
    // SAFETY: the ids of the terms are below the factors' numbers of blocks, the patches divide the
    // blocks, and `out` has a block for each piece.
    unsafe {
        sum_block_products::launch_unchecked(
            &gpu.client,
            groups_for(threads(height)),
            group(),
            left.vector_size(),
            right.vector_size(),
            width,
            gpu.ids(&sums.words).arg(),
            lhs.arg(),
            rhs.arg(),
            out.arg(),
            sums.pieces,
            ids_at[0],
            ids_at[1],
            rows,
            inner,
            columns,
            left,
            right,
            [lhs.element(), out.element(), lhs.wide()],
        )
    }
}
