//! Cai et al., "GraphNorm: A Principled Approach to Accelerating Graph Neural Network Training", 2021.

use embergraph_graph_core::Graph;

use crate::{kit::*, rows::Rows, rowwise::without_part};

/// The settings of a [`GraphNorm`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GraphNormConfig {
    /// The width of the input.
    pub d_input: usize,
    /// What is added to the variance: above 0.
    #[config(default = 1e-5)]
    pub epsilon: f64,
}

impl GraphNormConfig {
    /// Makes the layer, which starts as a plain standardisation.
    pub fn init(&self, device: &Device) -> GraphNorm {
        let [weight, bias, mean_scale] = [1.0, 0.0, 1.0].map(|value| constant([self.d_input], value, device));
        GraphNorm { weight, bias, mean_scale, epsilon: self.epsilon }
    }
}

/// `out = weight * c / sqrt(mean(c²) + epsilon) + bias` with `c = x - mean_scale * mean(x)`, where
/// the means are over the nodes of each graph of a batch.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GraphNorm {
    weight: Param<Tensor<1>>,
    bias: Param<Tensor<1>>,
    mean_scale: Param<Tensor<1>>,
    epsilon: f64,
}

impl GraphNorm {
    /// From `[nodes, d_input]` to the same shape.
    pub fn forward(&self, graph: &Graph, x: Tensor<2>) -> Result<Tensor<2>> {
        if !(self.epsilon > 0.0 && self.epsilon.is_finite()) {
            return Err(Error::setting("GraphNorm's epsilon", self.epsilon, "finite and above 0"));
        }
        let (readout, [width]) = (graph.readout_nodes()?, self.weight.dims());
        let x = Rows::Dense(x).checked("GraphNorm", "the input", [graph.num_nodes(), width])?.dense()?;
        let centred = edge(&x) - param(&self.mean_scale) * edge(&x).over_edges(Reduce::Mean);
        let scale = param(&self.weight) / (centred.square().over_edges(Reduce::Mean) + self.epsilon).sqrt();
        (centred * scale + param(&self.bias)).per_edge(&readout).map_err(without_part)
    }
}
