//! Runs a chain: some vectors of a row stay in the registers, and go through all its links.

use pulp::Simd;

use super::{
    super::{
        functions,
        panel::SIDE,
        simd::{Real, Vector},
    },
    ahead::Ahead,
    folds::mark,
    links::Action,
    operand::MOST_ROWS,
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
        // Two rows share each load of a weight.
        let (lanes, multiplies) = (Vector::<T, S>::LANES, self.links.iter().any(|link| link.action == Action::Product));
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match (self.length / lanes).trailing_zeros() {
                3.. if lanes == 8 && !multiplies => self.in_blocks::<S, 8, 1>(simd, ahead),
                count if count >= 2 || lanes <= 4 => self.in_blocks::<S, 4, 2>(simd, ahead),
                0 if lanes > 8 => self.in_blocks::<S, 1, MOST_ROWS>(simd, ahead),
                _ => self.in_blocks::<S, 2, MOST_ROWS>(simd, ahead),
            }
        }
    }

    /// # Safety
    /// As [`Self::run`], for a length of whole blocks of `K` vectors, none of which is longer than a panel's row.
    #[inline(always)]
    unsafe fn in_blocks<S: Simd, const K: usize, const R: usize>(&self, simd: S, ahead: Ahead) {
        let (&Self { links, rows, length }, mut held) = (self, [[Vector::zero(simd); K]; R]);
        let mut first = 0;
        while first < rows {
            // The last row stands in for any after it.
            let mut own = [first; R];
            for (offset, row) in own.iter_mut().enumerate() {
                ahead.ask(first + offset);
                *row = (first + offset).min(rows - 1);
            }
            let mut column = 0;
            while column < length {
                for link in links {
                    // SAFETY: the caller's promise is passed on.
                    unsafe { link.run(simd, &mut held, own, column) };
                }
                column += K * Vector::<T, S>::LANES;
            }
            first += R;
        }
    }
}

impl<T: Real> Bound<T> {
    /// # Safety
    /// As [`Chain::run`], for `K` vectors of each of `rows` from `column` on.
    #[cfg_attr(not(unoptimized), inline(always))]
    unsafe fn run<S: Simd, const K: usize, const R: usize>(
        &self,
        simd: S,
        held: &mut [[Vector<T, S>; K]; R],
        rows: [usize; R],
        column: usize,
    ) {
        let (lanes, zero, one) = (Vector::<T, S>::LANES, Vector::<T, S>::zero(simd), Vector::splat(simd, T::one()));
        let [b, c, d] = &self.operands;
        // SAFETY: the caller vouches for all of these.
        unsafe {
            macro_rules! vector {
                ($start:expr, $k:expr) => {
                    $start.add($k * lanes).cast::<T::Register<S>>()
                };
            }
            // Sets each vector `$a`, number `$k` of `$row`, from it and those of the rows `$b`.
            macro_rules! set {
                (|$a:pat_param $(, $b:ident)*| $value:expr) => { set!(_row, k, |$a $(, $b)*| $value) };
                ($row:ident, $k:ident, |$a:pat_param $(, $b:ident)*| $value:expr) => {
                    for at in 0..R {
                        let $row = rows[at];
                        $(let $b = $b.at($row, column);)*
                        for $k in 0..K {
                            $(let $b = Vector::<T, S>(vector!($b, $k).read_unaligned(), simd);)*
                            let $a = held[at][$k];
                            held[at][$k] = $value;
                        }
                    }
                };
            }
            macro_rules! number {
                ($row:expr, $k:expr) => {
                    Vector::splat(simd, *b.at($row, column >> self.size).add(($k * lanes) >> self.size))
                };
            }
            let first = &self.load;
            if !first.data.is_null() {
                set!(|_, first| first);
            }
            match self.action {
                Action::Keep => {}
                Action::Long(function) => functions::apply(function, held.as_flattened_mut()),
                Action::Neg => set!(|a| a * (zero - one)),
                Action::Abs => set!(|a| a.if_at_most(zero, zero - a, a)),
                Action::Sign => set!(|a| a.if_at_most(zero, zero.if_at_most(a, zero, zero - one), one)),
                Action::Square => set!(|a| a * a),
                Action::Relu => set!(|a| a.if_at_most(zero, zero, a)),
                Action::Add => set!(|a, b| a + b),
                Action::Sub => set!(|a, b| a - b),
                Action::SubFrom => set!(|a, b| b - a),
                Action::Mul => set!(|a, b| a * b),
                Action::Div => set!(|a, b| a / b),
                Action::Gate => set!(|a, b| b.if_at_most(zero, zero, a)),
                Action::GateOf => set!(|a, b| a.if_at_most(zero, zero, b)),
                Action::Leaky => set!(|a, b, c| b.if_at_most(zero, a * c, a)),
                Action::IfAtMost => set!(|a, b, c, d| a.if_at_most(b, c, d)),
                Action::TanhSlope => set!(|a, b| a * (one - b * b)),
                Action::SigmoidSlope => set!(|a, b| a * b * (one - b)),
                Action::Won => set!(row, k, |a, b| b.if_equal(Vector::splat(simd, mark(self.size + row)), a, zero)),
                Action::Repeat => set!(row, k, |_| number!(row, k)),
                Action::Scale => set!(row, k, |a| a * number!(row, k)),
                Action::Product => {
                    let mut weights = c.data.byte_add(column / SIDE * self.size * c.row_bytes).add(column % SIDE);
                    *held = [[zero; K]; R];
                    for step in 0..self.size {
                        set!(row, k, |a| Vector::splat(simd, *b.at(row, step))
                            .mul_add(Vector(vector!(weights, k).read_unaligned(), simd), a));
                        weights = weights.wrapping_byte_add(c.row_bytes);
                    }
                }
            }
            if !self.store.data.is_null() {
                for at in 0..R {
                    let out = self.store.at(rows[at], column);
                    for (k, a) in held[at].iter().enumerate() {
                        vector!(out, k).write_unaligned(a.0);
                    }
                }
            }
            if !self.add_to.data.is_null() {
                for at in 0..R {
                    if at == 0 || rows[at] > rows[at - 1] {
                        let out = self.add_to.at(rows[at], column);
                        for (k, &a) in held[at].iter().enumerate() {
                            vector!(out, k).write_unaligned((Vector(vector!(out, k).read_unaligned(), simd) + a).0);
                        }
                    }
                }
            }
        }
    }
}
