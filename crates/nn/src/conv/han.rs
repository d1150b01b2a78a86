//! Wang et al., "Heterogeneous Graph Attention Network", 2019.

use std::collections::BTreeMap;

use burn::tensor::activation::softmax;
use embergraph_graph_core::{Graph, Relation, Relations};

use super::node_types::{incoming, of_destinations, projected};
use crate::{
    attention::Heads,
    keyed::Keyed,
    kit::*,
    math::{relu, side_by_side},
    rowwise::{as_edges, weighted_sum},
};

/// The settings of a [`HanConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct HanConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output, all heads together.
    pub d_output: usize,
    /// The number of heads, which divides `d_output`.
    #[config(default = 1)]
    pub heads: usize,
    /// The slope of the leaky ReLU below zero.
    #[config(default = 0.2)]
    pub negative_slope: f64,
    /// The chance that an attention weight is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// The node types whose input has another width than `d_input`.
    #[config(default = "BTreeMap::new()")]
    pub d_input_by_type: BTreeMap<String, usize>,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl HanConvConfig {
    /// Makes the layer for the node types and relations of `graph`.
    pub fn init(&self, graph: &Graph, device: &Device) -> HanConv {
        let (mut random, per_head) = (Source::new(self.seed, device), [self.heads, self.d_output / self.heads.max(1)]);
        let d_input = |name: &str| self.d_input_by_type.get(name).copied().unwrap_or(self.d_input);
        HanConv {
            projections: Keyed::by_node_type(graph, |name| random.linear([d_input(name), self.d_output], true, device)),
            attention_src: Keyed::by_relation(graph, |_| Some(random.glorot(per_head, device))),
            attention_dst: Keyed::by_relation(graph, |_| Some(random.glorot(per_head, device))),
            key: random.linear([self.d_output; 2], true, device),
            query: random.glorot([1, self.d_output], device),
            heads: Heads::new(per_head, true, self.dropout, &mut random, device),
            negative_slope: self.negative_slope,
        }
    }
}

/// Each relation `r` gives `z[r] = relu(attention(projection(x)))`, as a [`GatConv`](crate::GatConv) does. A node type
/// gets `sum(b[r] * z[r])` over the relations into it, where `b` is the softmax of `mean(query · tanh(key(z[r])))`.
///
/// That mean is over all destinations of the call, so on a sampled block it is an estimate. `Graph::metapath_graph`
/// makes the paper's relations.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "HANConv")]
pub struct HanConv {
    projections: Keyed<Linear>,
    attention_src: Keyed<Param<Tensor<2>>>,
    attention_dst: Keyed<Param<Tensor<2>>>,
    key: Linear,
    query: Param<Tensor<2>>,
    heads: Heads,
    negative_slope: f64,
}

impl HanConv {
    /// From `[nodes, d_input]` for each node type to `[nodes, d_output]` for each that a relation of `graph` points to.
    pub fn forward(
        &self,
        graph: &impl Relations,
        x: &BTreeMap<String, Tensor<2>>,
    ) -> Result<BTreeMap<String, Tensor<2>>> {
        self.heads.check_divides(d_output(&self.key))?;
        let projected = projected("HanConv", graph, x, &self.projections)?;
        let output = |(name, relations): (&str, Vec<Relation>)| {
            let each = relations.iter().map(|relation| self.attend(relation, &projected));
            Ok((name.into(), self.mixed(&each.collect::<Result<Vec<_>>>()?)?))
        };
        incoming(graph).into_iter().map(output).collect()
    }

    fn attend(&self, relation: &Relation, projected: &BTreeMap<String, Tensor<2>>) -> Result<Tensor<2>> {
        let name = <[&str; 3]>::from(relation.name());
        let (u, v) = (src(&projected[name[0]]), dst(of_destinations(relation, projected[name[2]].clone())?));
        let of_src = self.heads.dots(u.clone(), param(self.attention_src.get(&name)?.1));
        let scores = of_src + self.heads.dots(v, param(self.attention_dst.get(&name)?.1));
        relu(self.heads.attend(relation.topology()?, scores.leaky_relu(self.negative_slope), u)?)
    }

    fn mixed(&self, parts: &[Tensor<2>]) -> Result<Tensor<2>> {
        let [nodes, _] = parts[0].dims();
        let score = |part: &Tensor<2>| {
            let own = edge(part).through(&self.key).tanh().dot(param(&self.query).flatten());
            (own / nodes.max(1) as f64).total(&as_edges(nodes)?)
        };
        let scores = side_by_side(parts.iter().map(score).collect::<Result<Vec<_>>>()?)?;
        weighted_sum(parts, &param(softmax(scores, 1)))
    }
}
