//! Gasteiger, Bojchevski and Günnemann, "Predict then Propagate: Graph Neural Networks meet
//! Personalized PageRank", 2019.

use burn::{config::Config, module::Module, tensor::Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::Edges;
use embergraph_kernels::Endpoint;

use crate::{
    LayerInput, NodeInput,
    block::over_hops,
    convention::Convention,
    hop::Hop,
    math::{map, zip},
    propagate::Propagation,
};

const NAME: &str = "Appnp";

/// The settings of an [`Appnp`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct AppnpConfig {
    /// The number of steps along the edges.
    #[config(default = 10)]
    pub hops: usize,
    /// The share of the input that each step restores, from 0 to 1.
    #[config(default = 0.1)]
    pub alpha: f64,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// Whether degrees are DGL's, which differ on directed graphs. Loading DGL's weights sets it.
    #[config(default = false)]
    pub dgl_degrees: bool,
}

impl AppnpConfig {
    /// Makes the layer, which has no parameters.
    pub fn init(&self) -> Appnp {
        Appnp {
            degrees: Convention { is_dgl: self.dgl_degrees },
            hops: self.hops,
            alpha: self.alpha,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// Repeats `h = (1 - alpha) * A h + alpha * x` from `h = x`, where `A` is the normalised adjacency
/// of a [`GcnConv`](crate::GcnConv).
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct Appnp {
    hops: usize,
    alpha: f64,
    add_self_loops: bool,
    degrees: Convention,
}

impl Appnp {
    /// From `[nodes, width]` to the same shape.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge, which also counts towards the degrees.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(edge_weights))
    }

    fn run(&self, given: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        over_hops(NAME, given, self.hops, |hop| self.run_square(hop, x, weights))
    }

    fn run_square(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        if !(0.0..=1.0).contains(&self.alpha) {
            return Err(Error::setting("alpha", self.alpha, "from 0 to 1"));
        }
        let width = x.width();
        let x = x.single(NAME, hop, width)?.dense()?;
        let step = match self.degrees.is_dgl {
            true => Propagation::as_in_dgl(NAME, hop, Endpoint::Src, self.add_self_loops, weights)?,
            false => Propagation::normalized(NAME, hop, self.add_self_loops, weights)?,
        };
        let restored = map(x.clone(), |x| x * self.alpha);
        (0..self.hops).try_fold(x, |h, _| zip(step.apply(h)?, restored.clone(), |h, x| h * (1.0 - self.alpha) + x))
    }
}
