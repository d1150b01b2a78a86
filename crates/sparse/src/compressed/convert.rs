//! Between dense tensors, layouts and block sizes.

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Selection, checked_count, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::{
    form::{Cell, Form},
    grid::Grid,
};
use crate::{
    CompressedTensor, Layout,
    entries::{Pattern, cells_not_zero},
};

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl Grid {
    /// Where each row of each entry is among the equally long runs of a dense tensor.
    fn in_dense(&self) -> Result<Selection> {
        let ([rows, _], [_, across], [_, width]) =
            (self.form.matrix, self.form.grid_shape(), self.form.layout.block_size());
        let all = checked_count("rows of blocks in a dense tensor", self.form.batches() * rows * across)?;
        let runs = self.runs(width).map(|[batch, row, column]| (batch * rows + row) * across + column / width);
        Selection::new("cell", runs, all)
    }

    /// The pattern of `form` that holds runs of `length` columns from `cells` on, and their places among its own.
    pub(super) fn holding(
        form: Form,
        length: usize,
        cells: impl Iterator<Item = Cell> + Clone,
    ) -> Result<(Self, Selection)> {
        let (grid, entries) = Self::of_entries_at(form, cells.clone())?;
        let [height, width] = grid.form.layout.block_size();
        let places = cells.zip(entries).map(|([_, row, column], entry)| {
            ((entry as usize * height + row % height) * width + column % width) / length
        });
        let places = Selection::new("cell", places, grid.count_runs(length)?)?;
        Ok((grid, places))
    }
}

impl CompressedTensor {
    /// The entries of `dense` that hold any value but 0. Its last `dense_dims` axes stay dense, and
    /// those in front of the matrix are batch axes. Gradients of the entries reach `dense`.
    pub fn from_dense(layout: Layout, dense_dims: usize, dense: impl Into<DynTensor>) -> Result<Self> {
        let dense: DynTensor = dense.into();
        let form = Form::new(layout, &dense.shape(), dense_dims)?;
        let ([rows, columns], depth) = (form.matrix, form.depth());
        let filled = cells_not_zero(&dense).map(|at| at / depth);
        let cells = filled.map(|cell| [cell / columns / rows, cell / columns % rows, cell % columns]);
        Self::picked(Grid::covering(form, cells)?, dense)
    }

    /// The dense tensor, as a `Tensor` of its rank and kind or as a [`DynTensor`].
    pub fn to_dense<T: Features>(&self) -> Result<T> {
        let (shape, [_, width]) = (self.shape(), self.layout().block_size());
        self.values.check_constant(&shape, 0.0)?;
        T::from_dyn(ops::rows::place(self.runs(width)?, &self.grid.in_dense()?, 0.0)?.reshape(&shape))
    }

    /// The values of `dense`, which has this shape, at this tensor's entries: `dense.sparse_mask(a)` in torch.
    pub fn mask(&self, dense: impl Into<DynTensor>) -> Result<Self> {
        let dense: DynTensor = dense.into();
        ops::check_shape("mask", "the dense operand", &dense, &self.shape())?;
        self.values.check_same_device("mask", &dense)?;
        Self::picked(self.grid.clone(), dense)
    }

    /// The same tensor in another layout or with another block size. Every stored value stays stored,
    /// 0 or not, and new blocks are filled up with zeros.
    pub fn to_layout(&self, layout: Layout) -> Result<Self> {
        let form = self.form().with_layout(layout)?;
        if layout.block_size() != self.layout().block_size() {
            let length = greatest_common_divisor(layout.block_size()[1], self.layout().block_size()[1]);
            let runs = self.runs(length)?;
            let (grid, places) = Grid::holding(form, length, self.grid.runs(length))?;
            return Self::new(grid, ops::rows::place(runs, &places, 0.0)?);
        }
        if layout.by_rows() == self.layout().by_rows() {
            return Self::new(self.grid.with_form(form), self.values.clone());
        }
        let crossed = self.grid.lines().reversed();
        let order = Selection::new("entry", crossed.compressed(Endpoint::Dst).2, crossed.num_edges())?;
        Self::new(
            Grid::new(form, Pattern::new(crossed.select_edges(&order)))?,
            ops::rows::gather(self.blocks(), &order)?,
        )
    }

    fn picked(grid: Grid, dense: DynTensor) -> Result<Self> {
        let (stored, [_, width]) = (grid.in_dense()?, grid.form.layout.block_size());
        let runs = dense.reshape(&[stored.table_rows(), width * grid.form.depth()]);
        Self::new(grid, ops::rows::gather(runs, &stored)?)
    }
}
