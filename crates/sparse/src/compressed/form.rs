//! A compressed tensor's layout and axes.

use embergraph_error::{Error, Result};
use embergraph_kernels::checked_count;

use crate::entries::key;

/// Which axis of a [`CompressedTensor`](crate::CompressedTensor) is compressed, and the height and
/// width of its blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Single values, row by row.
    Csr,
    /// Single values, column by column.
    Csc,
    /// Blocks, row by row.
    Bsr([usize; 2]),
    /// Blocks, column by column.
    Bsc([usize; 2]),
}

impl Layout {
    /// The height and width of an entry, which are 1 for CSR and CSC.
    pub fn block_size(self) -> [usize; 2] {
        self.blocks().unwrap_or([1, 1])
    }

    pub(super) fn of(by_rows: bool, blocks: Option<[usize; 2]>) -> Self {
        if by_rows { blocks.map_or(Self::Csr, Self::Bsr) } else { blocks.map_or(Self::Csc, Self::Bsc) }
    }

    pub(super) fn blocks(self) -> Option<[usize; 2]> {
        match self {
            Self::Bsr(size) | Self::Bsc(size) => Some(size),
            _ => None,
        }
    }

    pub(super) fn by_rows(self) -> bool {
        matches!(self, Self::Csr | Self::Bsr(_))
    }

    /// From a row and a column to the compressed and the plain axis, and back.
    pub(super) fn oriented<T>(self, [row, column]: [T; 2]) -> [T; 2] {
        if self.by_rows() { [row, column] } else { [column, row] }
    }
}

/// Axes whose products fit in a `u32`, with blocks that divide the matrix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Form {
    pub layout: Layout,
    pub batch: Vec<usize>,
    pub matrix: [usize; 2],
    pub dense: Vec<usize>,
}

/// The product of the lengths that are not 0, which bounds that of any of them.
fn bound<'a>(lengths: impl IntoIterator<Item = &'a usize>) -> usize {
    lengths.into_iter().fold(1, |all, &length| length.max(1).saturating_mul(all))
}

impl Form {
    pub fn new(layout: Layout, shape: &[usize], dense_dims: usize) -> Result<Self> {
        let (front, dense) = shape.split_at(shape.len().saturating_sub(dense_dims));
        let Some((batch, &matrix)) = front.split_last_chunk() else {
            let expected = "a row axis, a column axis and the dense axes";
            return Err(Error::Axes { what: format!("the shape {shape:?}"), found: shape.len(), expected });
        };
        let block = layout.block_size();
        if block.contains(&0) || !(0..2).all(|axis| matrix[axis].is_multiple_of(block[axis])) {
            let found = format!("{block:?} for a matrix of {matrix:?}");
            return Err(Error::setting("the block size", found, "above 0 and divide the matrix"));
        }
        checked_count("rows in all batches", bound(batch.iter().chain(&matrix[..1])))?;
        checked_count("columns in all batches", bound(batch.iter().chain(&matrix[1..])))?;
        checked_count("values in an entry", bound(block.iter().chain(dense)))?;
        Ok(Self { layout, batch: batch.to_vec(), matrix, dense: dense.to_vec() })
    }

    pub fn with_layout(&self, layout: Layout) -> Result<Self> {
        Self::new(layout, &self.shape(), self.dense.len())
    }

    pub fn transposed(&self) -> Self {
        let flipped = |[rows, columns]: [usize; 2]| [columns, rows];
        let layout = Layout::of(!self.layout.by_rows(), self.layout.blocks().map(flipped));
        Self { layout, matrix: flipped(self.matrix), ..self.clone() }
    }

    pub fn shape(&self) -> Vec<usize> {
        [&self.batch[..], &self.matrix, &self.dense].concat()
    }

    pub fn values_shape(&self, nnz: usize) -> Vec<usize> {
        [&self.batch[..], &[nnz], self.layout.blocks().as_slice().as_flattened(), &self.dense].concat()
    }

    pub fn batches(&self) -> usize {
        self.batch.iter().product()
    }

    /// The values at one row and column.
    pub fn depth(&self) -> usize {
        self.dense.iter().product()
    }

    /// The rows and columns of entries in one batch.
    pub fn grid_shape(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.matrix[axis] / self.layout.block_size()[axis])
    }

    /// The entries along the compressed and along the plain axis of one batch.
    pub fn lines(&self) -> [usize; 2] {
        self.layout.oriented(self.grid_shape())
    }

    /// [`Self::lines`] of all batches together.
    pub fn all_lines(&self) -> [usize; 2] {
        self.lines().map(|count| count * self.batches())
    }

    /// A number for the entry that holds a cell. Entries are stored in the order of these numbers.
    pub fn key(&self, [batch, row, column]: Cell) -> u64 {
        let [height, width] = self.layout.block_size();
        self.key_of_entry(batch, self.layout.oriented([row / height, column / width]))
    }

    pub fn key_of_entry(&self, batch: usize, [line, plain]: [usize; 2]) -> u64 {
        let [lines, plains] = self.lines();
        key(batch * lines + line, batch * plains + plain)
    }
}

/// A batch, with all batch axes counted as one, a row and a column.
pub(super) type Cell = [usize; 3];
