//! Writes a run's sums from the registers into the result. Through a scratch, the stores would come in bursts, during
//! which nothing is gathered.

use pulp::Simd;

use super::{
    outlet::{Outlet, stream},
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
    start: *mut T,
    width: usize,
    scales: &'d [T],
    bias: &'d [T],
    /// Whether the band of each row starts on a cache line, and is to go past the cache.
    streams: bool,
}

impl<'d, T: Real> Direct<'d, T> {
    pub fn new(outlet: &'d Outlet<'d, T>, pieces: &'d Scattered<'d, T>) -> Self {
        let (start, width, [scales, bias]) = outlet.plain().unwrap_or((std::ptr::null_mut(), 0, [&[]; 2]));
        let streams = outlet.streams() && (start.addr() | (width * size_of::<T>())).is_multiple_of(LINE);
        Self { outlet, pieces, start, width, scales, bias, streams }
    }

    /// # Safety
    /// The run must be one of the part's, and the tile must lie inside the band.
    #[inline(always)]
    pub unsafe fn store<S: Simd, const K: usize>(
        &self,
        simd: S,
        run: &Run,
        tile: Tile,
        mut vectors: [Vector<T, S>; K],
    ) {
        let (lanes, row) = (Vector::<T, S>::LANES, run.row as usize);
        if self.start.is_null() || run.piece().is_some() || K == 1 && tile.end - tile.last < lanes {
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
        let streams = const { size_of::<T::Register<S>>() >= 16 }
            && self.streams
            && ((tile.first | tile.end) * size_of::<T>()).is_multiple_of(LINE);
        // SAFETY: the row is this thread's, which settles, and the vectors lie inside its band.
        unsafe {
            let start = self.start.add(row * self.width);
            if streams {
                for (k, vector) in vectors.into_iter().enumerate() {
                    stream(bytemuck::bytes_of(&vector.0), start.add(tile.column::<T, S, K>(k)).cast());
                }
            } else {
                for (k, vector) in vectors.into_iter().enumerate() {
                    start.add(tile.column::<T, S, K>(k)).cast::<T::Register<S>>().write_unaligned(vector.0);
                }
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
