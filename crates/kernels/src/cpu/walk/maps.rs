//! Functions of single elements, which may write over an operand.

use pulp::Simd;

use super::{
    super::{
        lookahead::Advance,
        simd::{Real, Vector},
    },
    ahead::Ahead,
    code::WIDEST,
};
use crate::program::Function;

/// Rows that start at `data + ids[row] * stride`, or without ids at `data + row * stride`.
#[derive(Clone, Copy)]
pub(super) struct Source<T> {
    pub data: *const T,
    pub ids: Option<*const u32>,
    pub stride: usize,
}

/// `rows` rows of `length` elements, which is a multiple of [`WIDEST`], written one after the other.
pub(super) struct Map<T> {
    pub sources: [Source<T>; 4],
    pub out: *mut T,
    pub rows: usize,
    pub length: usize,
}

impl<T: Real> Map<T> {
    /// # Safety
    /// As [`Self::run`], for `N` sources.
    #[inline(always)]
    unsafe fn each<S: Simd, const N: usize>(
        &self,
        simd: S,
        ahead: &mut Ahead,
        function: impl Fn([Vector<T, S>; N]) -> Vector<T, S>,
    ) {
        let Self { sources, mut out, rows, length } = *self;
        // SAFETY: the caller vouches for these rows. Each vector is read before its place is written.
        unsafe {
            for row in 0..rows {
                ahead.advance(1);
                let mut starts = [std::ptr::null::<T>(); N];
                for (start, source) in starts.iter_mut().zip(&sources) {
                    let id = if let Some(ids) = source.ids { *ids.add(row) as usize } else { row };
                    *start = source.data.add(id * source.stride);
                }
                let mut first = 0;
                while first < length {
                    for vector in 0..WIDEST / Vector::<T, S>::LANES {
                        let (column, mut values) = (first + vector * Vector::<T, S>::LANES, [Vector::zero(simd); N]);
                        for (value, start) in values.iter_mut().zip(starts) {
                            value.0 = start.add(column).cast::<T::Register<S>>().read_unaligned();
                        }
                        out.add(column).cast::<T::Register<S>>().write_unaligned(function(values).0);
                    }
                    first += WIDEST;
                }
                out = out.add(length);
            }
        }
    }

    /// # Safety
    /// There is a source for each operand, all rows and ids are there, and no reference to the output's is alive.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(&self, simd: S, function: Function, ahead: &mut Ahead) {
        let (zero, one) = (Vector::<T, S>::zero(simd), Vector::splat(simd, T::one()));
        macro_rules! functions {
            ($($name:ident $operands:pat => $value:expr,)*) => {
                // SAFETY: the caller's promise is passed on.
                unsafe { match function {
                    $(Function::$name => self.each(simd, ahead, #[inline(always)] |$operands| $value),)*
                } }
            };
        }
        functions! {
            Neg [a] => a * (zero - one),
            Abs [a] => a.abs(),
            Sign [a] => a.if_at_most(zero, zero.if_at_most(a, zero, zero - one), one),
            Exp [a] => a.exp(),
            Log [a] => a.ln(),
            Sqrt [a] => a.sqrt(),
            Sin [a] => a.sin(),
            Cos [a] => a.cos(),
            Tanh [a] => a.tanh(),
            Sigmoid [a] => a.sigmoid(),
            Softplus [a] => a.softplus(),
            Erf [a] => a.erf(),
            Add [a, b] => a + b,
            Sub [a, b] => a - b,
            Mul [a, b] => a * b,
            Div [a, b] => a / b,
            Gate [a, b] => b.if_at_most(zero, zero, a),
            Leaky [a, b, c] => b.if_at_most(zero, a * c, a),
            IfAtMost [a, b, c, d] => a.if_at_most(b, c, d),
            Decay [a, b] => (a - b).exp_nonpositive(),
            TanhSlope [a, b] => a * (one - b * b),
            SigmoidSlope [a, b] => a * b * (one - b),
        }
    }
}
