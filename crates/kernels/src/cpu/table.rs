//! Rows of numbers as they are stored, which may be in a half type.

use std::{marker::PhantomData, ops::Range};

use pulp::Simd;

use super::{
    halves::Half,
    matrix::Matrix,
    simd::{Real, Vector, WIDEST},
};
use crate::memory::prefetch_run;

/// A row-major matrix that is read as `T`.
#[derive(Clone, Copy)]
pub(super) struct Table<'a, T> {
    /// Of `length` elements, and aligned for them.
    bytes: &'a [u8],
    length: usize,
    pub width: usize,
    half: Option<Half>,
    element: PhantomData<T>,
}

impl<'a, T: Real> From<Matrix<'a, T>> for Table<'a, T> {
    #[inline(always)]
    fn from(Matrix { data, width }: Matrix<'a, T>) -> Self {
        Self { bytes: bytemuck::cast_slice(data), length: data.len(), width, half: None, element: PhantomData }
    }
}

impl<'a, T: Real> Table<'a, T> {
    pub fn of_halves(half: Half, data: &'a [u16], width: usize) -> Self {
        Self { bytes: bytemuck::cast_slice(data), length: data.len(), width, half: Some(half), element: PhantomData }
    }

    #[inline(always)]
    pub fn half(&self) -> Option<Half> {
        if size_of::<T>() == 4 { self.half } else { None }
    }

    /// Its elements, if they are in full precision.
    pub fn as_slice(&self) -> Option<&'a [T]> {
        self.half().is_none().then(|| bytemuck::cast_slice(self.bytes))
    }

    /// The bits of one that is in a half type.
    #[inline(always)]
    pub fn halves(&self) -> &'a [u16] {
        bytemuck::cast_slice(self.bytes)
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn rows(&self) -> usize {
        self.length / self.width
    }

    #[inline(always)]
    pub fn element_bytes(&self) -> usize {
        if self.half().is_some() { 2 } else { size_of::<T>() }
    }

    pub fn row_bytes(&self) -> usize {
        self.width * self.element_bytes()
    }

    /// Where element `at` is, or would be.
    #[inline(always)]
    pub fn address(&self, at: usize) -> *const u8 {
        self.bytes.as_ptr().wrapping_add(at * self.element_bytes())
    }

    /// Asks for `count` elements from `start`, which may be out of range.
    #[inline(always)]
    pub fn prefetch(&self, start: usize, count: usize) {
        prefetch_run(self.bytes, start * self.element_bytes(), count * self.element_bytes());
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> T {
        match self.half() {
            None => bytemuck::cast_slice(self.bytes)[at],
            Some(half) => T::of(half.widen(self.halves()[at]).into()),
        }
    }

    /// # Safety
    /// A whole vector must lie at `start`, and `half` must be [`Self::half`].
    #[inline(always)]
    pub unsafe fn load_unchecked<S: Simd>(&self, simd: S, half: Option<Half>, start: usize) -> Vector<T, S> {
        let first = self.bytes.as_ptr();
        // SAFETY: see above.
        unsafe {
            match half {
                None => Vector(first.cast::<T>().add(start).cast::<T::Register<S>>().read_unaligned(), simd),
                Some(half) => half.load(simd, first.cast::<u16>().add(start)),
            }
        }
    }

    /// As [`Vector::load`].
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, start: usize) -> Vector<T, S> {
        if start < self.length.saturating_sub(Vector::<T, S>::LANES - 1) {
            // SAFETY: the range was checked just above.
            return unsafe { self.load_unchecked(simd, self.half(), start) };
        }
        Vector::load(simd, &self.last_from(start), 0)
    }

    #[cold]
    #[inline(never)]
    fn last_from(self, start: usize) -> [T; WIDEST] {
        assert!(start < self.length);
        std::array::from_fn(|lane| if start + lane < self.length { self.get(start + lane) } else { T::zero() })
    }

    /// Fills `out` with the elements from `start` on.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, start: usize, out: &mut [T]) {
        if self.half().is_none() {
            return out.copy_from_slice(&bytemuck::cast_slice(self.bytes)[start..][..out.len()]);
        }
        if self.half() == Some(Half::Brain) {
            let bits = &self.halves()[start..][..out.len()];
            return out.iter_mut().zip(bits).for_each(|(out, &bits)| *out = T::of(Half::Brain.widen(bits).into()));
        }
        for (start, out) in (start..).step_by(Vector::<T, S>::LANES).zip(out.chunks_mut(Vector::<T, S>::LANES)) {
            self.load(simd, start).store(out);
        }
    }

    /// Some elements where they lie, or else widened into `scratch`.
    #[inline(always)]
    pub fn span<'s, S: Simd>(&self, simd: S, range: Range<usize>, scratch: &'s mut Vec<T>) -> &'s [T]
    where
        'a: 's,
    {
        if self.half().is_none() {
            return &bytemuck::cast_slice(self.bytes)[range];
        }
        scratch.resize(range.len(), T::zero());
        self.read(simd, range.start, scratch);
        scratch
    }
}
