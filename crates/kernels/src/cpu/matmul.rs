//! Matrix products with one long axis. The long axis is cut by the shapes alone, and each piece is
//! a single-threaded product, so the sums do not depend on the number of threads.

use super::{
    Matrix, Real,
    dense::column_sum,
    mostly_zero,
    tasks::{fill_with, ranges_of},
};

/// A matrix with any strides.
#[derive(Clone, Copy)]
struct Strided<'a, T> {
    data: &'a [T],
    row_stride: usize,
    column_stride: usize,
}

impl<'a, T> Strided<'a, T> {
    fn new(data: &'a [T], width: usize, transposed: bool) -> Self {
        let (row_stride, column_stride) = if transposed { (1, width) } else { (width, 1) };
        Self { data, row_stride, column_stride }
    }

    fn holds(&self, rows: usize, columns: usize) -> bool {
        (rows - 1) * self.row_stride + (columns - 1) * self.column_stride < self.data.len()
    }
}

fn product<T: Real>([rows, inner, columns]: [usize; 3], lhs: Strided<T>, rhs: Strided<T>, out: &mut [T]) {
    assert!(lhs.holds(rows, inner) && rhs.holds(inner, columns) && out.len() == rows * columns);
    // SAFETY: the assertion puts every element of the three matrices inside its slice.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            inner,
            out.as_mut_ptr(),
            1,
            columns as isize,
            false,
            lhs.data.as_ptr(),
            lhs.column_stride as isize,
            lhs.row_stride as isize,
            rhs.data.as_ptr(),
            rhs.column_stride as isize,
            rhs.row_stride as isize,
            T::zero(),
            T::one(),
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

/// `lhs * rhs` or `lhs * rhsᵀ`, where `lhs` has many rows.
pub(super) fn tall<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>, transpose_rhs: bool) -> Vec<T> {
    const PIECE_ROWS: usize = 384;
    if !transpose_rhs && mostly_zero::is_worth_skipping(lhs, rhs) {
        return mostly_zero::product(lhs, rhs);
    }
    let columns = if transpose_rhs { rhs.rows() } else { rhs.width };
    let rhs = Strided::new(rhs.data, rhs.width, transpose_rhs);
    let [out] = fill_with(ranges_of(lhs.rows(), PIECE_ROWS), [columns], &|rows, [out]| {
        let piece = Strided::new(&lhs.data[rows.start * lhs.width..], lhs.width, false);
        product([rows.len(), lhs.width, columns], piece, rhs, out);
    });
    out
}

/// `lhsᵀ * rhs`, where both have many rows.
pub(super) fn transposed_lhs<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>) -> Vec<T> {
    const PARTIAL_ELEMENTS: usize = 1 << 22;
    let width = lhs.width * rhs.width;
    let pieces = (PARTIAL_ELEMENTS / width).clamp(4, 64);
    let pieces = ranges_of(lhs.rows(), lhs.rows().div_ceil(pieces).max(384));
    if mostly_zero::is_worth_skipping(lhs, rhs) {
        return column_sum(Matrix { data: &mostly_zero::transposed_products(lhs, rhs, &pieces), width });
    }
    let [partials] = fill_with(ranges_of(pieces.len(), 1), [width], &|piece, [out]| {
        let rows = &pieces[piece.start];
        let left = Strided::new(&lhs.data[rows.start * lhs.width..], lhs.width, true);
        let right = Strided::new(&rhs.data[rows.start * rhs.width..], rhs.width, false);
        product([lhs.width, rows.len(), rhs.width], left, right, out);
    });
    column_sum(Matrix { data: &partials, width })
}
