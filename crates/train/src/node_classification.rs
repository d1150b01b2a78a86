//! Full-graph training for the classes of nodes.

use std::time::{Duration, Instant};

use burn::{
    module::Module,
    optim::{AdamConfig, GradientsParams, decay::WeightDecayConfig},
    tensor::Tensor,
};
use embergraph_data::NodeDataset;
use embergraph_graph_core::Result;
use embergraph_kernels::{KernelError, Labels, checked_ids, ops};

use crate::{NodeClassifier, TrainConfig};

/// What one epoch measured.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Epoch {
    /// Counted from 1.
    pub number: usize,
    /// The mean cross-entropy of the training nodes, with dropout, before the step.
    pub train_loss: f64,
    /// The mean cross-entropy of the validation nodes after the step.
    pub val_loss: f64,
    /// The fraction of the validation nodes that is right after the step.
    pub val_accuracy: f64,
    /// The time of the forward pass, the backward pass and the step, without the validation.
    pub duration: Duration,
}

/// The outcome of [`train`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trained {
    /// The network after `best`, in evaluation mode.
    pub model: NodeClassifier,
    /// The epoch with the highest validation accuracy, and among those the lowest validation loss.
    pub best: Epoch,
    /// The fraction of the test nodes that `model` gets right. Nothing else reads them.
    pub test_accuracy: f64,
}

/// The nodes of a split with their classes.
struct Split<'d> {
    nodes: &'d [usize],
    classes: Vec<usize>,
    labels: Labels,
}

impl<'d> Split<'d> {
    fn new(what: &'static str, nodes: &'d [usize], data: &NodeDataset) -> Result<Self, KernelError> {
        checked_ids(what, nodes, data.labels.len())?;
        let class =
            |&node: &usize| data.labels[node].ok_or_else(|| KernelError::setting(what, node, "a node with a label"));
        let classes: Vec<usize> = nodes.iter().map(class).collect::<Result<_, _>>()?;
        Ok(Self { nodes, labels: Labels::new([data.labels.len(), data.num_classes], nodes, &classes)?, classes })
    }

    fn accuracy(&self, logits: Tensor<2>) -> f64 {
        let width = logits.dims()[1];
        let logits: Vec<f32> = logits.into_data().iter().collect();
        let is_right = |&(&node, &class): &(&usize, &usize)| {
            let row = &logits[node * width..][..width];
            row[..class].iter().all(|&other| other < row[class])
                && row[class..].iter().all(|&other| other <= row[class])
        };
        self.nodes.iter().zip(&self.classes).filter(is_right).count() as f64 / self.nodes.len() as f64
    }
}

/// Divides each row that is not all 0 by its sum.
fn as_frequencies(counts: Tensor<2>) -> Result<Tensor<2>, KernelError> {
    let [_, width] = counts.dims();
    let sums = ops::matmul(counts.clone(), Tensor::ones([width, 1], (&counts.device(), counts.dtype())))?;
    Ok(counts / sums.clone().mask_fill(sums.equal_scalar(0.0), 1.0))
}

/// Trains a [`NodeClassifier`] with Adam on the device of the features, and calls `on_epoch` after
/// each epoch. One seed gives the same weights at every thread count.
pub fn train(data: &NodeDataset, config: &TrainConfig, mut on_epoch: impl FnMut(&Epoch)) -> Result<Trained> {
    config.check()?;
    let training = Split::new("the training node", &data.train, data)?;
    let validation = Split::new("the validation node", &data.val, data)?;
    let test = Split::new("the test node", &data.test, data)?;
    let features = data.features.clone().without_autodiff();
    let features = if data.bag_of_words { as_frequencies(features)? } else { features };

    let mut model = NodeClassifier::new(config, features.dims()[1], data.num_classes, &features.device().autodiff());
    let decay = WeightDecayConfig::new(config.weight_decay as f32);
    let mut optimizer = AdamConfig::new().with_epsilon(1e-8).with_weight_decay(Some(decay)).init();
    let mut best: Option<(Epoch, NodeClassifier)> = None;
    let (mut lowest_loss, mut last_improved) = (f64::INFINITY, 0);
    for number in 1..=config.epochs {
        let start = Instant::now();
        let loss = ops::cross_entropy(model.forward(&data.graph, features.clone().autodiff())?, &training.labels)?;
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = optimizer.step(config.learning_rate, model, gradients);
        let (train_loss, duration) = (loss.into_scalar::<f64>(), start.elapsed());

        let candidate = model.valid();
        let logits = candidate.forward(&data.graph, features.clone())?;
        let val_loss = ops::cross_entropy(logits.clone(), &validation.labels)?.into_scalar::<f64>();
        if !(train_loss + val_loss).is_finite() {
            let value = format!("{} in epoch {number}", train_loss + val_loss);
            return Err(KernelError::setting("the loss", value, "finite; try a lower learning rate").into());
        }
        let epoch = Epoch { number, train_loss, val_loss, val_accuracy: validation.accuracy(logits), duration };
        on_epoch(&epoch);

        if best.as_ref().is_none_or(|(best, _)| (epoch.val_accuracy, -val_loss) > (best.val_accuracy, -best.val_loss)) {
            (best, last_improved) = (Some((epoch, candidate)), number);
        }
        if val_loss < lowest_loss {
            (lowest_loss, last_improved) = (val_loss, number);
        }
        if config.patience.is_some_and(|patience| number - last_improved >= patience) {
            break;
        }
    }
    let (best, model) = best.expect("there is at least one epoch");
    Ok(Trained { test_accuracy: test.accuracy(model.forward(&data.graph, features)?), model, best })
}
