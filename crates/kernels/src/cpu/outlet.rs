//! Where a kernel's rows go. They are computed in a scratch that stays in the cache, finished there, and written to
//! memory once.

use std::ops::Range;

use burn::tensor::{Bytes, TensorData};
use pulp::{Simd, WithSimd};

use super::{
    gate,
    halves::Half,
    matrix::Matrix,
    simd::Real,
    table::Table,
    tasks::{Task, dispatch, run_task},
};
use crate::{
    index::Adjacency,
    kernel::{Finish, Output},
    memory::{LINE, with_capacity},
    threads::take_turns,
};

/// A larger result would not stay in the cache, so it goes past it, and its old contents are never fetched.
const STREAMED_BYTES: usize = 32 << 20;
/// The elements of a scratch that stays in the first cache.
pub(super) const SCRATCH: usize = 2048;

/// A kernel's result.
pub(super) enum Buffer<T> {
    Full(Vec<T>),
    Halves(Half, Vec<u16>),
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self::Full(values)
    }
}

impl<T: Real> Buffer<T> {
    pub fn full(self) -> Vec<T> {
        let Self::Full(values) = self else { unreachable!("it was asked for in full precision") };
        values
    }

    pub fn into_data(self, output: &Output) -> TensorData {
        match (self, Half::of(output.dtype)) {
            (Self::Halves(_, bits), _) => {
                TensorData::from_bytes(Bytes::from_elems(bits), output.shape.clone(), output.dtype)
            }
            (Self::Full(data), half @ Some(_)) => {
                converted(Matrix { data: &data, width: 1 }.into(), half).into_data(output)
            }
            (Self::Full(values), None) => TensorData::new(values, output.shape.clone()).convert_dtype(output.dtype),
        }
    }
}

/// A result that is being written, a band of columns at a time.
pub(super) struct Outlet<'a, T> {
    /// It has no length until all is written, unless it holds the addend.
    buffer: Buffer<T>,
    start: *mut u8,
    holds_addend: bool,
    rows: usize,
    width: usize,
    /// The most columns of a band, and those that are done.
    pub band: usize,
    done: usize,
    finish: Finish<Table<'a, T>>,
    /// Each row is divided by its number of edges here.
    pub divisors: Option<&'a Adjacency>,
}

// SAFETY: `start` is used only by `put`, whose callers keep the threads apart.
unsafe impl<T: Sync> Sync for Outlet<'_, T> {}

impl<'a, T: Real> Outlet<'a, T> {
    fn over(mut buffer: Buffer<T>, [rows, width]: [usize; 2], holds_addend: bool) -> Self {
        let start = match &mut buffer {
            Buffer::Full(values) => values.as_mut_ptr().cast(),
            Buffer::Halves(_, bits) => bits.as_mut_ptr().cast(),
        };
        Self { buffer, start, holds_addend, rows, width, band: width, done: 0, finish: Finish::NONE, divisors: None }
    }

    pub fn new(shape @ [rows, width]: [usize; 2], half: Option<Half>) -> Self {
        let buffer = match half {
            None => Buffer::Full(with_capacity(rows * width)),
            Some(half) => Buffer::Halves(half, with_capacity(rows * width)),
        };
        Self::over(buffer, shape, false)
    }

    pub fn of(output: &Output) -> Self {
        Self::new([output.rows(), output.width()], Half::of(output.dtype))
    }

    /// One that finishes its rows. An `addend` that nothing else holds becomes the result.
    pub fn finishing(output: &Output, finish: Finish<Table<'a, T>>, addend: Option<Buffer<T>>) -> Self {
        let shape = [output.rows(), output.width()];
        let outlet = addend.map_or_else(|| Self::of(output), |buffer| Self::over(buffer, shape, true));
        let held = match &outlet.buffer {
            Buffer::Full(values) => values.len(),
            Buffer::Halves(_, bits) => bits.len(),
        };
        assert!(!outlet.holds_addend || held == shape[0] * shape[1] && finish.addend.is_none());
        Self { finish, ..outlet }
    }

    pub fn half(&self) -> Option<Half> {
        if let Buffer::Halves(half, _) = self.buffer { Some(half) } else { None }
    }

