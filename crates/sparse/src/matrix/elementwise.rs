//! Elementwise arithmetic. An operator between two matrices returns a `Result`, since their shapes may differ.

use std::ops::{Add, Div, Mul, Neg, Sub};

use burn::tensor::{ElementConversion, Tensor};
use embergraph_kernels::{DynTensor, Error, Result, Selection, Topology, ops};

use super::{Pattern, SparseMatrix};
use crate::groups::zip;

impl<const D: usize> SparseMatrix<D> {
    /// Each stored value to the power of `exponent`.
    pub fn powf_scalar(self, exponent: impl ElementConversion) -> Self {
        self.map(|values| values.powf_scalar(exponent))
    }

    fn map(self, function: impl FnOnce(Tensor<1>) -> Tensor<1>) -> Self {
        let values = DynTensor::from(self.values).map(function).typed().expect("mapping keeps the rank and the kind");
        Self { pattern: self.pattern, values }
    }

    fn check_alike(&self, op: &'static str, rhs: &Self) -> Result<()> {
        if self.shape() != rhs.shape() {
            return Err(Error::shape(op, "the right matrix", &self.shape(), &rhs.shape()));
        }
        let (values, other) = (self.dyn_values(), rhs.dyn_values());
        ops::check_shape(op, "the right tensor of values", &other, &values.shape_with_rows(rhs.nnz()))?;
        values.check_compatible(op, &other)
    }

    /// For two matrices of one pattern.
    fn combined(&self, rhs: &Self, function: fn(Tensor<1>, Tensor<1>) -> Tensor<1>) -> Result<Self> {
        Self::new(self.pattern.clone(), zip(self.dyn_values(), rhs.dyn_values(), function))
    }

    fn union(self, op: &'static str, rhs: Self) -> Result<Self> {
        self.check_alike(op, &rhs)?;
        if self.topology() == rhs.topology() {
            return self.combined(&rhs, Tensor::add);
        }
        let (rows, cols) = ([self.coo().0, rhs.coo().0].concat(), [self.coo().1, rhs.coo().1].concat());
        let values = DynTensor::cat(vec![self.dyn_values(), rhs.dyn_values()]);
        Self::new(Pattern::new(Topology::of_entries(self.shape(), rows, cols)?), values)?.coalesce()
    }
}

/// The union of the patterns, coalesced. Two matrices of one pattern keep it as it is.
impl<const D: usize> Add for SparseMatrix<D> {
    type Output = Result<Self>;

    fn add(self, rhs: Self) -> Result<Self> {
        self.union("add", rhs)
    }
}

/// Has the pattern that a sum has.
impl<const D: usize> Sub for SparseMatrix<D> {
    type Output = Result<Self>;

    fn sub(self, rhs: Self) -> Result<Self> {
        self.union("sub", -rhs)
    }
}

/// The elementwise product on the entries that both have, coalesced. Two matrices of one pattern
/// without repeats keep it as it is.
impl<const D: usize> Mul for SparseMatrix<D> {
    type Output = Result<Self>;

    fn mul(self, rhs: Self) -> Result<Self> {
        self.check_alike("mul", &rhs)?;
        if self.topology() == rhs.topology() && !self.has_duplicate() {
            return self.combined(&rhs, Tensor::mul);
        }
        let (lhs, rhs) = (self.coalesce()?, rhs.coalesce()?);
        let mut others = rhs.pattern.keys().enumerate().peekable();
        let shared = lhs.pattern.keys().enumerate().filter_map(|(entry, key)| {
            while others.next_if(|&(_, other)| other < key).is_some() {}
            others.next_if(|&(_, other)| other == key).map(|(other, _)| (entry, other))
        });
        let (left, right): (Vec<usize>, Vec<usize>) = shared.unzip();
        let (left, right) = (Selection::new("entry", left, lhs.nnz())?, Selection::new("entry", right, rhs.nnz())?);
        let (factor, other) =
            (ops::rows::gather(lhs.dyn_values(), &left)?, ops::rows::gather(rhs.dyn_values(), &right)?);
        Self::new(Pattern::new(lhs.topology().select_edges(&left)), zip(factor, other, Tensor::mul))
    }
}

/// The elementwise quotient of two matrices that have the same entries, in any order. It has the
/// pattern that a product has.
impl<const D: usize> Div for SparseMatrix<D> {
    type Output = Result<Self>;

    fn div(self, rhs: Self) -> Result<Self> {
        self.check_alike("div", &rhs)?;
        if self.topology() == rhs.topology() && !self.has_duplicate() {
            return self.combined(&rhs, Tensor::div);
        }
        let (lhs, rhs) = (self.coalesce()?, rhs.coalesce()?);
        let [left, right] = [&lhs, &rhs].map(|matrix| matrix.pattern.keys().chain([u64::MAX]));
        match left.zip(right).find(|(left, right)| left != right).map(|(left, right)| left.min(right)) {
            None => lhs.combined(&rhs, Tensor::div),
            Some(key) => {
                let entry = format!("({}, {})", key >> 32, key as u32);
                Err(Error::setting("an entry that only one matrix has", entry, "in both for a division"))
            }
        }
    }
}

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
