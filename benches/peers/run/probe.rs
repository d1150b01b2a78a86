//! What the machine can do: read memory, and multiply and add in registers.

use std::{hint::black_box, time::Instant};

use pulp::{Arch, Simd, WithSimd};

/// Far more than any cache holds.
const READ_ELEMENTS: usize = 1 << 28;
/// Independent sums, which hide the latency of a multiply-add.
const CHAINS: usize = 12;
const STEPS: usize = 1 << 24;

struct Read<'a>(&'a [f32]);

impl WithSimd for Read<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut totals = [simd.splat_f32s(0.0); 4];
        for vectors in S::as_simd_f32s(self.0).0.as_chunks::<4>().0 {
            for (total, &vector) in totals.iter_mut().zip(vectors) {
                *total = simd.add_f32s(*total, vector);
            }
        }
        black_box(totals);
    }
}

/// Returns the flops that it did.
struct MultiplyAdd;

impl WithSimd for MultiplyAdd {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let factor = simd.splat_f32s(black_box(0.5));
        let mut totals = black_box([factor; CHAINS]);
        for _ in 0..STEPS {
            for total in &mut totals {
                *total = simd.mul_add_e_f32s(*total, factor, factor);
            }
        }
        black_box(totals);
        2 * STEPS * size_of_val(&totals) / size_of::<f32>()
    }
}

/// The best of several rounds, in billions a second. `work` runs on every thread and returns its amount.
fn rate(work: impl Fn(rayon::BroadcastContext) -> usize + Sync) -> f64 {
    let round = |_| {
        let start = Instant::now();
        rayon::broadcast(&work).iter().sum::<usize>() as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    (0..9).map(round).fold(0.0, f64::max)
}

/// GB/s of reads, and GFLOP/s in f32, with all threads and the processor's best instructions.
pub fn measure() -> [f64; 2] {
    let memory = vec![1f32; READ_ELEMENTS];
    let read = rate(|thread| {
        let share = memory.len() / thread.num_threads();
        Arch::new().dispatch(Read(&memory[thread.index() * share..][..share]));
        share * size_of::<f32>()
    });
    [read, rate(|_| Arch::new().dispatch(MultiplyAdd))]
}
