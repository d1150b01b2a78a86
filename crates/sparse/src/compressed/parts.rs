//! From and to the two index tensors, with every invariant checked on the way in.

use burn::tensor::{DType, TensorCreationOptions, TensorData};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Topology, checked_count, checked_ids, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::{VALUES, form::Form, grid::Grid};
use crate::{
    CompressedTensor, Indices, Layout,
    entries::Pattern,
    indices::{check_offsets, expand_offsets, read},
};

const OP: &str = "a compressed tensor";
const COMPRESSED: &str = "the compressed index";
const PLAIN: &str = "the plain index";

/// The pattern of the indices of all batches, whose lengths fit `form` and `nnz`.
pub(super) fn checked_grid(form: Form, nnz: usize, offsets: &[u32], plain: &[u32]) -> Result<Grid> {
    let [lines, plains] = form.lines();
    check_offsets(COMPRESSED, offsets, lines, nnz)?;
    let (mut plain, mut owners) = (checked_ids(PLAIN, plain, plains)?, Vec::with_capacity(plain.len()));
    for (batch, offsets) in offsets.chunks(lines + 1).enumerate() {
        expand_offsets(offsets, batch * lines, &mut owners);
    }
    if let Some(at) = (1..plain.len()).find(|&at| owners[at - 1] == owners[at] && plain[at - 1] >= plain[at]) {
        return Err(match plain[at - 1] == plain[at] {
            true => Error::element(PLAIN, at, plain[at], "distinct within a row or column"),
            false => Error::unsorted(PLAIN, at, [plain[at - 1], plain[at]]),
        });
    }
    for (batch, plain) in plain.chunks_mut(nnz.max(1)).enumerate() {
        plain.iter_mut().for_each(|index| *index += (batch * plains) as u32);
    }
    let lines = Pattern::new(Topology::of_entries(form.all_lines(), owners, plain)?);
    Grid::new(form, lines)
}

/// An int tensor of `dtype`, which is `I32` or `I64`, on the device of `like`.
pub(super) fn index_tensor<T: Features>(ids: Vec<u32>, shape: &[usize], dtype: DType, like: &DynTensor) -> Result<T> {
    if !matches!(dtype, DType::I32 | DType::I64) {
        return Err(Error::kind("indices", "an i32 or i64", dtype));
    }
    if let Some(at) = ids.iter().position(|&id| dtype == DType::I32 && id > i32::MAX as u32) {
        return Err(Error::element("an index", at, ids[at], "within the range of i32"));
    }
    let length = ids.len();
    let flat = DynTensor::from_data(TensorData::new(ids, [length]).convert_dtype(dtype), &like.device())?;
    flat.check_constant(shape, 0.0)?;
    T::from_dyn(flat.reshape(shape))
}

impl CompressedTensor {
    /// From `compressed`, `[batch.., lines + 1]`, which says where each row (CSR, BSR) or column (CSC,
    /// BSC) of entries starts, `plain`, `[batch.., nnz]`, which has their other index, and the values.
    ///
    /// Without a `shape` it is the smallest that holds the entries. The position in an error counts
    /// through all batches.
    pub fn from_parts(
        layout: Layout,
        shape: Option<&[usize]>,
        compressed: impl Indices,
        plain: impl Indices,
        values: impl Into<DynTensor>,
    ) -> Result<Self> {
        let ((offsets_shape, offsets), (plain_shape, plain)) =
            (read(COMPRESSED, compressed, None)?, read(PLAIN, plain, None)?);
        let (values, batch): (DynTensor, _) = (values.into(), &offsets_shape[..offsets_shape.len() - 1]);
        let nnz = checked_count("entries", plain_shape[plain_shape.len() - 1])?;
        if plain_shape[..plain_shape.len() - 1] != *batch {
            return Err(Error::shape(OP, PLAIN, &[batch, &[nnz]].concat(), &plain_shape));
        }
        let front = batch.len() + if layout.blocks().is_some() { 3 } else { 1 };
        let dense = values.shape().get(front..).unwrap_or_default().to_vec();
        let matrix = match shape.and_then(|shape| shape.get(batch.len()..)?.first_chunk()) {
            Some(&matrix) => matrix,
            None => {
                let plains = plain.iter().max().map_or(0, |&last| last as usize + 1);
                let grid = layout.oriented([offsets_shape[batch.len()].saturating_sub(1), plains]);
                let side = |axis: usize| grid[axis].saturating_mul(layout.block_size()[axis]);
                [checked_count("rows", side(0))?, checked_count("columns", side(1))?]
            }
        };
        let form = Form::new(layout, &[batch, &matrix, &dense].concat(), dense.len())?;
        ops::check_shape(OP, VALUES, &values, &form.values_shape(nnz))?;
        if let Some(shape) = shape.filter(|&shape| shape != form.shape()) {
            return Err(Error::shape(OP, "what the parts stand for", shape, &form.shape()));
        }
        let expected = [batch, &[form.lines()[0] + 1]].concat();
        if offsets_shape != expected {
            return Err(Error::shape(OP, COMPRESSED, &expected, &offsets_shape));
        }
        Self::new(checked_grid(form, nnz, &offsets, &plain)?, values)
    }

    /// A tensor without entries, whose last `dense_dims` axes are dense. It is on a device, or with
    /// `(device, dtype)`.
    pub fn empty(
        layout: Layout,
        shape: &[usize],
        dense_dims: usize,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Self> {
        Self::new(Grid::of_keys(Form::new(layout, shape, dense_dims)?, &[])?, DynTensor::nothing(options)?)
    }

    /// A tensor with the same entries, all of them 0.
    pub fn empty_like(&self) -> Self {
        Self { grid: self.grid.clone(), values: self.values.full_like(&self.values.shape(), 0.0) }
    }

    /// A tensor with the same shape, layout, dtype and device, and no entries.
    pub fn zeros_like(&self) -> Self {
        let grid = Grid::of_keys(self.form().clone(), &[]).expect("any form has a pattern without entries");
        Self { values: self.values.full_like(&grid.form.values_shape(0), 0.0), grid }
    }

    /// `[batch.., lines + 1]` in `I32` or `I64`: `crow_indices` or `ccol_indices` in torch.
    pub fn compressed_indices<T: Features>(&self, dtype: impl Into<DType>) -> Result<T> {
        let shape = [&self.form().batch[..], &[self.form().lines()[0] + 1]].concat();
        index_tensor(self.offsets().collect(), &shape, dtype.into(), &self.values)
    }

    /// `[batch.., nnz]` in `I32` or `I64`: `col_indices` or `row_indices` in torch.
    pub fn plain_indices<T: Features>(&self, dtype: impl Into<DType>) -> Result<T> {
        index_tensor(
            self.plain().collect(),
            &[&self.form().batch[..], &[self.nnz()]].concat(),
            dtype.into(),
            &self.values,
        )
    }

    pub(super) fn offsets(&self) -> impl Iterator<Item = u32> {
        let (owners, nnz, [lines, _]) = (self.grid.lines().dst(), self.nnz(), self.form().lines());
        (0..self.form().batches()).flat_map(move |batch| {
            let (own, mut passed) = (&owners[batch * nnz..][..nnz], 0);
            (0..=lines).map(move |line| {
                passed += own[passed..].iter().take_while(|&&owner| (owner as usize) < batch * lines + line).count();
                passed as u32
            })
        })
    }

    pub(super) fn plain(&self) -> impl Iterator<Item = u32> {
        let [_, plains] = self.form().lines();
        self.grid.lines().src().iter().map(move |&index| index % plains as u32)
    }
}
