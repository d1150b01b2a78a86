//! Tells the format of a matrix file from its contents.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use burn::tensor::{DType, TensorCreationOptions, TensorData};
use embergraph_error::{Error, Result};
use embergraph_sparse::SparseMatrix;
use embergraph_tensor::DynTensor;

use super::{Entries, market_reader, matlab, scipy};
use crate::bytes::limits::Unpacking;

/// Reads a sparse matrix onto a device, or with `(device, dtype)`. The contents tell the format:
/// Matrix Market (also in gzip or bzip2), SciPy's sparse `.npz`, or MATLAB 5.
///
/// Entries keep the file's order and repeats. A symmetric file gives both triangles, and a dense
/// one its values other than 0. Memory follows what the file holds, never what its header claims.
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) for a file that the system refuses,
/// [`Format`](embergraph_error::Error::Format) for one that is damaged or past a limit, and
/// [`Kind`](embergraph_error::Error::Kind) for a dtype that is no float.
pub fn read_matrix(path: impl AsRef<Path>, options: impl Into<TensorCreationOptions>) -> Result<SparseMatrix> {
    let path = path.as_ref();
    let mut file = BufReader::new(File::open(path).map_err(Error::read(path))?);
    let entries = match file.fill_buf().map_err(Error::read(path))? {
        [0x1f, 0x8b, ..] => market_reader::read(path, BufReader::new(Unpacking::gzip(file))),
        [b'B', b'Z', b'h', ..] => market_reader::read(path, BufReader::new(Unpacking::bzip2(file))),
        [b'P', b'K', 3 | 5, ..] => scipy::read(path),
        start if matlab::has_header(start) => matlab::read(path),
        _ => market_reader::read(path, file),
    }?;
    to_matrix(path, entries, options.into())
}

fn to_matrix(
    path: &Path,
    Entries { shape, rows, cols, values }: Entries,
    options: TensorCreationOptions,
) -> Result<SparseMatrix> {
    let dtype = options.dtype_or(options.device.settings().float_dtype.into());
    let largest = match dtype {
        DType::F64 => f64::MAX,
        DType::F16 => burn::tensor::f16::MAX.into(),
        DType::BF16 => burn::tensor::bf16::MAX.into(),
        dtype if dtype.is_float() => f32::MAX.into(),
        _ => return Err(Error::kind("read_matrix", "a float", dtype)),
    };
    // The shortest decimal form of a dtype's largest number can be a little above it.
    if let Some(at) = values.iter().position(|value| value.is_finite() && value.abs() > largest * (1.0 + 2e-8)) {
        let reason = format!("entry {at} is {:e}, which {} cannot hold; read it as f64", values[at], dtype.name());
        return Err(Error::format(path, reason));
    }
    let count = values.len();
    let data = match count {
        0 => TensorData::from_bytes_vec(Vec::new(), [0], dtype),
        _ => TensorData::new(values, [count]).convert_dtype(dtype),
    };
    let values = DynTensor::from_data(data, &options.device).and_then(DynTensor::typed)?;
    SparseMatrix::from_coo(shape, rows, cols, values).map_err(|cause| Error::format(path, cause))
}
