//! Xu et al., "Representation Learning on Graphs with Jumping Knowledge Networks", 2018.

use burn::{
    config::Config,
    module::Module,
    nn::Linear,
    tensor::{Device, Tensor, activation::softmax},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::Reduce;

use crate::{
    RowNetwork,
    math::{elementwise, map, mul, side_by_side, widened},
    random::Source,
    recurrent::Cell,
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

impl LayerAttention {
    fn forward(&self, outputs: &[Tensor<2>]) -> Result<Tensor<2>> {
        let (upward, downward) = (self.upward.lstm(outputs.iter())?, self.downward.lstm(outputs.iter().rev())?);
        let score = |states: (Tensor<2>, Tensor<2>)| self.score.transform(side_by_side([states.0, states.1])?);
        let scores: Vec<Tensor<2>> =
            upward.into_iter().zip(downward.into_iter().rev()).map(score).collect::<Result<_>>()?;
        let weights = map(side_by_side(scores)?, |scores| softmax(scores, 1));
        if weights.dims()[0] == 0 {
            return Ok(outputs[0].clone());
        }
        let term = |(layer, x): (usize, &Tensor<2>)| {
            mul(x.clone(), widened(weights.clone().narrow(1, layer, 1), x.dims()[1])?)
        };
        elementwise(Reduce::Sum, outputs.iter().enumerate().map(term).collect::<Result<_>>()?)
    }
}
