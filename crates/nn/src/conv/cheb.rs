//! Chebyshev convolution: Defferrard, Bresson and Vandergheynst, "Convolutional Neural Networks on
//! Graphs with Fast Localized Spectral Filtering", 2016.

use embergraph_kernels::Endpoint;

use crate::{
    convention::Convention,
    kit::*,
    math::{map, matrices, zip},
    propagate::Propagation,
};

/// The settings of a [`ChebConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct ChebConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The number of polynomials, at least 1. The filter reaches one hop less.
    pub terms: usize,
    /// The Laplacian's largest eigenvalue, or a bound on it.
    #[config(default = 2.0)]
    pub lambda_max: f64,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
    /// Whether degrees are DGL's, which differ on directed graphs. Loading DGL's weights sets it.
    #[config(default = false)]
    pub dgl_degrees: bool,
}

impl ChebConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> ChebConv {
        ChebConv {
            degrees: Convention { is_dgl: self.dgl_degrees },
            weights: Source::new(self.seed, device).glorot([self.terms, self.d_input, self.d_output], device),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            lambda_max: self.lambda_max,
        }
    }
}

/// `out = bias + sum(T[k](2 L / lambda_max - I) x * weights[k])`, where `T` are the Chebyshev
/// polynomials, and `L` is the Laplacian without self-loops, normalised by the out-degrees.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`. Edge weights also count towards the degrees.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct ChebConv {
    weights: Param<Tensor<3>>,
    bias: Option<Param<Tensor<1>>>,
    lambda_max: f64,
    degrees: Convention,
}

impl ChebConv {
    fn filter(&self, input: &Inputs) -> Result<Tensor<2>> {
        if !(self.lambda_max > 0.0 && self.lambda_max.is_finite()) {
            return Err(Error::setting("lambda_max", self.lambda_max, "finite and above 0"));
        }
        let (x, scale) = (input.single(self.weights.dims()[1])?, 2.0 / self.lambda_max);
        let mut terms = matrices(self.weights.val())?.into_iter().map(|weight| x.times(weight));
        let mut sum = terms.next_back().ok_or(Error::setting("ChebConv's terms", 0, "at least 1"))??;
        let step = match self.degrees.is_dgl {
            true => Propagation::as_in_dgl(input, Endpoint::Dst, false)?,
            false => Propagation::without_loops(input)?,
        };

        // Clenshaw's recurrence, which propagates rows of the output's width.
        let mut higher = map(sum.clone(), |sum| sum.zeros_like());
        for (degree, term) in terms.enumerate().rev() {
            let factor = if degree == 0 { 1.0 } else { 2.0 };
            let shifted = |own: Tensor<2>, sent: Tensor<2>| own * (factor * (scale - 1.0)) - sent * (factor * scale);
            let next = zip(add(term?, zip(sum.clone(), step.apply(sum.clone())?, shifted)?)?, higher, Tensor::sub)?;
            (sum, higher) = (next, sum);
        }
        with_bias(sum, &self.bias)
    }
}

impl Layer for ChebConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        input.over_hops(self.weights.dims()[0].saturating_sub(1), |input| self.filter(input))
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(ChebConv: forward, forward_weighted);
