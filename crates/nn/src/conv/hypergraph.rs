//! Bai, Zhang and Torr, "Hypergraph Convolution and Hypergraph Attention", 2021.

use crate::{
    attention::Heads,
    hop::Hop,
    kit::*,
    math::{filled, reshape},
    rowwise::without_part,
};

/// What a [`HypergraphConv`] takes its softmax over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum HyperAttention {
    /// The nodes of each hyperedge: PyTorch Geometric's `node`.
    Nodes,
    /// The hyperedges of each node: its `edge`.
    Hyperedges,
}

/// The settings of a [`HypergraphConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct HypergraphConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of each head.
    pub d_output: usize,
    /// With it, each node attends to its hyperedges, which then need features.
    pub attention: Option<HyperAttention>,
    /// The number of heads: 1 without attention.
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
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl HypergraphConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> HypergraphConv {
        let mut random = Source::new(self.seed, device);
        let heads = Heads::new([self.heads, self.d_output], self.concat, self.dropout, &mut random, device);
        HypergraphConv {
            linear: random.glorot_linear([self.d_input, self.heads * self.d_output], false, device),
            vectors: self.attention.map(|_| random.glorot([self.heads, 2 * self.d_output], device)),
            bias: self.bias.then(|| constant([heads.d_output()], 0.0, device)),
            heads,
            config: self.clone(),
        }
    }
}

/// A hyperedge takes the mean of `linear(x)` over its nodes, and a node the sum over its hyperedges, divided by its
/// degree, plus the bias. With attention, each of the two steps is also weighted by the softmax of
/// `leaky_relu(vectors · [linear(x[node]), linear(features[hyperedge])])`.
///
/// Its edges run from the nodes to the hyperedges that they are in, as in `Graph::bipartite(nodes, hyperedges, ..)`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct HypergraphConv {
    linear: Linear,
    vectors: Option<Param<Tensor<2>>>,
    bias: Option<Param<Tensor<1>>>,
    heads: Heads,
    #[module(skip)]
    config: HypergraphConvConfig,
}

/// Reads a tensor at one end.
type End = fn(Tensor<2>) -> Expr;

impl HypergraphConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, incidence: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.forward_with(incidence, x, None, None)
    }

    /// With `[hyperedges]` of weights, and `[hyperedges, d_input]` of features for attention. As in PyTorch Geometric, a
    /// node's degree is the sum of its hyperedges' weights, and they scale nothing else.
    pub fn forward_with<G: Edges>(
        &self,
        incidence: &G,
        x: impl LayerInput,
        weights: Option<Tensor<1>>,
        features: Option<Tensor<2>>,
    ) -> Result<Tensor<2>> {
        let input = Inputs::new(incidence, x)?.named::<Self>();
        self.check(&input, features.is_some())?;
        let (values, hyperedges) = (input.sources(self.config.d_input)?.through(&self.linear)?, input.hop.num_dst());
        let sums = match features {
            Some(features) => {
                let features = input.checked("the hyperedges' tensor", features, [hyperedges, self.config.d_input])?;
                self.attend(&input.hop, values, self.linear.transform(features)?).map_err(without_part)
            }
            None => ops::aggregate(&input.hop.turned(), Reduce::Sum, ops::aggregate(&input, Reduce::Mean, values)?),
        }?;
        let weights = match weights {
            Some(weights) => input.checked(
                "the column of weights",
                reshape(weights.clone(), [weights.dims()[0], 1])?,
                [hyperedges, 1],
            ),
            None => filled(&sums, [hyperedges, 1], 1.0),
        };
        let degree = edge(ops::aggregate(&input.hop.turned(), Reduce::Sum, weights?)?);
        let has_any = degree.abs().sign();
        let out = per_row(input.hop.num_src(), edge(sums) * (&has_any / (degree + (1.0 - &has_any))))?;
        with_bias(self.heads.join(out)?, &self.bias)
    }

    fn check(&self, input: &Inputs, has_features: bool) -> Result<()> {
        input.refuse_sampled()?;
        self.heads.check()?;
        match (self.config.attention, has_features) {
            _ if input.nodes.is_pair() => Err(Error::layer_input(input.layer, "a pair of tensors", "the nodes' alone")),
            (None, _) if self.heads.count > 1 || self.config.dropout != 0.0 => {
                Err(Error::setting("attention", "None", "set for several heads or for dropout"))
            }
            (None, true) => {
                Err(Error::layer_input(input.layer, "hyperedge features", "none, since attention is not set"))
            }
            (Some(_), false) => {
                Err(Error::layer_input(input.layer, "no hyperedge features", "some, since attention is set"))
            }
            _ => Ok(()),
        }
    }

    /// Both steps need the same weights, so each softmax is kept as the logarithm of its sum.
    fn attend(&self, hop: &Hop, values: Tensor<2>, of_hyperedges: Tensor<2>) -> Result<Tensor<2>> {
        let (heads, turned, vectors) = (&self.heads, hop.turned(), self.vectors.as_ref().expect("attention is set"));
        let [first, second] = [(values.clone(), 0), (of_hyperedges, heads.width)].map(|(rows, start)| {
            per_row(rows.dims()[0], heads.dots(edge(rows), param(vectors).slice(start..start + heads.width)))
        });
        let (terms, slope) = ([first?, second?], self.config.negative_slope);
        let scores =
            |[node, hyperedge]: [End; 2]| (node(terms[0].clone()) + hyperedge(terms[1].clone())).leaky_relu(slope);
        let (inward, outward): ([End; 2], [End; 2]) = ([src, dst], [dst, src]);
        let by_hyperedge = self.config.attention == Some(HyperAttention::Nodes);
        let (own, edges) = if by_hyperedge { (scores(inward), hop) } else { (scores(outward), &turned) };
        let top = own.over_edges(Reduce::Max).detach();
        let logarithms: Tensor<2> =
            ((own - &top).exp().over_edges(Reduce::Sum).log() + top).reduce(edges, Reduce::Mean)?;

        let mask = heads.dropout.next_mask(&values.device())?;
        let weights =
            |ends: [End; 2]| (scores(ends) - ends[usize::from(by_hyperedge)](logarithms.clone())).exp().dropout(mask);
        let means: Tensor<2> = heads.weigh(&weights(inward), src(values)).reduce(hop, Reduce::Mean)?;
        heads.weigh(&weights(outward), src(means)).reduce(&turned, Reduce::Sum)
    }
}
