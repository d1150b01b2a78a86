//! From what the last layer gives to the values that are predicted.

use burn::tensor::{Tensor, TensorData};
use embergraph_data::{Metric, Squash, TargetKind, Targets};
use embergraph_tensor::DynTensor;
use embergraph_train::{known_values, where_squashed};
use serde::{Deserialize, Serialize};

/// Beyond this, `sinh` leaves the range of an f32 too little room for a scale.
const LARGEST_SQUASHED: f64 = 40.0;

/// Each is empty, or has an entry for each output.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scale {
    /// For values with a long tail. The layers give the squashed value.
    pub squashes: Vec<Option<Squash>>,
    /// Whether no training value was below 0.
    never_negative: Vec<bool>,
    /// What is added to each class's logit, so that a rare one is predicted.
    pub offsets: Vec<f32>,
}

pub(crate) fn row_like(x: &Tensor<2>, values: Vec<f32>) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, [1, x.dims()[1]]), (&x.device(), x.dtype()))
}

impl Scale {
    /// A squash aims at the median, so there is none where `metric` asks for the mean.
    pub fn of(training: &Targets, metric: Option<Metric>) -> Self {
        let columns = (0..training.width()).filter(|_| training.kind() == TargetKind::Values);
        let of_column = |column: usize| {
            let values = known_values(training, column);
            (
                Squash::fit(&values).filter(|_| !matches!(metric, Some(Metric::Rmse | Metric::R2))),
                values.iter().all(|&value| value >= 0.0),
            )
        };
        let (squashes, never_negative) = columns.map(of_column).unzip();
        Self { squashes, never_negative, offsets: Vec::new() }
    }

    pub fn fits(&self, outputs: usize) -> bool {
        [self.squashes.len(), self.never_negative.len(), self.offsets.len()]
            .iter()
            .all(|length| [0, outputs].contains(length))
    }

    /// `factor` comes before the offsets.
    pub fn apply(&self, x: Tensor<2>, factor: Option<f32>) -> Tensor<2> {
        if x.dims()[0] == 0 {
            return x;
        }
        let unsquashed = |x: Tensor<2>, [center, scale]: [Tensor<2>; 2]| {
            x.clamp(-LARGEST_SQUASHED, LARGEST_SQUASHED).sinh() * scale + center
        };
        let mut x = where_squashed(x, &self.squashes, unsquashed);
        // In training, a value that is cut off would get no gradient to bring it back.
        if self.never_negative.contains(&true) && !DynTensor::from(x.clone()).is_tracked() {
            let least = self.never_negative.iter().map(|&is_it| if is_it { 0.0 } else { f32::MIN }).collect();
            let least = row_like(&x, least).expand(x.dims());
            x = x.clone().mask_where(x.lower(least.clone()), least);
        }
        let x = factor.into_iter().fold(x, Tensor::mul_scalar);
        if self.offsets.is_empty() { x } else { row_like(&x, self.offsets.clone()) + x }
    }
}
