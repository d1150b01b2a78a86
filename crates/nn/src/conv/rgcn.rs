//! Relational graph convolution: Schlichtkrull et al., "Modeling Relational Data with Graph
//! Convolutional Networks", 2018.

use burn::tensor::DType;
use embergraph_kernels::ops::Factor;
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{kit::*, math::reshape, propagate::Propagation, sampled::standing_for_all, types::Slots};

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
/// From `[nodes, d_input]` to `[nodes, d_output]`. An edge weight scales its message.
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

/// Each relation's weight: one of `weights`, or a mix of them by its row of `coefficients`.
pub(super) fn relation_weights(
    weights: &Param<Tensor<3>>,
    coefficients: &Option<Param<Tensor<2>>>,
) -> Result<Tensor<3>> {
    let Some(coefficients) = coefficients else { return Ok(weights.val()) };
    let [bases, rows, columns] = weights.dims();
    let mixed = ops::matmul(coefficients.val(), reshape(weights.val(), [bases, rows * columns])?)?;
    reshape(mixed, [coefficients.dims()[0], rows, columns])
}

impl Layer for RgcnConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let weights = relation_weights(&self.weights, &self.coefficients)?;
        let [relations, d_input, d_output] = weights.dims();
        let slots = Slots::of(input.types(relations)?)?;
        let (u, own) = match &self.root {
            Some(root) => {
                let [u, v] = input.rows([d_input, root.dims()[0]])?;
                (u, Some(v.times(root.val())?))
            }
            None => (input.sources(d_input)?, None),
        };
        let (rows, step) = (slots.incoming.num_dst(), Propagation::along(&slots.incoming, input, self.reduce)?);
        let dtype = if u.dtype().size() == 2 && weights.dtype() == DType::F32 { u.dtype() } else { weights.dtype() };
        let blocks = reshape(step.apply(u.dense()?)?, [rows / slots.height, slots.height, d_input])?;
        let (blocks, weights) =
            ((Factor::of(0), blocks.into()), (Factor::of(1), DynTensor::from(weights).cast(dtype)?));
        let products = ops::block_products(input.layer, &slots.blocks, blocks, weights)?;
        let out = ops::aggregate(&slots.outgoing, Reduce::Sum, products.reshape(&[rows, d_output]).typed()?)?;
        with_bias(own.into_iter().try_fold(standing_for_all(&input.hop, self.reduce, out)?, add)?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Types | Extra::Weights)
    }
}

shorthands!(RgcnConv: typed_forward, typed_forward_weighted);
