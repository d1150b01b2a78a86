//! Zhao et al., "Point Transformer", 2021.

use crate::kit::*;

/// The settings of a [`PointTransformerConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct PointTransformerConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl PointTransformerConvConfig {
    /// Makes the layer, with a linear map of offsets in three dimensions.
    pub fn init(&self, device: &Device) -> PointTransformerConv {
        let position = MlpConfig::new(vec![3, self.d_output]).with_seed(self.seed.map(|seed| !seed));
        self.init_with(position.init(device), None, device)
    }

    /// Makes the layer around networks that end in `d_output`: one for the offsets, and perhaps one for the scores.
    pub fn init_with<M: RowNetwork>(
        &self,
        position: M,
        attention: Option<M>,
        device: &Device,
    ) -> PointTransformerConv<M> {
        let mut random = Source::new(self.seed, device);
        let mut linear = |from: usize| random.linear([from, self.d_output], false, device);
        PointTransformerConv {
            position,
            attention,
            value: linear(self.d_input),
            key: linear(self.d_input),
            query: linear(self.d_dst.unwrap_or(self.d_input)),
            add_self_loops: self.add_self_loops,
        }
    }
}

/// `out[v] = sum(a * (value(x[u]) + d))` over the edges `u -> v`, where `d = position(p[v] - p[u])` for the positions
/// `p`, and `a` is for each column the softmax of `attention(query(x[v]) - key(x[u]) + d)`.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct PointTransformerConv<M: Module = Mlp> {
    position: M,
    attention: Option<M>,
    value: Linear,
    key: Linear,
    query: Linear,
    add_self_loops: bool,
}

impl<M: RowNetwork> Layer for PointTransformerConv<M> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let (edges, [from, to]) = (input.looped(self.add_self_loops)?, input.positions()?);
        let [u, v] = input.rows([&self.key, &self.query].map(d_input))?;
        let offset = self.position.on_edges(dst(to) - src(from), &edges)?;
        let scores = dst(v.through(&self.query)?) - src(u.through(&self.key)?) + &offset;
        let scores = self.attention.iter().try_fold(scores, |scores, network| network.on_edges(scores, &edges))?;
        (scores.softmax() * (src(u.through(&self.value)?) + offset)).reduce(&edges, Reduce::Sum)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Positions
    }
}

shorthands!(PointTransformerConv<M: RowNetwork>: forward_with_positions);
