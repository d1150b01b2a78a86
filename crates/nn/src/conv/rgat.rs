//! Busbridge et al., "Relational Graph Attention Networks", 2019.

use embergraph_graph_core::TypeIndex;

use super::rgcn::relation_weights;
use crate::{
    attention::Heads,
    kit::*,
    math::reshape,
    sampled::{in_degrees, shares},
    types::Slots,
};

/// How an [`RgatConv`] keeps the number of a node's edges `d` in sight, which a softmax hides: PyTorch Geometric's
/// `mod`. `a` is an attention weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Cardinality {
    /// It does not.
    Hidden,
    /// `a + w`, with a learned `w` for each column.
    Additive,
    /// `a` times a learned function of `d`.
    Scaled,
    /// `a + 1`: `f-additive`.
    PlusOne,
    /// `a * d`: `f-scaled`.
    TimesDegree,
}

/// The settings of an [`RgatConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct RgatConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of each head.
    pub d_output: usize,
    /// The number of edge types.
    pub num_relations: usize,
    /// With it, each relation's weight is a learned mix of this many shared ones.
    pub num_bases: Option<usize>,
    /// The number of heads.
    #[config(default = 1)]
    pub heads: usize,
    /// Whether the heads are joined side by side, or else averaged.
    #[config(default = true)]
    pub concat: bool,
    /// Whether each relation has a softmax of its own.
    #[config(default = false)]
    pub within_relation: bool,
    /// With it, a score is the product of its terms, and each head has this many scores and as many outputs: PyTorch
    /// Geometric's `dim`.
    pub multiplicative: Option<usize>,
    /// What becomes of the attention weights.
    #[config(default = "Cardinality::Hidden")]
    pub cardinality: Cardinality,
    /// The slope of the leaky ReLU below zero.
    #[config(default = 0.2)]
    pub negative_slope: f64,
    /// The chance that an attention weight is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl RgatConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> RgatConv {
        let (mut random, scores, own) =
            (Source::new(self.seed, device), self.multiplicative.unwrap_or(1), self.d_output);
        let heads = Heads::new([self.heads, scores * own], self.concat, self.dropout, &mut random, device);
        let vectors @ [width, _] = [self.heads * own, self.heads * scores];
        RgatConv {
            weights: random.glorot([self.num_bases.unwrap_or(self.num_relations), self.d_input, width], device),
            coefficients: self.num_bases.map(|bases| random.glorot([self.num_relations, bases], device)),
            query: random.glorot(vectors, device),
            key: random.glorot(vectors, device),
            edge: self.d_edge.map(|d_edge| random.glorot_linear([d_edge, width], false, device)),
            edge_key: self.d_edge.map(|_| random.glorot(vectors, device)),
            bias: self.bias.then(|| constant([heads.d_output()], 0.0, device)),
            counting: Counting {
                w: constant([own], 1.0, device),
                l1: constant([1, own], 1.0, device),
                b1: constant([1, own], 0.0, device),
                l2: constant([own; 2], (own.max(1) as f64).recip(), device),
                b2: constant([1, own], 0.0, device),
            },
            heads,
            config: self.clone(),
        }
    }
}

/// For each head, with `h = x * weights[r]` for the edge's type `r`: `out[v] = bias + sum(a * h[u])` over the edges
/// `u -> v`, where `a` is the softmax of `leaky_relu(h[v] * query + h[u] * key + edge(features[u, v]) * edge_key)`.
///
/// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without `concat`. It copies no
/// weight.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "RGATConv")]
pub struct RgatConv {
    weights: Param<Tensor<3>>,
    coefficients: Option<Param<Tensor<2>>>,
    query: Param<Tensor<2>>,
    key: Param<Tensor<2>>,
    edge: Option<Linear>,
    edge_key: Option<Param<Tensor<2>>>,
    bias: Option<Param<Tensor<1>>>,
    counting: Counting,
    heads: Heads,
    #[module(skip)]
    config: RgatConvConfig,
}

