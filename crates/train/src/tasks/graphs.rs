//! Classes, labels or values for whole graphs.

use burn::tensor::Tensor;
use embergraph_data::{GraphDataset, Squash};
use embergraph_error::{Error, Result};

use crate::{
    Baseline, Epoch, HeldOut, Metric, Metrics, Model, ModelInput, Task, TrainConfig, Trained, Watch, check_split,
    epochs_to,
    loss::{Objective, Truth},
    pass::Pass,
    tensors::check_outputs,
    train_task,
};

const DEFAULT_BATCH_SIZE: usize = 32;

struct Graphs<'d> {
    data: &'d GraphDataset,
    batch_size: usize,
    objective: Objective,
    training: Vec<usize>,
    /// Batched once, since they never change.
    held_out: [(Vec<ModelInput>, Truth); 2],
}

impl<M: Model> Task<M> for Graphs<'_> {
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
        let (batches, truth) = &self.held_out[part as usize];
        let of_batch = |input: &ModelInput| {
            let outputs = model.forward(input)?;
            check_outputs(&outputs, [input.graph.batch_size(), truth.targets.width()])?;
            Ok(outputs)
        };
        self.objective.evaluate(Tensor::cat(batches.iter().map(of_batch).collect::<Result<_>>()?, 0), truth)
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
    train_graphs_watched(model, (data, &[]), config, Watch { on_event: &mut epochs_to(on_epoch), checkpoint: None })
}

/// [`train_graphs`] with events, a checkpoint, and squashes for skewed values.
pub fn train_graphs_watched<M: Model>(
    model: M,
    (data, squashes): (&GraphDataset, &[Option<Squash>]),
    config: &TrainConfig,
    watch: Watch,
) -> Result<Trained<M>> {
    config.check()?;
    let (count, rows) = (data.graphs.len(), data.targets.num_rows());
    if count != rows {
        return Err(Error::shape("training", "the targets", &[count], &[rows]));
    }
    let (split, batch_size) = (data.split(config.seed), config.batch_size.unwrap_or(DEFAULT_BATCH_SIZE));
    check_split("graph", &split, count)?;
    let batched = |ids: &[usize]| -> Result<(Vec<ModelInput>, Truth)> {
        let batches = ids.chunks(batch_size).map(|batch| ModelInput::of_graphs(data, batch));
        Ok((batches.collect::<Result<_>>()?, Truth::of_batch(&data.targets, ids)?))
    };
    let held_out = [batched(&split.val)?, batched(&split.test)?];
    let objective = Objective::new(&data.targets.select(&split.train)?, &held_out[0].1.targets, squashes, data.metric);
    train_task(model, &Graphs { data, batch_size, objective, training: split.train, held_out }, config, watch)
}
