//! Corso et al., "Principal Neighbourhood Aggregation for Graph Nets", 2020.

use embergraph_kernels::{Endpoint, RawIndex};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    kit::*,
    math::{columns, side_by_side},
    rowwise::is_positive,
    sampled::in_degrees,
};

/// A smaller variance counts as 0, where the deviation would have too steep a slope.
const LEAST_VARIANCE: f64 = 1e-5;

/// What a [`PnaConv`] multiplies a node's aggregates by, for its in-degree `d`. The means are those of the training
/// data, and a divisor's `d` is at least 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum PnaScaler {
    /// 1
    Identity,
    /// `ln(d + 1) / mean(ln(d + 1))`
    Amplification,
    /// `mean(ln(d + 1)) / ln(d + 1)`
    Attenuation,
    /// `d / mean(d)`
    Linear,
    /// `mean(d) / d`
    InverseLinear,
}

/// The settings of a [`PnaConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct PnaConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The ways in which a node's messages are combined: at least one.
    pub aggregators: Vec<Reduce>,
    /// What each of those is multiplied by: at least one.
    pub scalers: Vec<PnaScaler>,
    /// How many nodes of the training data have each in-degree, from [`Self::count_degrees`]. Without any edge, it
    /// stands for a degree of 1.
    pub degrees: Vec<usize>,
    /// The number of parts that work side by side, which divides `d_output`.
    #[config(default = 1)]
    pub towers: usize,
    /// Whether each tower reads only its share of the columns.
    #[config(default = false)]
    pub divide_input: bool,
    /// The linear layers that make a message.
    #[config(default = 1)]
    pub pre_layers: usize,
    /// The linear layers after the aggregates.
    #[config(default = 1)]
    pub post_layers: usize,
    /// What comes between two of those.
    #[config(default = "Activation::Relu")]
    pub activation: Activation,
    /// Whether the means of the degrees are learned.
    #[config(default = false)]
    pub train_norm: bool,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl PnaConvConfig {
    /// How many destinations of all `graphs` have each in-degree.
    pub fn count_degrees<'g, G: Edges + 'g>(graphs: impl IntoIterator<Item = &'g G>) -> Result<Vec<usize>> {
        let mut counts = Vec::new();
        for graph in graphs {
            for degree in graph.topology()?.degrees(Endpoint::Dst) {
                counts.resize(counts.len().max(degree + 1), 0);
                counts[degree] += 1;
            }
        }
        Ok(counts)
    }

    /// Makes the layer.
    pub fn init(&self, device: &Device) -> PnaConv {
        let (mut random, [from, to]) = (Source::new(self.seed, device), self.tower_widths());
        let mut towers = |first: usize, width: usize, layers: usize| {
            let network = MlpConfig::new([vec![first], vec![width; layers]].concat()).with_activation(self.activation);
            Vec::from_iter((0..self.towers).map(|_| network.clone().with_seed(Some(random.seed())).init(device)))
        };
        let counts = if self.degrees.iter().skip(1).any(|&count| count > 0) { &self.degrees[..] } else { &[0, 1] };
        let mean = |of: fn(f64) -> f64| {
            let sum: f64 = counts.iter().enumerate().map(|(degree, &count)| of(degree as f64) * count as f64).sum();
            let nodes: f64 = counts.iter().map(|&count| count as f64).sum();
            constant([1], sum / nodes, device).set_require_grad(self.train_norm)
        };
        PnaConv {
            pre: towers(from * if self.d_edge.is_some() { 3 } else { 2 }, from, self.pre_layers),
            post: towers(from * (1 + self.aggregators.len() * self.scalers.len()), to, self.post_layers),
            edge: self.d_edge.map(|d_edge| random.linear([d_edge, from], true, device)),
            output: random.linear([self.d_output; 2], true, device),
            mean_degree: mean(|degree| degree),
            mean_log_degree: mean(f64::ln_1p),
            config: self.clone(),
        }
    }

    fn tower_widths(&self) -> [usize; 2] {
        let towers = self.towers.max(1);
        [self.d_input / if self.divide_input { towers } else { 1 }, self.d_output / towers]
    }

    fn check(&self) -> Result<()> {
        let divides = |width: usize| self.towers > 0 && width.is_multiple_of(self.towers);
        if !divides(self.d_output) || self.divide_input && !divides(self.d_input) {
            return Err(Error::setting("towers", self.towers, "a divisor of d_output, and of a divided input's width"));
        }
        match self.aggregators.len() * self.scalers.len() * self.pre_layers * self.post_layers {
            0 => Err(Error::setting("a number of aggregators, scalers, pre_layers or post_layers", 0, "at least 1")),
            _ => Ok(()),
        }
    }
}

