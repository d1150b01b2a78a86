//! GraphSAGE: Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", 2017.

use burn::{
    config::Config,
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Reduce, ops};

use crate::{
    LayerInput, NodeInput,
    block::standing_for_all,
    hop::Hop,
    input::Rows,
    math::{add, filled, map, relu, widened, with_bias, zip},
    propagate::Propagation,
    random::Source,
};

const NAME: &str = "SageConv";

/// How a [`SageConv`] combines a node's neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum SageAggregator {
    /// Their mean.
    Mean,
    /// Their sum.
    Sum,
    /// Their maximum. With `project`, this is the paper's and DGL's "pool".
    Max,
    /// The mean of them and the node itself, which then has no weight of its own.
    Gcn,
}

/// The settings of a [`SageConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct SageConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// How the neighbours are combined.
    #[config(default = "SageAggregator::Mean")]
    pub aggregator: SageAggregator,
    /// Whether each neighbour first passes a linear layer and a ReLU.
    #[config(default = false)]
    pub project: bool,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// Whether each row of the output is scaled to length 1.
    #[config(default = false)]
    pub normalize: bool,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl SageConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> SageConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        let Linear { weight, bias } = random.linear([self.d_input, self.d_output], self.bias, device);
        let has_root = self.root_weight && self.aggregator != SageAggregator::Gcn;
        SageConv {
            weight,
            bias,
            root: has_root.then(|| random.linear([d_dst, self.d_output], false, device).weight),
            projection: self.project.then(|| random.linear([self.d_input; 2], true, device)),
            aggregator: self.aggregator,
            normalize: self.normalize,
        }
    }
}

/// `out[v] = x[v] * root + aggregate(x[u]) * weight + bias` over the edges `u -> v`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct SageConv {
    weight: Param<Tensor<2>>,
    bias: Option<Param<Tensor<1>>>,
    root: Option<Param<Tensor<2>>>,
    projection: Option<Linear>,
    #[module(skip)]
    aggregator: SageAggregator,
    normalize: bool,
}

impl SageConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge, which scales its message. A mean still divides by the
    /// number of edges.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(edge_weights))
    }

    fn run(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let [d_input, d_output] = self.weight.dims();
        let reduce = match self.aggregator {
            SageAggregator::Mean => Reduce::Mean,
            SageAggregator::Sum | SageAggregator::Gcn => Reduce::Sum,
            SageAggregator::Max => Reduce::Max,
        };
        let step = Propagation::new(NAME, hop, reduce, weights)?;
        let of_neighbors = |src: Rows| {
            let src = match &self.projection {
                Some(projection) => Rows::Dense(relu(src.through(projection)?)?),
                None => src,
            };
            standing_for_all(hop, reduce, step.around(1, src, self.weight.val())?)
        };
        let own_weight = if self.aggregator == SageAggregator::Gcn { Some(&self.weight) } else { self.root.as_ref() };
        let mut out = match own_weight {
            Some(own_weight) => {
                let [src, dst] = x.ends(NAME, hop, [d_input, own_weight.dims()[0]])?;
                add(of_neighbors(src)?, dst.times(own_weight.val())?)?
            }
            None => of_neighbors(x.sources(NAME, hop, d_input)?)?,
        };
        if self.aggregator == SageAggregator::Gcn {
            let degrees = standing_for_all(
                hop,
                Reduce::Sum,
                ops::aggregate(hop, Reduce::Sum, filled(&out, [hop.num_src(), 1], 1.0)?)?,
            )?;
            out = map(out, |out| out / (degrees + 1.0));
        }
        let out = with_bias(out, &self.bias)?;
        if !self.normalize {
            return Ok(out);
        }
        // The bound is put on the square, so that a row of zeros has a finite gradient.
        let least = if out.dtype() == burn::tensor::DType::F16 { 1e-7 } else { 1e-24 };
        let squares = ops::matmul(map(out.clone(), |x| x.square()), filled(&out, [d_output, 1], 1.0)?)?;
        zip(out, widened(map(squares, |squares| squares.clamp_min(least).sqrt()), d_output)?, Tensor::div)
    }
}
