//! Changes of dtype, also between floats, ints and bools.

use std::ops::Range;

use burn::{
    backend::{
        Dispatch,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    tensor::{DType, Device, TensorCreationOptions, TensorData},
};

use super::DynTensor;
use crate::{Error, Result, backend};

/// The numbers that an int dtype holds.
pub(super) fn int_range(dtype: DType) -> Option<Range<i128>> {
    let span = 1i128 << (8 * dtype.size());
    if dtype.is_uint() { Some(0..span) } else { dtype.is_int().then_some(-span / 2..span / 2) }
}

#[doc(hidden)]
impl DynTensor {
    /// A vector without elements, of floats unless `options` has a dtype.
    pub fn nothing(options: impl Into<TensorCreationOptions>) -> Result<Self> {
        let options = options.into();
        let dtype = options.dtype_or(options.device.settings().float_dtype.into());
        Self::from_data(TensorData::from_bytes_vec(Vec::new(), [0], dtype), &options.device)
    }

    /// A bool dtype stands for the one that `device` has.
    pub(super) fn on(device: &Device, dtype: DType) -> Result<DType> {
        match dtype {
            DType::Bool(_) => Ok(device.settings().bool_dtype.into()),
            DType::QFloat(_) => Err(Error::kind("a tensor", "a float, an int or a bool", dtype)),
            _ => Ok(dtype),
        }
    }

    /// Reads the values without their fractions. Infinities and NaN are refused.
    pub fn whole_numbers(self) -> Result<Vec<i128>> {
        let (dtype, data) = (self.dtype(), self.into_data());
        let truncated = |(at, value): (usize, f64)| match value.is_finite() {
            true => Ok(value as i128),
            false => Err(Error::setting("a value", format!("{value} at position {at}"), "finite for an int")),
        };
        match dtype {
            DType::U64 => Ok(data.iter::<u64>().map(i128::from).collect()),
            _ if dtype.is_float() => data.iter().enumerate().map(truncated).collect(),
            _ => Ok(data.iter::<i64>().map(i128::from).collect()),
        }
    }

    /// Refuses the first of `numbers` that an int `dtype` cannot hold.
    pub fn check_range(what: &'static str, numbers: &[i128], dtype: DType) -> Result<()> {
        match int_range(dtype).and_then(|range| numbers.iter().position(|number| !range.contains(number))) {
            Some(at) => Err(Error::element(what, at, numbers[at], format!("within the range of {}", dtype.name()))),
            None => Ok(()),
        }
    }

    /// As Burn's casts: a float loses its fraction on the way to an int, and all but 0 is true. A value
    /// that the int cannot hold is refused, where Burn's backends panic, wrap or saturate.
    pub fn cast(self, dtype: DType) -> Result<Self> {
        let (from, shape, device) = (self.dtype(), self.shape(), self.device());
        let to = Self::on(&device, dtype)?;
        backend::check_storage(&device, to, self.elements())?;
        if from == to || from.is_bool() && to.is_bool() {
            return Ok(self);
        }
        if self.elements() == 0 {
            return Ok(Self::nothing((&device, to))?.reshape(&shape));
        }
        if int_range(to).is_some() && !from.is_bool() {
            Self::check_range("a value", &self.clone().whole_numbers()?, to)?;
        }
        let flat = self.reshape(&[shape.iter().product()]).0;
        let cast = match (from.is_float(), from.is_bool(), to.is_float(), to.is_bool()) {
            (true, _, true, _) => Dispatch::float_cast(flat, to.into()),
            (true, _, _, true) => Dispatch::bool_not(Dispatch::float_equal_elem(flat, 0.0.into(), to.into())),
            (true, ..) => Dispatch::float_into_int(flat, to.into()),
            (_, true, true, _) => Dispatch::bool_into_float(flat, to.into()),
            (_, true, ..) => Dispatch::bool_into_int(flat, to.into()),
            (.., true, _) => Dispatch::int_into_float(flat, to.into()),
            (.., true) => Dispatch::int_not_equal_elem(flat, 0.into(), to.into()),
            _ => Dispatch::int_cast(flat, to.into()),
        };
        Ok(Self(cast).reshape(&shape))
    }
}
