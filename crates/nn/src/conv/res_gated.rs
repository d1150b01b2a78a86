//! Bresson and Laurent, "Residual Gated Graph ConvNets", 2017.

use crate::{kit::*, rows::Rows};

/// The settings of a [`ResGatedConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct ResGatedConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// Whether a bias is added to the output.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl ResGatedConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> ResGatedConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        let mut linear =
            |d_node: usize| random.linear([d_node + self.d_edge.unwrap_or(0), self.d_output], true, device);
        ResGatedConv {
            gate_dst: linear(d_dst),
            gate_src: linear(self.d_input),
            value: linear(self.d_input),
            root: self.root_weight.then(|| random.linear([d_dst, self.d_output], false, device)),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            widths: [self.d_input, d_dst],
            d_edge: self.d_edge,
        }
    }
}

/// `out[v] = root(x[v]) + bias + sum(sigmoid(gate_dst(x[v]) + gate_src(x[u])) * value(x[u]))` over
/// the edges `u -> v`. Edge features join the inputs of the gates and of `value`.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct ResGatedConv {
    gate_dst: Linear,
    gate_src: Linear,
    value: Linear,
    root: Option<Linear>,
    bias: Option<Param<Tensor<1>>>,
    widths: [usize; 2],
    d_edge: Option<usize>,
}

/// `linear` of the rows at one `end` beside the edge's features. The rows are multiplied here, where sparse ones stay so.
fn projected(linear: &Linear, end: fn(Tensor<2>) -> Expr, rows: &Rows, features: &Option<Tensor<2>>) -> Result<Expr> {
    let Some(features) = features else { return rows.through(linear).map(end) };
    let mut parts = ops::rows::split(linear.weight.val().into(), &[rows.shape()[1], features.dims()[1]])?;
    Ok(end(with_bias(rows.times(parts.remove(0).typed()?)?, &linear.bias)?) + edge(features).matmul(parts.remove(0)))
}

impl Layer for ResGatedConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], features) = (input.rows(self.widths)?, &input.features_as_set(self.d_edge)?);
        let gate = projected(&self.gate_src, src, &u, features)? + projected(&self.gate_dst, dst, &v, features)?;
        let out = input.reduce(gate.sigmoid() * projected(&self.value, src, &u, features)?, Reduce::Sum)?;
        let mut root = self.root.iter().filter(|_| input.keeps_own_row);
        with_bias(root.try_fold(out, |out, root| add(out, v.through(root)?))?, &self.bias)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(ResGatedConv: forward, forward_with_edges);
