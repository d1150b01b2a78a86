//! The compressed sparse tensor, and what it tells about itself.

mod attention;
mod axes;
mod convert;
mod coo;
mod dense;
mod display;
mod elementwise;
mod form;
mod grid;
mod kernels;
mod parts;
mod products;
#[cfg(feature = "solvers")]
mod solve;
mod sparse_product;
mod stored;
mod unary;

pub use attention::AttentionOptions;
pub use axes::SparseOrDense;
use burn::tensor::{DType, Device, Gradients};
use embergraph_error::{Error, Result};
use embergraph_kernels::ops;
use embergraph_tensor::{DynTensor, Features, Unchecked};
pub use form::Layout;
#[cfg(feature = "solvers")]
pub use solve::Triangle;
pub use unary::Unary;

use crate::{
    compressed::{form::Form, grid::Grid},
    entries::Entries,
};

const VALUES: &str = "the tensor of values";

/// A tensor in CSR, CSC, BSR or BSC layout, as in `torch.sparse`.
///
/// Its shape is `[batch.., rows, columns, dense..]`, and its values are a Burn tensor of
/// `[batch.., nnz, dense..]`, or `[batch.., nnz, height, width, dense..]` with blocks. Every batch has
/// `nnz` entries. The values are floats, or else ints or bools, which can only be stored and converted.
///
/// The pattern lives on the host, and is shared by clones, transposes and tensors with other values.
///
/// ```
/// use embergraph::prelude::*;
///
/// let dense = Tensor::<2>::from_data([[0.0, 2.0], [3.0, 0.0]], &Device::flex());
/// let a = CompressedTensor::from_dense(Layout::Csr, 0, dense.clone())?;
/// assert_eq!(a.nnz(), 2);
/// assert_eq!(Vec::from_iter(a.matmul(dense)?.into_data().iter::<f32>()), [6.0, 0.0, 0.0, 6.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// A constructor gives [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange),
/// [`Element`](embergraph_error::Error::Element) or [`Unsorted`](embergraph_error::Error::Unsorted) for a bad
/// index, and [`UnevenBatches`](embergraph_error::Error::UnevenBatches) unless all batches have equally many
/// entries. An operation gives [`Shape`](embergraph_error::Error::Shape) or
/// [`BlockSizes`](embergraph_error::Error::BlockSizes) for an operand that does not fit,
/// [`Kind`](embergraph_error::Error::Kind), [`MixedDtypes`](embergraph_error::Error::MixedDtypes) or
/// [`MixedDevices`](embergraph_error::Error::MixedDevices) for one of another kind, dtype or device, and a solver
/// [`Singular`](embergraph_error::Error::Singular).
#[derive(Clone)]
pub struct CompressedTensor {
    grid: Grid,
    values: DynTensor,
}

impl CompressedTensor {
    /// The compressed axis and the block size.
    pub fn layout(&self) -> Layout {
        self.form().layout
    }

    /// The shape of the dense tensor that this one stands for.
    pub fn shape(&self) -> Vec<usize> {
        self.form().shape()
    }

    /// The number of axes in front of the rows.
    pub fn batch_dims(&self) -> usize {
        self.form().batch.len()
    }

    /// The number of axes behind the columns.
    pub fn dense_dims(&self) -> usize {
        self.form().dense.len()
    }

