//! Graph attention: Veličković et al., "Graph Attention Networks", 2018.

use crate::{
    attention::{Additive, AttentionWeights, Heads},
    kit::*,
    math::head_dots,
};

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
/// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without `concat`.
/// Edge features add `attention_edge · (features * edge_weight)` inside the leaky ReLU, and an added loop has the mean
/// of its node's other edges.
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

    /// The output and the attention weights, with or without edge features.
    pub fn forward_with_attention<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Option<Tensor<2>>,
    ) -> Result<(Tensor<2>, AttentionWeights)> {
        let input = Inputs::new(graph, x)?.with_features(features).named::<Self>();
        let attention = self.attention(&input)?;
        Ok((with_bias(attention.output()?, &self.bias)?, attention.weights()?))
    }

    fn attention<'a>(&'a self, input: &'a Inputs) -> Result<Additive<'a>> {
        self.heads.check()?;
        let Self { add_self_loops, negative_slope, ref heads, .. } = *self;
        let adds_loops = input.adds_loops(add_self_loops)?;
        let dst_weight = self.dst_weight.as_ref().unwrap_or(&self.weight);
        let [u, v] = input.rows([self.weight.dims()[0], dst_weight.dims()[0]])?;
        let values = u.times(self.weight.val())?;
        // The product with a weight and then with the vectors, as one narrow weight.
        let scoring = |weight: &Param<Tensor<2>>, vectors| head_dots(weight.val(), [vectors]).map(|[narrow]| narrow);
        let ends = match !input.nodes.is_pair() && !input.hop.is_block() && self.dst_weight.is_none() {
            true => head_dots(values.clone(), [&self.attention_src, &self.attention_dst])?,
            false => {
                let [of_src] = head_dots(values.clone(), [&self.attention_src])?;
                [of_src, v.times(scoring(dst_weight, &self.attention_dst)?)?]
            }
        };
        let features = input.any_features(self.edge_weight.as_ref().map(|weight| weight.dims()[0]))?;
        let features_and_weight = match (features, &self.edge_weight, &self.attention_edge) {
            (Some(features), Some(weight), Some(vectors)) => Some((features, scoring(weight, vectors)?)),
            _ => None,
        };
        Ok(Additive { input, heads, adds_loops, negative_slope, ends, features_and_weight, vectors: None, values })
    }
}

impl Layer for GatConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        with_bias(self.attention(input)?.output()?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Features | Extra::Focus)
    }
}

shorthands!(GatConv: forward, forward_with_edges);
