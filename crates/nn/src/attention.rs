//! What the attention layers share.

use embergraph_kernels::{Endpoint, Topology};

use crate::{
    kit::*,
    loops::{hiding_loops, loop_means, with_loop_means},
    math::{filled, map, reshape},
    rowwise::without_part,
    sampled::first_rows,
};

/// How much each edge counted, before dropout.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AttentionWeights {
    /// The graph's edges. With added self-loops: its edges that are no loops, then a loop for each node.
    pub edges: Topology,
    /// `[edges, heads]`. Each head's weights sum to 1 at each destination.
    pub weights: Tensor<2>,
}

impl AttentionWeights {
    pub(crate) fn of(scores: Expr, edges: &Topology) -> Result<Self> {
        Ok(Self { weights: scores.softmax().flatten().per_edge(edges).map_err(without_part)?, edges: edges.clone() })
    }
}

#[derive(Module, Debug)]
pub(crate) struct Heads {
    pub count: usize,
    pub width: usize,
    concat: bool,
    pub dropout: FusedDropout,
}

impl Heads {
    pub fn new([count, width]: [usize; 2], concat: bool, dropout: f64, random: &mut Source, device: &Device) -> Self {
        Self { count, width, concat, dropout: random.dropout(dropout).init(device) }
    }

    pub fn d_output(&self) -> usize {
        self.width * if self.concat { self.count } else { 1 }
    }

    pub fn check(&self) -> Result<()> {
        match self.count * self.width {
            0 => Err(Error::setting("heads times d_output", 0, "at least 1")),
            _ => Ok(()),
        }
    }

    /// For a layer whose `d_output` is that of all heads together.
    pub fn check_divides(&self, d_output: usize) -> Result<()> {
        self.check()?;
        match self.d_output() == d_output {
            true => Ok(()),
            false => Err(Error::setting("the number of heads", self.count, "a divisor of d_output")),
        }
    }

    /// From the heads side by side to the layer's output.
    pub fn join(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        let [rows, _] = x.dims();
        if self.concat || self.count == 1 || rows == 0 {
            return reshape(x, [rows, self.d_output()]);
        }
        reshape(reshape(x, [rows, self.count, self.width])?.mean_dim(1), [rows, self.width])
    }

    /// Each head's dot product, as `[heads]`.
    pub fn dots(&self, lhs: Expr, rhs: Expr) -> Expr {
        lhs.flatten().heads(self.count).dot(rhs.flatten().heads(self.count)).flatten()
    }

    /// Each head of `values` times its weight.
    pub fn weigh(&self, weights: &Expr, values: Expr) -> Expr {
        (weights.reshape(&[self.count, 1]) * values.heads(self.count)).flatten()
    }

    /// Sums `values` by the softmax of `scores`, after dropout.
    pub fn attend(&self, edges: &Topology, scores: Expr, values: Expr) -> Result<Tensor<2>> {
        let message = self.weigh(&scores.softmax().through(&self.dropout), values);
        self.join(message.reduce(edges, Reduce::Sum).map_err(without_part)?)
    }

    /// [`Self::attend`] for scores and values of the nodes alone, through a number for each edge and head. With the
    /// kernels that this reaches, an epoch of dot-product attention takes a fifth less time than in one walk.
    pub fn attend_in_steps(&self, edges: &Topology, scores: Expr, scale: f64, values: Expr) -> Result<Tensor<2>> {
        let scores = map(scores.per_edge(edges).map_err(without_part)?, |scores| scores * scale);
        let weights = self.dropout.forward(ops::edge_softmax(edges, Endpoint::Dst, scores)?)?;
        self.join(self.weigh(&edge(weights), values).reduce(edges, Reduce::Sum).map_err(without_part)?)
    }
}

/// The attention of GAT and GATv2, whose scores are `leaky_relu(src[u] + dst[v] + features * weight)`, or for each head
/// its dot product with one of `vectors`.
pub(crate) struct Additive<'a> {
    pub input: &'a Inputs,
    pub heads: &'a Heads,
    /// From [`Inputs::adds_loops`].
    pub adds_loops: bool,
    pub negative_slope: f64,
    pub ends: [Tensor<2>; 2],
    pub features_and_weight: Option<(Tensor<2>, Tensor<2>)>,
    pub vectors: Option<Tensor<2>>,
    pub values: Tensor<2>,
}

impl Additive<'_> {
    fn scores(&self, of_src: Expr, features: Option<Expr>) -> Expr {
        let of_edge = features.zip(self.features_and_weight.as_ref()).map(|(row, (_, weight))| row.matmul(weight));
        let sum = of_edge.into_iter().fold(of_src + dst(&self.ends[1]), |sum, term| sum + term);
        self.vectors
            .iter()
            .fold(sum.leaky_relu(self.negative_slope), |row, vectors| self.heads.dots(row, param(vectors)))
    }

    fn features(&self) -> Option<&Tensor<2>> {
        self.features_and_weight.as_ref().map(|both| &both.0)
    }

    pub fn output(&self) -> Result<Tensor<2>> {
        match self.features() {
            Some(features) if self.adds_loops => self.beside_loops(features),
            Some(features) => self.heads.attend(
                &self.input.hop,
                self.scores(src(&self.ends[0]), Some(edge(features))),
                src(&self.values),
            ),
            None => {
                // Dropout draws by the edges' ids, which a part of them would number anew.
                let needs_all = self.heads.dropout.drops_any(&self.values.device());
                let edges = self.input.focused(self.adds_loops, needs_all)?;
                self.heads.attend(&edges, self.scores(src(&self.ends[0]), None), src(&self.values))
            }
        }
    }

    /// Added loops would need a copy of all features, so each destination takes its own into the softmax, and the edges
    /// take their share away from its own value.
    fn beside_loops(&self, features: &Tensor<2>) -> Result<Tensor<2>> {
        let (hop, heads, nodes) = (&self.input.hop, self.heads, self.input.hop.num_dst());
        let (scores, hidden) = (self.scores(src(&self.ends[0]), Some(edge(features))), hiding_loops(hop, features)?);
        let means = loop_means(hop, features, hidden.as_ref())?;
        let scores = hidden.into_iter().fold(scores, |scores, hidden| scores + hidden);
        let own = self.scores(dst(first_rows(self.ends[0].clone(), nodes)?), Some(dst(means)));
        let top = (&own + (scores.over_edges(Reduce::Max) - &own).relu()).detach();
        let powers = (scores - &top).exp();
        let weights = &powers / (powers.over_edges(Reduce::Sum) + (own - top).exp());

        let kept = heads.dropout.forward(filled(features, [nodes, heads.count], 1.0)?)?;
        let own = per_row(nodes, heads.weigh(&edge(kept), edge(first_rows(self.values.clone(), nodes)?)))?;
        let message =
            heads.weigh(&weights.through(&heads.dropout), src(&self.values)) - heads.weigh(&weights, dst(&own));
        heads.join(add(message.reduce(hop, Reduce::Sum).map_err(without_part)?, own)?)
    }

    pub fn weights(&self) -> Result<AttentionWeights> {
        let features = match self.features() {
            Some(features) if self.adds_loops => Some(with_loop_means(&self.input.hop, features)?),
            features => features.cloned(),
        };
        AttentionWeights::of(self.scores(src(&self.ends[0]), features.map(edge)), &*self.input.looped(self.adds_loops)?)
    }
}
