//! GatedGCN with edge updates: Dwivedi et al., "Benchmarking Graph Neural Networks", 2023.

use embergraph_kernels::Topology;

use crate::{
    kit::*,
    norm::{Norm, RowNorm, normed},
    rowwise::{as_edges, without_part},
};

/// The settings of a [`GatedGcnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GatedGcnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the edge features.
    pub d_edge: usize,
    /// The width of the nodes' and of the edges' output.
    pub d_output: usize,
    /// The chance that an element of the outputs is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether the outputs pass batch norms.
    #[config(default = true)]
    pub batch_norm: bool,
    /// Whether the inputs are added to the outputs, if all three widths are the same.
    #[config(default = true)]
    pub residual: bool,
    /// What follows the norms.
    #[config(default = "Activation::Relu")]
    pub activation: Activation,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GatedGcnConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> GatedGcnConv {
        let mut random = Source::new(self.seed, device);
        let mut linear = |from: usize| random.linear([from, self.d_output], true, device);
        GatedGcnConv {
            root: linear(self.d_input),
            value: linear(self.d_input),
            gate_src: linear(self.d_input),
            gate_dst: linear(self.d_input),
            gate_edge: linear(self.d_edge),
            node_norm: Norm::Batch.init(self.d_output, device),
            edge_norm: Norm::Batch.init(self.d_output, device),
            dropout: random.dropout(self.dropout).init(device),
            activation: self.activation,
            batch_norm: self.batch_norm,
            residual: self.residual && [self.d_input, self.d_edge] == [self.d_output; 2],
        }
    }
}

/// With `z = gate_src(x[u]) + gate_dst(x[v]) + gate_edge(features[u, v])`, a node gets
/// `root(x[v]) + sum(sigmoid(z) * value(x[u])) / (sum(sigmoid(z)) + 1e-6)` over the edges `u -> v`, and an edge gets
/// `z`. Each then passes a batch norm and the activation, and its input is added. It is DGL's `GatedGCNConv`.
///
/// [`Self::forward`] gives both, and [`Layer::apply`] the nodes alone.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "GatedGCNConv")]
pub struct GatedGcnConv {
    root: Linear,
    value: Linear,
    gate_src: Linear,
    gate_dst: Linear,
    gate_edge: Linear,
    /// Both are also there without `batch_norm`, as in the checkpoints of DGL.
    node_norm: Option<RowNorm>,
    edge_norm: Option<RowNorm>,
    dropout: FusedDropout,
    #[module(skip)]
    activation: Activation,
    batch_norm: bool,
    residual: bool,
}

impl GatedGcnConv {
    /// From `[nodes, d_input]` and `[edges, d_edge]` to `[nodes, d_output]` and `[edges, d_output]`.
    pub fn forward<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Tensor<2>,
    ) -> Result<(Tensor<2>, Tensor<2>)> {
        let input = Inputs::new(graph, x)?.with_features(features.clone()).named::<Self>();
        let (nodes, z) = self.nodes(&input).map_err(without_part)?;
        Ok((nodes, self.finished(z, features, &self.edge_norm, &input.hop).map_err(without_part)?))
    }

    /// Their output, and `z`.
    fn nodes(&self, input: &Inputs) -> Result<(Tensor<2>, Expr)> {
        let ([u, v], features) = (input.ends([d_input(&self.root); 2])?, input.features(d_input(&self.gate_edge))?);
        let z =
            src(&u).through(&self.gate_src) + dst(&v).through(&self.gate_dst) + edge(features).through(&self.gate_edge);
        let sums = [z.sigmoid() * src(u).through(&self.value), z.sigmoid()].map(|term| term.over_edges(Reduce::Sum));
        let means: Tensor<2> = (&sums[0] / (&sums[1] + 1e-6)).reduce(input, Reduce::Mean)?;
        let out = add(means, self.root.transform(v.clone())?)?;
        Ok((self.finished(edge(out), v, &self.node_norm, &as_edges(input.hop.num_dst())?)?, z))
    }

    fn finished(&self, row: Expr, before: Tensor<2>, norm: &Option<RowNorm>, rows: &Topology) -> Result<Tensor<2>> {
        let row = normed(norm.as_ref().filter(|_| self.batch_norm), row, rows)?.activate(self.activation);
        if self.residual { row + edge(before) } else { row }.through(&self.dropout).per_edge(rows)
    }
}

impl Layer for GatedGcnConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        Ok(self.nodes(input)?.0)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}
