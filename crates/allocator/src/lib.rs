//! A global allocator for programs whose memory is mostly large tensors.
#![allow(unsafe_code, reason = "it maps memory")]

use std::alloc::{GlobalAlloc, Layout, System};

/// The bytes of a cache line.
const LINE: usize = 64;

/// Blocks from this size on start on a cache line, so that a gathered row reads no more lines than it must.
const ALIGNED_BYTES: usize = 4096;

/// Hands a freed tensor's pages to the next tensor, which saves the kernel's work of clearing fresh ones.
///
/// Blocks of 2 MiB and more are on huge pages. Free ones are returned whenever a new one would raise the
/// program's peak, and else kept until it ends. A program whose sizes keep changing, as those of sampled
/// batches do, keeps up to 96 MiB more. Smaller blocks, and all of them outside Linux, come from
/// the system's allocator, which with glibc is told to keep up to 32 MiB of free pages in each of its arenas.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct Allocator {
    #[cfg(target_os = "linux")]
    pages: pages::Pages,
}

impl Allocator {
    /// One that holds no pages yet.
    pub const fn new() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            pages: pages::Pages::new(),
        }
    }
}

/// With room to align the block by hand: glibc's own way leaves scraps that keep freed blocks from joining.
fn padded(layout: Layout) -> Option<Layout> {
    let is_worth_it = layout.size() >= ALIGNED_BYTES && layout.align() < LINE;
    Layout::from_size_align(layout.size() + LINE, 1).ok().filter(|_| is_worth_it)
}

/// Left to itself, glibc returns its free pages after nearly every step on a small graph, and faults them in again.
fn keep_small_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: these only set two numbers, and allocate nothing through us.
        ONCE.call_once(|| unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
        });
    }
}

/// A block from `allocate`. If it is [`padded`], the byte before it says how much was skipped.
fn from_system(layout: Layout, allocate: impl Fn(Layout) -> *mut u8) -> *mut u8 {
    let Some(padded) = padded(layout) else { return allocate(layout) };
    keep_small_blocks();
    let start = allocate(padded);
    if start.is_null() {
        return start;
    }
    let skipped = LINE - start.addr() % LINE;
    // SAFETY: between 1 and `LINE` bytes are skipped, which the padding holds.
    unsafe {
        start.add(skipped - 1).write(skipped as u8);
        start.add(skipped)
    }
}

