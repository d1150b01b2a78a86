//! Li et al., "DeeperGCN: All You Need to Train Deeper GCNs", 2020.

use crate::{kit::*, norm::Norm, rowwise::length};

/// What a power mean keeps its terms and its mean between.
const POWER_RANGE: [f64; 2] = [1e-4, 100.0];

/// How a [`GenConv`] combines a node's messages `m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum GenAggregator {
    /// `sum(softmax(t * m) * m)`, for each column by itself.
    Softmax,
    /// The same, with no gradient through the softmax: PyTorch Geometric's `softmax_sg`.
    DetachedSoftmax,
    /// `mean(m^p)^(1 / p)`
    PowerMean,
    /// One of the usual reducers.
    Plain(Reduce),
}

/// The settings of a [`GenConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GenConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// How a node's messages are combined.
    #[config(default = "GenAggregator::Softmax")]
    pub aggregator: GenAggregator,
    /// The softmax's inverse temperature `t`, or the mean's power `p`.
    #[config(default = 1.0)]
    pub exponent: f64,
    /// Whether the exponent is learned.
    #[config(default = false)]
    pub learn_exponent: bool,
    /// Whether the combined message is scaled to the length of the node's input.
    #[config(default = false)]
    pub message_norm: bool,
    /// Whether a factor on that length is learned.
    #[config(default = false)]
    pub learn_message_scale: bool,
    /// What comes before each activation of the network.
    #[config(default = "Norm::Batch")]
    pub norm: Norm,
    /// The network's number of linear layers.
    #[config(default = 2)]
    pub layers: usize,
    /// How many times wider the network is between them.
    #[config(default = 2)]
    pub expansion: usize,
    /// What is added to each message.
    #[config(default = 1e-7)]
    pub eps: f64,
    /// Whether there are biases.
    #[config(default = false)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GenConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> GenConv {
        let (mut random, width, d_dst) =
            (Source::new(self.seed, device), self.d_output, self.d_dst.unwrap_or(self.d_input));
        let mut to_output = |from: usize| (from != width).then(|| random.linear([from, width], self.bias, device));
        let between = vec![width * self.expansion; self.layers.saturating_sub(1)];
        let network = MlpConfig::new([&[width], &between[..], &[width]].concat()).with_bias(self.bias);
        GenConv {
            src: to_output(self.d_input),
            dst: to_output(d_dst),
            edge: self.d_edge.and_then(to_output),
            network: network.with_seed(Some(random.seed())).init_with(self.norm, device),
            learned_exponent: self.learn_exponent.then(|| constant([1], self.exponent, device)),
            message_scale: self
                .message_norm
                .then(|| constant([1], 1.0, device).set_require_grad(self.learn_message_scale)),
            config: self.clone(),
        }
    }
}

/// `out[v] = network(dst(x[v]) + aggregate(relu(src(x[u]) + edge(features[u, v])) + eps))` over the edges `u -> v`. An
/// input that is as wide as the output has no linear map, and such features need no `d_edge`.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "GENConv")]
pub struct GenConv {
    src: Option<Linear>,
    dst: Option<Linear>,
    edge: Option<Linear>,
    network: Mlp,
    learned_exponent: Option<Param<Tensor<1>>>,
    message_scale: Option<Param<Tensor<1>>>,
    #[module(skip)]
    config: GenConvConfig,
}

impl GenConvConfig {
    fn check(&self) -> Result<()> {
        use GenAggregator::*;
        let (what, value, needed): (_, String, _) = match self.aggregator {
            _ if self.layers == 0 => ("layers", "0".into(), "at least 1"),
            _ if self.learn_message_scale && !self.message_norm => {
                ("learn_message_scale", "true".into(), "false without message_norm")
            }
            Plain(_) | DetachedSoftmax if self.learn_exponent => {
                ("learn_exponent", "true".into(), "false for that aggregator")
            }
            Plain(_) if self.exponent != 1.0 => ("the exponent", self.exponent.to_string(), "1 for that aggregator"),
            _ if !self.exponent.is_finite() || self.aggregator == PowerMean && self.exponent == 0.0 => {
                ("the exponent", self.exponent.to_string(), "finite, and not 0 for a power mean")
            }
            _ => return Ok(()),
        };
        Err(Error::setting(what, value, needed))
    }
}

impl GenConv {
    fn aggregate(&self, input: &Inputs, message: Expr) -> Result<Tensor<2>> {
        let is_one = self.learned_exponent.is_none() && self.config.exponent == 1.0;
        let exponent = self.learned_exponent.as_ref().map_or(self.config.exponent.into(), param);
        let weights = if is_one { message.softmax() } else { (&message * &exponent).softmax() };
        let power = |x: Expr, by: Expr| (x.clamp(POWER_RANGE[0], POWER_RANGE[1]).log() * by).exp();
        match self.config.aggregator {
            GenAggregator::Softmax => (weights * message).reduce(input, Reduce::Sum),
            GenAggregator::DetachedSoftmax => (weights.detach() * message).reduce(input, Reduce::Sum),
            GenAggregator::PowerMean if is_one => input.reduce(message, Reduce::Mean),
            GenAggregator::PowerMean => {
                let means = input.reduce(power(message, exponent.clone()), Reduce::Mean)?;
                per_row(input.hop.num_dst(), power(edge(means), 1.0 / exponent))
            }
            GenAggregator::Plain(reduce) => input.reduce(message, reduce),
        }
    }
}

impl Layer for GenConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let GenConvConfig { d_input, d_output, d_dst, d_edge, eps, .. } = self.config;
        self.config.check()?;
        let [u, v] = input.rows([d_input, d_dst.unwrap_or(d_input)])?;
        let features = input.any_features(Some(d_edge.unwrap_or(d_output)))?;
        let of_edge = features.map(|rows| edge(rows).through(&self.edge));
        let sum = of_edge.into_iter().fold(src(u.through_any(&self.src)?), |sum, term| sum + term);
        let mut out = self.aggregate(input, sum.relu() + eps)?;
        if let Some(scale) = &self.message_scale {
            let [own, found] = [v.clone().dense()?, out.clone()].map(|rows| length(&edge(rows), out.dtype()));
            out = per_row(input.hop.num_dst(), edge(out) / found * (own * param(scale)))?;
        }
        self.network.forward(add(out, v.through_any(&self.dst)?)?)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(GenConv: forward, forward_with_edges);
