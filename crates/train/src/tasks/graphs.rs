//! Classes, labels or values for whole graphs.

use burn::tensor::Tensor;
use embergraph_data::{GraphDataset, Squash};
use embergraph_error::{Error, Result};

use crate::{
    Answers, Baseline, Epoch, HeldOut, Metric, Metrics, Model, ModelInput, Supervised, Task, TrainConfig, Trained,
    Watch, check_for_batches, check_split, epochs_to,
    loss::{Objective, Truth},
    pass::Pass,
    tensors::check_outputs,
    train_task,
};

const DEFAULT_BATCH_SIZE: usize = 32;

type Batched = (Vec<ModelInput>, Truth);

fn batched(data: &GraphDataset, ids: &[usize], batch_size: usize) -> Result<Batched> {
    let batches = ids.chunks(batch_size).map(|batch| ModelInput::of_graphs(data, batch));
    Ok((batches.collect::<Result<_>>()?, Truth::of_batch(&data.targets, ids)?))
}

fn outputs(model: &impl Model, (batches, truth): &Batched) -> Result<Tensor<2>> {
    let of_batch = |input: &ModelInput| {
        let outputs = model.forward(input)?;
        check_outputs(&outputs, [input.graph.batch_size(), truth.targets.width()])?;
        Ok(outputs)
    };
    Ok(Tensor::cat(batches.iter().map(of_batch).collect::<Result<_>>()?, 0))
}

fn answers(model: &impl Model, part: &Batched) -> Result<Answers> {
    part.1.answers(outputs(model, part)?)
}

/// Shuffled batches of whole graphs.
#[derive(Debug)]
pub struct GraphTask<'d> {
    data: &'d GraphDataset,
    batch_size: usize,
    objective: Objective,
    training: Vec<usize>,
    /// Batched once, since they never change.
    held_out: [Batched; 2],
}

impl<'d> GraphTask<'d> {
    /// `squashes` are for skewed values.
    pub fn new(data: &'d GraphDataset, squashes: &[Option<Squash>], config: &TrainConfig) -> Result<Self> {
        check_for_batches(config)?;
        let (count, rows) = (data.graphs.len(), data.targets.num_rows());
        if count != rows {
            return Err(Error::shape("training", "the targets", &[count], &[rows]));
        }
        let (split, batch_size) = (data.split(config.seed), config.batch_size.unwrap_or(DEFAULT_BATCH_SIZE));
        check_split("graph", &split, count)?;
        let held_out = [batched(data, &split.val, batch_size)?, batched(data, &split.test, batch_size)?];
        let objective =
            Objective::new(&data.targets.select(&split.train)?, &held_out[0].1.targets, squashes, data.metric);
        Ok(Self { data, batch_size, objective, training: split.train, held_out })
    }
}

impl<M: Model> Supervised<M> for GraphTask<'_> {
    fn validation_answers(&self, model: &M) -> Result<Answers> {
        answers(model, &self.held_out[0])
    }

    fn all_answers(&self, model: &M) -> Result<[Answers; 3]> {
        let training = answers(model, &batched(self.data, &self.training, self.batch_size)?)?;
        Ok([training, answers(model, &self.held_out[0])?, answers(model, &self.held_out[1])?])
    }
}

impl<M: Model> Task<M> for GraphTask<'_> {
    fn shuffled_items(&self) -> usize {
        self.training.len()
    }

    fn train<'p>(&self, pass: Pass<'p, M>) -> Result<Pass<'p, M>> {
        pass.over_batches(self.batch_size, |model, batch, _| {
            let ids: Vec<usize> = batch.iter().map(|&position| self.training[position]).collect();
            let outputs = model.forward(&ModelInput::of_graphs(self.data, &ids)?.for_training())?;
            self.objective.loss(outputs, &Truth::of_batch(&self.data.targets, &ids)?)
        })
    }

    fn evaluate(&self, model: &M, part: HeldOut) -> Result<(f64, Metrics)> {
        let part = &self.held_out[part as usize];
        self.objective.evaluate(outputs(model, part)?, &part.1)
    }

    fn default_metric(&self) -> Metric {
        self.objective.default_metric
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(self.objective.baseline(&self.held_out[1].1.targets))
    }
}

/// Trains `model` on shuffled mini-batches of graphs, and calls `on_epoch` after each epoch.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a bad config, [`Split`](embergraph_error::Error::Split) for an
/// empty part or an overlap, and [`Diverged`](embergraph_error::Error::Diverged) for a loss that is no longer finite.
/// [`Shape`](embergraph_error::Error::Shape) for an output that does not fit the targets, and whatever the model returns.
pub fn train_graphs<M: Model>(
    model: M,
    data: &GraphDataset,
    config: &TrainConfig,
    on_epoch: impl FnMut(&Epoch),
) -> Result<Trained<M>> {
    let task = GraphTask::new(data, &[], config)?;
    train_task(model, &task, config, Watch { on_event: &mut epochs_to(on_epoch), checkpoint: None })
}
