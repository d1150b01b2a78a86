//! Runs a chain: some vectors of a row stay in the registers, and go through all its links.

use pulp::Simd;

use super::{
    super::{
        panel::SIDE,
        simd::{Real, Vector},
    },
    ahead::Ahead,
    folds::mark,
    links::Action,
};

/// Rows that start `ids[row] * row_bytes` after `data`, which is null where a link has none.
#[derive(Clone, Copy)]
pub(super) struct BoundRows<T> {
    pub data: *mut T,
    pub ids: *const u32,
    pub row_bytes: usize,
}

impl<T> BoundRows<T> {
    pub const NONE: Self = Self { data: std::ptr::null_mut(), ids: std::ptr::null(), row_bytes: 0 };

    /// # Safety
    /// It has an id for `row`, and that row.
    #[inline(always)]
    unsafe fn at(&self, row: usize, column: usize) -> *mut T {
        // SAFETY: see above.
        unsafe { self.data.byte_add(*self.ids.add(row) as usize * self.row_bytes).add(column) }
    }
}

/// A [`Link`](super::links::Link) on one tile.
pub(super) struct Bound<T> {
    pub load: BoundRows<T>,
    pub action: Action,
    /// The second of a product is its matrix.
    pub operands: [BoundRows<T>; 3],
    pub store: BoundRows<T>,
    pub add_to: BoundRows<T>,
    /// That of the link, or for a winner the position of the first row among the edges.
    pub size: usize,
}

/// `rows` rows of `length` elements, which are whole vectors.
pub(super) struct Chain<'a, T> {
    pub links: &'a [Bound<T>],
    pub rows: usize,
    pub length: usize,
}

impl<T: Real> Chain<'_, T> {
    /// # Safety
    /// Each link has all rows, ids and matrices that it names, and no reference to the rows that are written is alive.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(&self, simd: S, ahead: Ahead) {
        let lanes = Vector::<T, S>::LANES;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match (self.length / lanes).trailing_zeros() {
                _ if lanes <= 2 => self.in_blocks::<S, 8>(simd, ahead),
                3.. if lanes <= 8 => self.in_blocks::<S, 8>(simd, ahead),
                count if count >= 2 || lanes == 4 => self.in_blocks::<S, 4>(simd, ahead),
                0 if lanes > 8 => self.in_blocks::<S, 1>(simd, ahead),
                _ => self.in_blocks::<S, 2>(simd, ahead),
            }
        }
    }

    /// # Safety
    /// As [`Self::run`], for a length of whole blocks of `K` vectors, none of which is longer than a panel's row.
    #[inline(always)]
    unsafe fn in_blocks<S: Simd, const K: usize>(&self, simd: S, ahead: Ahead) {
        let (&Self { links, rows, length }, mut held) = (self, [Vector::zero(simd); K]);
        for row in 0..rows {
            ahead.ask(row);
            let mut column = 0;
            while column < length {
                for link in links {
                    // SAFETY: the caller's promise is passed on.
                    unsafe { link.run(simd, &mut held, row, column) };
                }
                column += K * Vector::<T, S>::LANES;
            }
        }
    }
}

impl<T: Real> Bound<T> {
    /// # Safety
    /// As [`Chain::run`], for `K` vectors of `row` from `column` on.
    #[inline(always)]
    unsafe fn run<S: Simd, const K: usize>(&self, simd: S, held: &mut [Vector<T, S>; K], row: usize, column: usize) {
        let (lanes, zero, one) = (Vector::<T, S>::LANES, Vector::<T, S>::zero(simd), Vector::splat(simd, T::one()));
        let [b, c, d] = &self.operands;
        // SAFETY: the caller vouches for all of these.
        unsafe {
            macro_rules! vector {
                ($start:expr, $k:expr) => {
                    $start.add($k * lanes).cast::<T::Register<S>>()
                };
            }
            // Sets each vector `$a`, number `$k`, from it and those of the rows `$b`.
            macro_rules! set {
                (|$k:ident, $a:pat_param $(, $b:ident)*| $value:expr) => {{
                    $(let $b = $b.at(row, column);)*
                    for $k in 0..K {
                        $(let $b = Vector::<T, S>(vector!($b, $k).read_unaligned(), simd);)*
                        let $a = held[$k];
                        held[$k] = $value;
                    }
                }};
            }
            let first = &self.load;
            if !first.data.is_null() {
                set!(|k, _, first| first);
            }
            match self.action {
                Action::Keep => {}
                Action::Neg => set!(|k, a| a * (zero - one)),
                Action::Abs => set!(|k, a| a.if_at_most(zero, zero - a, a)),
                Action::Sign => set!(|k, a| a.if_at_most(zero, zero.if_at_most(a, zero, zero - one), one)),
                Action::Square => set!(|k, a| a * a),
                Action::Relu => set!(|k, a| a.if_at_most(zero, zero, a)),
                Action::Add => set!(|k, a, b| a + b),
                Action::Sub => set!(|k, a, b| a - b),
                Action::SubFrom => set!(|k, a, b| b - a),
                Action::Mul => set!(|k, a, b| a * b),
                Action::Div => set!(|k, a, b| a / b),
                Action::Gate => set!(|k, a, b| b.if_at_most(zero, zero, a)),
                Action::GateOf => set!(|k, a, b| a.if_at_most(zero, zero, b)),
                Action::Leaky => set!(|k, a, b, c| b.if_at_most(zero, a * c, a)),
                Action::IfAtMost => set!(|k, a, b, c, d| a.if_at_most(b, c, d)),
                Action::TanhSlope => set!(|k, a, b| a * (one - b * b)),
                Action::SigmoidSlope => set!(|k, a, b| a * b * (one - b)),
                Action::Won => {
                    let own = Vector::splat(simd, mark(self.size + row));
                    set!(|k, a, b| b.if_equal(own, a, zero))
                }
                Action::Repeat => {
                    let numbers = b.at(row, column >> self.size);
                    set!(|k, _| Vector::splat(simd, *numbers.add((k * lanes) >> self.size)))
                }
                Action::Scale => {
                    let numbers = b.at(row, column >> self.size);
                    set!(|k, a| a * Vector::splat(simd, *numbers.add((k * lanes) >> self.size)))
                }
                Action::Product => {
                    let (x, mut weights) = (b.at(row, 0), c.data.add(column / SIDE * self.size * SIDE + column % SIDE));
                    *held = [zero; K];
                    for step in 0..self.size {
                        let factor = Vector::splat(simd, *x.add(step));
                        set!(|k, a| factor.mul_add(Vector(vector!(weights, k).read_unaligned(), simd), a));
                        weights = weights.wrapping_add(SIDE);
                    }
                }
            }
            if !self.store.data.is_null() {
                let out = self.store.at(row, column);
                for (k, a) in held.iter().enumerate() {
                    vector!(out, k).write_unaligned(a.0);
                }
            }
            if !self.add_to.data.is_null() {
                let out = self.add_to.at(row, column);
                for (k, &a) in held.iter().enumerate() {
                    vector!(out, k).write_unaligned((Vector(vector!(out, k).read_unaligned(), simd) + a).0);
                }
            }
        }
    }
}
