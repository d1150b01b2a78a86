//! Classes, labels or values for the nodes of one graph.

use embergraph_data::{NodeDataset, Squash};
use embergraph_error::{Error, Result};

use crate::{
    Baseline, Epoch, HeldOut, Metric, Metrics, Model, ModelInput, Task, TrainConfig, Trained, Watch, check_split,
    epochs_to,
    loss::{Objective, Truth},
    pass::Pass,
    train_task,
};

struct Nodes {
    objective: Objective,
    training: (ModelInput, Truth),
    held_out: [(ModelInput, Truth); 2],
}

impl<M: Model> Task<M> for Nodes {
    fn shuffled_items(&self) -> usize {
        1
    }

    fn train<'p>(&self, pass: Pass<'p, M>) -> Result<Pass<'p, M>> {
        pass.over_batches(1, |model, _, _| self.objective.loss(model.forward(&self.training.0)?, &self.training.1))
    }

    fn evaluate(&self, model: &M, part: HeldOut) -> Result<(f64, Metrics)> {
        let (input, truth) = &self.held_out[part as usize];
        self.objective.evaluate(model.forward(input)?, truth)
    }

    fn default_metric(&self) -> Metric {
        self.objective.default_metric
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(self.objective.baseline(&self.held_out[1].1.targets))
    }
}

/// Trains `model` with one full-graph step an epoch, and calls `on_epoch` after each.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a bad config, [`Split`](embergraph_error::Error::Split) for an
/// empty part or an overlap, and [`Diverged`](embergraph_error::Error::Diverged) for a loss that is no longer finite.
/// [`Shape`](embergraph_error::Error::Shape) for an output that does not fit the targets, and whatever the model returns.
pub fn train_nodes<M: Model>(
    model: M,
    data: &NodeDataset,
    config: &TrainConfig,
    on_epoch: impl FnMut(&Epoch),
) -> Result<Trained<M>> {
    train_nodes_watched(model, (data, &[]), config, Watch { on_event: &mut epochs_to(on_epoch), checkpoint: None })
}

/// [`train_nodes`] with events, a checkpoint, and squashes for skewed values.
pub fn train_nodes_watched<M: Model>(
    model: M,
    (data, squashes): (&NodeDataset, &[Option<Squash>]),
    config: &TrainConfig,
    watch: Watch,
) -> Result<Trained<M>> {
    config.check()?;
    if let Some(size) = config.batch_size {
        return Err(Error::setting(
            "the batch size",
            size,
            "unset for nodes on the full graph; sample them with --fanout",
        ));
    }
    let (split, input) = (data.split(config.seed), ModelInput::of_nodes(data)?);
    check_split("node", &split, data.targets.num_rows())?;
    let part = |input: &ModelInput, nodes: Vec<usize>| {
        Truth::of_rows(&data.targets, &nodes).map(|truth| (input.reading(nodes), truth))
    };
    let (training, input) = (part(&input.clone().for_training().reused(), split.train)?, input.reused());
    let held_out = [part(&input, split.val)?, part(&input, split.test)?];
    let objective = Objective::new(&training.1.targets, &held_out[0].1.targets, squashes, data.metric);
    let task = Nodes { objective, training, held_out };
    train_task(model, &task, config, watch)
}