// SAFETY: a layout alone decides where its block comes from, so each block returns there, and both sources
// give memory of at least its size and alignment that nothing else uses.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        #[cfg(target_os = "linux")]
        if let Some(bytes) = pages::whole(layout) {
            return self.pages.reuse(bytes).unwrap_or_else(|| pages::map(bytes));
        }
        // SAFETY: the size is at least the caller's, which is not zero.
        from_system(layout, |layout| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        #[cfg(target_os = "linux")]
        if let Some(bytes) = pages::whole(layout) {
            // SAFETY: the block is at least that long, and ours alone.
            let clear = |block: &*mut u8| unsafe { block.write_bytes(0, layout.size()) };
            return self.pages.reuse(bytes).inspect(clear).unwrap_or_else(|| pages::map(bytes));
        }
        // SAFETY: as in `alloc`.
        from_system(layout, |layout| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        #[cfg(target_os = "linux")]
        if let Some(bytes) = pages::whole(layout) {
            // SAFETY: the block came from `pages` with this length, and the caller is done with it.
            return unsafe { self.pages.keep(block, bytes) };
        }
        // SAFETY: the block came from `from_system` with this layout.
        unsafe {
            match padded(layout) {
                Some(padded) => System.dealloc(block.sub(block.sub(1).read().into()), padded),
                None => System.dealloc(block, layout),
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod pages {
    use std::{
        alloc::Layout,
        ops::Range,
        ptr::{null_mut, with_exposed_provenance_mut},
        sync::{
            Mutex, PoisonError,
            atomic::{AtomicUsize, Ordering::Relaxed},
        },
    };

    use crate::LINE;

    const HUGE_PAGE: usize = 2 << 20;

    /// Keeps the list short to search, and its own buffer out of these pages.
    const MOST_RUNS: usize = 256;

    /// A program with fixed sizes finds room in its free runs before it has missed this often.
    const SETTLING_MISSES: usize = 100;
    /// The free bytes that any other then keeps, so that its gaps do not cost fresh pages in every step.
    const SLACK: usize = 96 << 20;

    /// The largest size of an ordinary page. A block's end stays on those, and so wastes little.
    const PAGE: usize = 64 << 10;

    /// The bytes of the pages for a block that is to have some.
    pub fn whole(layout: Layout) -> Option<usize> {
        (layout.size() >= HUGE_PAGE && layout.align() <= LINE).then(|| layout.size().next_multiple_of(PAGE))
    }

    /// Fresh pages, which are zeros, or null.
    pub fn map(bytes: usize) -> *mut u8 {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, and only its own spare ends are unmapped.
        unsafe {
            let mapped = libc::mmap(null_mut(), bytes + HUGE_PAGE, access, kind, -1, 0);
            if mapped == libc::MAP_FAILED {
                return null_mut();
            }
            let first = mapped.expose_provenance();
            let start = first.next_multiple_of(HUGE_PAGE);
            unmap(first..start);
            unmap(start + bytes..first + bytes + HUGE_PAGE);
            libc::madvise(mapped.with_addr(start), bytes, libc::MADV_HUGEPAGE);
            mapped.with_addr(start).cast()
        }
    }

    /// # Safety
    /// Nothing may use the pages again.
    unsafe fn unmap(run: Range<usize>) {
        if !run.is_empty() {
            // SAFETY: see above.
            unsafe { libc::munmap(with_exposed_provenance_mut(run.start), run.len()) };
        }
    }

    #[derive(Debug, Default)]
    pub struct Pages {
        /// The free runs of addresses. No two touch.
        free: Mutex<Vec<Range<usize>>>,
        /// The requests that no run had room for.
        misses: AtomicUsize,
        /// How much of [`SLACK`] is in use.
        kept: AtomicUsize,
    }

    impl Pages {
        pub const fn new() -> Self {
            Self { free: Mutex::new(Vec::new()), misses: AtomicUsize::new(0), kept: AtomicUsize::new(0) }
        }

        /// Cuts `bytes` from the shortest run that has them. If none has, it returns that many to the system.
        pub fn reuse(&self, bytes: usize) -> Option<*mut u8> {
            let mut runs = self.free.lock().unwrap_or_else(PoisonError::into_inner);
            runs.sort_unstable_by_key(Range::len);
            let found = runs.iter_mut().find(|run| run.len() >= bytes).map(|run| {
                run.start += bytes;
                with_exposed_provenance_mut(run.start - bytes)
            });
            let mut owed = if found.is_none() { bytes } else { 0 };
            if found.is_none() && self.misses.fetch_add(1, Relaxed) >= SETTLING_MISSES {
                let kept = owed.min(runs.iter().map(Range::len).sum()).min(SLACK - self.kept.load(Relaxed));
                self.kept.fetch_add(kept, Relaxed);
                owed -= kept;
            }
            runs.retain_mut(|run| {
                let end = run.end;
                run.end -= owed.min(run.len());
                owed -= end - run.end;
                // SAFETY: these pages were free, and have just left the list.
                unsafe { unmap(run.end..end) };
                run.start < run.end
            });
            found
        }

        /// # Safety
        /// The block must be `bytes` from `reuse` or `map` that nothing uses any more.
        pub unsafe fn keep(&self, block: *mut u8, bytes: usize) {
            let mut runs = self.free.lock().unwrap_or_else(PoisonError::into_inner);
            let mut freed = block.addr()..block.addr() + bytes;
            runs.retain(|run| {
                let touches = run.end == freed.start || run.start == freed.end;
                if touches {
                    freed = run.start.min(freed.start)..run.end.max(freed.end);
                }
                !touches
            });
            // SAFETY: the caller is done with the block, and its neighbours have just left the list.
            if runs.len() < MOST_RUNS { runs.push(freed) } else { unsafe { unmap(freed) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_apart_and_zeroed_on_request() {
        let (allocator, mut live, mut state) = (Allocator::new(), Vec::new(), 1u64);
        for mark in (1..=255u8).cycle().take(300) {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let layout = Layout::from_size_align((state >> 40) as usize % (9 << 20) + 4096, 4).unwrap();
            // SAFETY: each block is used within its layout, and freed once.
            unsafe {
                let block = std::slice::from_raw_parts_mut(allocator.alloc_zeroed(layout), layout.size());
                assert!(block.as_ptr().addr().is_multiple_of(LINE) && block.iter().step_by(509).all(|&byte| byte == 0));
                block.fill(mark);
                live.push((block, layout, mark));
                while live.len() > (state >> 20) as usize % 8 {
                    let (block, layout, mark) = live.swap_remove((state >> 30) as usize % live.len());
                    assert!(block.iter().step_by(509).all(|&byte| byte == mark));
                    allocator.dealloc(block.as_mut_ptr(), layout);
                }
            }
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn freed_neighbours_are_joined_and_a_request_past_memory_is_null() {
        let allocator = Allocator::new();
        let [half, whole, huge] = [4 << 20, 8 << 20, 1 << 60].map(|size| Layout::from_size_align(size, 4).unwrap());
        // SAFETY: no block is read, and each is freed once.
        unsafe {
            let first = allocator.alloc(whole);
            allocator.dealloc(first, whole);
            let halves = [allocator.alloc(half), allocator.alloc(half)];
            assert_eq!(halves, [first, first.wrapping_add(half.size())]);
            halves.into_iter().for_each(|block| allocator.dealloc(block, half));
            assert_eq!(allocator.alloc(whole), first);
            assert!(allocator.alloc(huge).is_null());
        }
    }
}
