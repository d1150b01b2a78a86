//! Relational graph convolution: Schlichtkrull et al., "Modeling Relational Data with Graph
//! Convolutional Networks", 2018.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::{Reduce, ops, ops::Factor};
use embergraph_tensor::Unchecked;

use crate::{
    LayerInput, NodeInput,
    block::standing_for_all,
    hop::Hop,
    math::{add, reshape, with_bias},
    propagate::Propagation,
    random::{Source, constant},
    slots::Slots,
};

const NAME: &str = "RgcnConv";

/// The settings of an [`RgcnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct RgcnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The number of edge types.
    pub num_relations: usize,
    /// With it, each relation's weight is a learned mix of this many shared ones.
    pub num_bases: Option<usize>,
    /// How a node's messages of one relation are combined. DGL's layer sums them.
    #[config(default = "Reduce::Mean")]
    pub reduce: Reduce,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl RgcnConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> RgcnConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        RgcnConv {
            weights: random.glorot([self.num_bases.unwrap_or(self.num_relations), self.d_input, self.d_output], device),
            coefficients: self.num_bases.map(|bases| random.glorot([self.num_relations, bases], device)),
            root: self.root_weight.then(|| random.glorot([d_dst, self.d_output], device)),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            reduce: self.reduce,
        }
    }
}

/// `out[v] = x[v] * root + bias + sum(mean(x[u]) * weights[r])`, with the sum over the relations `r`
/// and the mean over the edges `u -> v` of each.
///
/// It multiplies one row for each pair of a node and a relation that reaches it, and copies no weight.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct RgcnConv {
    weights: Param<Tensor<3>>,
    coefficients: Option<Param<Tensor<2>>>,
    root: Option<Param<Tensor<2>>>,
    bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    reduce: Reduce,
}

impl RgcnConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward(&self, edges: &TypedEdges, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(edges, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge, which scales its message.
    pub fn forward_weighted(
        &self,
        edges: &TypedEdges,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(edges, x.into(), Some(edge_weights))
    }

    /// `[relations, d_input, d_output]`
    fn relation_weights(&self) -> Result<Tensor<3>> {
        let Some(coefficients) = &self.coefficients else { return Ok(self.weights.val()) };
        let [bases, d_input, d_output] = self.weights.dims();
        let mixed = ops::matmul(coefficients.val(), reshape(self.weights.val(), [bases, d_input * d_output])?)?;
        reshape(mixed, [coefficients.dims()[0], d_input, d_output])
    }

    fn run(&self, edges: &TypedEdges, x: NodeInput, edge_weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let (hop, weights) = (&Hop::of(edges)?, self.relation_weights()?);
        let [relations, d_input, d_output] = weights.dims();
        if edges.num_types() != relations {
            return Err(Error::shape(NAME, "the set of edge types", &[relations], &[edges.num_types()]));
        }
        let (src, own) = match &self.root {
            Some(root) => {
                let [src, dst] = x.ends(NAME, hop, [d_input, root.dims()[0]])?;
                (src, Some(dst.times(root.val())?))
            }
            None => (x.sources(NAME, hop, d_input)?, None),
        };
        let slots = Slots::of(edges)?;
        let rows = slots.incoming.num_dst();
        let gathered = Propagation::new(NAME, &slots.incoming, self.reduce, edge_weights)?.apply(src.dense()?)?;
        let blocks = (Factor::of(0), reshape(gathered, [rows / slots.height, slots.height, d_input])?.into());
        let products = ops::block_products(NAME, &slots.blocks, blocks, (Factor::of(1), weights.into()))?;
        let out = ops::aggregate(&slots.outgoing, Reduce::Sum, products.reshape(&[rows, d_output]).typed()?)?;
        let out = standing_for_all(hop, self.reduce, out)?;
        with_bias(own.into_iter().try_fold(out, add)?, &self.bias)
    }
}
