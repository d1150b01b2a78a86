//! Li et al., "Gated Graph Sequence Neural Networks", 2016.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Edges, Reduce, ops};

use crate::{
    LayerInput, NodeInput,
    block::over_hops,
    block::standing_for_all,
    hop::Hop,
    math::{filled, matrices, side_by_side},
    propagate::Propagation,
    random::Source,
    recurrent::Cell,
};

const NAME: &str = "GatedGraphConv";

/// The settings of a [`GatedGraphConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GatedGraphConvConfig {
    /// The width of the output. A narrower input is padded with zeros.
    pub d_output: usize,
    /// The number of steps along the edges.
    pub steps: usize,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// Whether the GRU has biases.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GatedGraphConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> GatedGraphConv {
        let (mut random, width) = (Source::new(self.seed, device), self.d_output);
        GatedGraphConv {
            weights: random.glorot([self.steps, width, width], device),
            cell: Cell::new(Cell::GRU_GATES, [width; 2], self.bias, &mut random, device),
            reduce: self.reduce,
        }
    }
}

/// Repeats `h[v] = gru(sum(h[u] * weights[step]), h[v])` over the edges `u -> v`, from `h = x`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GatedGraphConv {
    weights: Param<Tensor<3>>,
    cell: Cell,
    #[module(skip)]
    reduce: Reduce,
}

impl GatedGraphConv {
    /// From `[nodes, width]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(edge_weights))
    }

    fn run(&self, given: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        over_hops(NAME, given, self.weights.dims()[0], |hop| self.run_square(hop, x, weights))
    }

    fn run_square(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let (width, d_output) = (x.width(), self.weights.dims()[2]);
        if width > d_output {
            return Err(Error::layer_input(NAME, format!("an input of width {width}"), "one of at most d_output"));
        }
        let x = x.single(NAME, hop, width)?.dense()?;
        let padding = filled(&x, [hop.num_src(), d_output - width], 0.0)?;
        let step = Propagation::new(NAME, hop, self.reduce, weights)?;
        matrices(self.weights.val())?.into_iter().try_fold(side_by_side([x, padding])?, |h, weight| {
            self.cell.gru(standing_for_all(hop, self.reduce, step.apply(ops::matmul(h.clone(), weight)?)?)?, h)
        })
    }
}
