//! Classes, labels or values for the nodes of one graph.

use std::sync::Arc;

use burn::tensor::Tensor;
use embergraph_data::{NodeDataset, Squash, TargetKind, Targets};
use embergraph_error::{Error, Result};
use rand::RngExt;

use crate::{
    Answers, Baseline, Epoch, HeldOut, KnownLabels, Metric, Metrics, Model, ModelInput, Random, Supervised, Task,
    TrainConfig, Trained, Watch, check_rules, check_split, epochs_to,
    loss::{Objective, Truth, inconsistency},
    pass::Pass,
    train_task,
};

/// The share of the training labels that a step shows lies between these.
const SHOWN: std::ops::Range<f64> = 0.4..0.8;
/// The share of the steps that show none, so that the model also serves where no label is known.
const BLIND_STEPS: f64 = 0.1;

struct Parts {
    objective: Objective,
    targets: Targets,
    squashes: Vec<Option<Squash>>,
    training_nodes: Vec<usize>,
    training: (ModelInput, Truth),
    held_out: [(ModelInput, Truth); 2],
}

/// One step on the full graph for each epoch. A clone shares what is kept of the graph.
#[derive(Clone)]
#[allow(missing_debug_implementations, reason = "it is for other crates of ours")]
pub struct NodeTask {
    parts: Arc<Parts>,
    /// With the table that shows all of them.
    known: Option<(KnownLabels, Tensor<2>)>,
    consistency: f64,
}

impl NodeTask {
    /// `squashes` are for skewed values.
    pub fn new(data: &NodeDataset, squashes: &[Option<Squash>], seed: u64) -> Result<Self> {
        let (split, input) = (data.split(seed), ModelInput::of_nodes(data)?);
        check_split("node", &split, data.targets.num_rows())?;
        let part = |input: &ModelInput, nodes: Vec<usize>| {
            Truth::of_rows(&data.targets, &nodes).map(|truth| (input.reading(nodes), truth))
        };
        let (training, input) = (part(&input.clone().for_training().reused(), split.train.clone())?, input.reused());
        let held_out = [part(&input, split.val)?, part(&input, split.test)?];
        let objective = Objective::new(&training.1.targets, &held_out[0].1.targets, squashes, data.metric);
        let (targets, squashes) = (data.targets.clone(), squashes.into());
        let parts = Parts { objective, targets, squashes, training_nodes: split.train, training, held_out };
        Ok(Self { parts: Arc::new(parts), known: None, consistency: 0.0 })
    }

    /// The same task as `config` has it.
    pub fn for_config(&self, config: &TrainConfig) -> Result<Self> {
        config.check()?;
        config.check_for_rows()?;
        if let Some(size) = config.batch_size {
            let needed = "unset for nodes on the full graph; sample them with --fanout";
            return Err(Error::setting("the batch size", size, needed));
        }
        let Parts { targets, squashes, training_nodes, training, held_out, .. } = &*self.parts;
        let has_classes = config.consistency == 0.0 || targets.kind() == TargetKind::Class;
        check_rules(&[("the consistency", &config.consistency, "0, except for classes", has_classes)])?;
        let known = config.label_inputs.then(|| {
            let known = KnownLabels::new(training_nodes.clone(), &training.1.targets, squashes);
            known.table(targets.num_rows(), |_| true, &held_out[0].0.features.device()).map(|all| (known, all))
        });
        Ok(Self { parts: self.parts.clone(), known: known.transpose()?, consistency: config.consistency })
    }

    /// The labels that a step shows, and the rows whose labels it hides.
    fn drawn_labels(&self, known: &KnownLabels, random: &mut Random) -> Result<(Tensor<2>, Truth)> {
        let Parts { targets, training: (input, _), .. } = &*self.parts;
        let share = if random.random_bool(BLIND_STEPS) { 0.0 } else { random.random_range(SHOWN) };
        let mut is_shown = Vec::from_iter(known.nodes.iter().map(|_| random.random_bool(share)));
        is_shown[random.random_range(0..known.nodes.len())] = false;
        let hidden = known.nodes.iter().zip(&is_shown).filter_map(|(&node, is_shown)| (!is_shown).then_some(node));
        let table = known.table(targets.num_rows(), |at| is_shown[at], &input.features.device())?;
        Ok((table, Truth::of_rows(targets, &Vec::from_iter(hidden))?))
    }

    fn loss(&self, model: &impl Model, random: &mut Random) -> Result<Tensor<1>> {
        let Parts { objective, training: (input, truth), held_out: [(plain, _), _], .. } = &*self.parts;
        let (table, hidden) =
            self.known.as_ref().map(|(known, _)| self.drawn_labels(known, random)).transpose()?.unzip();
        let (input, truth) = (input.with_known_labels(table.clone()), hidden.as_ref().unwrap_or(truth));
        if self.consistency == 0.0 {
            return objective.loss(model.forward(&input)?, truth);
        }
        let outputs = model.forward(&input.reading_all())?;
        let teacher =
            model.valid().forward(&plain.with_known_labels(table.map(Tensor::without_autodiff)).reading_all())?;
        Ok(objective.loss(outputs.clone(), truth)? + inconsistency(outputs, teacher)? * self.consistency)
    }

    fn held_out(&self, model: &impl Model, part: HeldOut) -> Result<(Tensor<2>, &Truth)> {
        let (input, truth) = &self.parts.held_out[part as usize];
        Ok((model.forward(&input.with_known_labels(self.known.as_ref().map(|(_, all)| all.clone())))?, truth))
    }
}

impl<M: Model> Task<M> for NodeTask {
    fn shuffled_items(&self) -> usize {
        1
    }

    fn train<'p>(&self, pass: Pass<'p, M>) -> Result<Pass<'p, M>> {
        pass.over_batches(1, |model, _, random| self.loss(model, random))
    }

    fn evaluate(&self, model: &M, part: HeldOut) -> Result<(f64, Metrics)> {
        let (outputs, truth) = self.held_out(model, part)?;
        self.parts.objective.evaluate(outputs, truth)
    }

    fn default_metric(&self) -> Metric {
        self.parts.objective.default_metric
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(self.parts.objective.baseline(&self.parts.held_out[1].1.targets))
    }
}

impl<M: Model> Supervised<M> for NodeTask {
    fn validation_answers(&self, model: &M) -> Result<Answers> {
        let (outputs, truth) = self.held_out(model, HeldOut::Validation)?;
        truth.answers(outputs)
    }

    fn all_answers(&self, model: &M) -> Result<[Answers; 3]> {
        // Without the known labels, among which are the rows' own.
        let input = self.parts.held_out[0].0.reading(self.parts.training_nodes.clone());
        let (training, (outputs, truth)) = (model.forward(&input)?, self.held_out(model, HeldOut::Test)?);
        Ok([self.parts.training.1.answers(training)?, self.validation_answers(model)?, truth.answers(outputs)?])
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
    let task = NodeTask::new(data, &[], config.seed)?.for_config(config)?;
    train_task(model, &task, config, Watch { on_event: &mut epochs_to(on_epoch), checkpoint: None })
}
