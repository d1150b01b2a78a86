//! The sparse matrix, its constructors and its views.

mod dense;
mod elementwise;
mod graph;
mod products;
mod reduce;
mod sample;
mod select;

use std::fmt;

use burn::tensor::{Device, Float, Tensor, TensorCreationOptions};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, Topology, checked_count, ops};
use embergraph_tensor::{DynTensor, Unchecked};
pub use graph::Incidence;
pub use reduce::Per;
pub use sample::SampleOptions;

use crate::{
    Indices,
    entries::{Entries, Pattern},
    indices::{check_offsets, expand_offsets, read_list},
};

/// A matrix that stores only some entries. Its values are a Burn tensor, `[nnz]` or for `D = 2`
/// `[nnz, width]`, in the order in which the entries were given. Entries may repeat, and then add up.
///
/// The pattern belongs to no device. It builds its CSR and CSC on first use, and is shared by clones,
/// transposes and matrices with other values. Rows, columns and entries are at most `u32::MAX` each.
///
/// ```
/// use embergraph::prelude::*;
///
/// let device = Device::flex();
/// let a = SparseMatrix::from_coo([2, 3], [0, 1, 1], [2, 0, 1], Tensor::<1>::from_data([1.0, 2.0, 3.0], &device))?;
/// assert_eq!(Vec::from_iter(a.spmm(Tensor::<2>::ones([3, 1], &device))?.into_data().iter::<f32>()), [1.0, 5.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// A constructor gives [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange),
/// [`Element`](embergraph_error::Error::Element) or [`Unsorted`](embergraph_error::Error::Unsorted) for a bad
/// index, and [`TooMany`](embergraph_error::Error::TooMany) past `u32::MAX` rows, columns or entries. An
/// operation gives [`Shape`](embergraph_error::Error::Shape) or [`Rows`](embergraph_error::Error::Rows) for an
/// operand that does not fit, and [`Kind`](embergraph_error::Error::Kind),
/// [`MixedDtypes`](embergraph_error::Error::MixedDtypes) or
/// [`MixedDevices`](embergraph_error::Error::MixedDevices) unless the tensors are floats of one dtype on one
/// device.
#[derive(Clone)]
pub struct SparseMatrix<const D: usize = 1>(pub(crate) Entries);

/// A matrix's entries grouped by row (CSR) or by column (CSC). Within one they keep their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompressedView<'a> {
    /// Where each row (or column) starts in the two other lists, and then their length.
    pub indptr: &'a [usize],
    /// The column (or row) of each entry.
    pub indices: &'a [u32],
    /// The position of each entry's value.
    pub value_indices: &'a [u32],
}

/// A vector of ones, if the device can hold it.
fn ones(length: usize, options: impl Into<TensorCreationOptions>) -> Result<Tensor<1>> {
    let like = ops::check_float("a sparse matrix", DynTensor::nothing(options)?)?;
    like.check_constant(&[checked_count("entries", length)?], 1.0)?;
    like.full_like(&[length], 1.0).typed()
}

/// The pattern of `[lines, others]` that `indptr` and `indices` describe.
fn decompress([lines, others]: [usize; 2], indptr: impl Indices, indices: Vec<u32>) -> Result<Topology> {
    let offsets = read_list("indptr", indptr, None)?;
    if offsets.len().checked_sub(1) != Some(lines) {
        return Err(Error::shape("a sparse matrix", "indptr", &[lines.saturating_add(1)], &[offsets.len()]));
    }
    check_offsets("indptr", &offsets, lines, indices.len())?;
    let mut keys = Vec::with_capacity(indices.len());
    expand_offsets(&offsets, 0, &mut keys);
    Topology::of_entries([lines, others], keys, indices)
}

impl SparseMatrix {
    /// The identity matrix, on a device or with `(device, dtype)`.
    pub fn identity(size: usize, options: impl Into<TensorCreationOptions>) -> Result<Self> {
        Self::diagonal([size; 2], ones(size, options)?)
    }
}

impl<const D: usize> SparseMatrix<D> {
    /// The matrix of `[rows, columns]` with `values[i]` at `(rows[i], cols[i])`.
    pub fn from_coo(shape: [usize; 2], rows: impl Indices, cols: impl Indices, values: Tensor<D>) -> Result<Self> {
        let (rows, cols) = (read_list("row", rows, Some(shape[0]))?, read_list("column", cols, Some(shape[1]))?);
        Self::new(Pattern::new(Topology::of_entries(shape, rows, cols)?), values)
    }

