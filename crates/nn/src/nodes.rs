//! Node features: dense or sparse, for one set of nodes or for two.

use burn::tensor::{DType, FloatDType, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Selection, Topology, ops};
use embergraph_sparse::SparseMatrix;
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{hop::Hop, rows::Rows};

/// A layer's input of `[nodes, features]`: a `Tensor<2>` or a [`SparseMatrix`]. Where sources and
/// destinations are different nodes, it is a pair of tensors in that order. A sampled block takes the
/// rows of its sources alone, since its destinations are the first of them.
pub trait LayerInput: Into<NodeInput> {}

impl<T: Into<NodeInput>> LayerInput for T {}

/// Any [`LayerInput`], as one type.
#[derive(Debug, Clone)]
pub struct NodeInput {
    src: Rows,
    dst: Option<Rows>,
}

impl From<Tensor<2>> for NodeInput {
    fn from(x: Tensor<2>) -> Self {
        Self { src: Rows::Dense(x), dst: None }
    }
}

impl From<SparseMatrix> for NodeInput {
    fn from(x: SparseMatrix) -> Self {
        Self { src: Rows::Sparse(x), dst: None }
    }
}

impl From<(Tensor<2>, Tensor<2>)> for NodeInput {
    fn from((src, dst): (Tensor<2>, Tensor<2>)) -> Self {
        Self { src: Rows::Dense(src), dst: Some(Rows::Dense(dst)) }
    }
}

impl NodeInput {
    /// Prepares features that stay the same over many calls: as a sparse matrix if a sample of their rows
    /// is more than nine tenths zeros, as word counts are. Dense ones keep what a first layer sums of them over the
    /// edges, if they are at most twice as wide as its output and no dropout comes between. A clone shares that.
    pub fn compact(features: Tensor<2>) -> Result<Self> {
        const SAMPLED_ROWS: usize = 256;
        let ([rows, width], table) = (features.dims(), DynTensor::from(features.clone()));
        if !(1..=u32::MAX as usize).contains(&(rows * width)) || table.is_tracked() {
            return Ok(features.into());
        }
        let sample = Selection::new("row", (0..rows).step_by(rows.div_ceil(SAMPLED_ROWS)), rows)?;
        let sample = ops::rows::gather(table, &sample)?.into_data();
        let stored = sample.iter::<f64>().filter(|&value| value != 0.0).count();
        Ok(if 10 * stored < sample.num_elements() {
            SparseMatrix::from_dense(features)?.into()
        } else {
            Self { src: Rows::constant(features), dst: None }
        })
    }

    /// With dense rows in `dtype`. [Compact](Self::compact) ones are converted only once, and a sparse matrix not at all.
    pub fn cast(self, dtype: FloatDType) -> Result<Self> {
        self.map(|rows| rows.cast(dtype.into()))
    }

    /// That of the sources' rows.
    pub fn dtype(&self) -> DType {
        self.src.dtype()
    }

    /// Applies `function` to the sources' rows, and then to those of the destinations.
    pub(crate) fn map(self, function: impl Fn(Rows) -> Result<Rows>) -> Result<Self> {
        Ok(Self { src: function(self.src)?, dst: self.dst.map(function).transpose()? })
    }

    /// The width of the sources' rows.
    pub(crate) fn width(&self) -> usize {
        self.src.shape()[1]
    }

    /// The destinations' rows if they were given apart, and else the sources'.
    pub(crate) fn last(self) -> Rows {
        self.dst.unwrap_or(self.src)
    }

    pub(crate) fn is_pair(&self) -> bool {
        self.dst.is_some()
    }

    pub(crate) fn sources(self, layer: &'static str, topology: &Topology, width: usize) -> Result<Rows> {
        self.src.checked(layer, "the input", [topology.num_src(), width])
    }

    pub(crate) fn single(self, layer: &'static str, hop: &Hop, width: usize) -> Result<Rows> {
        if hop.is_block() {
            return self.sources(layer, hop, width);
        }
        hop.check_square(layer)?;
        if self.is_pair() {
            return Err(Error::layer_input(layer, "a pair of tensors", "one, for one set of nodes"));
        }
        self.sources(layer, hop, width)
    }

    /// The rows of the sources and of the destinations.
    pub(crate) fn ends(
        self,
        (layer, what): (&'static str, [&'static str; 2]),
        hop: &Hop,
        widths: [usize; 2],
    ) -> Result<[Rows; 2]> {
        let (num_src, num_dst) = (hop.num_src(), hop.num_dst());
        if !self.is_pair() && num_src != num_dst && !hop.is_block() {
            let given = format!("one tensor for {num_src} sources and {num_dst} destinations");
            return Err(Error::layer_input(layer, given, "a pair"));
        }
        let src = self.src.checked(layer, what[0], [num_src, widths[0]])?;
        let [src, dst] = match self.dst {
            Some(dst) => [src, dst],
            None if num_src == num_dst => [src.clone(), src],
            None => ops::rows::with_first(src.dense()?.into(), num_dst)?.map(|rows| Rows::Dense(rows.matrix())),
        };
        Ok([src, dst.checked(layer, what[1], [num_dst, widths[1]])?])
    }
}
