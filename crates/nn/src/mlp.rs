//! Networks that see each row by itself.

use burn::{
    config::Config,
    module::{Module, ModuleDisplay},
    nn::Linear,
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::Activation;
use embergraph_message::message::{Expr, RowMap};

use crate::{
    FusedDropout,
    batch_norm::{OwnBatchNorm, with_norm},
    input::Rows,
    random::Source,
};

/// The network inside a [`GinConv`](crate::GinConv), an [`EdgeConv`](crate::EdgeConv) and their kin:
/// an [`Mlp`], Burn's `Linear`, or a module of yours.
pub trait RowNetwork: Module + ModuleDisplay {
    /// From `[rows, d_input]` to `[rows, d_output]`. There may be no rows.
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>>;
}

impl RowNetwork for Linear {
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        Rows::Dense(x).through(self)
    }
}

impl RowNetwork for Mlp {
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.forward(x)
    }
}

/// The settings of an [`Mlp`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct MlpConfig {
    /// The width of the input, then that of each layer's output.
    pub widths: Vec<usize>,
    /// What comes between two layers.
    #[config(default = "Activation::Relu")]
    pub activation: Activation,
    /// Whether a batch norm comes before each activation but that of `activate_last`.
    #[config(default = false)]
    pub batch_norm: bool,
    /// The chance that an element is dropped after each activation, in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether the last layer is followed by the activation too.
    #[config(default = false)]
    pub activate_last: bool,
    /// Whether there are biases.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl MlpConfig {
    /// Makes the network.
    pub fn init(&self, device: &Device) -> Mlp {
        let mut random = Source::new(self.seed, device);
        let between = self.widths.iter().skip(1).take(self.widths.len().saturating_sub(2));
        Mlp {
            linears: self.widths.windows(2).map(|pair| random.linear([pair[0], pair[1]], self.bias, device)).collect(),
            norms: between.filter(|_| self.batch_norm).map(|&width| OwnBatchNorm::new(width, device)).collect(),
            activation: random.dropout(self.dropout).with_activation(self.activation).init(device),
            activate_last: self.activate_last,
        }
    }
}

/// Linear layers with an activation between them, on the fused dense kernels.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct Mlp {
    linears: Vec<Linear>,
    norms: Vec<OwnBatchNorm>,
    activation: FusedDropout,
    activate_last: bool,
}

impl Mlp {
    /// From `[rows, first width]` to `[rows, last width]`.
    pub fn forward(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.check()?;
        self.linears.iter().enumerate().try_fold(x, |x, (depth, linear)| {
            let x = with_norm(linear.transform(x)?, self.norms.get(depth));
            if self.activates(depth) { self.activation.forward(x) } else { Ok(x) }
        })
    }

    fn check(&self) -> Result<()> {
        match self.linears.is_empty() {
            true => Err(Error::setting("an Mlp's number of widths", "below 2", "at least 2")),
            false => Ok(()),
        }
    }

    fn activates(&self, depth: usize) -> bool {
        depth + 1 < self.linears.len() || self.activate_last
    }
}

/// A batch norm is no function of one row while it trains, and is refused then.
impl RowMap for Mlp {
    fn map_row(&self, row: Expr) -> Expr {
        if let Err(error) = self.check() {
            return error.into();
        }
        self.linears.iter().enumerate().fold(row, |row, (depth, linear)| {
            let row = self.norms.get(depth).into_iter().fold(row.through(linear), |row, norm| row.through(norm));
            if self.activates(depth) { row.through(&self.activation) } else { row }
        })
    }
}
