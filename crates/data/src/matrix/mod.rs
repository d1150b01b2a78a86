//! Files that hold one sparse matrix.

mod market;
mod market_reader;
mod market_writer;
mod matlab;
mod scipy;

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use burn::tensor::{DType, TensorCreationOptions, TensorData};
use embergraph_kernels::{DynTensor, Error, Result};
use embergraph_sparse::SparseMatrix;

use crate::{
    columns::check_finite,
    limits::{Unpacking, expanded},
};
pub use market::{MarketField, MarketLayout, MatrixMarket, Symmetry};
pub(crate) use scipy::{read as read_scipy, read_csr};

/// What a reader found. The ids have yet to be checked against the shape.
#[derive(Default)]
pub(crate) struct Entries {
    pub shape: [usize; 2],
    pub rows: Vec<i64>,
    pub cols: Vec<i64>,
    pub values: Vec<f64>,
}

impl Entries {
    fn push(&mut self, row: i64, col: i64, value: f64) {
        self.rows.push(row);
        self.cols.push(col);
        self.values.push(value);
    }

    /// Features row after row, with repeated entries summed, and their shape. An error has the path that
    /// `path_of` gives for `shape`, `indices` or `data`.
    pub fn into_dense(self, path_of: impl Fn(&str) -> PathBuf) -> Result<(Vec<f32>, [usize; 2])> {
        let Self { shape: shape @ [height, width], rows, cols, values } = self;
        let path = &path_of("shape");
        if shape.contains(&0) {
            return Err(Error::format(path, format!("has shape {shape:?}, but [nodes, features] is needed")));
        }
        let mut dense = expanded(path, shape)?;
        for ((row, col), value) in rows.into_iter().zip(cols).zip(values) {
            if !(0..height as i64).contains(&row) || !(0..width as i64).contains(&col) {
                return Err(Error::format(
                    &path_of("indices"),
                    format!("has an entry in row {row}, column {col}, but its shape is {shape:?}"),
                ));
            }
            dense[row as usize * width + col as usize] += value as f32;
        }
        check_finite(&path_of("data"), &dense, width)?;
        Ok((dense, shape))
    }

    fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], rows: self.cols, cols: self.rows, values: self.values }
    }
}

/// The row of each of `entries`, from the offsets of `lines` rows. The error says what is wrong with those.
fn expand_offsets(offsets: &[i64], lines: usize, entries: usize) -> std::result::Result<Vec<i64>, String> {
    if offsets.len().checked_sub(1) != Some(lines) {
        return Err(format!("has {} offsets for {lines} rows or columns", offsets.len()));
    }
    if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        return Err(format!(
            "has offsets that decrease from {} to {} at position {}",
            offsets[at],
            offsets[at + 1],
            at + 1
        ));
    }
    if offsets[0] != 0 || offsets[lines] as u64 > entries as u64 {
        return Err(format!(
            "has offsets from {} to {}, but holds the entries from 0 to {entries}",
            offsets[0], offsets[lines]
        ));
    }
    Ok((0..).zip(offsets.windows(2)).flat_map(|(line, pair)| (pair[0]..pair[1]).map(move |_| line)).collect())
}

/// Reads a sparse matrix onto a device, or with `(device, dtype)`. The contents tell the format:
/// Matrix Market (also in gzip or bzip2), SciPy's sparse `.npz`, or MATLAB 5.
///
/// Entries keep the file's order and repeats. A symmetric file gives both triangles, and a dense
/// one its values other than 0. Memory follows what the file holds, never what its header claims.
///
/// # Errors
/// [`Read`](embergraph_kernels::Error::Read) for a file that the system refuses,
/// [`Format`](embergraph_kernels::Error::Format) for one that is damaged or past a limit, and
/// [`Kind`](embergraph_kernels::Error::Kind) for a dtype that is no float.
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
