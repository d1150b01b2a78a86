//! Rows of numbers in a slice.

/// A row-major matrix.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T> {
    pub data: &'a [T],
    pub width: usize,
}

impl<'a, T> Matrix<'a, T> {
    pub fn rows(&self) -> usize {
        self.data.len() / self.width
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.data[row * self.width..][..self.width]
    }
}
