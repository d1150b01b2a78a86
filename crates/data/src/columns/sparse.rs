//! Features that a file lists by their places.

use std::path::Path;

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_error::{Error, Result};
use embergraph_sparse::SparseMatrix;
use embergraph_tensor::DynTensor;

use super::numeric::feature_tensor;
use crate::bytes::limits::{SPARSE_WIDTH_LIMIT, check_claimed_nodes, zeros};

/// A row, a column and a value.
pub(crate) type Entry = (u32, u32, f32);

/// Features in the form that their file has.
#[allow(clippy::large_enum_variant, reason = "a dataset has one")]
pub(crate) enum Given {
    Dense(Tensor<2>),
    Sparse(SparseMatrix),
}

impl Given {
    pub fn of_values((values, shape): (Vec<f32>, [usize; 2]), device: &Device) -> Result<Self> {
        feature_tensor(values, shape, device).map(Self::Dense)
    }

    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(rows) => rows.dims(),
            Self::Sparse(matrix) => matrix.shape(),
        }
    }
}

pub(crate) fn matrix_of(shape: [usize; 2], entries: &[Entry], device: &Device) -> Result<SparseMatrix> {
    let values = TensorData::new(Vec::from_iter(entries.iter().map(|entry| entry.2)), [entries.len()]);
    let (rows, columns): (Vec<u32>, Vec<u32>) = entries.iter().map(|entry| (entry.0, entry.1)).unzip();
    SparseMatrix::from_coo(shape, &rows, &columns, DynTensor::from_data(values, device)?.typed()?)
}

pub(crate) fn entries_of(matrix: &SparseMatrix) -> Vec<Entry> {
    let ((rows, columns), values) = (matrix.coo(), DynTensor::from(matrix.values()).into_data());
    rows.iter().zip(columns).zip(values.iter::<f32>()).map(|((&row, &column), value)| (row, column, value)).collect()
}

/// Refuses a shape that the `entries` of the file at `path` do not account for.
pub(crate) fn check_shape(path: &Path, [rows, width]: [usize; 2], entries: usize) -> Result<()> {
    if width > SPARSE_WIDTH_LIMIT {
        return Err(Error::format(path, format!("has {width} columns; the limit is {SPARSE_WIDTH_LIMIT}")));
    }
    check_claimed_nodes(path, rows, entries)
}

/// Row after row, with repeated entries summed and zeros left out. They lie within a shape that is checked.
pub(crate) fn features_of(
    path: &Path,
    shape: [usize; 2],
    mut entries: Vec<Entry>,
    device: &Device,
) -> Result<SparseMatrix> {
    entries.sort_by_key(|&(row, column, _)| (row, column));
    entries.dedup_by(|next, kept| {
        let is_repeat = (next.0, next.1) == (kept.0, kept.1);
        kept.2 += if is_repeat { next.2 } else { 0.0 };
        is_repeat
    });
    entries.retain(|entry| entry.2 != 0.0);
    match entries.iter().find(|entry| !entry.2.is_finite()) {
        Some((row, column, value)) => {
            Err(Error::format(path, format!("row {row}, column {column} is {value} as an f32")))
        }
        None => matrix_of(shape, &entries, device),
    }
}

/// With the columns from `width` on left out, or empty ones added.
pub(crate) fn with_width(matrix: &SparseMatrix, width: usize) -> Result<SparseMatrix> {
    let kept = Vec::from_iter(entries_of(matrix).into_iter().filter(|entry| (entry.1 as usize) < width));
    matrix_of([matrix.shape()[0], width], &kept, &matrix.values().device())
}

/// The columns of `matrix`, and then those of `dense`.
pub(crate) fn joined(matrix: &SparseMatrix, dense: &Tensor<2>) -> Result<SparseMatrix> {
    let ([rows, start], [found, width]) = (matrix.shape(), dense.dims());
    if found != rows {
        return Err(Error::shape("a dataset", "the sparse features", &[found, start], &[rows, start]));
    }
    if width == 0 {
        return Ok(matrix.clone());
    }
    let (mut entries, values) = (entries_of(matrix), dense.to_data());
    let filled = values.iter::<f32>().enumerate().filter(|(_, value)| *value != 0.0);
    entries.extend(filled.map(|(at, value)| ((at / width) as u32, (start + at % width) as u32, value)));
    entries.sort_by_key(|&(row, column, _)| (row, column));
    matrix_of([rows, start + width], &entries, &dense.device())
}

/// `refusal` gets the reason for which it cannot be done.
pub(crate) fn expanded(matrix: &SparseMatrix, refusal: impl FnOnce(String) -> Error) -> Result<Tensor<2>> {
    let shape @ [_, width] = matrix.shape();
    let mut values = zeros(shape).map_err(refusal)?;
    for (row, column, value) in entries_of(matrix) {
        values[row as usize * width + column as usize] += value;
    }
    feature_tensor(values, shape, &matrix.values().device())
}
