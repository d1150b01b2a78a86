//! Gasteiger, Bojchevski and Günnemann, "Predict then Propagate: Graph Neural Networks meet
//! Personalized PageRank", 2019.

use embergraph_kernels::Endpoint;

use crate::{
    convention::Convention,
    kit::*,
    math::{map, zip},
};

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
/// From `[nodes, width]` to the same shape. Edge weights also count towards the degrees.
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

impl Layer for Appnp {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        if !(0.0..=1.0).contains(&self.alpha) {
            return Err(Error::setting("alpha", self.alpha, "from 0 to 1"));
        }
        input.over_hops(self.hops, |input| {
            let x = input.single(input.width())?.dense()?;
            let step = self.degrees.propagation(input, Endpoint::Src, self.add_self_loops)?;
            let restored = map(x.clone(), |x| x * self.alpha);
            (0..self.hops).try_fold(x, |h, _| zip(step.apply(h)?, restored.clone(), |h, x| h * (1.0 - self.alpha) + x))
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(Appnp: forward, forward_weighted);
