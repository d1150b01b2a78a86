//! Allocation, prefetching and writes from several threads.

use std::marker::PhantomData;

/// How many edges ahead a kernel asks for the rows that it will gather.
pub(super) const AHEAD: usize = 16;

/// An empty vector whose buffer, if large, asks for huge pages: they make both first touch and
/// random reads cheaper.
pub(crate) fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let buffer = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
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
pub(crate) fn prefetch<T>(data: &[T], index: usize) {
    prefetch_address(data.as_ptr().wrapping_add(index));
}

#[inline(always)]
fn prefetch_address<T>(_address: *const T) {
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
pub(super) fn prefetch_run<T>(data: &[T], start: usize, length: usize) {
    let mut offset = 0;
    while offset < length {
        prefetch(data, start + offset);
        offset += 64 / size_of::<T>();
    }
}

/// The id `AHEAD` places after `position`, or the last one.
#[inline(always)]
pub(super) fn ahead(ids: &[u32], position: usize) -> usize {
    ids[(position + AHEAD).min(ids.len() - 1)] as usize
}

/// A buffer whose elements are shared out among threads in a pattern that slices cannot express.
pub(super) struct Scattered<'a, T> {
    start: *mut T,
    length: usize,
    buffer: PhantomData<&'a mut [T]>,
}

// SAFETY: elements are reached only through `add`, whose callers keep the threads apart.
unsafe impl<T: Send> Sync for Scattered<'_, T> {}

impl<'a, T: std::ops::AddAssign> Scattered<'a, T> {
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self { start: buffer.as_mut_ptr(), length: buffer.len(), buffer: PhantomData }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        prefetch_address(self.start.wrapping_add(index));
    }

    /// # Safety
    /// No other thread may use the element at `index` while this value lives.
    #[inline(always)]
    pub unsafe fn add(&self, index: usize, value: T) {
        assert!(index < self.length);
        // SAFETY: the index is in range, and the caller has the element to itself.
        unsafe { *self.start.add(index) += value };
    }
}
