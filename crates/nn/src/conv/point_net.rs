//! Qi et al., "PointNet++: Deep Hierarchical Feature Learning on Point Sets in a Metric Space", 2017.

use crate::kit::*;

/// The settings of a [`PointNetConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct PointNetConvConfig {
    /// How a node's messages are combined.
    #[config(default = "Reduce::Max")]
    pub reduce: Reduce,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
}

impl PointNetConvConfig {
    /// Makes the layer around its networks. `local` reads a point's features and then its offset.
    pub fn init<M: RowNetwork>(&self, local: Option<M>, global: Option<M>) -> PointNetConv<M> {
        PointNetConv { local, global, reduce: self.reduce, add_self_loops: self.add_self_loops }
    }
}

/// `out[v] = global(max(local([x[u], p[u] - p[v]])))` over the edges `u -> v`, where `p` are the positions.
///
/// It reads only the sources' rows, which may have a width of 0.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct PointNetConv<M: Module = Mlp> {
    local: Option<M>,
    global: Option<M>,
    #[module(skip)]
    reduce: Reduce,
    add_self_loops: bool,
}

impl<M: RowNetwork> Layer for PointNetConv<M> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let (edges, [from, to]) = (input.looped(self.add_self_loops)?, input.positions()?);
        let row = src(input.sources(input.width())?.dense()?).concat(src(from) - dst(to));
        let message = self.local.iter().try_fold(row, |row, local| local.on_edges(row, &edges))?;
        let out = input.reduce_over(&edges, message, self.reduce)?;
        self.global.iter().try_fold(out, |out, global| global.transform(out))
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Positions
    }
}

shorthands!(PointNetConv<M: RowNetwork>: forward_with_positions);
