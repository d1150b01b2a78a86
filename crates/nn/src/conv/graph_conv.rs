//! The convolution of Morris et al., "Weisfeiler and Leman Go Neural: Higher-order Graph Neural
//! Networks", 2019.

use crate::{kit::*, propagate::with_root};

/// The settings of a [`GraphConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GraphConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GraphConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> GraphConv {
        let mut random = Source::new(self.seed, device);
        GraphConv {
            neighbors: random.linear([self.d_input, self.d_output], self.bias, device),
            root: random.linear([self.d_dst.unwrap_or(self.d_input), self.d_output], false, device),
            reduce: self.reduce,
        }
    }
}

/// `out[v] = root(x[v]) + neighbors(sum(x[u]))` over the edges `u -> v`. What DGL calls `GraphConv`
/// is a [`GcnConv`](crate::GcnConv).
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GraphConv {
    neighbors: Linear,
    root: Linear,
    #[module(skip)]
    reduce: Reduce,
}

impl Layer for GraphConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let [u, v] = input.rows([&self.neighbors, &self.root].map(d_input))?;
        let Linear { weight, bias } = &self.neighbors;
        with_root(
            (input, self.reduce),
            (u, weight.val(), bias.as_ref().map(Param::val)),
            Some((v, self.root.weight.val())),
            input.has_one_set(),
        )
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Weights | Extra::Focus)
    }
}

shorthands!(GraphConv: forward, forward_weighted);
