//! Running a trained network on questions about a database, which may have grown since.

use std::path::Path;

use burn::{module::Module, tensor::Tensor};
use embergraph_data::{Checksums, DatabaseDataset, Names};
use embergraph_error::{Error, Result};
use embergraph_train::to_host;

use super::{
    DatabaseNetwork,
    inputs::{Feeder, Inputs},
    walk::{Step, Walker},
};
use crate::{
    Embeddings, Predictions,
    predict::{held_out::write_splits, predictions::check_finite},
    scale::row_like,
};

/// The questions that go through the network at once.
const BATCH_SIZE: usize = 256;

/// Each question as `key @ time`.
fn ids(data: &DatabaseDataset) -> Names {
    data.keys[0].1.iter().zip(data.keys[1].1.iter()).map(|(key, time)| format!("{key} @ {time}")).collect()
}

/// Writes each question's key and time, and the column `split`, as [`save_splits`](crate::save_splits) does.
///
/// # Errors
/// [`Write`](Error::Write) for a file that the system refuses.
pub fn save_question_split(path: impl AsRef<Path>, data: &DatabaseDataset) -> Result<()> {
    let keys = data.keys.iter().map(|(name, cells)| (&**name, cells)).collect();
    write_splits(path.as_ref(), keys, data.rows.len(), data.split.as_slice())
}

impl DatabaseNetwork {
    pub(super) fn in_batches(
        &self,
        feeder: &Feeder,
        questions: &[usize],
        run: impl Fn(&Inputs) -> Result<Tensor<2>> + Sync,
    ) -> Result<Tensor<2>> {
        let mut batches = questions.chunks(BATCH_SIZE).map(|batch| feeder.inputs(batch, self.draw()));
        let (mut next, mut outputs) = (batches.next(), Vec::new());
        while let Some(inputs) = next {
            let (own, following) = rayon::join(|| run(&inputs?), || batches.next());
            outputs.push(own?);
            next = following;
        }
        Ok(Tensor::cat(outputs, 0))
    }

    pub(super) fn with_offsets(&self, outputs: Tensor<2>) -> Tensor<2> {
        let offsets = &self.config.scale.offsets;
        if offsets.is_empty() { outputs } else { row_like(&outputs, offsets.clone()) + outputs }
    }

    /// Calls `run` with what makes its inputs from `data`.
    pub(super) fn fed<T>(&self, data: &DatabaseDataset, run: impl FnOnce(&Feeder) -> Result<T>) -> Result<T> {
        let (plan, data) = (&self.config.plan, self.earlier.with_those_of(data).shown_in(data)?);
        let walker = Walker::new(&data, plan.strategy);
        let feeder = Feeder::new(&walker, plan)?;
        let references = data.database.references();
        let fits = |(path, step): (usize, &Step)| {
            let ends = [plan.tables[step.parent], plan.tables[path + 1]];
            references
                .get(step.reference)
                .is_some_and(|it| ends == if step.fanout.is_some() { [it.to, it.from] } else { [it.from, it.to] })
        };
        let has_features = |(path, scales): (usize, &Vec<(usize, f32, f32)>)| {
            let width = feeder.abouts(path).len();
            scales.iter().all(|scale| scale.0 < width)
        };
        let is_whole = !data.rows.is_empty() && data.times.len() == data.rows.len() && data.entity == plan.tables[0];
        match is_whole && plan.steps.iter().enumerate().all(fits) && plan.scales.iter().enumerate().all(has_features) {
            true => run(&feeder),
            false => {
                Err(Error::unsuited("the database", "of other references than the model's", "read with its encoding"))
            }
        }
    }

    pub(super) fn predictions(&self, feeder: &Feeder, questions: &[usize]) -> Result<Predictions> {
        let (config, network) = (&*self.config, self.valid());
        let members = network.in_batches(feeder, questions, |inputs| network.of_members(inputs, None))?;
        let outputs = to_host(self.with_offsets(self.mean_of(members.clone())?));
        let mut predictions =
            Predictions::new(config.kind, config.class_names.clone(), outputs, config.scale.offsets.clone());
        if config.recipe.ensemble.is_some_and(|count| count > 1) {
            let calibrated = to_host(members * config.factor.unwrap_or(1.0));
            let rows = calibrated.chunks(config.members * predictions.width);
            let spreads = rows.flat_map(|row| predictions.spread_of(row.chunks(predictions.width).map(Vec::from)));
            predictions.spreads = Some(spreads.collect());
        }
        Ok(predictions)
    }

    /// A prediction for each question. It depends on the rows from before that question's time, and on no other row or
    /// question, to the last bit. Labels in `data` are inputs only for a network that was trained with a horizon.
    pub fn predict(&self, data: &DatabaseDataset) -> Result<Predictions> {
        let own = self.fed(data, |feeder| self.predictions(feeder, &Vec::from_iter(0..data.rows.len())))?;
        let (ids, is_training_data) = (ids(data), data.fingerprint() == self.config.fingerprint);
        check_finite(&own.outputs, own.width, &ids)?;
        let split = data.split.clone().filter(|_| is_training_data);
        Ok(Predictions { ids, ends: data.keys.to_vec(), split, ..own }.with_truth(&data.targets, &data.class_names))
    }

    /// A vector for each question: what the last layer of the first network gets. Its id is `key @ time`.
    pub fn embed(&self, data: &DatabaseDataset) -> Result<Embeddings> {
        let (network, width) = (self.valid(), self.config.recipe.hidden);
        let first = |inputs: &Inputs| Ok(network.states(inputs, None)?.narrow(1, 0, width));
        let vectors =
            self.fed(data, |feeder| network.in_batches(feeder, &Vec::from_iter(0..data.rows.len()), first))?;
        Ok(Embeddings { ids: ids(data), width, values: to_host(vectors) })
    }
}
