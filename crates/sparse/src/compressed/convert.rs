//! Between dense tensors, layouts and block sizes.

use embergraph_kernels::{DynTensor, Endpoint, Features, Result, Selection, checked_count, ops};

use super::{CompressedTensor, Form, Layout, Pattern, form::Cell};

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl Pattern {
    /// Where each row of each entry is among the equally long runs of a dense tensor.
    fn in_dense(&self) -> Result<Selection> {
        let ([rows, _], [_, across], [_, width]) = (self.form.matrix, self.form.grid(), self.form.layout.block_size());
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
        let (pattern, entries) = Self::of_entries_at(form, cells.clone())?;
        let [height, width] = pattern.form.layout.block_size();
        let places = cells.zip(entries).map(|([_, row, column], entry)| {
            ((entry as usize * height + row % height) * width + column % width) / length
        });
        let places = Selection::new("cell", places, pattern.count_runs(length)?)?;
        Ok((pattern, places))
    }
}

impl CompressedTensor {
    /// The entries of `dense` that hold any value but 0. Its last `dense_dims` axes stay dense, and
    /// those in front of the matrix are batch axes. Gradients of the entries reach `dense`.
    pub fn from_dense(layout: Layout, dense_dims: usize, dense: impl Into<DynTensor>) -> Result<Self> {
        let dense: DynTensor = dense.into();
        let form = Form::new(layout, &dense.shape(), dense_dims)?;
        let ([rows, columns], depth, data) = (form.matrix, form.depth(), dense.clone().into_data());
        let filled = data.iter::<f64>().enumerate().filter(|&(_, value)| value != 0.0).map(|(at, _)| at / depth);
        let cells = filled.map(|cell| [cell / columns / rows, cell / columns % rows, cell % columns]);
        Self::picked(Pattern::covering(form, cells)?.0, dense)
    }

    /// The dense tensor, as a `Tensor` of its rank and kind or as a [`DynTensor`].
    pub fn to_dense<T: Features>(&self) -> Result<T> {
        let (shape, [_, width]) = (self.shape(), self.layout().block_size());
        self.values.check_constant(&shape, 0.0)?;
        T::from_dyn(ops::rows::place(self.runs(width)?, &self.pattern.in_dense()?, 0.0)?.reshape(&shape))
    }

    /// The values of `dense`, which has this shape, at this tensor's entries: `dense.sparse_mask(a)` in torch.
    pub fn mask(&self, dense: impl Into<DynTensor>) -> Result<Self> {
        let dense: DynTensor = dense.into();
        ops::check_shape("mask", "the dense operand", &dense, &self.shape())?;
        self.values.check_same_device("mask", &dense)?;
        Self::picked(self.pattern.clone(), dense)
    }

    /// The same tensor in another layout or with another block size. Every stored value stays stored,
    /// 0 or not, and new blocks are filled up with zeros.
    pub fn to_layout(&self, layout: Layout) -> Result<Self> {
        let form = self.form().with_layout(layout)?;
        if layout.block_size() != self.layout().block_size() {
            let length = greatest_common_divisor(layout.block_size()[1], self.layout().block_size()[1]);
            let runs = self.runs(length)?;
            let (pattern, places) = Pattern::holding(form, length, self.pattern.runs(length))?;
            return Self::new(pattern, ops::rows::place(runs, &places, 0.0)?);
        }
        if layout.by_rows() == self.layout().by_rows() {
            return Self::new(self.pattern.with_form(form), self.values.clone());
        }
        let crossed = self.pattern.lines().reversed();
        let order = Selection::new("entry", crossed.compressed(Endpoint::Dst).2, crossed.num_edges())?;
        Self::new(Pattern::new(form, crossed.select_edges(&order))?, ops::rows::gather(self.blocks(), &order)?)
    }

    fn picked(pattern: Pattern, dense: DynTensor) -> Result<Self> {
        let (stored, [_, width]) = (pattern.in_dense()?, pattern.form.layout.block_size());
        let runs = dense.reshape(&[stored.table_rows(), width * pattern.form.depth()]);
        Self::new(pattern, ops::rows::gather(runs, &stored)?)
    }
}
