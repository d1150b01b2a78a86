//! From a row for each node to a row for each graph of a batch.

use embergraph_graph_core::Graph;

use crate::{kit::*, rowwise::without_part};

/// The sum, mean, maximum or minimum of each graph's nodes: from `[nodes, width]` to
/// `[graphs, width]`. A graph without nodes gets 0.
///
/// # Errors
/// Those of [every layer](crate#errors).
pub fn global_pool(graph: &Graph, reduce: Reduce, x: Tensor<2>) -> Result<Tensor<2>> {
    graph.readout_nodes()?.reduce(reduce, x)
}

/// `out = sum(softmax(gate(x)) * value(x))` over each graph's nodes, after Li et al., "Gated Graph
/// Sequence Neural Networks", 2016.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct AttentionPool<M: Module = Mlp> {
    gate: M,
    value: Option<M>,
}

impl<M: RowNetwork> AttentionPool<M> {
    /// `gate` gives each node one score, or one for each column of the values. Without `value`, the
    /// values are the input.
    pub fn new(gate: M, value: Option<M>) -> Self {
        Self { gate, value }
    }

    /// From `[nodes, d_input]` to a row for each graph.
    pub fn forward(&self, graph: &Graph, x: Tensor<2>) -> Result<Tensor<2>> {
        Ok(self.forward_with_attention(graph, x)?.0)
    }

    /// The output, and the weights with a row for each node.
    pub fn forward_with_attention(&self, graph: &Graph, x: Tensor<2>) -> Result<(Tensor<2>, Tensor<2>)> {
        let readout = graph.readout_nodes()?;
        let weights = readout.softmax(self.gate.transform(x.clone())?)?;
        let values = self.value.iter().try_fold(x, |x, value| value.transform(x))?;
        if weights.dims()[1] != 1 {
            ops::check_shape("AttentionPool", "the tensor of scores", &weights.clone().into(), &values.dims())?;
        }
        Ok(((edge(values) * edge(&weights)).reduce(&readout, Reduce::Sum).map_err(without_part)?, weights))
    }
}
