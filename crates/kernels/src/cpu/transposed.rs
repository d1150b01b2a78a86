//! A small block held transposed, so that its rows fill the lanes of vectors.

use std::slice::{ChunksExact, ChunksExactMut};

use pulp::Simd;

use super::{
    simd::{Real, Vector},
    tile::{Left, multiply_add},
};
use crate::memory::aligned;

/// It has a row for each column of the block, padded to whole pairs of vectors. No op mixes the lanes, so the padding may
/// hold anything.
pub(super) struct Transposed<T, S> {
    buffer: Vec<T>,
    start: usize,
    rows: usize,
    stride: usize,
    simd: S,
}

impl<T: Real, S: Simd> Transposed<T, S> {
    const LANES: usize = Vector::<T, S>::LANES;

    /// For blocks of `height` by `width`, with `value` in each place.
    pub fn new(simd: S, [height, width]: [usize; 2], value: T) -> Self {
        let stride = height.next_multiple_of(2 * Self::LANES);
        let buffer = vec![value; width * stride + 16];
        Self { start: aligned(&buffer), buffer, rows: width, stride, simd }
    }

    #[inline(always)]
    fn data(&self) -> &[T] {
        &self.buffer[self.start..][..self.rows * self.stride]
    }

    #[inline(always)]
    pub fn data_mut(&mut self) -> &mut [T] {
        &mut self.buffer[self.start..][..self.rows * self.stride]
    }

    #[inline(always)]
    pub fn elements_mut(&mut self) -> ChunksExactMut<'_, T> {
        let stride = self.stride;
        self.data_mut().chunks_exact_mut(stride)
    }

    #[inline(always)]
    pub fn vectors(&self) -> ChunksExact<'_, T::Register<S>> {
        bytemuck::cast_slice(self.data()).chunks_exact(self.stride / Self::LANES)
    }

    #[inline(always)]
    pub fn vectors_mut(&mut self) -> ChunksExactMut<'_, T::Register<S>> {
        let vectors = self.stride / Self::LANES;
        bytemuck::cast_slice_mut(self.data_mut()).chunks_exact_mut(vectors)
    }

    /// The vectors of the first half of its rows, and those of the second.
    #[inline(always)]
    pub fn halves(&mut self) -> [&mut [T::Register<S>]; 2] {
        let vectors: &mut [T::Register<S>] = bytemuck::cast_slice_mut(self.data_mut());
        vectors.split_at_mut(vectors.len() / 2).into()
    }

    /// Takes `block`, four of its rows at a time.
    pub fn load(&mut self, block: &[T]) {
        let (width, fours) = (self.rows, block.chunks_exact(4 * self.rows));
        let (whole, rest) = (4 * fours.len(), fours.remainder());
        for (first, four) in (0..).step_by(4).zip(fours) {
            let rows: [&[T]; 4] = std::array::from_fn(|row| &four[row * width..][..width]);
            for (column, lanes) in (0..width).zip(self.elements_mut()) {
                lanes[first..first + 4].copy_from_slice(&rows.map(|row| row[column]));
            }
        }
        for (lane, row) in (whole..).zip(rest.chunks_exact(width)) {
            self.elements_mut().zip(row).for_each(|(lanes, &value)| lanes[lane] = value);
        }
    }

    /// Writes the block, and starts again from zeros.
    pub fn unload(&mut self, block: &mut [T]) {
        for (lane, row) in block.chunks_exact_mut(self.rows).enumerate() {
            self.elements_mut().zip(row).for_each(|(lanes, value)| *value = lanes[lane]);
        }
        self.data_mut().fill(T::zero());
    }

    /// Multiplies each row by `factors`.
    #[inline(always)]
    pub fn scale(&mut self, factors: &[T::Register<S>]) {
        let simd = self.simd;
        for row in self.vectors_mut() {
            for (value, &factor) in row.iter_mut().zip(factors) {
                *value = (Vector::<T, S>(*value, simd) * Vector(factor, simd)).0;
            }
        }
    }

    #[inline(always)]
    fn add_tile<const ROWS: usize>(&mut self, lhs: Left<T>, rhs: &Self, [top, lane]: [usize; 2]) -> usize {
        let (simd, stride) = (self.simd, self.stride);
        let (out, mut totals) = (&mut self.data_mut()[top * stride + lane..], [[Vector::zero(simd); 2]; ROWS]);
        multiply_add(simd, lhs.below(top), (&rhs.data()[lane..], stride), rhs.rows, &mut totals, |_| {});
        for (row, totals) in totals.into_iter().enumerate() {
            let pair: &mut [T::Register<S>] = bytemuck::cast_slice_mut(&mut out[row * stride..][..2 * Self::LANES]);
            (pair[0], pair[1]) = ((Vector(pair[0], simd) + totals[0]).0, (Vector(pair[1], simd) + totals[1]).0);
        }
        ROWS
    }

    /// Adds the product of `factor`, or if `transposed` of its transpose, and `rhs`, both as they are held.
    #[inline(never)]
    pub fn add_product(&mut self, factor: &[T], transposed: bool, rhs: &Self) {
        let (down, along) = if transposed { (1, self.rows) } else { (rhs.rows, 1) };
        let lhs = Left { data: factor, down, along };
        self.simd.vectorize(
            #[inline(always)]
            || {
                for lane in (0..self.stride).step_by(2 * Self::LANES) {
                    let mut top = 0;
                    while top < self.rows {
                        top += match self.rows - top {
                            6 | 7 | 12.. => self.add_tile::<6>(lhs, rhs, [top, lane]),
                            5 | 10 | 11 => self.add_tile::<5>(lhs, rhs, [top, lane]),
                            4.. => self.add_tile::<4>(lhs, rhs, [top, lane]),
                            _ => self.add_tile::<1>(lhs, rhs, [top, lane]),
                        };
                    }
                }
            },
        )
    }
}
