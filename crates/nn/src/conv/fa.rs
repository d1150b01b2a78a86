//! Frequency adaptation: Bo et al., "Beyond Low-frequency Information in Graph Convolutional Networks", 2021.

use crate::{kit::*, propagate::Propagation};

/// The settings of a [`FaConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct FaConvConfig {
    /// The width of the input and of the output.
    pub width: usize,
    /// The share of the initial rows.
    #[config(default = 0.1)]
    pub eps: f64,
    /// The chance that an edge's gate is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether messages are divided by the degrees, as in a [`GcnConv`](crate::GcnConv).
    #[config(default = true)]
    pub normalize: bool,
    /// Whether normalising first gives each node exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl FaConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> FaConv {
        let mut random = Source::new(self.seed, device);
        FaConv {
            gate_src: random.linear([self.width, 1], false, device),
            gate_dst: random.linear([self.width, 1], false, device),
            dropout: random.dropout(self.dropout).init(device),
            eps: self.eps,
            normalize: self.normalize,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// `out[v] = eps * initial[v] + sum(tanh(gate_src(x[u]) + gate_dst(x[v])) * x[u] / sqrt(d[u] * d[v]))` over the edges
/// `u -> v`, where `d` is the in-degree. A negative gate sets neighbours apart.
///
/// From `[nodes, width]` to the same shape. Edge weights also count towards the degrees.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "FAConv")]
pub struct FaConv {
    gate_src: Linear,
    gate_dst: Linear,
    dropout: FusedDropout,
    eps: f64,
    normalize: bool,
    add_self_loops: bool,
}

impl Layer for FaConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let width = d_input(&self.gate_src);
        if self.normalize {
            input.single(width)?;
        }
        let ([u, v], step) =
            (input.ends([width; 2])?, Propagation::as_set(input, self.normalize, self.add_self_loops)?);
        let gate = (src(&u).through(&self.gate_src) + dst(v).through(&self.gate_dst)).tanh().through(&self.dropout);
        let (edges, factors) = step.factors(input, &u)?;
        let out: Tensor<2> = (src(&u) * (gate * factors)).reduce(&edges, Reduce::Sum)?;
        per_row(input.hop.num_dst(), edge(out) + edge(input.initial(width)?) * self.eps)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Initial | Extra::Weights)
    }
}

shorthands!(FaConv: forward_with_initial);