    pub fn element_bytes(&self) -> usize {
        self.half().map_or(size_of::<T>(), |_| 2)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn has_one_band(&self) -> bool {
        self.band >= self.width
    }

    /// Those of the next band.
    pub fn columns(&self) -> Range<usize> {
        self.done..self.width.min(self.done + self.band)
    }

    /// The addresses of the operands that are read row by row beside the result, or 0, and the bytes of a row.
    pub fn operands(&self) -> [[usize; 2]; 2] {
        let place = |table: Table<T>| [table.address(0).addr(), table.row_bytes()];
        let own = self.holds_addend.then(|| [self.start.addr(), self.width * self.element_bytes()]);
        [self.finish.gate.map(|(_, before)| place(before)), own.or(self.finish.addend.map(place))]
            .map(Option::unwrap_or_default)
    }

    /// Finishes and writes some `columns` of the rows from `top` on, which are several only if those are all.
    ///
    /// # Safety
    /// No other thread may put the same elements. This one must call [`settle`] before it lets another see them.
    #[inline(always)]
    pub unsafe fn put<S: Simd>(
        &self,
        simd: S,
        top: usize,
        columns: Range<usize>,
        values: &mut [T],
        scratch: &mut Vec<T>,
    ) {
        let Finish { scales, gate, addend, bias } = &self.finish;
        let span = top * self.width + columns.start..top * self.width + columns.start + values.len();
        assert!(span.end <= self.rows * self.width && (values.len() == columns.len() || columns.len() == self.width));
        if let Some(scales) = scales {
            for (row, values) in (top..).zip(values.chunks_mut(columns.len())) {
                let scale = scales.get(row);
                values.iter_mut().for_each(|value| *value = *value * scale);
            }
        }
        if let Some(rows) = self.divisors {
            for (row, values) in (top..).zip(values.chunks_mut(columns.len())) {
                let degree = T::of(rows.span(row).len().max(1) as f64);
                values.iter_mut().for_each(|value| *value = *value / degree);
            }
        }
        if let Some((gate, before)) = gate {
            gate::gradient_from_input(*gate, values, before.span(simd, span.clone(), scratch), span.start);
        }
        if let Some(addend) = addend {
            add(values, addend.span(simd, span.clone(), scratch));
        } else if self.holds_addend {
            // SAFETY: the span is in the buffer, which has its length, and the caller has these rows to itself.
            let own: Table<T> = unsafe {
                match self.half() {
                    None => Matrix {
                        data: std::slice::from_raw_parts(self.start.cast::<T>().add(span.start), span.len()),
                        width: 1,
                    }
                    .into(),
                    Some(half) => Table::of_halves(
                        half,
                        std::slice::from_raw_parts(self.start.cast::<u16>().add(span.start), span.len()),
                        1,
                    ),
                }
            };
            add(values, own.span(simd, 0..span.len(), scratch));
        }
        if let Some(bias) = bias {
            let bias = bias.span(simd, columns, scratch);
            for values in values.chunks_mut(bias.len()) {
                add(values, bias);
            }
        }
        // SAFETY: the span is within the buffer's capacity, and the caller has it to itself.
        unsafe {
            match self.half() {
                None => self.write(bytemuck::cast_slice(values), span.start * size_of::<T>()),
                Some(half) => {
                    let mut bits = [0; 256];
                    for (at, values) in span.step_by(bits.len()).zip(values.chunks(bits.len())) {
                        half.narrow(values, &mut bits[..values.len()]);
                        self.write(bytemuck::cast_slice(&bits[..values.len()]), 2 * at);
                    }
                }
            }
        }
    }

    /// # Safety
    /// As [`Self::put`], and the buffer must have room for the bytes at `offset`.
    #[inline(always)]
    unsafe fn write(&self, bytes: &[u8], offset: usize) {
        let target = self.start.wrapping_add(offset);
        // SAFETY: see above.
        unsafe {
            match self.streams() && (target.addr() | bytes.len()).is_multiple_of(LINE) {
                true => stream(bytes, target),
                false => target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()),
            }
        }
    }

    pub fn streams(&self) -> bool {
        self.rows * self.width * size_of::<T>() >= STREAMED_BYTES && !self.holds_addend
    }

