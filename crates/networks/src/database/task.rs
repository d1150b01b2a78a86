//! Training on batches of questions.

use burn::tensor::Tensor;
use embergraph_data::{Metric, Split};
use embergraph_error::Result;
use embergraph_sampling::key_of;
use embergraph_train::{
    Answers, Baseline, HeldOut, Metrics, Objective, Pass, Random, Supervised, Task, Truth, descent,
};
use rand::{SeedableRng, seq::SliceRandom};

use super::{DatabaseNetwork, inputs::Feeder, paths::spread, recipe::EPOCH_QUESTIONS, walk::Draw};

pub(super) struct QuestionTask<'t> {
    pub feeder: Feeder<'t>,
    pub split: &'t Split,
    pub objective: Objective,
    pub batch_size: usize,
    pub seed: u64,
    pub dropout: f64,
}

impl QuestionTask<'_> {
    fn outputs(&self, model: &DatabaseNetwork, questions: &[usize]) -> Result<(Tensor<2>, Truth)> {
        let members = model.in_batches(&self.feeder, questions, |inputs| model.of_members(inputs, None))?;
        Ok((model.with_offsets(model.mean_of(members)?), Truth::of_batch(&self.feeder.walker.data.targets, questions)?))
    }

    fn answers(&self, model: &DatabaseNetwork, questions: &[usize]) -> Result<Answers> {
        let (outputs, truth) = self.outputs(model, questions)?;
        truth.answers(outputs)
    }
}

impl Task<DatabaseNetwork> for QuestionTask<'_> {
    fn shuffled_items(&self) -> usize {
        0
    }

    fn train<'p>(&self, mut pass: Pass<'p, DatabaseNetwork>) -> Result<Pass<'p, DatabaseNetwork>> {
        let (seed, mut order) = (key_of(self.seed, pass.epoch), self.split.train.clone());
        order.shuffle(&mut Random::seed_from_u64(seed));
        order.truncate(EPOCH_QUESTIONS.max(self.batch_size));
        let batches = Vec::from_iter(order.chunks(self.batch_size));
        let draw = |at: usize| Draw { seed: key_of(seed, at), dropout: self.dropout };
        let inputs = |at: usize| batches.get(at).map(|batch| self.feeder.inputs(batch, draw(at))).transpose();
        let mut next = inputs(0)?;
        for (at, batch) in batches.iter().enumerate() {
            let (model, own) = (pass.model(), next.expect("there is such a batch"));
            let step = || {
                let of_members =
                    Vec::from_iter(batch.iter().flat_map(|&row| std::iter::repeat_n(row, model.num_members())));
                let truth = Truth::of_batch(&self.feeder.walker.data.targets, &of_members)?;
                descent(self.objective.loss(model.of_members(&own, None)?, &truth)?, model)
            };
            let (found, following) = rayon::join(step, || inputs(at + 1));
            (pass, next) = (pass.step(found?, batch.len() as f64 / order.len() as f64, batches.len(), 0)?, following?);
        }
        Ok(pass)
    }

    fn evaluate(&self, model: &DatabaseNetwork, part: HeldOut) -> Result<(f64, Metrics)> {
        let (outputs, truth) = self.outputs(model, [&self.split.val, &self.split.test][part as usize])?;
        self.objective.evaluate(outputs, &truth)
    }

    fn default_metric(&self) -> Metric {
        self.objective.default_metric
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(self.objective.baseline(&self.feeder.walker.data.targets.select(&self.split.test)?))
    }
}

impl Supervised<DatabaseNetwork> for QuestionTask<'_> {
    fn validation_answers(&self, model: &DatabaseNetwork) -> Result<Answers> {
        self.answers(model, &self.split.val)
    }

    fn all_answers(&self, model: &DatabaseNetwork) -> Result<[Answers; 3]> {
        let training = spread(&self.split.train, EPOCH_QUESTIONS);
        Ok([
            self.answers(model, &training)?,
            self.answers(model, &self.split.val)?,
            self.answers(model, &self.split.test)?,
        ])
    }
}
