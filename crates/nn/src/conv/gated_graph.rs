//! Li et al., "Gated Graph Sequence Neural Networks", 2016.

use crate::{
    kit::*,
    math::{filled, matrices, side_by_side},
    propagate::Propagation,
    recurrent::Cell,
    sampled::standing_for_all,
};

/// The settings of a [`GatedGraphConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GatedGraphConvConfig {
    /// The width of the output. A narrower input is padded with zeros.
    pub d_output: usize,
    /// The number of steps along the edges.
    pub steps: usize,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// Whether the GRU has biases.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GatedGraphConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> GatedGraphConv {
        let (mut random, width) = (Source::new(self.seed, device), self.d_output);
        GatedGraphConv {
            weights: random.glorot([self.steps, width, width], device),
            cell: Cell::new(Cell::GRU_GATES, [width; 2], self.bias, &mut random, device),
            reduce: self.reduce,
        }
    }
}

/// Repeats `h[v] = gru(sum(h[u] * weights[step]), h[v])` over the edges `u -> v`, from `h = x`.
///
/// From `[nodes, width]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GatedGraphConv {
    weights: Param<Tensor<3>>,
    cell: Cell,
    #[module(skip)]
    reduce: Reduce,
}

impl Layer for GatedGraphConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let (width, [steps, _, d_output]) = (input.width(), self.weights.dims());
        if width > d_output {
            return Err(Error::layer_input(
                input.layer,
                format!("an input of width {width}"),
                "one of at most d_output",
            ));
        }
        input.over_hops(steps, |input| {
            let (x, step) = (input.single(width)?.dense()?, Propagation::new(input, self.reduce)?);
            let padding = filled(&x, [input.hop.num_src(), d_output - width], 0.0)?;
            matrices(self.weights.val())?.into_iter().try_fold(side_by_side([x, padding])?, |h, weight| {
                let messages = step.apply(ops::matmul(h.clone(), weight)?)?;
                self.cell.gru(standing_for_all(&input.hop, self.reduce, messages)?, h)
            })
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(GatedGraphConv: forward, forward_weighted);
