//! GraphSAGE: Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", 2017.

use crate::{
    kit::*,
    math::{filled, map, relu},
    propagate::with_root,
    rows::Rows,
    rowwise::length,
};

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
/// From `[nodes, d_input]` to `[nodes, d_output]`. An edge weight scales its message, and a mean still divides by the
/// number of edges.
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
    /// With the bias, unless the mean of `Gcn` is yet to be taken.
    fn with_own(&self, input: &Inputs, x: Rows, own: Option<(Rows, Tensor<2>)>) -> Result<Tensor<2>> {
        let reduce = match self.aggregator {
            SageAggregator::Mean => Reduce::Mean,
            SageAggregator::Sum | SageAggregator::Gcn => Reduce::Sum,
            SageAggregator::Max => Reduce::Max,
        };
        let x = self.projection.iter().try_fold(x, |x, projection| relu(x.through(projection)?).map(Rows::Dense))?;
        let bias = self.bias.as_ref().filter(|_| self.aggregator != SageAggregator::Gcn).map(Param::val);
        with_root((input, reduce), (x, self.weight.val(), bias), own, input.has_one_set() && self.projection.is_none())
    }
}

impl Layer for SageConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let (hop, [d_input, _], is_gcn) = (&input.hop, self.weight.dims(), self.aggregator == SageAggregator::Gcn);
        let own_weight = if is_gcn { Some(&self.weight) } else { self.root.as_ref().filter(|_| input.keeps_own_row) };
        let mut out = match own_weight {
            Some(own_weight) => {
                let [u, v] = input.rows([d_input, own_weight.dims()[0]])?;
                self.with_own(input, u, Some((v, own_weight.val())))?
            }
            None => self.with_own(input, input.sources(d_input)?, None)?,
        };
        if is_gcn {
            let degrees = input.reduce(src(filled(&out, [hop.num_src(), 1], 1.0)?), Reduce::Sum)?;
            out = with_bias(map(out, |out| out / (degrees + 1.0)), &self.bias)?;
        }
        if self.normalize { per_row(hop.num_dst(), edge(&out) / length(&edge(&out), out.dtype())) } else { Ok(out) }
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Weights | Extra::Focus)
    }
}

shorthands!(SageConv: forward, forward_weighted);
