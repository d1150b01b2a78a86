//! Writes a run's sums from the registers into the result. Through a scratch, the stores would come in bursts, during
//! which nothing is gathered.

use pulp::Simd;

use super::{
    halves::Half,
    outlet::{Outlet, stream},
    reader::HALVES,
    simd::{Real, TILE, Vector, WIDEST, vectorized},
    tiles::Tile,
};
use crate::{
    index::Run,
    memory::{LINE, Scattered},
};

#[derive(Clone, Copy)]
pub(super) struct Direct<'d, T> {
    outlet: &'d Outlet<'d, T>,
    pieces: &'d Scattered<'d, T>,
    /// Of the band, or null where each tile must go through [`Outlet::put`].
    start: *mut u8,
    half: Option<Half>,
    width: usize,
    scales: &'d [T],
    bias: &'d [T],
    /// Whether the band of each row starts on a cache line, and is to go past the cache.
    streams: bool,
}

impl<'d, T: Real> Direct<'d, T> {
    pub fn new(outlet: &'d Outlet<'d, T>, pieces: &'d Scattered<'d, T>) -> Self {
        let (start, width, [scales, bias]) = outlet.plain().unwrap_or((std::ptr::null_mut(), 0, [&[]; 2]));
        let streams = outlet.streams() && (start.addr() | (width * outlet.element_bytes())).is_multiple_of(LINE);
        Self { outlet, pieces, start, half: outlet.half(), width, scales, bias, streams }
    }

    /// Only a kernel that reads a half type, as `WAY` says, has the code to round to bf16 here.
    ///
    /// # Safety
    /// The run must be one of the part's, and the tile must lie inside the band.
    #[inline(always)]
    pub unsafe fn store<S: Simd, const K: usize, const WAY: u8>(
        &self,
        simd: S,
        run: &Run,
        tile: Tile,
        mut vectors: [Vector<T, S>; K],
    ) {
        let (lanes, row) = (Vector::<T, S>::LANES, run.row as usize);
        let rounds = WAY == HALVES && self.half == Some(Half::Brain);
        let is_plain = !self.start.is_null() && (rounds || self.half.is_none());
        if !is_plain || run.piece().is_some() || K == 1 && tile.end - tile.last < lanes {
            let mut values = [std::mem::MaybeUninit::<T>::uninit(); TILE * WIDEST];
            // SAFETY: no tile is longer than the array, and its vectors cover it.
            unsafe {
                for (k, vector) in vectors.into_iter().enumerate() {
                    values
                        .as_mut_ptr()
                        .add(tile.column::<T, S, K>(k) - tile.first)
                        .cast::<T::Register<S>>()
                        .write_unaligned(vector.0);
                }
                return self.store_apart(simd, run, tile.first, values[..tile.end - tile.first].assume_init_mut());
            }
        }
        if !self.scales.is_empty() {
            let scale = Vector::splat(simd, self.scales[row]);
            for vector in &mut vectors {
                *vector = *vector * scale;
            }
        }
        if !self.bias.is_empty() {
            for (k, vector) in vectors.iter_mut().enumerate() {
                // SAFETY: the bias is as long as the band, and this tile has whole vectors.
                *vector =
                    *vector + unsafe { Vector::load_unchecked::<1>(simd, self.bias, tile.column::<T, S, K>(k))[0] };
            }
        }
        let element = if rounds { 2 } else { size_of::<T>() };
        let streams = lanes * element >= 16 && self.streams && ((tile.first | tile.end) * element).is_multiple_of(LINE);
        let target = |k: usize| self.start.wrapping_add((row * self.width + tile.column::<T, S, K>(k)) * element);
        let write = {
            #[inline(always)]
            // SAFETY: the row is this thread's, which settles, and the vectors lie inside its band.
            |bytes: &[u8], target: *mut u8| unsafe {
                if streams {
                    stream(bytes, target)
                } else {
                    target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
                }
            }
        };
        if rounds {
            for (k, vector) in vectors.into_iter().enumerate() {
                let mut bits = [0u16; WIDEST];
                Half::Brain.narrow::<T>(bytemuck::cast_slice(&[vector.0]), &mut bits);
                write(bytemuck::cast_slice(&bits[..lanes]), target(k));
            }
        } else {
            for (k, vector) in vectors.into_iter().enumerate() {
                write(bytemuck::bytes_of(&vector.0), target(k));
            }
        }
    }

    /// # Safety
    /// As [`Self::store`].
    #[inline(never)]
    unsafe fn store_apart<S: Simd>(&self, simd: S, run: &Run, first: usize, values: &mut [T]) {
        let band = self.outlet.columns();
        vectorized(
            simd,
            #[inline(always)]
            // SAFETY: the row or the piece is this thread's, which settles.
            || unsafe {
                match run.piece() {
                    Some(piece) => self.pieces.run(piece * band.len() + first, values.len()).copy_from_slice(values),
                    None => {
                        let columns = band.start + first..band.start + first + values.len();
                        self.outlet.put(simd, run.row as usize, columns, values, &mut Vec::new())
                    }
                }
            },
        )
    }

    pub fn columns(&self) -> usize {
        self.outlet.columns().len()
    }
}
