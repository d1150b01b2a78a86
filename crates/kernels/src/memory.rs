//! Allocation, prefetching, and sharing buffers out among threads.
#![allow(unsafe_code, reason = "the kernels' prefetches and scattered writes")]

use std::marker::PhantomData;

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

#[cfg(target_os = "linux")]
pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// The gathered cache lines that go by in the wait for memory. Half as many are a tenth slower on Zen 5.
const LINES_AHEAD: usize = 192;
/// How many edges ahead a kernel asks for a single number.
pub(crate) const FAR: usize = 64;

/// An empty vector whose buffer, if large, asks for huge pages: they make both first touch and
/// random reads cheaper.
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let buffer = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        let start = buffer.as_ptr() as usize;
        let (first, last) =
            (start.next_multiple_of(HUGE_PAGE), (start + capacity * size_of::<T>()) / HUGE_PAGE * HUGE_PAGE);
        if first < last {
            // SAFETY: the range lies inside the buffer, and this advice does not change its contents.
            unsafe { libc::madvise(first as *mut libc::c_void, last - first, libc::MADV_HUGEPAGE) };
        }
    }
    buffer
}

/// Asks for the cache line of `data[index]`. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(data: &[T], index: usize) {
    prefetch_address(data.as_ptr().wrapping_add(index));
}

#[inline(always)]
pub(crate) fn prefetch_address<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no state.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Asks for the cache lines of `length` elements from `start`.
#[inline(always)]
pub(crate) fn prefetch_run<T>(data: &[T], start: usize, length: usize) {
    let mut offset = 0;
    while offset < length {
        prefetch(data, start + offset);
        offset += LINE / size_of::<T>();
    }
}

/// How many edges ahead a kernel asks for rows of `width` that it will gather or scatter. Narrow rows go
/// by faster, so that more of them fit into the wait for memory.
#[inline(always)]
pub(crate) fn distance<T>(width: usize) -> usize {
    (LINES_AHEAD / (width * size_of::<T>()).div_ceil(LINE)).max(8)
}

/// The id `distance` places after `position`, or the last one.
#[inline(always)]
pub(crate) fn ahead(ids: &[u32], position: usize, distance: usize) -> usize {
    ids[(position + distance).min(ids.len() - 1)] as usize
}

/// The first position in `buffer` at which a cache line starts.
#[inline(always)]
pub(crate) fn aligned<T>(buffer: &[T]) -> usize {
    buffer.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>()
}

/// A buffer whose elements are shared out among threads in a pattern that slices cannot express.
pub(crate) struct Scattered<'a, T> {
    start: *mut T,
    length: usize,
    buffer: PhantomData<&'a mut [T]>,
}

// SAFETY: elements are reached only through `at`, whose callers keep the threads apart.
unsafe impl<T: Send> Sync for Scattered<'_, T> {}

impl<'a, T> Scattered<'a, T> {
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self { start: buffer.as_mut_ptr(), length: buffer.len(), buffer: PhantomData }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        prefetch_address(self.start.wrapping_add(index));
    }

    /// # Safety
    /// No other thread may use the element at `index` at the same time, and the result must be used at once.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "the callers keep the threads apart")]
    pub unsafe fn at(&self, index: usize) -> &mut T {
        assert!(index < self.length);
        // SAFETY: the index is in range, and the caller has the element to itself.
        unsafe { &mut *self.start.add(index) }
    }

    /// # Safety
    /// As [`Self::at`], for `length` elements from `start`.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "the callers keep the threads apart")]
    pub unsafe fn run(&self, start: usize, length: usize) -> &mut [T] {
        assert!(start <= self.length && length <= self.length - start);
        // SAFETY: the range is in the buffer, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), length) }
    }

    pub fn address(&self) -> *mut T {
        self.start
    }
}
