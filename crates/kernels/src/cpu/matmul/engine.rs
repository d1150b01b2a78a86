//! The processor's instructions for products of bf16. They multiply pairs, each in one word, and sum in f32.

use std::sync::LazyLock;

use super::super::lookahead::{Advance, Lookahead};

/// The rows and columns of a result.
pub(super) const SIDE: usize = 32;
/// The pairs of the inner axis are a multiple of this.
pub(super) const PAIRS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Engine(Kind);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// AMX, from Sapphire Rapids on.
    #[cfg(target_arch = "x86_64")]
    Tiles,
    /// AVX-512 BF16, from Zen 4 on.
    #[cfg(target_arch = "x86_64")]
    Vectors,
    /// What the manuals say that those do.
    #[cfg(test)]
    Plain,
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::{
        arch::{asm, x86_64::*},
        mem::transmute,
    };

    use crate::cpu::{
        lookahead::{Advance, Lookahead},
        matmul::engine::{PAIRS, SIDE},
    };

    /// Linux lends a process the tiles only once it has asked.
    pub fn has_tiles() -> bool {
        const BF16_AND_TILE: u32 = 1 << 22 | 1 << 24;
        #[cfg(target_os = "linux")]
        let is_lent = || {
            const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
            const XFEATURE_XTILEDATA: libc::c_long = 18;
            // SAFETY: this request takes no memory.
            unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) == 0 }
        };
        #[cfg(not(target_os = "linux"))]
        let is_lent = || false;
        __cpuid_count(7, 0).edx & BF16_AND_TILE == BF16_AND_TILE && is_lent()
    }

    /// Palette 1, with eight tiles of 16 rows of 64 bytes.
    static SHAPES: [u8; 64] = {
        let (mut shapes, mut tile) = ([0; 64], 0);
        shapes[0] = 1;
        while tile < 8 {
            (shapes[16 + 2 * tile], shapes[48 + tile]) = (64, 16);
            tile += 1;
        }
        shapes
    };

    /// # Safety
    /// [`has_tiles`] must hold.
    pub unsafe fn take_tiles() {
        // SAFETY: see above.
        unsafe { asm!("ldtilecfg [{}]", in(reg) SHAPES.as_ptr(), options(readonly, nostack, preserves_flags)) }
    }

    /// # Safety
    /// [`has_tiles`] must hold.
    pub unsafe fn release_tiles() {
        // SAFETY: see above.
        unsafe { asm!("tilerelease", options(nomem, nostack, preserves_flags)) }
    }

    /// # Safety
    /// This thread must have taken the tiles, and the slices must be as `Running::add_product` checks.
    pub unsafe fn on_tiles(lhs: &[u32], rhs: &[u32], out: &mut [f32], stride: usize) {
        let (pairs, top) = (lhs.len() / SIDE, out.as_mut_ptr());
        // SAFETY: see above. Tiles 0 to 3 are the quarters of the result, 4 and 5 the halves of `lhs`, 6 and 7 those of `rhs`.
        unsafe {
            asm!(
                "tileloadd tmm0, [{top} + {stride}*1]",
                "tileloadd tmm1, [{top} + {stride}*1 + 64]",
                "tileloadd tmm2, [{bottom} + {stride}*1]",
                "tileloadd tmm3, [{bottom} + {stride}*1 + 64]",
                "2:",
                "tileloadd tmm4, [{upper} + {down}*1]",
                "tileloadd tmm6, [{right} + {across}*1]",
                "tdpbf16ps tmm0, tmm4, tmm6",
                "tileloadd tmm7, [{right} + {across}*1 + 64]",
                "tdpbf16ps tmm1, tmm4, tmm7",
                "tileloadd tmm5, [{lower} + {down}*1]",
                "tdpbf16ps tmm2, tmm5, tmm6",
                "tdpbf16ps tmm3, tmm5, tmm7",
                "add {upper}, 64",
                "add {lower}, 64",
                "add {right}, {step}",
                "dec {count}",
                "jnz 2b",
                "tilestored [{top} + {stride}*1], tmm0",
                "tilestored [{top} + {stride}*1 + 64], tmm1",
                "tilestored [{bottom} + {stride}*1], tmm2",
                "tilestored [{bottom} + {stride}*1 + 64], tmm3",
                top = in(reg) top,
                bottom = in(reg) top.add(SIDE / 2 * stride),
                stride = in(reg) 4 * stride,
                upper = inout(reg) lhs.as_ptr() => _,
                lower = inout(reg) lhs.as_ptr().add(SIDE / 2 * pairs) => _,
                down = in(reg) 4 * pairs,
                right = inout(reg) rhs.as_ptr() => _,
                across = in(reg) 4 * SIDE,
                step = const 4 * SIDE * PAIRS,
                count = inout(reg) pairs / PAIRS => _,
                out("tmm0") _, out("tmm1") _, out("tmm2") _, out("tmm3") _,
                out("tmm4") _, out("tmm5") _, out("tmm6") _, out("tmm7") _,
                options(nostack),
            );
        }
    }

    /// `lhs` has a row for each row of the result or, if `TURNED`, for each pair.
    ///
    /// # Safety
    /// The slices must be as `Running::add_product` checks.
    #[target_feature(enable = "avx512f,avx512bf16")]
    pub unsafe fn on_vectors<const TURNED: bool>(
        [lhs, rhs]: [&[u32]; 2],
        (out, stride): (&mut [f32], usize),
        next: &mut Lookahead,
    ) {
        const ROWS: usize = 8;
        let (down, along) = if TURNED { (1, SIDE) } else { (lhs.len() / SIDE, 1) };
        for top in (0..SIDE).step_by(ROWS) {
            next.advance(ROWS);
            // SAFETY: the rows are below `SIDE`, both factors have all pairs, and the vectors are plain bits.
            unsafe {
                let (mut totals, out) = ([[_mm512_setzero_ps(); 2]; ROWS], out.as_mut_ptr().add(top * stride));
                for (pair, &right) in rhs.as_chunks::<SIDE>().0.iter().enumerate() {
                    let right: [__m512bh; 2] = transmute(right);
                    for (row, totals) in totals.iter_mut().enumerate() {
                        let left: __m512bh = transmute([*lhs.get_unchecked((top + row) * down + pair * along); 16]);
                        *totals =
                            [_mm512_dpbf16_ps(totals[0], left, right[0]), _mm512_dpbf16_ps(totals[1], left, right[1])];
                    }
                }
                for (row, totals) in totals.into_iter().enumerate() {
                    for (half, total) in totals.into_iter().enumerate() {
                        let out = out.add(row * stride + half * SIDE / 2);
                        _mm512_storeu_ps(out, _mm512_add_ps(_mm512_loadu_ps(out), total));
                    }
                }
            }
        }
    }
}

