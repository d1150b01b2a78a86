//! Cuts work into ranges of rows, and runs each on rayon with the best instruction set.

use std::{mem::MaybeUninit, ops::Range, sync::LazyLock};

use pulp::{Arch, Simd, WithSimd};

use super::simd::Real;
use crate::{
    index::Adjacency,
    memory::{LINE, with_capacity},
    threads::share_out,
};

/// The elements that a task touches: enough to pay for waking a thread, few enough to stay cached.
const TASK_ELEMENTS: usize = 1 << 16;

/// The processor's best instructions, or at most those that `EMBERGRAPH_SIMD` names.
pub(super) static ARCH: LazyLock<Arch> =
    LazyLock::new(|| match std::env::var("EMBERGRAPH_SIMD").map(|name| name.to_lowercase()).as_deref() {
        Ok("scalar") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        _ if !is_x86_feature_detected!("f16c") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    });

/// Runs `work` with the best instructions. A closure must be `#[inline(always)]`.
#[inline(always)]
pub(super) fn dispatch<W: WithSimd>(work: W) -> W::Output {
    ARCH.dispatch(work)
}

/// Whether rows of `width` fill at most half of an AVX-512 vector, whose other half would fetch a second cache line.
pub(super) fn is_narrow<T>(width: usize) -> bool {
    width * size_of::<T>() <= LINE / 2
}

/// [`dispatch`], but for narrow rows with at most AVX2.
#[inline(always)]
pub(super) fn dispatch_for<W: WithSimd>(is_narrow: bool, work: W) -> W::Output {
    match *ARCH {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(wide) if is_narrow => Arch::V3(*wide),
        arch => arch,
    }
    .dispatch(work)
}

/// Ranges of `length` rows.
pub(super) fn ranges_of(rows: usize, length: usize) -> Vec<Range<usize>> {
    (0..rows).step_by(length).map(|start| start..rows.min(start + length)).collect()
}

pub(super) fn by_rows(rows: usize, width: usize) -> Vec<Range<usize>> {
    ranges_of(rows, TASK_ELEMENTS.div_ceil(width))
}

/// Ranges that end with the row in which they reach `budget` edges, which is at least 4.
pub(super) fn of_edges(rows: &Adjacency, budget: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < rows.num_rows() {
        // A row without edges is still written, so the rows in a range are limited too.
        let window = &rows.offsets()[start..rows.num_rows().min(start + budget / 4)];
        let end = start + window.partition_point(|&offset| offset < window[0] + budget);
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// Computes a range of rows of `N` outputs, which start as zeros.
pub(super) trait Task<T, const N: usize>: Sync {
    /// Must be `#[inline(always)]`.
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, out: [&mut [T]; N]);

    /// Whether the rows that it gathers are [narrow](is_narrow).
    fn is_narrow(&self) -> bool {
        false
    }
}

/// A task that the compiler vectorises by itself. The closure must be `#[inline(always)]`.
pub(super) struct Plain<F>(pub F);

impl<T, const N: usize, F: Fn(Range<usize>, [&mut [T]; N]) + Sync> Task<T, N> for Plain<F> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, rows: Range<usize>, out: [&mut [T]; N]) {
        self.0(rows, out)
    }
}

struct Call<'a, K, T, const N: usize>(&'a K, Range<usize>, [&'a mut [T]; N]);

impl<K: Task<T, N>, T, const N: usize> WithSimd for Call<'_, K, T, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.run(simd, self.1, self.2)
    }
}

pub(super) fn run_task<T, const N: usize>(task: &impl Task<T, N>, rows: Range<usize>, out: [&mut [T]; N]) {
    dispatch_for(task.is_narrow(), Call(task, rows, out))
}

/// Runs `task` on `ranges`, which cover the rows from 0 in order, into fresh outputs of `widths`.
pub(super) fn fill<T: Real, const N: usize>(
    ranges: Vec<Range<usize>>,
    widths: [usize; N],
    task: &impl Task<T, N>,
) -> [Vec<T>; N] {
    fill_with(ranges, widths, &|rows, out| run_task(task, rows, out))
}

/// Runs `task` on `ranges`, which cover the rows from 0 in order, of an output that exists already.
pub(super) fn revise<T: Real>(ranges: Vec<Range<usize>>, width: usize, mut out: &mut [T], task: &impl Task<T, 1>) {
    let part = |rows: Range<usize>| (out.split_off_mut(..rows.len() * width).expect("the buffer holds all rows"), rows);
    share_out(ranges.into_iter().map(part).collect(), &|(out, rows)| run_task(task, rows, [out]));
}

pub(super) fn fill_plain<T: Real, const N: usize>(
    ranges: Vec<Range<usize>>,
    widths: [usize; N],
    task: impl Fn(Range<usize>, [&mut [T]; N]) + Sync,
) -> [Vec<T>; N] {
    fill(ranges, widths, &Plain(task))
}

type Work<'a, T, const N: usize> = dyn Fn(Range<usize>, [&mut [T]; N]) + Sync + 'a;

/// Each task zeroes its own part just before it computes it, so that memory is written only once.
pub(super) fn fill_with<T: Real, const N: usize>(
    ranges: Vec<Range<usize>>,
    widths: [usize; N],
    work: &Work<T, N>,
) -> [Vec<T>; N] {
    let rows: usize = ranges.iter().map(Range::len).sum();
    let mut buffers = widths.map(|width| with_capacity::<T>(rows * width));
    let mut rest = buffers.each_mut().map(Vec::spare_capacity_mut);
    let mut cut = |output: usize, rows: usize| {
        rest[output].split_off_mut(..rows * widths[output]).expect("the buffer holds all rows")
    };
    let parts: Vec<_> =
        ranges.into_iter().map(|range| (std::array::from_fn(|output| cut(output, range.len())), range)).collect();
    share_out(parts, &|(out, range): ([&mut [MaybeUninit<T>]; N], _)| {
        let ready = out.map(|part| {
            part.fill(MaybeUninit::new(T::zero()));
            // SAFETY: every element was written on the line above.
            unsafe { part.assume_init_mut() }
        });
        work(range, ready)
    });
    for (buffer, width) in buffers.iter_mut().zip(widths) {
        // SAFETY: the parts cover the first `rows * width` elements, and each was written.
        unsafe { buffer.set_len(rows * width) };
    }
    buffers
}

pub(super) fn zeros<T: Real>(length: usize) -> Vec<T> {
    let [zeros] = fill_with(by_rows(length, 1), [1], &|_, _| {});
    zeros
}
