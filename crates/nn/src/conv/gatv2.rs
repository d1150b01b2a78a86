//! Dynamic graph attention: Brody, Alon and Yahav, "How Attentive are Graph Attention Networks?", 2022.

use burn::{
    config::Config,
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor, activation::leaky_relu},
};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Target, ops};

use crate::{
    AttentionWeights, FusedDropout, LayerInput, NodeInput,
    attention::{Heads, head_dots},
    hop::Hop,
    input::projected_edges,
    loops::with_loop_means,
    math::{add, d_input, map, with_bias},
    random::{Source, constant},
};

const NAME: &str = "Gatv2Conv";

/// The settings of a [`Gatv2Conv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct Gatv2ConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of each head.
    pub d_output: usize,
    /// The number of heads.
    #[config(default = 1)]
    pub heads: usize,
    /// Whether the heads are joined side by side, or else averaged.
    #[config(default = true)]
    pub concat: bool,
    /// The slope of the leaky ReLU below zero.
    #[config(default = 0.2)]
    pub negative_slope: f64,
    /// The chance that an attention weight is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// Whether there are biases.
    #[config(default = true)]
    pub bias: bool,
    /// Whether one of them is added to the output. DGL's layer has none there.
    #[config(default = true)]
    pub output_bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl Gatv2ConvConfig {
    /// Makes the layer, with Glorot weights and biases of 0.
    pub fn init(&self, device: &Device) -> Gatv2Conv {
        let (mut random, per_head) = (Source::new(self.seed, device), [self.heads, self.d_output]);
        let heads = Heads::new(per_head, self.concat, self.dropout, &mut random, device);
        let width = self.heads * self.d_output;
        let mut linear = |d_input: usize, bias: bool| Linear {
            weight: random.glorot([d_input, width], device),
            bias: bias.then(|| constant([width], 0.0, device)),
        };
        Gatv2Conv {
            src: linear(self.d_input, self.bias),
            dst: linear(self.d_dst.unwrap_or(self.d_input), self.bias),
            edge: self.d_edge.map(|d_edge| linear(d_edge, false)),
            attention: random.glorot(per_head, device),
            bias: (self.bias && self.output_bias).then(|| constant([heads.d_output()], 0.0, device)),
            heads,
            negative_slope: self.negative_slope,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// For each head: `out[v] = bias + sum(a[u, v] * src(x[u]))` over the edges `u -> v`, where `a` is
/// the softmax of `attention · leaky_relu(src(x[u]) + dst(x[v]) + edge(features[u, v]))`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct Gatv2Conv {
    src: Linear,
    dst: Linear,
    edge: Option<Linear>,
    attention: Param<Tensor<2>>,
    bias: Option<Param<Tensor<1>>>,
    heads: Heads,
    negative_slope: f64,
    add_self_loops: bool,
}

impl Gatv2Conv {
    /// The dropout on the attention weights.
    pub fn attention_dropout(&self) -> &FusedDropout {
        &self.heads.dropout
    }

    /// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without `concat`. Its
    /// tensors per edge have one number for each head.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        Ok(self.run(&Hop::of(graph)?, x.into(), None)?.0)
    }

    /// [`Self::forward`] with `features` of `[edges, d_edge]`. An added loop has the mean of its node's
    /// other edges.
    pub fn forward_with_edges<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Tensor<2>,
    ) -> Result<Tensor<2>> {
        Ok(self.run(&Hop::of(graph)?, x.into(), Some(features))?.0)
    }

    /// The output and the attention weights, with or without edge features.
    pub fn forward_with_attention<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Option<Tensor<2>>,
    ) -> Result<(Tensor<2>, AttentionWeights)> {
        self.run(&Hop::of(graph)?, x.into(), features)
    }

    fn run(&self, given: &Hop, x: NodeInput, features: Option<Tensor<2>>) -> Result<(Tensor<2>, AttentionWeights)> {
        self.heads.check()?;
        let hop = &x.looped(given, self.add_self_loops)?;
        let [src, dst] = x.ends(NAME, hop, [&self.src, &self.dst].map(d_input))?;
        let (src, dst) = (src.through(&self.src)?, dst.through(&self.dst)?);
        let scores = match projected_edges(NAME, given, features, self.edge.as_ref())? {
            None => {
                let ends = [self.heads.split(src.clone())?, self.heads.split(dst)?];
                ops::leaky_scores(hop, ends, self.attention.val(), self.negative_slope)?
            }
            Some(own) => {
                let own = if self.add_self_loops { with_loop_means(given, own)? } else { own };
                let sums = add(ops::sddmm(hop, Binary::Add, (Target::Src, src.clone()), (Target::Dst, dst))?, own)?;
                let activated = map(sums, |sums| leaky_relu(sums, self.negative_slope));
                ops::matmul(activated, head_dots(&self.attention)?)?
            }
        };
        let (out, weights) = self.heads.attend(hop, scores, src, None)?;
        Ok((with_bias(out, &self.bias)?, weights))
    }
}
