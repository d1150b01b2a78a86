//! The CPU backends' tensors as slices. Contiguous inputs are not copied.

use std::sync::OnceLock;

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
use burn::{backend::ndarray::NdArrayTensor, tensor::DType};
use burn::{
    backend::{TensorMetadata, flex::FlexTensor},
    tensor::TensorData,
};
use half::{bf16, f16};

use super::{
    halves::Half,
    matrix::Matrix,
    outlet::{Buffer, converted},
    simd::Real,
    table::Table,
};

#[allow(deprecated)]
enum Storage<T> {
    Flex(FlexTensor),
    /// With a copy in `T`, for a kernel that cannot widen it as it reads.
    Halves(FlexTensor, Half, OnceLock<Vec<T>>),
    #[cfg(feature = "ndarray")]
    NdArray(NdArrayTensor),
    Converted(Vec<T>),
}

/// A contiguous tensor that is read as `T`.
pub(super) struct Host<T> {
    storage: Storage<T>,
    width: usize,
}

fn halves(tensor: &FlexTensor) -> Option<&[u16]> {
    tensor.as_slice::<bf16>().map(bytemuck::cast_slice).or_else(|| tensor.as_slice::<f16>().map(bytemuck::cast_slice))
}

const CONTIGUOUS: &str = "a host tensor is contiguous";

impl<T: Real> Host<T> {
    fn new<P: TensorMetadata>(tensor: P, store: impl FnOnce(P) -> Storage<T>) -> Self {
        Self { width: tensor.shape()[1..].iter().product(), storage: store(tensor) }
    }

    pub fn table(&self) -> Table<'_, T> {
        match &self.storage {
            Storage::Halves(tensor, half, _) => Table::of_halves(*half, halves(tensor).expect(CONTIGUOUS), self.width),
            _ => self.matrix().into(),
        }
    }

    /// A half type is widened whole.
    pub fn matrix(&self) -> Matrix<'_, T> {
        let data = match &self.storage {
            Storage::Flex(tensor) => tensor.as_slice(),
            Storage::Halves(.., wide) => Some(&wide.get_or_init(|| converted(self.table(), None).full())[..]),
            #[cfg(feature = "ndarray")]
            Storage::NdArray(tensor) => ndarray_slice(tensor),
            Storage::Converted(values) => Some(&values[..]),
        };
        Matrix { data: data.expect(CONTIGUOUS), width: self.width }
    }

    /// The buffer itself, if nothing else holds it.
    pub fn into_buffer(self) -> Result<Buffer<T>, Box<Self>> {
        let bytes = self.table().len() * self.table().element_bytes();
        let is_own = |tensor: &FlexTensor| tensor.is_unique() && tensor.bytes().len() == bytes;
        match self.storage {
            Storage::Converted(values) => Ok(Buffer::Full(values)),
            Storage::Flex(tensor) if is_own(&tensor) => Ok(Buffer::Full(values_of(tensor.into_data()))),
            Storage::Halves(tensor, half, _) if is_own(&tensor) => Ok(Buffer::Halves(
                half,
                match half {
                    Half::Brain => bytemuck::cast_vec(values_of::<bf16>(tensor.into_data())),
                    Half::Ieee => bytemuck::cast_vec(values_of::<f16>(tensor.into_data())),
                },
            )),
            _ => Err(self.into()),
        }
    }
}

fn values_of<E: burn::tensor::Element>(data: TensorData) -> Vec<E> {
    data.convert::<E>().try_into_vec().expect("the data was converted to this type")
}

pub(super) fn from_flex<T: Real>(tensor: FlexTensor) -> Host<T> {
    Host::new(tensor, |tensor| {
        match (Half::of(tensor.dtype()).filter(|_| size_of::<T>() == 4), tensor.as_slice::<T>()) {
            (Some(half), _) if halves(&tensor).is_some() => Storage::Halves(tensor, half, OnceLock::new()),
            (Some(half), _) => Storage::Halves(tensor.to_contiguous(), half, OnceLock::new()),
            (None, Some(_)) => Storage::Flex(tensor),
            (None, None) => Storage::Converted(values_of(tensor.into_data())),
        }
    })
}

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
fn ndarray_slice<T: Real>(tensor: &NdArrayTensor) -> Option<&[T]> {
    match tensor {
        NdArrayTensor::F32(values) if T::dtype() == DType::F32 => values.view().to_slice().map(bytemuck::cast_slice),
        NdArrayTensor::F64(values) if T::dtype() == DType::F64 => values.view().to_slice().map(bytemuck::cast_slice),
        _ => None,
    }
}

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
pub(super) fn from_ndarray<T: Real>(tensor: NdArrayTensor) -> Host<T> {
    Host::new(tensor, |tensor| match ndarray_slice::<T>(&tensor) {
        Some(_) => Storage::NdArray(tensor),
        None => Storage::Converted(match tensor {
            NdArrayTensor::F32(values) => values.view().iter().map(|&value| T::of(value.into())).collect(),
            NdArrayTensor::F64(values) => values.view().iter().map(|&value| T::of(value)).collect(),
            _ => unreachable!("ndarray's floats are f32 and f64"),
        }),
    })
}
