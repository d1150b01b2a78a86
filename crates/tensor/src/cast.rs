//! Changes of dtype, also between floats, ints and bools.

use burn::{
    backend::{
        Dispatch,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    tensor::DType,
};
use embergraph_error::{Error, Result};

use crate::{DynTensor, Unchecked, check_storage, limits::int_range};

impl DynTensor {
    /// Reads the values without their fractions. Infinities and NaN are refused.
    pub fn whole_numbers(self) -> Result<Vec<i128>> {
        let (dtype, data) = (self.dtype(), self.into_data());
        let truncated = |(at, value): (usize, f64)| match value.is_finite() {
            true => Ok(value as i128),
            false => Err(Error::not_finite("a value that is cast to an int", value, format!("at position {at}"))),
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
        check_storage(&device, to, self.elements())?;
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
