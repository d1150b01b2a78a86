//! A NumPy file of features, which may be larger than memory.

use std::{fs::File, path::Path};

use burn::tensor::{DType, Tensor};
use embergraph_error::{Error, Result};
use embergraph_store::{Place, Spill, map_file, pieces, tensor_over};
use embergraph_tensor::{DynTensor, Unchecked};
use npyz::{Order, TypeChar};

use super::numeric::{check_finite_from, feature_tensor};
use crate::bytes::npy::Array;

/// The dtype as which the elements can be read where they lie.
fn dtype_in_place(array: &Array<File>) -> Option<DType> {
    use DType::*;
    let (family, size) = array.kind;
    let dtypes: &[DType] = match family {
        TypeChar::Float => &[F16, F32, F64],
        TypeChar::Int => &[I8, I16, I32, I64],
        TypeChar::Uint | TypeChar::Bool => &[U8, U16, U32, U64],
        _ => &[],
    };
    let is_native = !array.file.dtype().descr().contains('>') && array.start.is_multiple_of(size);
    dtypes.iter().copied().find(|dtype| is_native && dtype.size() as u64 == size)
}

pub(crate) fn read(path: &Path, place: Place) -> Result<Tensor<2>> {
    let (array, device) = (Array::open(path)?, place.device());
    let Some(dtype) = dtype_in_place(&array) else {
        let (values, shape) = array.features()?;
        return feature_tensor(values, shape, &device);
    };
    let shape @ [rows, width] = array.feature_shape()?;
    let file = File::open(path).and_then(|file| map_file(&file)).map_err(Error::read(path))?;
    let bytes = file.slice(array.start as usize..array.start as usize + rows * width * dtype.size());
    let table = match array.file.order() {
        Order::C => tensor_over(bytes, &shape, dtype)?,
        Order::Fortran => tensor_over(bytes, &[width, rows], dtype)?.permute(&[1, 0]),
    };
    let checked = pieces(shape).map(|run| {
        let values = Vec::from_iter(table.clone().slice_rows(run.clone()).into_data().iter::<f32>());
        check_finite_from(path, run.start, &values, width).map(|()| (run.len(), values))
    });
    match place {
        Place::On(_) => {
            let mut all = Vec::with_capacity(rows * width);
            { checked }.try_for_each(|piece| piece.map(|(_, values)| all.extend(values)))?;
            Ok(feature_tensor(all, shape, &device)?)
        }
        Place::Mapped if dtype.is_float() && array.file.order() == Order::C => {
            { checked }.try_for_each(|piece| piece.map(drop))?;
            Ok(table.typed()?)
        }
        Place::Mapped => {
            let mut spill = Spill::default();
            for piece in checked {
                let (rows, values) = piece?;
                spill.push(DynTensor::from(feature_tensor(values, [rows, width], &device)?))?;
            }
            spill.finish()
        }
    }
}
