//! Elementwise arithmetic on floats. Every operator returns a `Result`.

use std::ops::{Add, Div, Mul, Neg, Sub};

use burn::tensor::{ElementConversion, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::ops;
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::dense::broadcast;
use crate::{CompressedTensor, entries::Entries, groups::zip};

impl CompressedTensor {
    /// The dense sum of this tensor and `dense`, which broadcasts to its shape.
    pub fn add_dense<T: Features>(&self, dense: T) -> Result<T> {
        let dense = self.checked_dense("add_dense", dense.into())?;
        T::from_dyn(zip(self.to_dense()?, dense, Tensor::add))
    }

    /// Each stored value times the same element of `dense`, which broadcasts to this shape.
    pub fn mul_dense(&self, dense: impl Into<DynTensor>) -> Result<Self> {
        let factors = self.mask(self.checked_dense("mul_dense", dense.into())?)?;
        self.with_values(zip(self.values.clone(), factors.values, Tensor::mul))
    }

    fn checked_dense(&self, op: &'static str, dense: DynTensor) -> Result<DynTensor> {
        self.values.check_compatible(op, &ops::check_float(op, dense.clone())?)?;
        broadcast(op, "the dense operand", dense, &self.shape())
    }

    fn map(&self, op: &'static str, function: impl FnOnce(Tensor<1>) -> Tensor<1>) -> Result<Self> {
        self.with_values(ops::check_float(op, self.values.clone())?.map(function))
    }

    fn with_other(
        &self,
        op: &'static str,
        rhs: &Self,
        combine: fn(Entries, Entries) -> Result<Entries>,
    ) -> Result<Self> {
        self.check_float(op)?;
        self.check_same_axes(op, rhs)?;
        let [own, other] = [self, rhs].map(|tensor| tensor.layout().block_size());
        if own != other {
            return Err(Error::BlockSizes { op, lhs: own, rhs: other });
        }
        self.values.check_compatible(op, &rhs.values)?;
        let lines = |tensor: &Self| Entries {
            pattern: tensor.grid.by_lines().clone(),
            values: tensor.blocks().matrix().into(),
        };
        let out = combine(lines(self), lines(&rhs.to_layout(self.layout())?))?;
        match out.pattern.topology == *self.grid.lines() {
            true => Self::new(self.grid.clone(), out.values),
            false => Self::of_lines(self.form().clone(), out),
        }
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident $method:ident),*) => {$(
        $(#[$doc])*
        /// Both have one shape and block size, and the result has the layout of the left one.
        impl $name for CompressedTensor {
            type Output = Result<Self>;

            fn $method(self, rhs: Self) -> Result<Self> {
                self.with_other(stringify!($method), &rhs, Entries::$method)
            }
        }
    )*};
}
operators!(
    /// The sum, on the entries that either has.
    Add add,
    /// The difference, on the entries that either has.
    Sub sub,
    /// The elementwise product, on the entries that both have.
    Mul mul
);

impl Neg for CompressedTensor {
    type Output = Result<Self>;

    fn neg(self) -> Result<Self> {
        self.map("neg", Tensor::neg)
    }
}

impl<E: ElementConversion> Mul<E> for CompressedTensor {
    type Output = Result<Self>;

    fn mul(self, factor: E) -> Result<Self> {
        self.map("mul", |values| values * factor)
    }
}

impl<E: ElementConversion> Div<E> for CompressedTensor {
    type Output = Result<Self>;

    fn div(self, divisor: E) -> Result<Self> {
        self.map("div", |values| values / divisor)
    }
}