impl Engine {
    /// Those that the processor has, the best first. `EMBERGRAPH_SIMD` leaves none.
    fn all() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        if matches!(*crate::cpu::tasks::ARCH, pulp::Arch::V4(_)) {
            let kinds = [(Kind::Tiles, x86::has_tiles()), (Kind::Vectors, is_x86_feature_detected!("avx512bf16"))];
            return kinds.into_iter().filter_map(|(kind, is_there)| is_there.then_some(Self(kind))).collect();
        }
        Vec::new()
    }

    pub fn best() -> Option<Self> {
        static BEST: LazyLock<Option<Engine>> = LazyLock::new(|| Engine::all().first().copied());
        *BEST
    }

    #[cfg(test)]
    pub fn all_and_plain() -> Vec<Self> {
        [Self::all(), vec![Self(Kind::Plain)]].concat()
    }

    /// Runs `work`, which must not call this again.
    #[inline(always)]
    pub fn with(self, work: impl FnOnce(&Running)) {
        #[cfg(target_arch = "x86_64")]
        if self.0 == Kind::Tiles {
            // SAFETY: an engine is made only for what the processor has.
            unsafe { x86::take_tiles() };
        }
        work(&Running(self.0, std::marker::PhantomData))
    }
}

/// An engine that this thread has set up.
pub(super) struct Running(Kind, std::marker::PhantomData<*const ()>);

impl Running {
    /// Whether it takes a left factor in the layout of the right one.
    pub fn takes_turned(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == Kind::Vectors;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Adds the product of [`SIDE`] rows of pairs and of a row of [`SIDE`] words for each pair to `out`, whose rows are
    /// `stride` apart. It advances `next` by [`SIDE`].
    pub fn add_product(
        &self,
        ([lhs, rhs], is_turned): ([&[u32]; 2], bool),
        (out, stride): (&mut [f32], usize),
        next: &mut Lookahead,
    ) {
        assert!(lhs.len() == rhs.len() && !lhs.is_empty() && lhs.len().is_multiple_of(SIDE * PAIRS));
        assert!(stride >= SIDE && out.len() >= (SIDE - 1) * stride + SIDE && (!is_turned || self.takes_turned()));
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Tiles => {
                next.advance(SIDE);
                // SAFETY: the tiles were taken, and the slices checked.
                unsafe { x86::on_tiles(lhs, rhs, out, stride) }
            }
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an engine is made only for what the processor has, and the slices were checked.
            Kind::Vectors => unsafe {
                match is_turned {
                    true => x86::on_vectors::<true>([lhs, rhs], (out, stride), next),
                    false => x86::on_vectors::<false>([lhs, rhs], (out, stride), next),
                }
            },
            #[cfg(test)]
            Kind::Plain => {
                let halves = |word: u32| [word << 16, word & 0xffff_0000].map(f32::from_bits);
                for (row, lhs) in lhs.chunks_exact(lhs.len() / SIDE).enumerate() {
                    for (left, rhs) in lhs.iter().map(|&word| halves(word)).zip(rhs.chunks_exact(SIDE)) {
                        for (out, right) in out[row * stride..].iter_mut().zip(rhs.iter().map(|&word| halves(word))) {
                            *out += left[0] * right[0] + left[1] * right[1];
                        }
                    }
                }
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        if self.0 == Kind::Tiles {
            // SAFETY: as in `Engine::with`.
            unsafe { x86::release_tiles() };
        }
    }
}
