//! Sparse features in a file.

use std::path::Path;

use burn::tensor::{DType, Device};
use embergraph_error::Result;
use embergraph_sparse::SparseMatrix;
use embergraph_store::{Reader, Writer};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::columns::sparse::{check_shape, features_of};

/// Returns their width.
pub(super) fn add_sparse<'m>(writer: &mut Writer<'m>, matrix: &'m SparseMatrix, dtype: Option<DType>) -> usize {
    let ((rows, columns), values) = (matrix.coo(), DynTensor::from(matrix.values()));
    writer.slice("sparse.rows", rows);
    writer.slice("sparse.columns", columns);
    let dtype = dtype.unwrap_or(values.dtype());
    writer.rows("sparse.values", values.reshape(&[rows.len(), 1]), None, dtype);
    matrix.shape()[1]
}

pub(super) fn read_sparse(reader: &Reader, path: &Path, shape: [usize; 2], device: &Device) -> Result<SparseMatrix> {
    let (rows, columns) = (reader.slice::<u32>("sparse.rows")?, reader.slice::<u32>("sparse.columns")?);
    let values = reader.data("sparse.values")?;
    check_shape(path, shape, shape[0])?;
    if columns.len() != rows.len() || values.num_elements() != rows.len() || !values.dtype().is_float() {
        return Err(reader.error("its sparse features lack a row, a column or a float for some entries"));
    }
    let entries = rows.iter().zip(columns).zip(values.iter::<f32>());
    let entries = entries.map(|((&row, &column), value)| (row, column, value)).collect();
    features_of(path, shape, entries, device).map_err(|cause| reader.error(cause))
}