    /// The number of entries in each batch. A block counts as one.
    pub fn nnz(&self) -> usize {
        self.grid.nnz()
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// Where the values are.
    pub fn device(&self) -> Device {
        self.values.device()
    }

    /// The stored values, as a `Tensor` of their rank and kind or as a [`DynTensor`].
    pub fn values<T: Features>(&self) -> Result<T> {
        T::from_dyn(self.values.clone())
    }

    /// The same pattern with other values, which may have other dense axes, dtype and device. O(1).
    pub fn with_values(&self, values: impl Into<DynTensor>) -> Result<Self> {
        let values: DynTensor = values.into();
        let front = Form { dense: Vec::new(), ..self.form().clone() };
        let dense = values.shape().get(front.values_shape(0).len()..).unwrap_or_default().to_vec();
        let form = Form::new(front.layout, &[front.shape(), dense.clone()].concat(), dense.len())?;
        ops::check_shape("with_values", VALUES, &values, &form.values_shape(self.nnz()))?;
        Ok(Self { grid: self.grid.with_form(form), values })
    }

    /// Takes the entries of `other`, which has the same layout, shape and `nnz`, and keeps its own
    /// dtype and device.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        const OP: &str = "copy_from";
        if other.layout() != self.layout() {
            let [own, given] = [self.layout(), other.layout()].map(|layout| format!("{layout:?}"));
            return Err(Error::mismatch("the layouts to copy to and from", own, given));
        }
        self.check_same_axes(OP, other)?;
        ops::check_shape(OP, VALUES, &other.values, &self.values.shape())?;
        // The target's device may lack the source's dtype, and the other way round.
        let cast_first = other.cast(self.dtype()).and_then(|cast| cast.to_device(&self.device()));
        *self = cast_first.or_else(|_| other.to_device(&self.device())?.cast(self.dtype()))?;
        Ok(())
    }

    /// The same entries in another dtype. A float loses its fraction on the way to an int, and all
    /// but 0 is true. A value that the int cannot hold is refused.
    pub fn cast(&self, dtype: impl Into<DType>) -> Result<Self> {
        self.with_values(self.values.clone().cast(dtype.into())?)
    }

    /// The same tensor with its values on `device`.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        self.with_values(self.values.clone().to_device(device)?)
    }

    /// The same tensor as a new leaf of the autodiff graph, for [`Self::grad`].
    pub fn require_grad(&self) -> Result<Self> {
        let values = ops::check_float("require_grad", self.values.clone())?;
        self.with_values(values.unranked().autodiff().detach().require_grad())
    }

    /// The gradient, with this tensor's pattern, if its values are a leaf that has one.
    pub fn grad(&self, gradients: &Gradients) -> Option<Self> {
        let values = ops::check_float("grad", self.values.clone()).ok()?.unranked().grad(gradients)?;
        Some(Self { grid: self.grid.clone(), values: values.into() })
    }

    /// `values` has the right elements in the right order, in any shape.
    fn new(grid: Grid, values: DynTensor) -> Result<Self> {
        let shape = grid.form.values_shape(grid.nnz());
        values.check_constant(&shape, 0.0)?;
        Ok(Self { values: values.reshape(&shape), grid })
    }

    /// From entries with a row for each line.
    fn of_lines(form: Form, lines: Entries) -> Result<Self> {
        Self::new(Grid::new(form, lines.pattern)?, lines.values)
    }

    fn form(&self) -> &Form {
        &self.grid.form
    }

    /// The values as `[entries of all batches, height, width, depth]`.
    fn blocks(&self) -> DynTensor {
        let [height, width] = self.layout().block_size();
        self.values.clone().reshape(&[self.grid.entries(), height, width, self.form().depth()])
    }

    /// The values with a row for each of [`Grid::runs`].
    fn runs(&self, length: usize) -> Result<DynTensor> {
        Ok(self.values.clone().reshape(&[self.grid.count_runs(length)?, length * self.form().depth()]))
    }

    /// Refuses ints and bools.
    fn check_float(&self, op: &'static str) -> Result<()> {
        ops::check_float(op, self.values.clone()).map(drop)
    }

    /// Refuses dense axes, which a matrix product has no use for.
    fn check_matrix(&self, op: &'static str) -> Result<()> {
        let (shape, rank) = (self.shape(), self.batch_dims() + 2);
        if shape.len() == rank { Ok(()) } else { Err(Error::shape(op, "the sparse operand", &shape[..rank], &shape)) }
    }

    fn check_same_axes(&self, op: &'static str, other: &Self) -> Result<()> {
        if other.shape() != self.shape() {
            return Err(Error::shape(op, "the other sparse tensor", &self.shape(), &other.shape()));
        }
        if other.form().dense != self.form().dense {
            return Err(Error::shape(op, "a cell of the other tensor", &self.form().dense, &other.form().dense));
        }
        Ok(())
    }
}