/// For each tower: `post([x[v], scaler(d[v]) * aggregate(pre([x[v], x[u], edge(features[u, v])]))])` over the edges
/// `u -> v`, with every pair of a scaler and an aggregator side by side. A linear layer joins the towers.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "PNAConv")]
pub struct PnaConv {
    pre: Vec<Mlp>,
    post: Vec<Mlp>,
    edge: Option<Linear>,
    output: Linear,
    mean_degree: Param<Tensor<1>>,
    mean_log_degree: Param<Tensor<1>>,
    #[module(skip)]
    config: PnaConvConfig,
}

impl PnaConv {
    /// All aggregates of `message`, from one pass over the edges.
    fn aggregates(&self, input: &Inputs, message: Expr, like: &Tensor<2>) -> Result<Tensor<2>> {
        let variance = message.over_edges(Reduce::Variance);
        let deviation =
            variance.clamp(LEAST_VARIANCE, f64::INFINITY).sqrt() * is_positive(&(&variance - LEAST_VARIANCE));
        let aggregate = |&reduce: &Reduce| match reduce {
            Reduce::Deviation => Ok(deviation.clone()),
            _ => input.gathered(&message, reduce, like),
        };
        let all = self.config.aggregators.iter().map(aggregate).reduce(|all, next| Ok(all?.concat(next?)));
        all.expect("there is an aggregator")?.reduce(input, Reduce::Mean)
    }

    /// `post` of `own` beside the scaled `aggregates`. The scales apply after the product, which spares their copies.
    fn scaled(&self, post: &Mlp, own: Tensor<2>, aggregates: Tensor<2>, degree: Expr) -> Result<Tensor<2>> {
        let (first, scalers, [nodes, width]) = (post.first()?, &self.config.scalers, own.dims());
        let heights = [vec![width], vec![aggregates.dims()[1]; scalers.len()]].concat();
        let mut weights = ops::rows::split(first.weight.val().into(), &heights)?.into_iter().map(DynTensor::matrix);
        let of_own = with_bias(ops::matmul(own, weights.next().expect("there is a first part"))?, &first.bias)?;
        let products = edge(ops::matmul(aggregates, side_by_side(weights)?)?).heads(scalers.len());
        let (at_least_one, log) = (degree.clamp(1.0, f64::INFINITY), |degree: &Expr| (degree + 1.0).log());
        let scale = |scaler: &PnaScaler| match scaler {
            PnaScaler::Identity => 1.0.into(),
            PnaScaler::Amplification => log(&degree) / param(&self.mean_log_degree),
            PnaScaler::Attenuation => param(&self.mean_log_degree) / log(&at_least_one),
            PnaScaler::Linear => &degree / param(&self.mean_degree),
            PnaScaler::InverseLinear => param(&self.mean_degree) / &at_least_one,
        };
        let scales: Expr = scalers.iter().map(scale).reduce(|all, next| all.concat(next)).expect("there is a scaler");
        post.after_first(per_row(nodes, (products * scales.reshape(&[scalers.len(), 1])).sum_heads() + edge(of_own))?)
    }
}

impl Layer for PnaConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        self.config.check()?;
        let (ends, [width, _]) = (input.ends([self.config.d_input; 2])?, self.config.tower_widths());
        let features = input.features_as_set(self.config.d_edge)?.zip(self.edge.as_ref());
        let (of_edge, degrees) = (features.map(|(rows, by)| edge(rows).through(by)), in_degrees(&input.hop, &ends[1])?);
        let tower = |(tower, (pre, post)): (usize, (&Mlp, &Mlp))| {
            let first = if self.config.divide_input { tower * width } else { 0 };
            let [u, v] = ends.clone().map(|rows| columns(rows, first..first + width));
            let joined = of_edge.iter().fold(dst(&v).concat(src(u)), |row, own| row.concat(own));
            let aggregates = self.aggregates(input, pre.on_edges(joined, &input.hop)?, &v)?;
            self.scaled(post, v, aggregates, edge(&degrees))
        };
        let towers: Vec<_> = self.pre.iter().zip(&self.post).enumerate().map(tower).collect::<Result<_>>()?;
        self.output.transform(side_by_side(towers)?)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(PnaConv: forward, forward_with_edges);
