//! The edges that a layer of a network runs on.

use burn::tensor::{Device, Tensor};
use embergraph_error::Result;
use embergraph_graph_core::{BlockEdges, TypedEdges};
use embergraph_kernels::{Edges, Origin, Topology};
use embergraph_nn::{Extra, Focus, Inputs, Layer, NodeInput};
use embergraph_sparse::SparseMatrix;
use embergraph_train::{ModelInput, as_frequencies};

/// What each edge has, of the kinds that a network reads.
#[derive(Clone, Default)]
pub(crate) struct EdgeValues {
    pub weights: Option<Tensor<1>>,
    pub directions: Option<Tensor<1>>,
    pub features: Option<Tensor<2>>,
}

/// Sampled edges, with their types if the network reads those.
pub(crate) struct Hop {
    pub edges: BlockEdges,
    typed: Option<TypedEdges>,
    pub values: EdgeValues,
    /// For the first layer, the known labels of its sources.
    pub labels: Option<Tensor<2>>,
}

impl Hop {
    /// `types` has each edge's type, and the number of types.
    pub fn new(edges: BlockEdges, types: Option<(Vec<u32>, usize)>, values: EdgeValues) -> Result<Self> {
        Ok(Self {
            typed: types.map(|(types, count)| TypedEdges::new(&edges, types, count)).transpose()?,
            edges,
            values,
            labels: None,
        })
    }
}

/// The rows of a hop's sources.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "one is passed at a time")]
pub(crate) enum SourceRows {
    Dense(Tensor<2>),
    /// Word counts in these are divided by their sums already.
    Sparse(SparseMatrix),
}

impl SourceRows {
    pub fn device(&self) -> Device {
        match self {
            Self::Dense(rows) => rows.device(),
            Self::Sparse(matrix) => matrix.values().device(),
        }
    }

    pub fn into_frequencies(self) -> Result<Self> {
        if let Self::Dense(counts) = self { as_frequencies(counts).map(Self::Dense) } else { Ok(self) }
    }

    pub fn dense(self) -> Result<Tensor<2>> {
        match self {
            Self::Dense(rows) => Ok(rows),
            Self::Sparse(matrix) => matrix.to_dense(),
        }
    }
}

impl From<SourceRows> for NodeInput {
    fn from(rows: SourceRows) -> Self {
        match rows {
            SourceRows::Dense(rows) => rows.into(),
            SourceRows::Sparse(matrix) => matrix.into(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum LayerEdges<'e> {
    All(&'e ModelInput),
    Sampled(&'e Hop),
}

impl<'e> LayerEdges<'e> {
    /// With the edges' types, the batch and the focus, if `layer` reads those.
    pub fn inputs_for(self, layer: &dyn Layer, x: NodeInput, focus: Option<Focus>) -> Result<Inputs> {
        let input = if layer.reads(Extra::Types) { Inputs::typed(self.typed()?, x) } else { Inputs::new(&self, x) }?;
        let input = match self {
            Self::All(all) if layer.reads(Extra::Batch) => input.with_batch(&all.graph)?,
            _ => input,
        };
        Ok(input.with_focus(focus.filter(|_| layer.reads(Extra::Focus))))
    }

    pub fn typed(self) -> Result<&'e TypedEdges> {
        match self {
            Self::All(input) => input.typed_edges(),
            Self::Sampled(hop) => Ok(hop.typed.as_ref().expect("types are sampled for a network that reads them")),
        }
    }
}

impl Edges for LayerEdges<'_> {
    fn topology(&self) -> Result<&Topology> {
        match self {
            Self::All(input) => input.all_edges(),
            Self::Sampled(hop) => hop.edges.topology(),
        }
    }

    fn origin(&self) -> Option<&Origin> {
        if let Self::Sampled(hop) = self { hop.edges.origin() } else { None }
    }
}
