//! To and from the host, and between devices.

use burn::{
    backend::{
        Dispatch,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    tensor::{Bool, DType, Device, Int, Tensor, TensorCreationOptions, TensorData},
};
use embergraph_error::{Error, Result};

use crate::{DynTensor, Unchecked, check_storage, dispatch::by_kind, limits::check_rank};

impl DynTensor {
    /// A tensor with the shape, dtype and values of `data`, if `device` can hold it.
    pub fn from_data(data: TensorData, device: &Device) -> Result<Self> {
        check_rank(device, data.rank())?;
        let dtype = Self::on(device, data.dtype())?;
        check_storage(device, dtype, data.num_elements())?;
        // Devices differ in how they store a bool.
        let data = data.convert_dtype(dtype);
        let device = device.as_dispatch();
        Ok(by_kind!(data.dtype(), [float_from_data, int_from_data, bool_from_data](data, device)))
    }

    /// The same values on `device`, if it can hold them.
    pub fn to_device(self, device: &Device) -> Result<Self> {
        if self.device() != *device {
            if self.dtype().is_bool() {
                return Self::from_data(self.into_data(), device);
            }
            check_storage(device, self.dtype(), self.elements())?;
        }
        let shape = self.shape();
        check_rank(device, shape.len())?;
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

    /// A vector without elements, of floats unless `options` has a dtype.
    pub fn nothing(options: impl Into<TensorCreationOptions>) -> Result<Self> {
        let options = options.into();
        let dtype = options.dtype_or(options.device.settings().float_dtype.into());
        Self::from_data(TensorData::from_bytes_vec(Vec::new(), [0], dtype), &options.device)
    }

    /// A bool dtype stands for the one that `device` has.
    pub(crate) fn on(device: &Device, dtype: DType) -> Result<DType> {
        match dtype {
            DType::Bool(_) => Ok(device.settings().bool_dtype.into()),
            DType::QFloat(_) => Err(Error::kind("a tensor", "a float, an int or a bool", dtype)),
            _ => Ok(dtype),
        }
    }
}
