//! From and to lists of coordinates, and [`SparseMatrix`].

use burn::tensor::DType;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Topology, checked_ids, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::{
    VALUES,
    form::{Cell, Form},
    grid::Grid,
    parts::index_tensor,
};
use crate::{
    CompressedTensor, Indices, Layout, Reduction, SparseMatrix, entries::Entries, groups::Groups, indices::read,
};

impl CompressedTensor {
    /// From `indices`, `[batch axes + 2, n]`, and `values`, `[n, dense..]`, in any order. Values of one
    /// cell add up, and bools are true if any is.
    pub fn from_coo(
        layout: Layout,
        shape: &[usize],
        indices: impl Indices,
        values: impl Into<DynTensor>,
    ) -> Result<Self> {
        const OP: &str = "from_coo";
        let (values, (found, indices)): (DynTensor, _) = (values.into(), read("a coordinate", indices, None)?);
        let (form, count) = (Form::new(layout, shape, values.row_shape().len())?, values.rows());
        ops::check_shape(OP, VALUES, &values, &[&[count], &form.dense[..]].concat())?;
        let axes = form.batch.len() + 2;
        if found != [axes, count] {
            return Err(Error::shape(OP, "the tensor of indices", &[axes, count], &found));
        }
        for (axis, along) in indices.chunks(count.max(1)).enumerate() {
            checked_ids(["batch index", "row", "column"][(axis + 3).saturating_sub(axes)], along, shape[axis])?;
        }
        let cells = (0..count).map(|at| {
            let along = |axis: usize| indices[axis * count + at] as usize;
            [(0..axes - 2).fold(0, |batch, axis| batch * shape[axis] + along(axis)), along(axes - 2), along(axes - 1)]
        });
        Self::of_cells(form, cells, values)
    }

    /// The indices, `[batch axes + 2, n]` in `I32` or `I64`, and the values, `[n, dense..]`, of all
    /// stored cells in row-major order.
    pub fn to_coo<I: Features, T: Features>(&self, index_dtype: impl Into<DType>) -> Result<(I, T)> {
        let cells = self.to_layout(Layout::Csr)?;
        let (form, count) = (cells.form(), cells.grid.entries());
        let mut indices = Vec::with_capacity((form.batch.len() + 2) * count);
        for (axis, &length) in form.batch.iter().enumerate() {
            let behind: usize = form.batch[axis + 1..].iter().product();
            indices.extend(cells.grid.corners().map(|[batch, ..]| (batch / behind % length) as u32));
        }
        for axis in [1, 2] {
            indices.extend(cells.grid.corners().map(|cell| cell[axis] as u32));
        }
        let indices = index_tensor(indices, &[form.batch.len() + 2, count], index_dtype.into(), &self.values)?;
        Ok((indices, T::from_dyn(cells.values.clone().reshape(&[&[count], &form.dense[..]].concat()))?))
    }

    /// The same matrix, with its values' width as a dense axis. Repeated entries add up. A matrix
    /// that is already in the order of CSR or CSC shares its indices and values with the result.
    pub fn from_sparse_matrix<const D: usize>(layout: Layout, matrix: &SparseMatrix<D>) -> Result<Self> {
        let values = DynTensor::from(matrix.values());
        let form = Form::new(layout, &[&matrix.shape()[..], &values.row_shape()].concat(), D - 1)?;
        if layout.block_size() != [1, 1] {
            return Self::of_cells(
                form,
                matrix.0.pattern.topology.edges().map(|(column, row)| [0, row, column]),
                values,
            );
        }
        Self::of_lines(form, if layout.by_rows() { matrix.0.coalesce() } else { matrix.0.transposed().coalesce() }?)
    }

    /// The stored cells of a float tensor without batch axes and with `D - 1` dense ones. CSR and CSC
    /// share their indices and values with the result.
    pub fn to_sparse_matrix<const D: usize>(&self) -> Result<SparseMatrix<D>> {
        if self.batch_dims() > 0 {
            let shape = self.shape();
            return Err(Error::shape("to_sparse_matrix", "the tensor", &shape[self.batch_dims()..], &shape));
        }
        let cells = self.to_layout(Layout::of(self.layout().by_rows(), None))?;
        SparseMatrix::of_entries(Entries { pattern: cells.grid.by_rows().clone(), values: cells.values })
    }

    /// Adds up a row of `values` for each of `cells`.
    fn of_cells(form: Form, cells: impl Iterator<Item = Cell> + Clone, values: DynTensor) -> Result<Self> {
        let (dtype, rows) = (values.dtype(), [values.rows(), values.width()]);
        let (grid, places) = Grid::holding(form, 1, cells)?;
        let groups = Groups::new(Topology::of_groups(places.ids().to_vec(), places.table_rows())?);
        let numbers = if dtype.is_bool() { values.cast(DType::I32)? } else { values };
        Self::new(grid, groups.reduce(Reduction::Sum, numbers.reshape(&rows), None)?.cast(dtype)?)
    }
}
