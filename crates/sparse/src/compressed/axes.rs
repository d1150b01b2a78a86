//! Transposing, resizing, and selecting or summing along an axis.

use burn::tensor::{Device, Element, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Reduce, Selection, Topology, checked_id, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::{form::Form, grid::Grid};
use crate::{CompressedTensor, compressed::dense};

/// What is left after a step along one axis.
#[derive(Debug, Clone)]
pub enum SparseOrDense {
    /// After a step along a batch axis or a dense one.
    Sparse(CompressedTensor),
    /// After a step along the rows or the columns, which leaves no matrix.
    Dense(DynTensor),
}

impl SparseOrDense {
    /// Either as a dense tensor.
    pub fn to_dense<T: Features>(&self) -> Result<T> {
        match self {
            Self::Sparse(tensor) => tensor.to_dense(),
            Self::Dense(tensor) => T::from_dyn(tensor.clone()),
        }
    }
}

enum Axis {
    Batch,
    /// 0 for the rows, and 1 for the columns.
    Matrix(usize),
    /// With its place in the values.
    Dense(usize),
}

impl CompressedTensor {
    /// Swaps the rows and the columns, so CSR becomes CSC and BSR becomes BSC. The indices are shared.
    pub fn transpose(&self) -> Self {
        let grid = self.grid.transposed();
        let mut axes = Vec::from_iter(0..self.values.shape().len());
        if self.layout().blocks().is_some() {
            axes.swap(self.batch_dims() + 1, self.batch_dims() + 2);
        }
        Self { grid, values: self.values.clone().permute(&axes) }
    }

    /// The entries that lie inside `shape`, in a tensor of that shape. Only a tensor without entries
    /// can change its batch or dense axes.
    pub fn resize(&self, shape: &[usize]) -> Result<Self> {
        let form = Form::new(self.layout(), shape, self.dense_dims())?;
        if self.grid.entries() == 0 {
            return Self::new(Grid::of_keys(form, &[])?, self.values.clone());
        }
        let expected = Form { matrix: form.matrix, ..self.form().clone() };
        if form != expected {
            return Err(Error::shape("resize", "the result", &expected.shape(), shape));
        }
        let inside =
            self.grid.corners().enumerate().filter(|(_, cell)| cell[1] < form.matrix[0] && cell[2] < form.matrix[1]);
        let (kept, keys): (Vec<usize>, Vec<u64>) = inside.map(|(entry, cell)| (entry, form.key(cell))).unzip();
        let kept = Selection::new("entry", kept, self.grid.entries())?;
        Self::new(Grid::of_keys(form, &keys)?, ops::rows::gather(self.blocks(), &kept)?)
    }

    /// The slice at `index` of `axis`, without that axis.
    pub fn select(&self, axis: usize, index: usize) -> Result<SparseOrDense> {
        let (kind, mut shape) = (self.axis(axis)?, self.shape());
        let length = shape.remove(axis);
        checked_id("index", index, axis, length)?;
        let (grid, along) = match kind {
            Axis::Matrix(side) => return Ok(SparseOrDense::Dense(self.line(side, index, &shape)?)),
            Axis::Dense(along) => {
                (self.grid.with_form(Form::new(self.layout(), &shape, self.dense_dims() - 1)?), along)
            }
            Axis::Batch => {
                let form = Form::new(self.layout(), &shape, self.dense_dims())?;
                let behind: usize = form.batch[axis..].iter().product();
                let chosen = (0..).map(|batch| (batch / behind * length + index) * behind + batch % behind);
                (self.grid.of_batches(form, chosen)?, axis)
            }
        };
        Self::new(grid, dense::take(self.values.clone(), along, index, 1)?).map(SparseOrDense::Sparse)
    }

    /// Reads the element at `index`, which has a number for each axis, and casts it as [`Self::cast`]
    /// does. O(log entries).
    pub fn get<E: Element>(&self, index: &[usize]) -> Result<E> {
        let (form, shape) = (self.form(), self.shape());
        if index.len() != shape.len() {
            return Err(Error::shape("get", "the index", &[shape.len()], &[index.len()]));
        }
        (0..shape.len()).try_for_each(|axis| checked_id("index", index[axis], axis, shape[axis]).map(drop))?;
        let flat = |axes: std::ops::Range<usize>| axes.fold(0, |flat, axis| flat * shape[axis] + index[axis]);
        let (front, [height, width], lines) = (self.batch_dims(), self.layout().block_size(), self.grid.lines());
        let (row, column) = (index[front], index[front + 1]);
        let key = form.key([flat(0..front), row, column]);
        let [start, end] = [0, 1].map(|past| lines.dst().partition_point(|&line| u64::from(line) < (key >> 32) + past));
        let Ok(found) = lines.src()[start..end].binary_search(&(key as u32)) else { return Ok(E::from_elem(0)) };
        let at = (((start + found) * height + row % height) * width + column % width) * form.depth()
            + flat(front + 2..shape.len());
        let value = self.values.clone().reshape(&[self.values.elements()]).slice_rows(at..at + 1);
        Ok(value.to_device(&Device::flex())?.cast(E::dtype())?.into_data().iter().next().expect("one value was read"))
    }

    /// The sum of all values.
    pub fn sum(&self) -> Result<Tensor<1>> {
        self.check_float("sum")?;
        let (blocks, dtype) = (self.blocks(), self.dtype());
        let (shape, wide) = ([blocks.rows(), blocks.width()], blocks.accumulator());
        dense::sum(dense::sum(blocks.reshape(&shape).cast(wide)?, 0)?, 1)?.reshape(&[1]).cast(dtype)?.typed()
    }

    /// The sums along `axis`, which stays with length 1.
    pub fn sum_dim(&self, axis: usize) -> Result<SparseOrDense> {
        self.check_float("sum_dim")?;
        let (kind, mut shape) = (self.axis(axis)?, self.shape());
        let length = std::mem::replace(&mut shape[axis], 1);
        let form = || Form::new(self.layout(), &shape, self.dense_dims());
        Ok(match kind {
            Axis::Matrix(side) => {
                self.values.check_constant(&shape, 0.0)?;
                let (matrix, wide) = (self.grid.matrix(), self.values.accumulator());
                let groups = if side == 0 { matrix.reversed() } else { matrix.clone() };
                let sums =
                    ops::aggregate_edges(&groups, Reduce::Sum, dense::sum(self.blocks().cast(wide)?, 1 + side)?)?;
                SparseOrDense::Dense(sums.reshape(&shape).cast(self.dtype())?)
            }
            Axis::Dense(along) => {
                SparseOrDense::Sparse(Self::new(self.grid.with_form(form()?), dense::sum(self.values.clone(), along)?)?)
            }
            Axis::Batch => {
                let behind: usize = self.form().batch[axis + 1..].iter().product();
                let merged = |batch: usize| batch / (behind * length) * behind + batch % behind;
                let cells = self.grid.corners().map(|[batch, row, column]| [merged(batch), row, column]);
                let (grid, places) = Grid::of_entries_at(form()?, cells)?;
                let sums =
                    ops::aggregate_edges(&Topology::of_groups(places, grid.entries())?, Reduce::Sum, self.blocks())?;
                SparseOrDense::Sparse(Self::new(grid, sums)?)
            }
        })
    }

    fn axis(&self, axis: usize) -> Result<Axis> {
        let rank = self.shape().len();
        match axis.checked_sub(self.batch_dims()) {
            None => Ok(Axis::Batch),
            Some(side @ 0..2) => Ok(Axis::Matrix(side)),
            _ if axis < rank => Ok(Axis::Dense(self.values.shape().len() - (rank - axis))),
            _ => Err(Error::setting("the axis", format!("{axis} for the shape {:?}", self.shape()), "one of its axes")),
        }
    }

    /// Row `index` of each batch, or for `side` 1 that column, as a dense tensor of `shape`.
    fn line(&self, side: usize, index: usize, shape: &[usize]) -> Result<DynTensor> {
        self.values.check_constant(shape, 0.0)?;
        let (form, matrix, block) = (self.form(), self.grid.matrix(), self.layout().block_size());
        let (end, across, steps) = ([Endpoint::Dst, Endpoint::Src][side], block[1 - side], [block[1], 1]);
        let line_of = |batch: usize| batch * form.grid_shape()[side] + index / block[side];
        let entries = (0..form.batches()).flat_map(|batch| matrix.edges_at(end, line_of(batch)));
        let cells = entries.flat_map(|&entry| {
            let first = entry as usize * block[0] * block[1] + index % block[side] * steps[side];
            let place = matrix.ends(end.opposite())[entry as usize] as usize * across;
            (0..across).map(move |step| (first + step * steps[1 - side], place + step))
        });
        let ((stored, places), values): ((Vec<usize>, Vec<usize>), _) = (cells.unzip(), self.runs(1)?);
        let stored = Selection::new("cell", stored, values.rows())?;
        let places = Selection::new("cell", places, form.batches() * form.matrix[1 - side])?;
        Ok(ops::rows::place(ops::rows::gather(values, &stored)?, &places, 0.0)?.reshape(shape))
    }
}