/// The parameters of each [`Cardinality`], which the checkpoints of PyTorch Geometric always have, under these names.
#[derive(Module, Debug)]
struct Counting {
    w: Param<Tensor<1>>,
    l1: Param<Tensor<2>>,
    b1: Param<Tensor<2>>,
    l2: Param<Tensor<2>>,
    b2: Param<Tensor<2>>,
}

impl Counting {
    /// `one` gives how many edges each stands for.
    fn applied(
        &self,
        cardinality: Cardinality,
        weights: Expr,
        one: impl FnOnce() -> Result<Expr>,
        degree: impl FnOnce() -> Result<Expr>,
    ) -> Result<Expr> {
        Ok(match cardinality {
            Cardinality::Hidden => weights,
            Cardinality::Additive => weights + one()? * param(&self.w),
            Cardinality::Scaled => {
                weights * ((degree()? * param(&self.l1) + param(&self.b1)).relu().matmul(&self.l2) + param(&self.b2))
            }
            Cardinality::PlusOne => &weights + one()? * weights.sign(),
            Cardinality::TimesDegree => weights * degree()?,
        })
    }
}

impl RgatConv {
    fn scores(&self, input: &Inputs, weights: &Tensor<3>, [u, v]: [&Expr; 2], types: &Expr) -> Result<Expr> {
        let [relations, d_input, width] = weights.dims();
        let scored = |row: &Expr, vectors: &Param<Tensor<2>>| {
            let folded = ops::matmul(reshape(weights.clone(), [relations * d_input, width])?, vectors.val())?;
            Ok::<_, Error>(row.matmul_by_type(reshape(folded, [relations, d_input, vectors.dims()[1]])?, types.clone()))
        };
        let (first, mut others) = (scored(v, &self.query)?, vec![scored(u, &self.key)?]);
        if let (Some(features), Some(linear), Some(key)) =
            (input.any_features(self.config.d_edge)?, &self.edge, &self.edge_key)
        {
            others.push(edge(features).matmul(ops::matmul(linear.weight.val(), key.val())?));
        }
        Ok(match self.config.multiplicative {
            Some(_) => others.into_iter().fold(first, |all, term| all * term),
            None => others.into_iter().fold(first, |all, term| all + term).leaky_relu(self.config.negative_slope),
        })
    }
}

impl Layer for RgatConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        self.heads.check()?;
        let RgatConvConfig { d_input, d_output, num_relations, heads, multiplicative, .. } = self.config;
        let (typed, [u, v]) = (input.types(num_relations)?, input.ends([d_input; 2])?);
        let (weights, types) = (relation_weights(&self.weights, &self.coefficients)?, typed.type_selection());
        let types = edge(types.to_tensor(&u.device()));
        // A softmax within relations runs on a destination for each pair of a node and a type.
        let slots = self.config.within_relation.then(|| Slots::of(typed)).transpose()?;
        let at_dst = |rows: Tensor<2>| {
            slots
                .into_iter()
                .try_fold(rows, |rows, it| ops::aggregate(&it.outgoing.reversed(), Reduce::Sum, rows))
                .map(dst)
        };
        let one = || shares(&input.hop, &u)?.map_or(Ok(1.0.into()), at_dst);
        let degree = || at_dst(in_degrees(&input.hop, &u)?);
        let attention =
            self.scores(input, &weights, [&src(&u), &at_dst(v)?], &types)?.softmax().through(&self.heads.dropout);
        let attention = attention.reshape(&[heads, multiplicative.unwrap_or(1), 1]);
        let values = src(&u).matmul_by_type(weights, types).reshape(&[heads, 1, d_output]);
        let message = (self.counting.applied(self.config.cardinality, attention, one, degree)? * values).flatten();
        let out = match slots {
            Some(slots) => ops::aggregate(&slots.outgoing, Reduce::Sum, message.reduce(&slots.incoming, Reduce::Sum)?),
            None => message.reduce(input, Reduce::Sum),
        };
        with_bias(self.heads.join(out?)?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Types | Extra::Features)
    }
}

shorthands!(RgatConv: typed_forward, typed_forward_with_edges);
