//! Operations that, like Burn's own, panic on shapes that do not fit. `embergraph` does not export them.

use std::ops::Range;

use burn::{
    backend::{
        Dispatch, DispatchTensor, DispatchTensorKind, TensorMetadata,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    tensor::{DType, Element, Shape, Slice, Tensor, TensorData},
};
use easy_ext::ext;
use embergraph_error::Result;

use crate::{
    DynTensor, Tape,
    dispatch::by_kind,
    tape::{plain, unrecorded, unrecorded_on},
};

/// For callers that have checked the shapes. Unlike Burn's, these take empty tensors.
#[ext(Unchecked)]
#[allow(missing_docs, reason = "the names are Burn's")]
pub impl DynTensor {
    /// Unlike in Burn's `reshape`, a 0 is a length.
    fn reshape(self, shape: &[usize]) -> Self {
        if self.0.shape()[..] == *shape {
            return self;
        }
        if self.elements() == 0 {
            return constant_of(self, shape);
        }
        let shape = Shape::from(shape.to_vec());
        unrecorded_on(self, |own| by_kind!(own.dtype(), [float_reshape, int_reshape, bool_reshape](own.0, shape)))
    }

    /// A tensor of `shape`, which has no elements, that depends on this one.
    fn emptied(self, shape: &[usize]) -> Self {
        constant_of(self, shape)
    }

    /// A constant tensor with this one's dtype and device.
    fn full_like(&self, shape: &[usize], value: f64) -> Self {
        self.full_in(self.dtype(), shape, value)
    }

    /// Numbers from the host, with this one's dtype and device.
    fn values_like<E: Element>(&self, shape: &[usize], values: Vec<E>) -> Result<DynTensor> {
        Self::from_data(TensorData::new(values, shape.to_vec()).convert_dtype(self.dtype()), &self.device())
    }

    /// A constant tensor on this one's device.
    fn full_in(&self, dtype: DType, shape: &[usize], value: f64) -> Self {
        let (shape, device) = (Shape::from(shape.to_vec()), self.0.device());
        let empty = shape.num_elements() == 0;
        match dtype {
            dtype if empty => by_kind!(dtype, [float_empty, int_empty, bool_empty](shape, &device, dtype.into())),
            dtype @ DType::Bool(_) if value == 0.0 => Self(Dispatch::bool_zeros(shape, &device, dtype.into())),
            dtype @ DType::Bool(_) => Self(Dispatch::bool_ones(shape, &device, dtype.into())),
            dtype if dtype.is_float() => Self(Dispatch::float_full(shape, value.into(), &device, dtype.into())),
            dtype => Self(Dispatch::int_full(shape, (value as i64).into(), &device, dtype.into())),
        }
    }

    /// A float tensor whose type has the wrong rank, for those of Burn's calls that ignore it.
    fn unranked(self) -> Tensor<1> {
        Tensor::from_dispatch(self.0)
    }

    fn negated(self) -> Self {
        self.map(|values| -values)
    }

    /// Joins the rows of at least one tensor.
    fn cat(parts: Vec<DynTensor>) -> DynTensor {
        DynTensor::cat_along(0, parts)
    }

    fn cat_along(axis: usize, mut parts: Vec<DynTensor>) -> DynTensor {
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

    fn slice_rows(self, rows: Range<usize>) -> Self {
        let shape = self.shape_with_rows(rows.len());
        if shape.contains(&0) {
            return self.full_like(&shape, 0.0);
        }
        let mut slices: Vec<Slice> = shape.iter().map(|&length| (0..length).into()).collect();
        slices[0] = rows.into();
        unrecorded_on(self, |own| by_kind!(own.dtype(), [float_slice, int_slice, bool_slice](own.0, &slices)))
    }

    /// A float tensor as `[rows, width]`.
    fn matrix(self) -> Tensor<2> {
        let shape = [self.rows(), self.width()];
        Tensor::from_dispatch(self.reshape(&shape).0)
    }

    /// Repeats a float tensor's axes of length 1 until it has `shape`, of the same rank.
    fn expand(self, shape: &[usize]) -> Self {
        if self.shape() == shape {
            self
        } else if shape.contains(&0) {
            constant_of(self, shape)
        } else {
            unrecorded_on(self, |own| Self(Dispatch::float_expand(own.0, Shape::from(shape.to_vec()))))
        }
    }

    /// A tensor with elements, as a vector. On a GPU, Burn pads the rows of a matrix that it computes.
    fn flat(self) -> Tensor<1> {
        let elements = self.elements();
        Tensor::from_dispatch(self.reshape(&[elements]).0)
    }

    /// Applies an elementwise function of Burn to a float tensor.
    fn map(self, function: impl FnOnce(Tensor<1>) -> Tensor<1>) -> Self {
        if self.elements() == 0 {
            return self;
        }
        let shape = self.shape();
        Self::from(function(self.flat())).reshape(&shape)
    }

    /// Axis `i` of the result is `axes[i]` of this tensor.
    fn permute(self, axes: &[usize]) -> Self {
        let shape = self.shape();
        if self.elements() == 0 || axes.iter().filter(|&&axis| shape[axis] != 1).is_sorted() {
            return self.reshape(&Vec::from_iter(axes.iter().map(|&axis| shape[axis])));
        }
        unrecorded_on(self, |own| by_kind!(own.dtype(), [float_permute, int_permute, bool_permute](own.0, axes)))
    }

    /// [`DynTensor::check_compatible`], where the weights for rows in a half type may also be f32.
    fn check_weight(&self, op: &'static str, weight: &DynTensor) -> Result<()> {
        match self.dtype().is_float() && weight.dtype() == self.accumulator() {
            true => self.check_same_device(op, weight),
            false => self.check_compatible(op, weight),
        }
    }

    /// Burn's own form of it.
    fn primitive(&self) -> &DispatchTensor {
        &self.0
    }

    fn into_primitive(self) -> DispatchTensor {
        self.0
    }

    /// A backend's tensor, outside the autodiff graph.
    fn of_backend(kind: DispatchTensorKind) -> Self {
        plain(kind)
    }
}

/// Zeros of `shape` that depend on `input`, so that it gets a gradient although it is empty.
fn constant_of(input: DynTensor, shape: &[usize]) -> DynTensor {
    let zeros = input.full_like(shape, 0.0);
    if !input.dtype().is_float() {
        return zeros;
    }
    let attached = Tape::open([input]).and_then(|(tape, [input])| {
        let (out, shape) = (input.full_like(shape, 0.0), input.shape());
        tape.close(out, move |grad, _| Ok([Some(grad.full_like(&shape, 0.0))]))
    });
    // A backend without our kernels still gets the values.
    attached.unwrap_or(zeros)
}
