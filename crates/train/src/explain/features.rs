//! A model's score as its features are turned down.

use burn::tensor::{Tensor, TensorData};
use embergraph_error::Result;

use super::{
    gates::{Factors, slopes},
    score::Score,
};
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
}

impl<M: Model> Factors for Scaling<'_, M> {
    fn count(&self) -> usize {
        self.columns.len()
    }

    fn score(&self, factor: &dyn Fn(usize) -> f64) -> Result<(f64, Vec<f64>)> {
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
        let (score, slopes) = slopes(self.score, self.model.forward(&input)?, &leaves)?;
        let mut of_columns = vec![0.0; self.columns.len()];
        for (slopes, values) in slopes.into_iter().zip(&self.values) {
            for (slope, &(value, at)) in slopes.into_iter().zip(values) {
                of_columns[at as usize] += f64::from(slope * value);
            }
        }
        Ok((score, of_columns))
    }
}
