//! Vinyals, Bengio and Kudlur, "Order Matters: Sequence to Sequence for Sets", 2016.

use embergraph_graph_core::Graph;

use crate::{
    kit::*,
    math::{filled, side_by_side},
    recurrent::Cell,
    rows::Rows,
};

/// The settings of a [`Set2Set`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct Set2SetConfig {
    /// The width of the input.
    pub d_input: usize,
    /// How often it reads the nodes.
    pub steps: usize,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl Set2SetConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> Set2Set {
        let (mut random, widths) = (Source::new(self.seed, device), [2 * self.d_input, self.d_input]);
        Set2Set {
            cell: Cell::new(Cell::LSTM_GATES, widths, true, &mut random, device),
            steps: self.steps,
            d_input: self.d_input,
        }
    }
}

/// Repeats `q = lstm(out)` and `out = [q, sum(softmax(x · q) * x)]` over each graph's nodes, from zeros.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct Set2Set {
    cell: Cell,
    steps: usize,
    d_input: usize,
}

impl Set2Set {
    /// From `[nodes, d_input]` to `[graphs, 2 * d_input]`.
    pub fn forward(&self, graph: &Graph, x: Tensor<2>) -> Result<Tensor<2>> {
        let x = Rows::Dense(x).checked("Set2Set", "the input", [graph.num_nodes(), self.d_input])?.dense()?;
        let (readout, mut state) = (graph.readout_nodes()?, None);
        (0..self.steps).try_fold(filled(&x, [graph.batch_size(), 2 * self.d_input], 0.0)?, |out, _| {
            let next = self.cell.lstm(out, state.take())?;
            let [query, _] = state.insert(next);
            let read = (edge(&x).dot(dst(&*query)).softmax() * edge(&x)).reduce(&readout, Reduce::Sum)?;
            side_by_side([query.clone(), read])
        })
    }
}
