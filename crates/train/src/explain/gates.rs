//! A score as a function of factors from 0 to 1, each on one thing that a model reads.

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_data::Targets;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, fallible};

use super::{ExplainConfig, Importance, masks::learned, score::Score};
use crate::to_host;

pub(super) const RANKING_STEPS: usize = 12;

pub(super) trait Factors {
    fn count(&self) -> usize;

    /// The score with each thing times its `factor`, and its derivatives in those.
    fn score(&self, factor: &dyn Fn(usize) -> f64) -> Result<(f64, Vec<f64>)>;

    /// For each thing, its mean derivative on the way from 0 to all of them.
    fn integrated(&self, steps: usize) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; self.count()];
        for step in (0..steps).filter(|_| self.count() > 0) {
            let (_, slopes) = self.score(&|_| (step as f64 + 0.5) / steps as f64)?;
            sums.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope / steps as f64);
        }
        Ok(sums)
    }

    fn masks(&self, loss: impl Fn(f64) -> [f64; 2]) -> Result<Vec<f64>> {
        learned(self.count(), |mask| {
            let (score, slopes) = self.score(&|at| mask[at])?;
            let [_, outer] = loss(score);
            Ok(slopes.into_iter().zip(mask).map(|(slope, kept)| outer * slope * kept * (1.0 - kept)).collect())
        })
    }
}

/// The score of `outputs`, and its derivatives in each of `leaves`. One that it does not depend on has none.
pub(super) fn slopes<const D: usize>(
    score: &Score,
    outputs: Tensor<2>,
    leaves: &[Option<Tensor<D>>],
) -> Result<(f64, Vec<Vec<f32>>)> {
    let (score, slopes) = score.of(&to_host(outputs.clone()), outputs.dims()[1]);
    if !DynTensor::from(outputs.clone()).is_tracked() {
        return Ok((score, Vec::new()));
    }
    let slopes = Tensor::from_data(TensorData::new(slopes, outputs.dims()), (&outputs.device(), outputs.dtype()));
    let gradients = fallible(|| (outputs * slopes).sum().backward())?;
    let of_leaf = |leaf: &Option<Tensor<D>>| {
        leaf.as_ref().and_then(|leaf| leaf.grad(&gradients)).map(to_host).unwrap_or_default()
    };
    Ok((score, leaves.iter().map(of_leaf).collect()))
}

/// A frozen model that takes a factor for each of `count` things, and then a 1, as one column on an autodiff `device`.
#[allow(
    missing_debug_implementations,
    missing_docs,
    reason = "it holds a closure, and the line above tells the fields"
)]
pub struct Gates<'g> {
    pub count: usize,
    pub device: &'g Device,
    pub forward: &'g dyn Fn(Tensor<2>) -> Result<Tensor<2>>,
}

impl Factors for (&Gates<'_>, &Score<'_>) {
    fn count(&self) -> usize {
        self.0.count
    }

    fn score(&self, factor: &dyn Fn(usize) -> f64) -> Result<(f64, Vec<f64>)> {
        let (gates, score) = *self;
        let factors = Vec::from_iter((0..gates.count).map(|at| factor(at) as f32).chain([1.0]));
        let leaf = Tensor::<2>::from_data(TensorData::new(factors, [gates.count + 1, 1]), gates.device).require_grad();
        let (score, slopes) = slopes(score, (gates.forward)(leaf.clone())?, &[Some(leaf)])?;
        Ok((
            score,
            slopes.concat().into_iter().map(f64::from).chain(std::iter::repeat(0.0)).take(gates.count).collect(),
        ))
    }
}

impl Gates<'_> {
    /// For `output` of the only row: its score with none of the things, and each one's importance.
    pub fn weigh(&self, output: usize, config: &ExplainConfig) -> Result<(f64, Vec<Importance>)> {
        config.check()?;
        let score = Score::Of { kind: config.kind, row: 0, output };
        let factors = (self, &score);
        let [bare, whole] = [factors.score(&|_| 0.0)?.0, factors.score(&|_| 1.0)?.0];
        let both = factors.integrated(config.steps)?.into_iter().zip(factors.masks(score.loss([bare, whole]))?);
        Ok((bare, both.map(|(gradient, mask)| Importance { gradient, mask }).collect()))
    }

    /// As [`feature_gains`](crate::feature_gains), for a row of outputs for each of `targets`.
    pub fn gains(&self, targets: &Targets) -> Result<Vec<f64>> {
        (self, &Score::Right { rows: &Vec::from_iter(0..targets.num_rows()), targets }).integrated(RANKING_STEPS)
    }
}
