//! The two half types, which are widened as they are loaded and rounded as they are stored.

use burn::tensor::DType;
use half::{bf16, f16, slice::HalfFloatSliceExt};
use pulp::Simd;

use super::simd::{Real, Vector};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Half {
    Brain,
    Ieee,
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::{asm, x86_64::*};

    use pulp::cast;

    use super::Half;

    /// # Safety
    /// Eight numbers must lie at `start`, and the processor must have F16C too.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub unsafe fn eight(half: Half, start: *const u16) -> [f32; 8] {
        // SAFETY: see above. Pulp does not turn F16C on, so its intrinsic would stay a call.
        unsafe {
            if half == Half::Brain {
                return cast(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(_mm_loadu_si128(start.cast()))));
            }
            let wide: __m256;
            asm!("vcvtph2ps {}, xmmword ptr [{}]", out(ymm_reg) wide, in(reg) start, options(pure, readonly, nostack, preserves_flags));
            cast(wide)
        }
    }

    /// # Safety
    /// Sixteen numbers must lie at `start`.
    #[target_feature(enable = "avx512f")]
    #[inline]
    pub unsafe fn sixteen(half: Half, start: *const u16) -> [f32; 16] {
        // SAFETY: see above.
        unsafe {
            let narrow = _mm256_loadu_si256(start.cast());
            match half {
                Half::Brain => cast(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(narrow))),
                Half::Ieee => cast(_mm512_cvtph_ps(narrow)),
            }
        }
    }
}

impl Half {
    pub fn of(dtype: DType) -> Option<Self> {
        match dtype {
            DType::BF16 => Some(Self::Brain),
            DType::F16 => Some(Self::Ieee),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn widen(self, bits: u16) -> f32 {
        match self {
            Self::Brain => f32::from_bits(u32::from(bits) << 16),
            Self::Ieee => f16::from_bits(bits).to_f32_const(),
        }
    }

    /// # Safety
    /// A whole vector of numbers must lie at `start`.
    #[inline(always)]
    pub unsafe fn load<T: Real, S: Simd>(self, simd: S, start: *const u16) -> Vector<T, S> {
        // SAFETY: only AVX2 and AVX-512 have so many lanes of f32, and `tasks` takes neither without F16C.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            match const { (size_of::<T>(), Vector::<T, S>::LANES) } {
                (4, 8) => return Vector(bytemuck::cast(x86::eight(self, start)), simd),
                (4, 16) => return Vector(bytemuck::cast(x86::sixteen(self, start)), simd),
                _ => {}
            }
        }
        Vector::zero(simd).map(
            #[inline(always)]
            // SAFETY: the caller vouches for each lane.
            |lane, _| T::of(self.widen(unsafe { *start.add(lane) }).into()),
        )
    }

    /// Rounds to the nearest, and a tie to even. Only f32 is ever stored in a half type.
    #[inline(always)]
    pub fn narrow<T: Real>(self, values: &[T], out: &mut [u16]) {
        let values: &[f32] = bytemuck::cast_slice(values);
        match self {
            Self::Brain => out.iter_mut().zip(values).for_each(|(out, &value)| *out = brain_bits(value)),
            Self::Ieee => bytemuck::cast_slice_mut::<_, f16>(out).convert_from_f32_slice(values),
        }
    }
}

/// `bf16::from_f32` without its branches, so that a loop of it is vectorised.
#[inline(always)]
pub(super) fn brain_bits(value: f32) -> u16 {
    let bits = value.to_bits();
    if value.is_nan() { bf16::NAN.to_bits() } else { (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_to_bf16_agrees_with_the_half_crate() {
        for bits in
            (0..=u32::from(u16::MAX)).flat_map(|high| [0, 1, 0x7fff, 0x8000, 0x8001].map(|low| high << 16 | low))
        {
            let (own, expected) =
                (bf16::from_bits(brain_bits(f32::from_bits(bits))), bf16::from_f32(f32::from_bits(bits)));
            assert!(own.to_bits() == expected.to_bits() || own.is_nan() && expected.is_nan(), "{bits:x}");
        }
    }
}
