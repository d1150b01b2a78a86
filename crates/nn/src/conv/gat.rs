//! Graph attention: Veličković et al., "Graph Attention Networks", 2018.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor, activation::leaky_relu},
};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Target, ops, ops::AdditiveScores};

use crate::{
    AttentionWeights, FusedDropout, LayerInput, NodeInput,
    attention::{Heads, head_dots},
    hop::Hop,
    input::edge_rows,
    loops::with_loop_means,
    math::{add, column_parts, map, side_by_side, with_bias},
    random::{Source, constant},
};

const NAME: &str = "GatConv";

/// The settings of a [`GatConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GatConvConfig {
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
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input. With it they have a weight of their own.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GatConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> GatConv {
        let (mut random, width) = (Source::new(self.seed, device), self.heads * self.d_output);
        let (per_head, out) = ([self.heads, self.d_output], if self.concat { width } else { self.d_output });
        GatConv {
            weight: random.glorot([self.d_input, width], device),
            attention_src: random.glorot(per_head, device),
            attention_dst: random.glorot(per_head, device),
            dst_weight: self.d_dst.map(|d_dst| random.glorot([d_dst, width], device)),
            edge_weight: self.d_edge.map(|d_edge| random.glorot([d_edge, width], device)),
            attention_edge: self.d_edge.map(|_| random.glorot(per_head, device)),
            bias: self.bias.then(|| constant([out], 0.0, device)),
            heads: Heads::new(per_head, self.concat, self.dropout, &mut random, device),
            negative_slope: self.negative_slope,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// For each head, with `h = x * weight`: `out[v] = bias + sum(a[u, v] * h[u])` over the edges
/// `u -> v`, where `a` is the softmax of `leaky_relu(attention_src · h[u] + attention_dst · h[v])`.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let layer = GatConvConfig::new(8, 4).with_heads(2).init(&device);
/// let (out, attention) = layer.forward_with_attention(&g, Tensor::<2>::ones([3, 8], &device), None)?;
/// // Each node has gained a loop.
/// assert_eq!((out.dims(), attention.weights.dims()), ([3, 8], [5, 2]));
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GatConv {
    /// `[d_input, heads * d_output]`
    pub weight: Param<Tensor<2>>,
    /// `[heads, d_output]`
    pub attention_src: Param<Tensor<2>>,
    /// `[heads, d_output]`
    pub attention_dst: Param<Tensor<2>>,
    /// `[d_dst, heads * d_output]`
    pub dst_weight: Option<Param<Tensor<2>>>,
    /// `[d_edge, heads * d_output]`
    pub edge_weight: Option<Param<Tensor<2>>>,
    /// `[heads, d_output]`
    pub attention_edge: Option<Param<Tensor<2>>>,
    /// As wide as the output.
    pub bias: Option<Param<Tensor<1>>>,
    heads: Heads,
    negative_slope: f64,
    add_self_loops: bool,
}

impl GatConv {
    /// The dropout on the attention weights.
    pub fn attention_dropout(&self) -> &FusedDropout {
        &self.heads.dropout
    }

    /// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without
    /// `concat`. It allocates nothing per edge.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run_fused(&Hop::of(graph)?, x.into())
    }

    /// [`Self::forward`] with `attention_edge · (features * edge_weight)` added to each score, for
    /// `features` of `[edges, d_edge]`. An added loop has the mean of its node's other edges.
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

    /// The sources' values and scores, and the destinations' scores.
    fn project(&self, hop: &Hop, x: NodeInput) -> Result<[Tensor<2>; 3]> {
        self.heads.check()?;
        let dst_weight = self.dst_weight.as_ref().unwrap_or(&self.weight);
        let is_shared = !x.is_pair() && !hop.is_block() && self.dst_weight.is_none();
        let [src, dst] = x.ends(NAME, hop, [self.weight.dims()[0], dst_weight.dims()[0]])?;
        let values = src.times(self.weight.val())?;
        let (of_src, of_dst) = (head_dots(&self.attention_src)?, head_dots(&self.attention_dst)?);
        let [src, dst] = match is_shared {
            true => column_parts(ops::matmul(values.clone(), side_by_side([of_src, of_dst])?)?),
            false => [ops::matmul(values.clone(), of_src)?, dst.times(ops::matmul(dst_weight.val(), of_dst)?)?],
        };
        Ok([values, src, dst])
    }

    fn run_fused(&self, given: &Hop, x: NodeInput) -> Result<Tensor<2>> {
        let hop = &x.looped(given, self.add_self_loops)?;
        let [values, src, dst] = self.project(hop, x)?;
        let mask = self.heads.dropout.next_mask(&values.device())?;
        let scores = AdditiveScores::new(src, dst).with_negative_slope(self.negative_slope).with_dropout(mask);
        with_bias(self.heads.join(ops::attention(hop, scores, self.heads.split(values)?)?)?, &self.bias)
    }

    fn run(&self, given: &Hop, x: NodeInput, features: Option<Tensor<2>>) -> Result<(Tensor<2>, AttentionWeights)> {
        let hop = &x.looped(given, self.add_self_loops)?;
        let [values, src, dst] = self.project(hop, x)?;
        let mut scores = ops::sddmm(hop, Binary::Add, (Target::Src, src), (Target::Dst, dst))?;
        let d_edge = self.edge_weight.as_ref().map(|weight| weight.dims()[0]);
        let features = features.map(|features| edge_rows(NAME, given, features, d_edge)).transpose()?;
        if let (Some(features), Some(weight), Some(attention)) = (features, &self.edge_weight, &self.attention_edge) {
            let own = features.times(ops::matmul(weight.val(), head_dots(attention)?)?)?;
            scores = add(scores, if self.add_self_loops { with_loop_means(given, own)? } else { own })?;
        }
        let scores = map(scores, |scores| leaky_relu(scores, self.negative_slope));
        let (out, weights) = self.heads.attend(hop, scores, values, None)?;
        Ok((with_bias(out, &self.bias)?, weights))
    }
}
