//! Preparing an index: every form becomes one key for each row of a matrix.

use embergraph_error::{Error, Result};
use embergraph_kernels::{RawIndex, Selection, Topology, checked_count};

use crate::{
    Indices,
    groups::Groups,
    indices::{check_sorted, read},
};

/// An index that is checked and sorted once, for any number of calls on any device. A clone shares it.
///
/// An index with one axis applies along `dim`. The axes of any other line up with the first axes of
/// the source. It is broadcast over the source's other axes, and over its own of length 1.
///
/// ```
/// use embergraph::prelude::*;
///
/// let index = ScatterIndex::new([1, 0, 1], 0, None)?;
/// let src = Tensor::<1>::from_data([1.0, 2.0, 4.0], &Device::flex());
/// assert_eq!(Vec::from_iter(index.reduce(Reduce::Max, src)?.into_data().iter::<f32>()), [2.0, 4.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange), [`Element`](embergraph_error::Error::Element) or
/// [`Unsorted`](embergraph_error::Error::Unsorted) for a bad index, [`Shape`](embergraph_error::Error::Shape)
/// for a tensor that does not fit it, and [`Kind`](embergraph_error::Error::Kind) for a reduction that its dtype
/// lacks.
#[derive(Debug, Clone)]
pub struct ScatterIndex {
    pub(super) groups: Groups,
    pub(super) dim: usize,
    /// The least rank of a source.
    pub(super) rank: usize,
    /// In ascending order, `dim` and each axis along which the index varies, with its length.
    pub(super) axes: Vec<(usize, usize)>,
    /// The lengths along `dim` of the elements and of the groups.
    pub(super) length: usize,
    pub(super) size: usize,
    /// The rows that are in a segment, unless all are.
    pub(super) covered: Option<Selection>,
    /// Whether a length of 1 along `dim` is broadcast too.
    stretches: bool,
}

fn count(what: &'static str, lengths: impl IntoIterator<Item = usize>) -> Result<usize> {
    checked_count(what, lengths.into_iter().fold(1, usize::saturating_mul))
}

impl ScatterIndex {
    /// The index of [`scatter`](crate::scatter), with `size` groups along `dim`, or else one more than
    /// the largest index.
    pub fn new(index: impl Indices, dim: usize, size: Option<usize>) -> Result<Self> {
        let (shape, ids) = read("index", index, size)?;
        Self::of_ids(&shape, ids, dim, size)
    }

    /// The index of [`segment_coo`](crate::segment_coo): it applies along its last axis, and is
    /// sorted along it.
    pub fn from_sorted(index: impl Indices, size: Option<usize>) -> Result<Self> {
        let (shape, ids) = read("index", index, size)?;
        check_sorted("index", &ids, shape[shape.len() - 1])?;
        Self::of_ids(&shape, ids, shape.len() - 1, size)
    }

    /// The index of [`segment_csr`](crate::segment_csr), for `length` elements along the last axis of
    /// `indptr`, or else as many as its largest offset. Elements outside every segment are ignored.
    pub fn from_indptr(indptr: impl Indices, length: Option<usize>) -> Result<Self> {
        let (shape, offsets) = read("indptr", indptr, None)?;
        Self::of_offsets(shape, &offsets, length)
    }

    pub(super) fn of_offsets(mut shape: Vec<usize>, offsets: &[u32], length: Option<usize>) -> Result<Self> {
        let dim = shape.len() - 1;
        let run = shape[dim];
        check_sorted("indptr", offsets, run)?;
        let length = length.unwrap_or_else(|| offsets.iter().max().map_or(0, |&end| end as usize));
        if let Some(at) = offsets.iter().position(|&offset| offset as usize > length) {
            return Err(Error::element("indptr", at, offsets[at], format!("at most the {length} elements")));
        }
        shape[dim] = length;
        let (rows, size) = (count("elements", shape.iter().copied())?, run.saturating_sub(1));
        count("groups", shape[..dim].iter().copied().chain([size]))?;

        let batches = offsets.chunks(run.max(1));
        let spans = batches
            .clone()
            .enumerate()
            .map(|(batch, offsets)| batch * length + offsets[0] as usize..batch * length + offsets[size] as usize);
        let lengths = batches.flat_map(|offsets| offsets.windows(2).map(|bounds| (bounds[1] - bounds[0]) as usize));
        let segments = Topology::of_segments(lengths)?;
        let covered =
            (segments.num_edges() < rows).then(|| Selection::new("row", spans.flatten(), rows)).transpose()?;
        Ok(Self { covered, stretches: false, ..Self::of_keys(&shape, dim, size, segments) })
    }

    /// The number of groups along the axis.
    pub fn size(&self) -> usize {
        self.size
    }

    fn of_ids(shape: &[usize], mut ids: Vec<u32>, dim: usize, size: Option<usize>) -> Result<Self> {
        let size = size.unwrap_or_else(|| ids.iter().copied().max().map_or(0, |largest| largest as usize + 1));
        if let &[length] = shape {
            let flat = Self::of_keys(shape, 0, size, Topology::of_groups(ids, size)?);
            return Ok(Self { dim, rank: dim.saturating_add(1), axes: vec![(dim, length)], ..flat });
        }
        if dim >= shape.len() {
            return Err(Error::setting("dim", dim, "an axis of the index, where that has several"));
        }
        let groups = count("groups", (0..shape.len()).map(|axis| if axis == dim { size } else { shape[axis] }))?;
        let inner: usize = shape[dim + 1..].iter().product();
        for (outer, ids) in ids.chunks_mut((shape[dim] * inner).max(1)).enumerate() {
            for (id, within) in ids.iter_mut().zip((0..inner).cycle()) {
                *id = ((outer * size + *id as usize) * inner + within) as u32;
            }
        }
        Ok(Self::of_keys(shape, dim, size, Topology::of_groups(ids, groups)?))
    }

    fn of_keys(shape: &[usize], dim: usize, size: usize, keys: Topology) -> Self {
        let axes = shape.iter().copied().enumerate().filter(|&(axis, length)| axis == dim || length != 1).collect();
        let (rank, length) = (shape.len(), shape[dim]);
        let stretches = rank > 1 && length == 1;
        Self { groups: Groups::new(keys), dim, rank, axes, length, size, covered: None, stretches }
    }

    /// How many rows lie between two neighbours along `dim`.
    pub(super) fn stride(&self) -> usize {
        self.axes.iter().filter(|&&(axis, _)| axis > self.dim).map(|&(_, length)| length).product()
    }

    /// This index, repeated along `dim` if it is broadcast there for a source of `shape`.
    pub(super) fn fitted_to(&self, shape: &[usize]) -> Result<Self> {
        let Some(&length) = shape.get(self.dim).filter(|&&length| self.stretches && length != 1) else {
            return Ok(self.clone());
        };
        let keys = self.groups.topology.dst();
        count("elements", [keys.len(), length])?;
        let repeated = keys.chunks(self.stride().max(1)).flat_map(|keys| keys.repeat(length)).collect();
        let axes = self.axes.iter().map(|&(axis, own)| (axis, if axis == self.dim { length } else { own })).collect();
        Ok(Self {
            groups: Groups::new(Topology::of_groups(repeated, self.groups.count())?),
            axes,
            length,
            ..self.clone()
        })
    }
}
