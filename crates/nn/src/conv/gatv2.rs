//! Dynamic graph attention: Brody, Alon and Yahav, "How Attentive are Graph Attention Networks?", 2022.

use crate::{
    attention::{Additive, AttentionWeights, Heads},
    kit::*,
};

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
        let mut linear = |d_input: usize, bias: bool| random.glorot_linear([d_input, width], bias, device);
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
/// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without `concat`.
/// An added loop has the mean of the features of its node's other edges.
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
        let [u, v] = input.rows([&self.src, &self.dst].map(d_input))?;
        let (values, vectors) = (u.through(&self.src)?, Some(self.attention.val()));
        let ends = [values.clone(), v.through(&self.dst)?];
        let features = input.any_features(self.edge.as_ref().map(d_input))?;
        let features_and_weight = features.zip(self.edge.as_ref().map(|edge| edge.weight.val()));
        Ok(Additive { input, heads, adds_loops, negative_slope, ends, features_and_weight, vectors, values })
    }
}

impl Layer for Gatv2Conv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        with_bias(self.attention(input)?.output()?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Features | Extra::Focus)
    }
}

shorthands!(Gatv2Conv: forward, forward_with_edges);
