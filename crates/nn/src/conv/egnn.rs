//! Satorras, Hoogeboom and Welling, "E(n) Equivariant Graph Neural Networks", 2021.

use crate::{
    kit::*,
    math::columns,
    mlp::TwoLinears,
    rowwise::{is_positive, length, without_part},
};

/// The settings of an [`EgnnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct EgnnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of a message, and of the hidden layers.
    pub hidden: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl EgnnConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> EgnnConv {
        let (mut random, hidden) = (Source::new(self.seed, device), self.hidden);
        let mut network = |from: usize, to: usize, bias: bool| TwoLinears {
            first: random.linear([from, hidden], true, device),
            second: random.linear([hidden, to], bias, device),
        };
        EgnnConv {
            message: network(2 * self.d_input + 1 + self.d_edge.unwrap_or(0), hidden, true),
            node: network(self.d_input + hidden, self.d_output, true),
            step: network(hidden, 1, false),
            d_input: self.d_input,
            d_edge: self.d_edge,
        }
    }
}

/// With `r = p[u] - p[v]` for the positions `p`, and `m = message([x[u], x[v], |r|², features[u, v]])`, a node gets
/// `node([x[v], sum(m)])` over the edges `u -> v`, and moves by `mean(step(m) * r / |r|)`. Turning, mirroring or
/// shifting the positions does the same to the new ones, and leaves the rows as they were. It is DGL's `EGNNConv`, and
/// two points in one place do not move each other.
///
/// [`Self::forward`] gives both, and [`Layer::apply`] the rows alone.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "EGNNConv")]
pub struct EgnnConv {
    message: TwoLinears,
    node: TwoLinears,
    step: TwoLinears,
    d_input: usize,
    d_edge: Option<usize>,
}

impl EgnnConv {
    /// From `[nodes, d_input]` and `[nodes, dimensions]` to `[nodes, d_output]` and the new positions.
    pub fn forward<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        positions: impl LayerInput,
        features: Option<Tensor<2>>,
    ) -> Result<(Tensor<2>, Tensor<2>)> {
        let input = Inputs::new(graph, x)?.with_positions(positions).with_features(features).named::<Self>();
        let ([u, v], [from, to]) = (input.ends([self.d_input; 2])?, input.positions()?);
        let offset = src(from) - dst(&to);
        let message = self.message(&input, [&u, &v], &offset)?;
        let direction = &offset * (is_positive(&offset.dot(&offset)) / length(&offset, to.dtype()));
        let moves = (direction * self.step.around(Expr::silu, message.clone())).over_edges(Reduce::Mean);
        let both = input.gathered(&message, Reduce::Sum, &v)?.concat(moves);
        let (both, hidden): (Tensor<2>, _) =
            (both.reduce(&input, Reduce::Mean).map_err(without_part)?, d_input(&self.step.first));
        let moved = add(columns(both.clone(), hidden..both.dims()[1]), to)?;
        Ok((self.updated(v, columns(both, 0..hidden))?, moved))
    }

    fn message(&self, input: &Inputs, [u, v]: [&Tensor<2>; 2], offset: &Expr) -> Result<Expr> {
        let own = input
            .features_as_set(self.d_edge)?
            .into_iter()
            .fold(offset.dot(offset), |row, rows| row.concat(edge(rows)));
        Ok(self.message.around(Expr::silu, src(u).concat(dst(v)).concat(own)).silu())
    }

    fn updated(&self, own: Tensor<2>, sums: Tensor<2>) -> Result<Tensor<2>> {
        per_row(own.dims()[0], self.node.around(Expr::silu, edge(own).concat(edge(sums))))
    }
}

impl Layer for EgnnConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], [from, to]) = (input.ends([self.d_input; 2])?, input.positions()?);
        let sums = input.reduce(self.message(input, [&u, &v], &(src(from) - dst(to)))?, Reduce::Sum)?;
        self.updated(v, sums)
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Positions | Extra::Features)
    }
}
