//! Bresson and Laurent, "Residual Gated Graph ConvNets", 2017.

use burn::{
    config::Config,
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor, activation::sigmoid},
};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Reduce, Target, ops};

use crate::{
    LayerInput, NodeInput,
    block::standing_for_all,
    hop::Hop,
    input::{Rows, needed_edge_rows, shares},
    math::{add, map, mul, with_bias},
    random::{Source, constant},
};

const NAME: &str = "ResGatedConv";

/// The settings of a [`ResGatedConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct ResGatedConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// Whether a bias is added to the output.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl ResGatedConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> ResGatedConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        let mut linear =
            |d_node: usize| random.linear([d_node + self.d_edge.unwrap_or(0), self.d_output], true, device);
        ResGatedConv {
            gate_dst: linear(d_dst),
            gate_src: linear(self.d_input),
            value: linear(self.d_input),
            root: self.root_weight.then(|| random.linear([d_dst, self.d_output], false, device)),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            widths: [self.d_input, d_dst],
            d_edge: self.d_edge,
        }
    }
}

/// `out[v] = root(x[v]) + bias + sum(sigmoid(gate_dst(x[v]) + gate_src(x[u])) * value(x[u]))` over
/// the edges `u -> v`. Edge features join the inputs of the gates and of `value`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct ResGatedConv {
    gate_dst: Linear,
    gate_src: Linear,
    value: Linear,
    root: Option<Linear>,
    bias: Option<Param<Tensor<1>>>,
    widths: [usize; 2],
    d_edge: Option<usize>,
}

impl ResGatedConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with `features` of `[edges, d_edge]`.
    pub fn forward_with_edges<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Tensor<2>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(features))
    }

    fn run(&self, hop: &Hop, x: NodeInput, features: Option<Tensor<2>>) -> Result<Tensor<2>> {
        let [src, dst] = x.ends(NAME, hop, self.widths)?;
        let features = needed_edge_rows(NAME, hop, features, self.d_edge)?;
        let at = |linear: &Linear, nodes: &Rows| -> Result<(Tensor<2>, Option<Tensor<2>>)> {
            let mut parts = shares(linear, &Vec::from_iter([nodes].into_iter().chain(&features)))?;
            Ok((parts.remove(0), parts.pop()))
        };
        let ((of_dst, first), (of_src, second)) = (at(&self.gate_dst, &dst)?, at(&self.gate_src, &src)?);
        let sums = ops::sddmm(hop, Binary::Add, (Target::Src, of_src), (Target::Dst, of_dst))?;
        let gates = map(first.into_iter().chain(second).try_fold(sums, add)?, sigmoid);

        let (values, edge_values) = at(&self.value, &src)?;
        let mut out = ops::spmm(hop, Binary::Mul, Reduce::Sum, values, gates.clone())?;
        if let Some(values) = edge_values {
            out = add(out, ops::aggregate_edges(hop, Reduce::Sum, mul(values, gates)?)?)?;
        }
        let out = standing_for_all(hop, Reduce::Sum, out)?;
        with_bias(self.root.iter().try_fold(out, |out, root| add(out, dst.through(root)?))?, &self.bias)
    }
}
