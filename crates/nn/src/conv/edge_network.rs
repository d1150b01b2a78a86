//! Gilmer et al., "Neural Message Passing for Quantum Chemistry", 2017.

use crate::kit::*;

/// The settings of an [`NnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct NnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The width of the edge features.
    pub d_edge: usize,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl NnConvConfig {
    /// Makes the layer around `network`, from `d_edge` to `d_input * d_output`.
    pub fn init<M: RowNetwork>(&self, network: M, device: &Device) -> NnConv<M> {
        let d_dst = self.d_dst.unwrap_or(self.d_input);
        NnConv {
            network,
            root: self
                .root_weight
                .then(|| Source::new(self.seed, device).linear([d_dst, self.d_output], false, device)),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            reduce: self.reduce,
            widths: [self.d_input, d_dst],
            d_edge: self.d_edge,
            d_output: self.d_output,
        }
    }
}

/// `out[v] = root(x[v]) + bias + sum(x[u] * network(features[u, v]))` over the edges `u -> v`, where the network gives
/// a matrix of `[d_input, d_output]`. No edge's matrix is stored.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "NNConv")]
pub struct NnConv<M: Module = Mlp> {
    network: M,
    root: Option<Linear>,
    bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    reduce: Reduce,
    widths: [usize; 2],
    d_edge: usize,
    d_output: usize,
}

impl<M: RowNetwork> Layer for NnConv<M> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], d_input) = (input.ends(self.widths)?, self.widths[0]);
        let matrix = self.network.on_edges(edge(input.features(self.d_edge)?), &input.hop)?;
        let message = (matrix.reshape(&[d_input, self.d_output]) * src(u).reshape(&[d_input, 1])).sum_heads();
        let (out, mut root) = (input.reduce(message, self.reduce)?, self.root.iter().filter(|_| input.keeps_own_row));
        with_bias(root.try_fold(out, |out, root| add(out, root.transform(v.clone())?))?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(NnConv<M: RowNetwork>: forward_with_edges);
