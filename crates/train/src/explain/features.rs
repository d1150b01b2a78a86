//! A model's score as its features are turned down.

use burn::tensor::{Tensor, TensorData};
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, fallible};

use super::{masks::learned, score::Score};
use crate::{Model, ModelInput, to_host};

pub(super) struct Scaling<'s, M> {
    /// Frozen on the autodiff device.
    model: M,
    input: ModelInput,
    score: &'s Score<'s>,
    /// The features that are not all 0, ascending. Known labels are the one behind the last.
    pub columns: Vec<usize>,
    /// Those of the features and of the known labels, each with its position among `columns`.
    values: [Vec<(f32, u32)>; 2],
}

impl<'s, M: Model> Scaling<'s, M> {
    pub fn new(model: &M, input: &ModelInput, score: &'s Score<'s>) -> Self {
        let width = input.num_features() as u32;
        let features = match &input.sparse_features {
            Some(matrix) => to_host(matrix.values()).into_iter().zip(matrix.coo().1.iter().copied()).collect(),
            None => Vec::from_iter(to_host(input.features.clone()).into_iter().zip((0..width).cycle())),
        };
        let labels = input.known_labels.clone().map(to_host).into_iter().flatten().map(|value| (value, width));
        let mut values = [features, labels.collect()];
        let mut columns = Vec::from_iter(values.iter().flatten().filter(|it| it.0 != 0.0).map(|it| it.1 as usize));
        columns.sort_unstable();
        columns.dedup();
        for (_, column) in values.iter_mut().flatten() {
            *column = columns.binary_search(&(*column as usize)).unwrap_or(0) as u32;
        }
        Self { model: model.clone().train().freeze(), input: input.clone().for_training(), score, columns, values }
    }

    /// The score with each column times its `factor`, and its derivatives in those.
    pub fn score(&self, factor: &dyn Fn(usize) -> f64) -> Result<(f64, Vec<f64>)> {
        let (mut input, like) = (self.input.clone(), &self.input.features);
        let leaves = self.values.each_ref().map(|values| {
            (!values.is_empty() && !self.columns.is_empty()).then(|| {
                let scaled = Vec::from_iter(values.iter().map(|&(value, at)| value * factor(at as usize) as f32));
                Tensor::<1>::from_data(TensorData::new(scaled, [values.len()]), (&like.device(), like.dtype()))
                    .require_grad()
            })
        });
        match (leaves[0].clone(), &mut input.sparse_features) {
            (Some(values), Some(matrix)) => *matrix = matrix.with_values(values)?,
            (Some(values), None) => input.features = values.reshape(like.dims()),
            (None, _) => {}
        }
        if let (Some(values), Some(labels)) = (leaves[1].clone(), &mut input.known_labels) {
            *labels = values.reshape(labels.dims());
        }
        let outputs = self.model.forward(&input)?;
        let (score, slopes) = self.score.of(&to_host(outputs.clone()), outputs.dims()[1]);
        let mut of_columns = vec![0.0; self.columns.len()];
        if DynTensor::from(outputs.clone()).is_tracked() {
            let slopes =
                Tensor::from_data(TensorData::new(slopes, outputs.dims()), (&outputs.device(), outputs.dtype()));
            let gradients = fallible(|| (outputs * slopes).sum().backward())?;
            for (leaf, values) in leaves.iter().zip(&self.values) {
                let slopes = leaf.as_ref().and_then(|leaf| leaf.grad(&gradients)).map(to_host).into_iter().flatten();
                slopes
                    .zip(values)
                    .for_each(|(slope, &(value, at))| of_columns[at as usize] += f64::from(slope * value));
            }
        }
        Ok((score, of_columns))
    }

    /// For each column, its mean derivative on the way from 0 to all of them.
    pub fn integrated(&self, steps: usize) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; self.columns.len()];
        for step in (0..steps).filter(|_| !self.columns.is_empty()) {
            let (_, slopes) = self.score(&|_| (step as f64 + 0.5) / steps as f64)?;
            sums.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope / steps as f64);
        }
        Ok(sums)
    }

    pub fn masks(&self, loss: impl Fn(f64) -> [f64; 2]) -> Result<Vec<f64>> {
        learned(self.columns.len(), |mask| {
            let (score, slopes) = self.score(&|at| mask[at])?;
            let [_, outer] = loss(score);
            Ok(slopes.into_iter().zip(mask).map(|(slope, kept)| outer * slope * kept * (1.0 - kept)).collect())
        })
    }
}
