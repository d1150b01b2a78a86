//! Changes of dtype, also between floats, ints and bools.

use burn::{
    backend::{
        Dispatch,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    tensor::{DType, Device, TensorCreationOptions, TensorData},
};

use super::DynTensor;
use crate::{KernelError, backend, error::Result};

#[doc(hidden)]
impl DynTensor {
    /// A vector without elements, of floats unless `options` has a dtype.
    pub fn nothing(options: impl Into<TensorCreationOptions>) -> Result<Self> {
        let options = options.into();
        let dtype = Self::on(&options.device, options.dtype_or(options.device.settings().float_dtype.into()))?;
        Self::from_data(TensorData::full_dtype([0], 0, dtype), &options.device)
    }

    /// A bool dtype stands for the one that `device` has.
    fn on(device: &Device, dtype: DType) -> Result<DType> {
        match dtype {
            DType::Bool(_) => Ok(device.settings().bool_dtype.into()),
            DType::QFloat(_) => Err(KernelError::kind("a tensor", "a float, an int or a bool", dtype)),
            _ => Ok(dtype),
        }
    }

    /// As Burn's casts: a float loses its fraction on the way to an int, and all but 0 is true.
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
