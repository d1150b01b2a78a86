//! Dot-product attention over edges: Shi et al., "Masked Label Prediction: Unified Message Passing
//! Model for Semi-Supervised Classification", 2021.

use crate::{
    attention::{AttentionWeights, Heads},
    kit::*,
    rowwise::blend,
};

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
/// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without `concat`.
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

    /// The output and the attention weights, with or without edge features.
    pub fn forward_with_attention<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Option<Tensor<2>>,
    ) -> Result<(Tensor<2>, AttentionWeights)> {
        let input = Inputs::new(graph, x)?.with_features(features).named::<Self>();
        let (out, scores) = self.attend(&input)?;
        Ok((out, AttentionWeights::of(scores, &input.hop)?))
    }

    /// The output, and the scores.
    fn attend(&self, input: &Inputs) -> Result<(Tensor<2>, Expr)> {
        self.heads.check()?;
        let [u, v] = input.rows([&self.key, &self.query].map(d_input))?;
        let features = input.any_features(self.edge.as_ref().map(d_input))?;
        let of_edge = features.zip(self.edge.as_ref()).map(|(features, linear)| edge(features).through(linear));
        let sent = |rows: Tensor<2>| of_edge.iter().fold(src(rows), |row, own| row + own);
        let dots = self.heads.dots(sent(u.through(&self.key)?), dst(v.through(&self.query)?));
        let (scale, values) = ((self.heads.width as f64).sqrt().recip(), sent(u.through(&self.value)?));
        let scores = &dots * scale;
        let out = match of_edge {
            Some(_) => self.heads.attend(&input.hop, scores.clone(), values),
            None => self.heads.attend_in_steps(&input.hop, dots, scale, values),
        }?;
        let has_root = self.root_weight && input.keeps_own_row;
        Ok((if has_root { self.with_root(out, v.through(&self.root)?)? } else { out }, scores))
    }

    fn with_root(&self, out: Tensor<2>, root: Tensor<2>) -> Result<Tensor<2>> {
        let Some(gate) = &self.gate else { return add(out, root) };
        let (nodes, out, root) = (out.dims()[0], edge(out), edge(root));
        per_row(nodes, blend(out.concat(&root).concat(&out - &root).through(gate).sigmoid(), root, out))
    }
}

impl Layer for TransformerConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        Ok(self.attend(input)?.0)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(TransformerConv: forward, forward_with_edges);