    /// The matrix whose row `i` has the columns and values from `indptr[i]` up to `indptr[i + 1]`.
    pub fn from_csr(shape: [usize; 2], indptr: impl Indices, cols: impl Indices, values: Tensor<D>) -> Result<Self> {
        Self::new(Pattern::new(decompress(shape, indptr, read_list("column", cols, Some(shape[1]))?)?), values)
    }

    /// As [`Self::from_csr`], column by column.
    pub fn from_csc(shape: [usize; 2], indptr: impl Indices, rows: impl Indices, values: Tensor<D>) -> Result<Self> {
        let transposed = decompress([shape[1], shape[0]], indptr, read_list("row", rows, Some(shape[0]))?)?;
        Self::new(Pattern::new(transposed.reversed()), values)
    }

    /// The matrix with `values` on its diagonal, which is as long as the shorter side.
    pub fn diagonal(shape: [usize; 2], values: Tensor<D>) -> Result<Self> {
        let length = shape[0].min(shape[1]);
        let given = DynTensor::from(values.clone());
        ops::check_shape("a diagonal matrix", "the tensor of values", &given, &given.shape_with_rows(length))?;
        Self::from_coo(shape, 0..length, 0..length, values)
    }

    fn new(pattern: Pattern, values: impl Into<DynTensor>) -> Result<Self> {
        let values: DynTensor = values.into();
        let expected = values.shape_with_rows(pattern.topology.num_edges());
        ops::check_shape("a sparse matrix", "the tensor of values", &values, &expected)?;
        Self::of_entries(Entries { pattern, values })
    }

    /// Checks that the values are floats of rank `D`.
    pub(crate) fn of_entries(entries: Entries) -> Result<Self> {
        entries.values.clone().typed::<D, Float>()?;
        Ok(Self(entries))
    }

    /// The same pattern with other values. O(1).
    pub fn with_values<const E: usize>(&self, values: Tensor<E>) -> Result<SparseMatrix<E>> {
        SparseMatrix::new(self.0.pattern.clone(), values)
    }

    /// The same matrix with its values on `device`.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Self::new(self.0.pattern.clone(), self.dyn_values().to_device(device)?)
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.0.pattern.shape()
    }

    /// The number of stored entries, with repeats and stored zeros.
    pub fn nnz(&self) -> usize {
        self.topology().num_edges()
    }

    /// The value of each entry.
    pub fn values(&self) -> Tensor<D> {
        self.dyn_values().typed().expect("the values were checked")
    }

    /// The row and the column of each entry.
    pub fn coo(&self) -> (&[u32], &[u32]) {
        (self.topology().dst(), self.topology().src())
    }

    /// The entries by row. O(rows + entries) the first time.
    pub fn csr(&self) -> CompressedView<'_> {
        self.compressed(Endpoint::Dst)
    }

    /// The entries by column. O(columns + entries) the first time.
    pub fn csc(&self) -> CompressedView<'_> {
        self.compressed(Endpoint::Src)
    }

    /// The transpose, which shares the values and every index. O(1).
    pub fn transpose(&self) -> Self {
        Self(self.0.transposed())
    }

    /// Whether two entries have the same row and column.
    pub fn has_duplicate(&self) -> bool {
        self.0.pattern.has_duplicate()
    }

    /// The same matrix in row-major order, with repeated entries summed. The pattern is sorted once.
    pub fn coalesce(&self) -> Result<Self> {
        self.0.coalesce().map(Self)
    }

    fn compressed(&self, by: Endpoint) -> CompressedView<'_> {
        let (indptr, indices, value_indices) = self.topology().compressed(by);
        CompressedView { indptr, indices, value_indices }
    }

    fn topology(&self) -> &Topology {
        &self.0.pattern.topology
    }

    fn dyn_values(&self) -> DynTensor {
        self.0.values.clone()
    }
}

impl<const D: usize> fmt::Debug for SparseMatrix<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseMatrix({:?} with the values {:?})", self.shape(), self.dyn_values())
    }
}
