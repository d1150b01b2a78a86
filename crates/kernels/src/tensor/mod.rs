//! A Burn tensor whose rank is known only at run time.

mod cast;

use std::{fmt, ops::Range};

use burn::{
    backend::{
        Dispatch, DispatchAutodiffContext, DispatchTensor, TensorMetadata,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    tensor::{
        Bool, DType, Device, Int, Shape, Slice, Tensor, TensorData,
        kind::{Basic, Kind},
    },
};

use crate::{Error, Result, backend, diff::unrecorded};

/// A float, int or bool Burn tensor of any rank. It keeps its place in the autodiff graph, and a
/// clone shares its data.
///
/// # Errors
/// [`Kind`](crate::Error::Kind) or [`Rank`](crate::Error::Rank) when it is asked for as another type.
/// [`UnsupportedDtype`](crate::Error::UnsupportedDtype), [`BufferLimit`](crate::Error::BufferLimit),
/// [`TooMany`](crate::Error::TooMany) or [`Setting`](crate::Error::Setting) for a dtype, a size or a rank that the
/// device cannot hold.
#[derive(Clone)]
pub struct DynTensor(pub(crate) DispatchTensor);

/// Picks Burn's float, int or bool version of an operation.
macro_rules! by_kind {
    ($dtype:expr, [$float:ident, $int:ident, $bool:ident]($($arg:expr),*)) => {
        DynTensor(match $dtype {
            DType::Bool(_) => Dispatch::$bool($($arg),*),
            dtype if dtype.is_int() || dtype.is_uint() => Dispatch::$int($($arg),*),
            _ => Dispatch::$float($($arg),*),
        })
    };
}

impl DynTensor {
    /// A tensor with the shape, dtype and values of `data`, if `device` can hold it.
    pub fn from_data(data: TensorData, device: &Device) -> Result<Self> {
        backend::check_rank(device, data.rank())?;
        let dtype = Self::on(device, data.dtype())?;
        backend::check_storage(device, dtype, data.num_elements())?;
        // Devices differ in how they store a bool.
        let data = data.convert_dtype(dtype);
        let device = device.as_dispatch();
        Ok(by_kind!(data.dtype(), [float_from_data, int_from_data, bool_from_data](data, device)))
    }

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
    #[doc(hidden)]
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

    /// The same values on `device`, if it can hold them.
    pub fn to_device(self, device: &Device) -> Result<Self> {
        if self.device() != *device {
            if self.dtype().is_bool() {
                return Self::from_data(self.into_data(), device);
            }
            backend::check_storage(device, self.dtype(), self.elements())?;
        }
        let shape = self.shape();
        backend::check_rank(device, shape.len())?;
        let flat = self.reshape(&[shape.iter().product()]);
        let moved: Self = match flat.dtype() {
            DType::Bool(_) => flat.typed::<1, Bool>()?.to_device(device).into(),
            dtype if dtype.is_float() => flat.typed::<1, burn::tensor::Float>()?.to_device(device).into(),
            _ => flat.typed::<1, Int>()?.to_device(device).into(),
        };
        Ok(moved.reshape(&shape))
    }

    /// Reads the values back to the host.
    pub fn into_data(self) -> TensorData {
        let (shape, dtype) = (self.shape(), self.dtype());
        if self.elements() == 0 {
            return TensorData::from_bytes_vec(Vec::new(), shape, dtype);
        }
        let flat = self.reshape(&[shape.iter().product()]).0;
        let data = match dtype {
            DType::Bool(_) => Tensor::<1, Bool>::from_dispatch(flat).into_data(),
            dtype if dtype.is_float() => Tensor::<1>::from_dispatch(flat).into_data(),
            _ => Tensor::<1, Int>::from_dispatch(flat).into_data(),
        };
        let (bytes, _, dtype) = data.into_parts();
        TensorData::from_bytes(bytes, shape, dtype)
    }
}

/// Unchecked helpers: like Burn's own operations they panic on shapes that do not fit.
#[doc(hidden)]
impl DynTensor {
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

    pub fn elements(&self) -> usize {
        self.0.shape().num_elements()
    }

    /// Unlike in Burn's `reshape`, a 0 is a length.
    pub fn reshape(self, shape: &[usize]) -> Self {
        if self.0.shape()[..] == *shape {
            return self;
        }
        if self.elements() == 0 {
            return crate::diff::constant_of(self, shape);
        }
        let shape = Shape::from(shape.to_vec());
        self.through(|own| by_kind!(own.dtype(), [float_reshape, int_reshape, bool_reshape](own.0, shape)))
    }

    fn through(self, operation: impl FnOnce(Self) -> Self) -> Self {
        unrecorded(vec![self], |mut own| operation(own.remove(0)))
    }

    /// A tensor of `shape`, which has no elements, that depends on this one.
    pub fn emptied(self, shape: &[usize]) -> Self {
        crate::diff::constant_of(self, shape)
    }

    /// A constant tensor with this one's dtype and device.
    pub fn full_like(&self, shape: &[usize], value: f64) -> Self {
        let (shape, device) = (Shape::from(shape.to_vec()), self.0.device());
        let empty = shape.num_elements() == 0;
        match self.dtype() {
            dtype if empty => by_kind!(dtype, [float_empty, int_empty, bool_empty](shape, &device, dtype.into())),
            dtype @ DType::Bool(_) if value == 0.0 => Self(Dispatch::bool_zeros(shape, &device, dtype.into())),
            dtype @ DType::Bool(_) => Self(Dispatch::bool_ones(shape, &device, dtype.into())),
            dtype if dtype.is_float() => Self(Dispatch::float_full(shape, value.into(), &device, dtype.into())),
            dtype => Self(Dispatch::int_full(shape, (value as i64).into(), &device, dtype.into())),
        }
    }

    /// Checks that [`Self::full_like`] can make that tensor.
    pub fn check_constant(&self, shape: &[usize], value: f64) -> Result<()> {
        let dtype = self.dtype();
        if cast::int_range(dtype).is_some_and(|range| !(range.contains(&(value as i128)) && value.fract() == 0.0)) {
            return Err(Error::setting("the initializer", value, "a whole number that the dtype holds"));
        }
        backend::check_rank(&self.device(), shape.len())?;
        backend::check_storage(&self.device(), dtype, shape.iter().fold(1, |all, &axis| axis.saturating_mul(all)))
    }

    /// Whether a float tensor wants a gradient.
    pub fn is_tracked(self) -> bool {
        crate::diff::is_tracked(self)
    }

    /// A float tensor whose type has the wrong rank, for those of Burn's calls that ignore it.
    pub fn unranked(self) -> Tensor<1> {
        Tensor::from_dispatch(self.0)
    }

    pub fn negated(self) -> Self {
        self.map(|values| -values)
    }

    /// Joins the rows of at least one tensor.
    pub fn cat(parts: Vec<Self>) -> Self {
        Self::cat_along(0, parts)
    }

    pub fn cat_along(axis: usize, mut parts: Vec<Self>) -> Self {
        let (first, mut shape) = (parts[0].clone(), parts[0].shape());
        shape[axis] = parts.iter().map(|part| part.0.shape()[axis]).sum();
        parts.retain(|part| part.elements() > 0);
        match parts.len() {
            0 => first.full_like(&shape, 0.0),
            1 => parts.remove(0),
            _ => unrecorded(parts, |parts| {
                let parts = parts.into_iter().map(|part| part.0).collect();
                by_kind!(first.dtype(), [float_cat, int_cat, bool_cat](parts, axis))
            }),
        }
    }

    pub fn slice_rows(self, rows: Range<usize>) -> Self {
        let shape = self.shape_with_rows(rows.len());
        if shape.contains(&0) {
            return self.full_like(&shape, 0.0);
        }
        let mut slices: Vec<Slice> = shape.iter().map(|&length| (0..length).into()).collect();
        slices[0] = rows.into();
        self.through(|own| by_kind!(own.dtype(), [float_slice, int_slice, bool_slice](own.0, &slices)))
    }

    /// A float tensor as `[rows, width]`.
    pub fn matrix(self) -> Tensor<2> {
        let shape = [self.rows(), self.width()];
        Tensor::from_dispatch(self.reshape(&shape).0)
    }

    /// Checks that Burn can combine this tensor with `other`.
    pub fn check_compatible(&self, op: &'static str, other: &Self) -> Result<()> {
        self.check_same_device(op, other)?;
        if self.dtype() != other.dtype() {
            return Err(Error::MixedDtypes { op, lhs: self.dtype(), rhs: other.dtype() });
        }
        Ok(())
    }

    pub fn check_same_device(&self, op: &'static str, other: &Self) -> Result<()> {
        use DispatchAutodiffContext::Enabled;
        let strategies_differ = matches!((self.0.autodiff, other.0.autodiff), (Enabled(a), Enabled(b)) if a != b);
        if strategies_differ || self.device() != other.device() {
            let [lhs, rhs] = [self, other].map(|tensor| format!("{:?}", tensor.device()));
            return Err(Error::MixedDevices { op, lhs, rhs });
        }
        Ok(())
    }

    /// Repeats a float tensor's axes of length 1 until it has `shape`, of the same rank.
    pub(crate) fn expand(self, shape: &[usize]) -> Self {
        if self.shape() == shape {
            self
        } else if shape.contains(&0) {
            crate::diff::constant_of(self, shape)
        } else {
            self.through(|own| Self(Dispatch::float_expand(own.0, Shape::from(shape.to_vec()))))
        }
    }

    /// A tensor with elements, as a vector. On a GPU, Burn pads the rows of a matrix that it computes.
    pub fn flat(self) -> Tensor<1> {
        let elements = self.elements();
        Tensor::from_dispatch(self.reshape(&[elements]).0)
    }

    /// Applies an elementwise function of Burn to a float tensor.
    pub fn map(self, function: impl FnOnce(Tensor<1>) -> Tensor<1>) -> Self {
        if self.elements() == 0 {
            return self;
        }
        let shape = self.shape();
        Self::from(function(self.flat())).reshape(&shape)
    }

    /// Axis `i` of the result is `axes[i]` of this tensor.
    pub fn permute(self, axes: &[usize]) -> Self {
        let shape = self.shape();
        if self.elements() == 0 || axes.iter().filter(|&&axis| shape[axis] != 1).is_sorted() {
            return self.reshape(&Vec::from_iter(axes.iter().map(|&axis| shape[axis])));
        }
        self.through(|own| by_kind!(own.dtype(), [float_permute, int_permute, bool_permute](own.0, axes)))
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
    #[doc(hidden)]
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
