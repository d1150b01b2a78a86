//! The edges that a layer of a network runs on.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_graph_core::{BlockEdges, TypedEdges};
use embergraph_kernels::{Edges, Origin, Topology};
use embergraph_nn::{Extra, Focus, Inputs, Layer, NodeInput};
use embergraph_train::ModelInput;

/// A number for each edge, of the kinds that a network reads.
#[derive(Clone, Default)]
pub(crate) struct EdgeValues {
    pub weights: Option<Tensor<1>>,
    pub directions: Option<Tensor<1>>,
}

/// Sampled edges, with their types if the network reads those.
pub(crate) struct Hop {
    pub edges: BlockEdges,
    typed: Option<TypedEdges>,
    pub values: EdgeValues,
}

impl Hop {
    /// `types` has each edge's type, and the number of types.
    pub fn new(edges: BlockEdges, types: Option<(Vec<u32>, usize)>, values: EdgeValues) -> Result<Self> {
        Ok(Self {
            typed: types.map(|(types, count)| TypedEdges::new(&edges, types, count)).transpose()?,
            edges,
            values,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum LayerEdges<'e> {
    All(&'e ModelInput),
    Sampled(&'e Hop),
}

impl<'e> LayerEdges<'e> {
    /// With the edges' types and the focus, if `layer` reads those.
    pub fn inputs_for(self, layer: &dyn Layer, x: NodeInput, focus: Option<Focus>) -> Result<Inputs> {
        let input = if layer.reads(Extra::Types) { Inputs::typed(self.typed()?, x) } else { Inputs::new(&self, x) }?;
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
