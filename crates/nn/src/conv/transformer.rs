//! Dot-product attention over edges: Shi et al., "Masked Label Prediction: Unified Message Passing
//! Model for Semi-Supervised Classification", 2021.

use burn::{
    config::Config,
    module::Module,
    nn::Linear,
    tensor::{Device, Tensor, activation::sigmoid},
};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Target};

use crate::{
    AttentionWeights, FusedDropout, LayerInput, NodeInput, RowNetwork,
    attention::Heads,
    hop::Hop,
    input::projected_edges,
    math::{add, blend, d_input, map, side_by_side, widened, zip},
    random::Source,
};

const NAME: &str = "TransformerConv";

/// The settings of a [`TransformerConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct TransformerConvConfig {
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
    /// The chance that an attention weight is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// Whether a learned gate blends the node's own input in, where else it is added.
    #[config(default = false)]
    pub gated: bool,
    /// Whether there are biases.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl TransformerConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> TransformerConv {
        let mut random = Source::new(self.seed, device);
        let heads = Heads::new([self.heads, self.d_output], self.concat, self.dropout, &mut random, device);
        let (d_dst, width, out) = (self.d_dst.unwrap_or(self.d_input), self.heads * self.d_output, heads.d_output());
        TransformerConv {
            key: random.linear([self.d_input, width], self.bias, device),
            query: random.linear([d_dst, width], self.bias, device),
            value: random.linear([self.d_input, width], self.bias, device),
            edge: self.d_edge.map(|d_edge| random.linear([d_edge, width], false, device)),
            root: random.linear([d_dst, out], self.bias, device),
            gate: (self.gated && self.root_weight).then(|| random.linear([3 * out, 1], false, device)),
            heads,
            root_weight: self.root_weight,
        }
    }
}

/// For each head, with `e = edge(features[u, v])`: `out[v] = root(x[v]) + sum(a[u, v] * (value(x[u]) + e))`
/// over the edges `u -> v`, where `a` is the softmax of `query(x[v]) · (key(x[u]) + e) / sqrt(d_output)`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct TransformerConv {
    key: Linear,
    query: Linear,
    value: Linear,
    edge: Option<Linear>,
    /// Also there without `root_weight`, as in the checkpoints of PyTorch Geometric.
    root: Linear,
    gate: Option<Linear>,
    heads: Heads,
    root_weight: bool,
}

impl TransformerConv {
    /// The dropout on the attention weights.
    pub fn attention_dropout(&self) -> &FusedDropout {
        &self.heads.dropout
    }

    /// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without `concat`. Its
    /// tensors per edge have one number for each head.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        Ok(self.run(&Hop::of(graph)?, x.into(), None)?.0)
    }

    /// [`Self::forward`] with `features` of `[edges, d_edge]`.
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

    fn run(&self, hop: &Hop, x: NodeInput, features: Option<Tensor<2>>) -> Result<(Tensor<2>, AttentionWeights)> {
        self.heads.check()?;
        let [src, dst] = x.ends(NAME, hop, [&self.key, &self.query].map(d_input))?;
        let of_edges = projected_edges(NAME, hop, features, self.edge.as_ref())?;

        let queries = (Target::Dst, map(dst.through(&self.query)?, |rows| rows / (self.heads.width as f64).sqrt()));
        let mut scores = self.heads.dots(hop, (Target::Src, src.through(&self.key)?), queries.clone())?;
        if let Some(rows) = of_edges.clone() {
            scores = add(scores, self.heads.dots(hop, (Target::Edge, rows), queries)?)?;
        }
        let (out, weights) = self.heads.attend(hop, scores, src.through(&self.value)?, of_edges)?;
        Ok((if self.root_weight { self.with_root(out, dst.through(&self.root)?)? } else { out }, weights))
    }

    fn with_root(&self, out: Tensor<2>, root: Tensor<2>) -> Result<Tensor<2>> {
        let Some(gate) = &self.gate else { return add(out, root) };
        let both = side_by_side([out.clone(), root.clone(), zip(out.clone(), root.clone(), Tensor::sub)?])?;
        blend(widened(map(gate.transform(both)?, sigmoid), self.heads.d_output())?, root, out)
    }
}
