//! A Burn tensor whose rank is known only at run time.

use std::fmt;

use burn::{
    backend::{Dispatch, DispatchAutodiffContext, DispatchTensor, TensorMetadata, ops::BoolTensorOps},
    tensor::{
        DType, Device, Int, Tensor,
        kind::{Basic, Kind},
    },
};
use embergraph_error::{Error, Result};

use crate::{
    check_storage,
    limits::{check_rank, int_range},
};

/// A float, int or bool Burn tensor of any rank. It keeps its place in the autodiff graph, and a
/// clone shares its data.
///
/// # Errors
/// [`Kind`](embergraph_error::Error::Kind) or [`Rank`](embergraph_error::Error::Rank) when it is asked for as another type.
/// [`UnsupportedDtype`](embergraph_error::Error::UnsupportedDtype), [`BufferLimit`](embergraph_error::Error::BufferLimit),
/// [`TooMany`](embergraph_error::Error::TooMany) or [`Axes`](embergraph_error::Error::Axes) for a dtype, a size or a rank that the
/// device cannot hold.
#[derive(Clone)]
pub struct DynTensor(pub(crate) DispatchTensor);

impl DynTensor {
    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.0.shape().to_vec()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    /// Where the data is.
    pub fn device(&self) -> Device {
        Device::new(self.0.device())
    }

    /// The length of the first axis.
    pub fn rows(&self) -> usize {
        self.0.shape()[0]
    }

    /// The same tensor with its rank and kind in the type.
    pub fn typed<const D: usize, K: Basic>(self) -> Result<Tensor<D, K>> {
        let found = self.dtype();
        let (matches, expected) = match K::KIND {
            Kind::Float => (found.is_float(), "a float"),
            Kind::Int => (found.is_int() || found.is_uint(), "an int"),
            Kind::Bool => (found.is_bool(), "a bool"),
        };
        if !matches {
            return Err(Error::Kind { op: "typed access", expected, found });
        }
        if self.0.shape().num_dims() != D {
            return Err(Error::Rank { rank: D, shape: self.shape() });
        }
        Ok(Tensor::from_dispatch(self.0))
    }

    /// Checks that this tensor's device and dtype can hold a tensor of `shape` that is filled with `value`.
    pub fn check_constant(&self, shape: &[usize], value: f64) -> Result<()> {
        let dtype = self.dtype();
        if int_range(dtype).is_some_and(|range| !(range.contains(&(value as i128)) && value.fract() == 0.0)) {
            return Err(Error::setting("the initializer", value, "a whole number that the dtype holds"));
        }
        check_rank(&self.device(), shape.len())?;
        check_storage(&self.device(), dtype, shape.iter().fold(1, |all, &axis| axis.saturating_mul(all)))
    }

    /// The shape without its first axis.
    pub fn row_shape(&self) -> Vec<usize> {
        self.0.shape()[1..].to_vec()
    }

    /// The shape with `rows` as its first axis.
    pub fn shape_with_rows(&self, rows: usize) -> Vec<usize> {
        [&[rows], &self.0.shape()[1..]].concat()
    }

    /// The number of elements in a row.
    pub fn width(&self) -> usize {
        self.0.shape()[1..].iter().product()
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.0.shape().num_elements()
    }

    /// Checks that Burn can combine this tensor with `other`.
    pub fn check_compatible(&self, op: &'static str, other: &Self) -> Result<()> {
        self.check_same_device(op, other)?;
        if self.dtype() != other.dtype() {
            return Err(Error::MixedDtypes { op, lhs: self.dtype(), rhs: other.dtype() });
        }
        Ok(())
    }

    /// [`Self::check_compatible`], whatever the dtypes.
    pub fn check_same_device(&self, op: &'static str, other: &Self) -> Result<()> {
        use DispatchAutodiffContext::Enabled;
        let strategies_differ = matches!((self.0.autodiff, other.0.autodiff), (Enabled(a), Enabled(b)) if a != b);
        if strategies_differ || self.device() != other.device() {
            let [lhs, rhs] = [self, other].map(|tensor| format!("{:?}", tensor.device()));
            return Err(Error::MixedDevices { op, lhs, rhs });
        }
        Ok(())
    }

    /// The dtype that sums over this tensor are kept in.
    pub fn accumulator(&self) -> DType {
        if self.dtype() == DType::F64 { DType::F64 } else { DType::F32 }
    }
}

impl<const D: usize, K: Basic> From<Tensor<D, K>> for DynTensor {
    fn from(tensor: Tensor<D, K>) -> Self {
        // Flex labels the result of a `select` on bools as u8, and the dtype is what tells the kinds apart here.
        if matches!(K::KIND, Kind::Bool) && !tensor.dtype().is_bool() {
            let ints = Dispatch::bool_into_int(tensor.into_dispatch(), DType::I32.into());
            return Tensor::<D, Int>::from_dispatch(ints).not_equal_scalar(0).into();
        }
        Self(tensor.into_dispatch())
    }
}

impl fmt::Debug for DynTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.dtype().name(), self.shape())
    }
}

/// A `Tensor<D>` or a [`DynTensor`]. An operation returns the type of its first operand.
pub trait Features: Into<DynTensor> + sealed::Sealed {
    /// The same tensor as this type.
    fn from_dyn(tensor: DynTensor) -> Result<Self>;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for DynTensor {}
impl<const D: usize, K: Basic> sealed::Sealed for Tensor<D, K> {}

impl Features for DynTensor {
    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        Ok(tensor)
    }
}

impl<const D: usize, K: Basic> Features for Tensor<D, K> {
    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        tensor.typed()
    }
}
