//! What makes a deep stack of layers trainable, after Luo, Shi and Wu, "Classic GNNs are Strong Baselines", 2024.

use crate::{
    kit::*,
    norm::{Norm, RowNorm, normed_rows},
};

/// The settings of a [`Block`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct BlockConfig {
    /// The width of the destinations' input.
    pub d_input: usize,
    /// The width of the layer's output.
    pub d_output: usize,
    /// Whether the input is added, through a linear layer if the widths differ.
    #[config(default = true)]
    pub residual: bool,
    /// What follows that sum.
    #[config(default = "Norm::Layer")]
    pub norm: Norm,
    /// What follows the norm.
    #[config(default = "Activation::Relu")]
    pub activation: Activation,
    /// The chance that an element of the output is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl BlockConfig {
    /// Makes the block around `layer`.
    pub fn init<L: Module>(&self, layer: L, device: &Device) -> Block<L> {
        let (mut random, widths) = (Source::new(self.seed, device), [self.d_input, self.d_output]);
        Block {
            layer,
            projection: (self.residual && self.d_input != self.d_output).then(|| random.linear(widths, false, device)),
            norm: self.norm.init(self.d_output, device),
            dropout: random.dropout(self.dropout).with_activation(self.activation).init(device),
            residual: self.residual,
            widths,
        }
    }
}

/// `out = dropout(activation(norm(layer(x) + x)))`. All that follows the layer is one pass over the rows, after those
/// for a batch norm's statistics. It takes what its layer takes.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct Block<L: Module> {
    /// What it wraps.
    pub layer: L,
    projection: Option<Linear>,
    norm: Option<RowNorm>,
    dropout: FusedDropout,
    residual: bool,
    widths: [usize; 2],
}

impl<L: Module> Block<L> {
    /// The activation and the dropout at its end.
    pub fn dropout(&self) -> &FusedDropout {
        &self.dropout
    }

    /// All that follows the layer, for one that is called in another way. `output` is what it gave for `input`.
    pub fn after(&self, output: Tensor<2>, input: &Inputs) -> Result<Tensor<2>> {
        let nodes = input.hop.num_dst();
        let out = input.checked("the layer's output", output, [nodes, self.widths[1]])?;
        let row = match self.residual {
            true => edge(out) + edge(input.destinations(self.widths[0])?.through_any(&self.projection)?),
            // The plain kernel works in place.
            false if self.norm.is_none() => return self.dropout.forward(out),
            false => edge(out),
        };
        per_row(nodes, normed_rows(self.norm.as_ref(), row, nodes)?.through(&self.dropout))
    }
}

impl<L: Module + Layer> Layer for Block<L> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        self.after(self.layer.apply(input.clone())?, input)
    }

    fn reads(&self, extra: Extra) -> bool {
        // A batch norm's statistics are those of all rows.
        self.layer.reads(extra) && !(extra == Extra::Focus && matches!(self.norm, Some(RowNorm::Batch(_))))
    }
}

shorthands!(Block<L: Module + Layer>: forward, forward_weighted, forward_with_edges);
