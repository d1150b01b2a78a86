//! Elementwise arithmetic. An operator between two matrices returns a `Result`, since their shapes may differ.

use std::ops::{Add, Div, Mul, Neg, Sub};

use burn::tensor::{ElementConversion, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::ops;

use crate::SparseMatrix;

impl<const D: usize> SparseMatrix<D> {
    /// Each stored value to the power of `exponent`.
    pub fn powf_scalar(self, exponent: impl ElementConversion) -> Self {
        self.map(|values| values.powf_scalar(exponent))
    }

    fn map(self, function: impl FnOnce(Tensor<1>) -> Tensor<1>) -> Self {
        Self(self.0.map(function))
    }

    fn check_alike(&self, op: &'static str, rhs: &Self) -> Result<()> {
        if self.shape() != rhs.shape() {
            return Err(Error::shape(op, "the right matrix", &self.shape(), &rhs.shape()));
        }
        let (values, other) = (self.dyn_values(), rhs.dyn_values());
        ops::check_shape(op, "the right tensor of values", &other, &values.shape_with_rows(rhs.nnz()))?;
        values.check_compatible(op, &other)
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident $method:ident),*) => {$(
        $(#[$doc])*
        impl<const D: usize> $name for SparseMatrix<D> {
            type Output = Result<Self>;

            fn $method(self, rhs: Self) -> Result<Self> {
                self.check_alike(stringify!($method), &rhs)?;
                self.0.$method(rhs.0).map(Self)
            }
        }
    )*};
}
operators!(
    /// The union of the patterns, coalesced. Two matrices of one pattern keep it as it is.
    Add add,
    /// Has the pattern that a sum has.
    Sub sub,
    /// The elementwise product on the entries that both have, coalesced. Two matrices of one pattern
    /// without repeats keep it as it is.
    Mul mul,
    /// The elementwise quotient of two matrices that have the same entries, in any order. It has the
    /// pattern that a product has.
    Div div
);

impl<const D: usize> Neg for SparseMatrix<D> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Tensor::neg)
    }
}

impl<const D: usize, E: ElementConversion> Mul<E> for SparseMatrix<D> {
    type Output = Self;

    fn mul(self, factor: E) -> Self {
        self.map(|values| values * factor)
    }
}

impl<const D: usize, E: ElementConversion> Div<E> for SparseMatrix<D> {
    type Output = Self;

    fn div(self, divisor: E) -> Self {
        self.map(|values| values / divisor)
    }
}

macro_rules! scalar_times_matrix {
    ($($scalar:ty),*) => {$(
        impl<const D: usize> Mul<SparseMatrix<D>> for $scalar {
            type Output = SparseMatrix<D>;

            fn mul(self, matrix: SparseMatrix<D>) -> SparseMatrix<D> {
                matrix * self
            }
        }
    )*};
}
scalar_times_matrix!(f32, f64, i32, i64);
