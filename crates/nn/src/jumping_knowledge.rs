//! Xu et al., "Representation Learning on Graphs with Jumping Knowledge Networks", 2018.

use burn::tensor::activation::softmax;

use crate::{
    kit::*,
    math::{elementwise, map, side_by_side},
    recurrent::Cell,
    rowwise::weighted_sum,
};

/// How a [`JumpingKnowledge`] combines the layers' outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Jump {
    /// Side by side.
    Concat,
    /// The largest of each element.
    Max,
    /// A sum, weighted by the attention of an LSTM that reads them in both directions.
    Lstm {
        /// The width of each output.
        width: usize,
        /// The number of outputs.
        layers: usize,
    },
}

/// The settings of a [`JumpingKnowledge`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct JumpingKnowledgeConfig {
    /// How the outputs are combined.
    pub mode: Jump,
    /// The seed of the LSTM's weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl JumpingKnowledgeConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> JumpingKnowledge {
        let Jump::Lstm { width, layers } = self.mode else { return JumpingKnowledge { mode: self.mode, lstm: None } };
        let (mut random, hidden) = (Source::new(self.seed, device), layers * width / 2);
        let [upward, downward] =
            [(); 2].map(|()| Cell::new(Cell::LSTM_GATES, [width, hidden], true, &mut random, device));
        let lstm = LayerAttention { upward, downward, score: random.linear([2 * hidden, 1], true, device) };
        JumpingKnowledge { mode: self.mode, lstm: Some(lstm) }
    }
}

/// Combines the outputs of all layers of a network, so that each node can draw on the depth that suits it.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct JumpingKnowledge {
    #[module(skip)]
    mode: Jump,
    lstm: Option<LayerAttention>,
}

#[derive(Module, Debug)]
struct LayerAttention {
    upward: Cell,
    downward: Cell,
    score: Linear,
}

impl JumpingKnowledge {
    /// From at least one tensor with a row for each node to one. Only [`Jump::Concat`] takes different widths.
    pub fn forward(&self, outputs: &[Tensor<2>]) -> Result<Tensor<2>> {
        match &self.lstm {
            _ if outputs.is_empty() => Err(Error::Empty { op: "JumpingKnowledge", what: "output to combine" }),
            Some(lstm) => lstm.forward(outputs),
            None if self.mode == Jump::Max => elementwise(Reduce::Max, outputs.into()),
            None => side_by_side(outputs.iter().cloned()),
        }
    }
}

/// The LSTM's output after each of `inputs`.
fn read<'x>(cell: &Cell, inputs: impl Iterator<Item = &'x Tensor<2>>) -> Result<Vec<Tensor<2>>> {
    let mut state = None;
    let step = |x: &Tensor<2>| {
        let next = cell.lstm(x.clone(), state.take())?;
        Ok(state.insert(next)[0].clone())
    };
    inputs.map(step).collect()
}

impl LayerAttention {
    fn forward(&self, outputs: &[Tensor<2>]) -> Result<Tensor<2>> {
        let (upward, downward) = (read(&self.upward, outputs.iter())?, read(&self.downward, outputs.iter().rev())?);
        let score = |states: (Tensor<2>, Tensor<2>)| self.score.transform(side_by_side([states.0, states.1])?);
        let scores: Vec<Tensor<2>> =
            upward.into_iter().zip(downward.into_iter().rev()).map(score).collect::<Result<_>>()?;
        let weights = map(side_by_side(scores)?, |scores| softmax(scores, 1));
        weighted_sum(outputs, &edge(weights))
    }
}
