//! MoNet: Monti et al., "Geometric Deep Learning on Graphs and Manifolds Using Mixture Model CNNs", 2017.

use crate::kit::*;

/// The settings of a [`GmmConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GmmConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The width of the edges' pseudo-coordinates.
    pub d_edge: usize,
    /// The number of Gaussians.
    pub kernels: usize,
    /// Whether each pair of an input and an output column has Gaussians of its own.
    #[config(default = false)]
    pub separate_gaussians: bool,
    /// How a node's messages are combined.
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

impl GmmConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> GmmConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        let [rows, columns] = if self.separate_gaussians { [self.d_input, self.d_output] } else { [1, 1] };
        let gaussians = [rows, columns, self.kernels, self.d_edge];
        GmmConv {
            weight: random.glorot([self.d_input, self.kernels * self.d_output], device),
            means: random.glorot(gaussians, device),
            deviations: random.glorot(gaussians, device),
            root: self.root_weight.then(|| random.glorot_linear([d_dst, self.d_output], false, device)),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            reduce: self.reduce,
            separate_gaussians: self.separate_gaussians,
            widths: [self.d_input, d_dst],
        }
    }
}

/// `out[v] = root(x[v]) + bias + mean(sum(g[k] * x[u] * weight[k]))`, with the mean over the edges `u -> v` and the sum
/// over the kernels `k`, where `g[k] = exp(-|(features[u, v] - means[k]) / deviations[k]|² / 2)`.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "GMMConv")]
pub struct GmmConv {
    weight: Param<Tensor<2>>,
    means: Param<Tensor<4>>,
    deviations: Param<Tensor<4>>,
    root: Option<Linear>,
    bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    reduce: Reduce,
    separate_gaussians: bool,
    widths: [usize; 2],
}

impl Layer for GmmConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], [rows, columns, kernels, d_edge]) = (input.rows(self.widths)?, self.means.dims());
        let offsets = edge(input.features(d_edge)?) - param(&self.means);
        let gaussians = offsets.square().dot(-0.5 / (param(&self.deviations).square() + 1e-15)).exp();
        let terms = if self.separate_gaussians {
            let matrix = gaussians.reshape(&[rows, columns, kernels]).dot(param(&self.weight).heads(columns));
            matrix.reshape(&[rows, columns]) * src(u.dense()?).reshape(&[rows, 1])
        } else {
            src(u.times(self.weight.val())?).heads(kernels) * gaussians.reshape(&[kernels, 1])
        };
        let out = input.reduce(terms.sum_heads(), self.reduce)?;
        with_bias(self.root.iter().try_fold(out, |out, root| add(out, v.through(root)?))?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(GmmConv: forward_with_edges);
