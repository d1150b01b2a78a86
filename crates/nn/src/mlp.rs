//! Networks that see each row by itself.

use burn::{
    config::Config,
    module::{Module, ModuleDisplay},
    nn::Linear,
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Activation, Topology};
use embergraph_message::message::{Expr, RowMap, edge};

use crate::{
    dropout::FusedDropout,
    nodes::LayerInput,
    norm::{Norm, RowNorm, normed, normed_rows},
    random::Source,
    rows::Rows,
    rowwise::per_row,
};

/// The network inside a [`GinConv`](crate::GinConv), an [`EdgeConv`](crate::EdgeConv) and their kin:
/// an [`Mlp`], Burn's `Linear`, or a module of yours.
pub trait RowNetwork: Module + ModuleDisplay {
    /// From `[rows, d_input]` to `[rows, d_output]`. There may be no rows.
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>>;

    /// The same on the `row` of each of `edges`. The default stores those rows. To run fused, write the network as an
    /// expression here.
    fn on_edges(&self, row: Expr, edges: &Topology) -> Result<Expr> {
        Ok(edge(self.transform(row.per_edge(edges)?)?))
    }
}

impl RowNetwork for Linear {
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        Rows::Dense(x).through(self)
    }

    fn on_edges(&self, row: Expr, _: &Topology) -> Result<Expr> {
        Ok(row.through(self))
    }
}

impl RowNetwork for Mlp {
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.forward(x)
    }

    fn on_edges(&self, row: Expr, edges: &Topology) -> Result<Expr> {
        self.written(row, |norm, row| normed(Some(norm), row, edges))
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
        self.init_with(if self.batch_norm { Norm::Batch } else { Norm::None }, device)
    }

    pub(crate) fn init_with(&self, norm: Norm, device: &Device) -> Mlp {
        let mut random = Source::new(self.seed, device);
        let between = self.widths.iter().skip(1).take(self.widths.len().saturating_sub(2));
        Mlp {
            linears: self.widths.windows(2).map(|pair| random.linear([pair[0], pair[1]], self.bias, device)).collect(),
            norms: between.filter_map(|&width| norm.init(width, device)).collect(),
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
    norms: Vec<RowNorm>,
    activation: FusedDropout,
    activate_last: bool,
}

impl Mlp {
    /// From `[rows, first width]` to `[rows, last width]`.
    pub fn forward(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.after_first(self.first()?.transform(x)?)
    }

    /// [`Self::forward`] on a layer's input, of which sparse rows stay sparse.
    pub fn forward_input(&self, x: impl LayerInput) -> Result<Tensor<2>> {
        self.after_first(x.into().last().through(self.first()?)?)
    }

    pub(crate) fn first(&self) -> Result<&Linear> {
        self.linears.first().ok_or_else(|| Error::setting("an Mlp's number of widths", "below 2", "at least 2"))
    }

    /// The rest, for a caller that has a quicker way through [`Self::first`].
    pub(crate) fn after_first(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.linears.iter().enumerate().try_fold(x, |x, (depth, linear)| {
            let x = if depth == 0 { x } else { linear.transform(x)? };
            let [count, _] = x.dims();
            match self.norms.get(depth) {
                Some(norm) => per_row(count, normed_rows(Some(norm), edge(x), count)?.through(&self.activation)),
                None if self.activates(depth) => self.activation.forward(x),
                None => Ok(x),
            }
        })
    }

    fn written(&self, row: Expr, normed: impl Fn(&RowNorm, Expr) -> Result<Expr>) -> Result<Expr> {
        self.first()?;
        self.linears.iter().enumerate().try_fold(row, |row, (depth, linear)| {
            let row = self.norms.get(depth).into_iter().try_fold(row.through(linear), |row, norm| normed(norm, row))?;
            Ok(if self.activates(depth) { row.through(&self.activation) } else { row })
        })
    }

    fn activates(&self, depth: usize) -> bool {
        depth + 1 < self.linears.len() || self.activate_last
    }
}

/// A batch norm is no function of one row while it trains, and is refused then. [`RowNetwork::on_edges`] takes it.
impl RowMap for Mlp {
    fn map_row(&self, row: Expr) -> Expr {
        self.written(row, |norm, row| Ok(row.through(norm))).unwrap_or_else(Expr::from)
    }
}

/// Two linear layers, for a smooth activation between them, which only expressions have.
#[derive(Module, Debug)]
pub(crate) struct TwoLinears {
    pub first: Linear,
    pub second: Linear,
}

impl TwoLinears {
    pub fn around(&self, activation: fn(&Expr) -> Expr, row: Expr) -> Expr {
        activation(&row.through(&self.first)).through(&self.second)
    }
}
