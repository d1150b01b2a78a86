//! The operations of `torch_scatter`. Each function here prepares a [`ScatterIndex`] for one call.

mod calls;
mod index;
mod layout;

use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Features};
pub use index::ScatterIndex;

use crate::{Indices, Reduction, indices::read};

/// The source, and its length along the last axis of `index`.
fn along_last_axis(src: impl Features, index: &impl Indices) -> Result<(DynTensor, usize)> {
    let (src, dim): (DynTensor, _) = (src.into(), index.rank() - 1);
    let shape = src.shape();
    layout::check_rank(&shape, index.rank())?;
    Ok((src, shape[dim]))
}

/// Reduces the elements of `src` that have the same `index` along the axis `dim`. The result has
/// `size` positions there, or else one more than the largest index. O(elements).
///
/// ```
/// # use embergraph::{prelude::*, sparse::scatter};
/// let src = Tensor::<1>::from_data([1.0, 2.0, 4.0], &Device::flex());
/// let sums = scatter(src, [2, 0, 2], 0, None, Reduction::Sum)?;
/// assert_eq!(Vec::from_iter(sums.into_data().iter::<f32>()), [2.0, 0.0, 5.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// Those of a [`ScatterIndex`].
pub fn scatter<T: Features>(
    src: T,
    index: impl Indices,
    dim: usize,
    size: Option<usize>,
    how: impl Into<Reduction>,
) -> Result<T> {
    ScatterIndex::new(index, dim, size)?.reduce(how, src)
}

/// [`scatter`] along the last axis of `index`, which is sorted along it.
///
/// # Errors
/// Those of a [`ScatterIndex`].
pub fn segment_coo<T: Features>(
    src: T,
    index: impl Indices,
    size: Option<usize>,
    how: impl Into<Reduction>,
) -> Result<T> {
    ScatterIndex::from_sorted(index, size)?.reduce(how, src)
}

/// Reduces the elements of `src` from `indptr[i]` up to `indptr[i + 1]`, along the last axis of `indptr`.
///
/// # Errors
/// Those of a [`ScatterIndex`].
pub fn segment_csr<T: Features>(src: T, indptr: impl Indices, how: impl Into<Reduction>) -> Result<T> {
    let (src, length) = along_last_axis(src, &indptr)?;
    T::from_dyn(ScatterIndex::from_indptr(indptr, Some(length))?.reduce(how, src)?)
}

/// Position `i` gets the element `index[i]` of `src`, along the last axis of `index`.
///
/// # Errors
/// Those of a [`ScatterIndex`].
pub fn gather_coo<T: Features>(src: T, index: impl Indices) -> Result<T> {
    let ((src, size), dim) = (along_last_axis(src, &index)?, index.rank() - 1);
    T::from_dyn(ScatterIndex::new(index, dim, Some(size))?.gather(src)?)
}

/// The positions from `indptr[i]` up to `indptr[i + 1]` get the element `i` of `src`, along the last
/// axis of `indptr`.
///
/// # Errors
/// Those of a [`ScatterIndex`].
pub fn gather_csr<T: Features>(src: T, indptr: impl Indices) -> Result<T> {
    let ((src, size), dim) = (along_last_axis(src, &indptr)?, indptr.rank() - 1);
    let (shape, offsets) = read("indptr", indptr, None)?;
    // Checked first, because the index is as long as the offsets say.
    if size != shape[dim].saturating_sub(1) {
        let mut expected = src.shape();
        expected[dim] = shape[dim].saturating_sub(1);
        return Err(Error::shape("gather_csr", "the source", &expected, &src.shape()));
    }
    T::from_dyn(ScatterIndex::of_offsets(shape, &offsets, None)?.gather(src)?)
}
