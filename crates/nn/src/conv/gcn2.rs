//! GCNII: Chen et al., "Simple and Deep Graph Convolutional Networks", 2020.

use crate::{kit::*, propagate::Propagation};

/// The settings of a [`Gcn2Conv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct Gcn2ConvConfig {
    /// The width of the input and of the output.
    pub width: usize,
    /// The share of the initial rows.
    pub alpha: f64,
    /// With `layer`, it sets `beta = ln(theta / layer + 1)`. Without both, `beta` is 1.
    pub theta: Option<f64>,
    /// The layer's place in the network, from 1.
    pub layer: Option<usize>,
    /// Whether the initial rows meet the same weight as the messages.
    #[config(default = true)]
    pub shared_weights: bool,
    /// Whether messages are divided by the degrees, as in a [`GcnConv`](crate::GcnConv).
    #[config(default = true)]
    pub normalize: bool,
    /// Whether normalising first gives each node exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl Gcn2ConvConfig {
    /// Makes the layer, with Glorot weights.
    pub fn init(&self, device: &Device) -> Gcn2Conv {
        let (mut random, shape) = (Source::new(self.seed, device), [self.width; 2]);
        Gcn2Conv {
            weight: random.glorot(shape, device),
            initial_weight: (!self.shared_weights).then(|| random.glorot(shape, device)),
            alpha: self.alpha,
            beta: match (self.theta, self.layer) {
                (None, None) => 1.0,
                (theta, layer) => theta.zip(layer).map_or(f64::NAN, |(theta, layer)| (theta / layer as f64).ln_1p()),
            },
            normalize: self.normalize,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// `out = ((1 - alpha) A x + alpha * initial) ((1 - beta) I + beta * weight)`, where `A` is the normalised adjacency of
/// a [`GcnConv`](crate::GcnConv).
///
/// From `[nodes, width]` to the same shape. Edge weights also count towards the degrees.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "GCN2Conv")]
pub struct Gcn2Conv {
    weight: Param<Tensor<2>>,
    initial_weight: Option<Param<Tensor<2>>>,
    alpha: f64,
    beta: f64,
    normalize: bool,
    add_self_loops: bool,
}

impl Layer for Gcn2Conv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        if !(self.alpha.is_finite() && self.beta.is_finite()) {
            let given = format!("{} with a beta of {}", self.alpha, self.beta);
            return Err(Error::setting("alpha", given, "finite, with both theta and a layer from 1, or neither"));
        }
        let [width, _] = self.weight.dims();
        let x = if self.normalize { input.single(width) } else { input.sources(width) }?.dense()?;
        let sent =
            edge(Propagation::as_set(input, self.normalize, self.add_self_loops)?.apply(x)?) * (1.0 - self.alpha);
        let initial = edge(input.initial(width)?) * self.alpha;
        let mapped = match &self.initial_weight {
            Some(own) => sent.matmul(&self.weight) + initial.matmul(own),
            None => (&sent + &initial).matmul(&self.weight),
        };
        per_row(input.hop.num_dst(), (sent + initial) * (1.0 - self.beta) + mapped * self.beta)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Initial | Extra::Weights)
    }
}

shorthands!(Gcn2Conv: forward_with_initial);