    /// Where its present band starts, its width, and the scales and the band's bias or else nothing: if that is all that
    /// finishing takes, and those are in full precision.
    pub fn plain(&self) -> Option<(*mut u8, usize, [&[T]; 2])> {
        let Finish { scales, gate: None, addend: None, bias } = self.finish else { return None };
        let scales = scales.map_or(Some(&[][..]), |scales| scales.as_slice())?;
        let bias = bias.map_or(Some(&[][..]), |bias| bias.as_slice()?.get(self.columns()))?;
        let start = self.start.wrapping_add(self.done * self.element_bytes());
        (!self.holds_addend && self.divisors.is_none()).then_some((start, self.width, [scales, bias]))
    }

    /// # Safety
    /// The present band of every row must have been put.
    pub unsafe fn end_band(&mut self) {
        self.done = self.columns().end;
    }

    pub fn is_done(&self) -> bool {
        self.done == self.width
    }

    pub fn into_buffer(mut self) -> Buffer<T> {
        assert!(self.is_done());
        // SAFETY: all bands were written.
        unsafe {
            match &mut self.buffer {
                Buffer::Full(values) => values.set_len(self.rows * self.width),
                Buffer::Halves(_, bits) => bits.set_len(self.rows * self.width),
            }
        }
        self.buffer
    }

    /// Runs `task` on `step` rows at a time. A thread takes `steps` of those in a row.
    pub fn filled_in(self, [step, steps]: [usize; 2], task: &impl Task<T, 1>) -> Buffer<T> {
        self.filled_with([step, steps], &|rows, out| run_task(task, rows, [out]))
    }

    /// [`Self::filled_in`] for work that is in proportion to the elements.
    pub fn filled(self, task: &impl Task<T, 1>) -> Buffer<T> {
        let step = SCRATCH.div_ceil(self.width).next_multiple_of(if self.width < SCRATCH / 8 { 16 } else { 1 });
        let steps = (16 * SCRATCH).div_ceil(step * self.width);
        self.filled_in([step, steps], task)
    }

    fn filled_with(mut self, [step, steps]: [usize; 2], work: &(dyn Fn(Range<usize>, &mut [T]) + Sync)) -> Buffer<T> {
        struct Put<'p, 'a, T>(&'p Outlet<'a, T>, usize, &'p mut [T], &'p mut Vec<T>);

        impl<T: Real> WithSimd for Put<'_, '_, T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                // SAFETY: each range goes to one thread, which settles below.
                unsafe { self.0.put(simd, self.1, self.0.columns(), self.2, self.3) }
            }
        }

        assert_eq!(self.columns(), 0..self.width);
        take_turns(super::tasks::ranges_of(self.rows, step * steps), &|tasks| {
            let (mut values, mut scratch) = (Vec::new(), Vec::new());
            for rows in tasks.flat_map(|own| own.clone().step_by(step).map(move |top| top..own.end.min(top + step))) {
                values.clear();
                values.resize(rows.len() * self.width, T::zero());
                work(rows.clone(), &mut values);
                dispatch(Put(&self, rows.start, &mut values, &mut scratch));
            }
            settle();
        });
        // SAFETY: the ranges cover all rows.
        unsafe { self.end_band() };
        self.into_buffer()
    }
}

/// Copies past the cache, where the processor can.
///
/// # Safety
/// `target` must have room, and it and the length must be multiples of 16. [`settle`] must follow.
#[inline(always)]
pub(super) unsafe fn stream(bytes: &[u8], target: *mut u8) {
    // SAFETY: see above. SSE2 is part of x86-64.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        for (at, bytes) in bytes.as_chunks::<16>().0.iter().enumerate() {
            std::arch::x86_64::_mm_stream_si128(target.add(16 * at).cast(), pulp::cast(*bytes));
        }
        #[cfg(not(target_arch = "x86_64"))]
        target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
    }
}

/// Waits for this thread's stores that went past the cache.
pub(super) fn settle() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}

#[inline(always)]
pub(super) fn add<T: Real>(totals: &mut [T], terms: &[T]) {
    totals.iter_mut().zip(terms).for_each(|(total, &term)| *total += term);
}

/// The rows of a table, as a task.
pub(super) struct Copied<'a, T>(pub Table<'a, T>);

impl<T: Real> Task<T, 1> for Copied<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        self.0.read(simd, rows.start * self.0.width, out);
    }
}

/// A copy in `half`, or else in full precision.
pub(super) fn converted<T: Real>(mut table: Table<T>, half: Option<Half>) -> Buffer<T> {
    table.width = 1;
    Outlet::new([table.len(), 1], half).filled(&Copied(table))
}
