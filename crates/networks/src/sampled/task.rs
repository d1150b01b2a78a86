//! Targets for nodes, learned batch by batch. Validation is on one fixed sample, and the test is exact.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
};

use burn::{
    optim::GradientsParams,
    tensor::{Device, Tensor, TensorData},
};
use embergraph_error::Result;
use embergraph_sampling::{LoaderConfig, key_of};
use embergraph_train::{
    Answers, Baseline, HeldOut, Metric, Metrics, Objective, Pass, Supervised, Task, TrainConfig, Truth,
    check_for_batches, check_numbers, check_rules, descent, measure_rows, to_host,
};

use super::{
    Labelled,
    source::{Outputs, Sample, Source},
};
use crate::{Network, memory};

/// The rows whose loss is taken at once.
const ROWS_AT_ONCE: usize = 1 << 14;

pub(crate) struct Sampled<'d> {
    source: Box<dyn Source + 'd>,
    labelled: Cow<'d, Labelled>,
    objective: Objective,
    loader: LoaderConfig,
    device: Device,
}

impl<'d> Sampled<'d> {
    pub fn new(
        network: &Network,
        source: Box<dyn Source + 'd>,
        labelled: Cow<'d, Labelled>,
        config: &TrainConfig,
    ) -> Result<Self> {
        check_for_batches(&config.clone().with_label_inputs(false))?;
        let ([training, validation, test], own) = (&labelled.parts, &network.config);
        // A batch learns from the labels of the other batches.
        let most = if config.label_inputs { training.len().div_ceil(2) } else { usize::MAX };
        let batch_size = config.batch_size.unwrap_or(DEFAULT_BATCH_SIZE.min(most));
        check_rules(&[(
            "the batch size",
            &batch_size,
            "at most half the training rows with labels as inputs",
            batch_size <= most,
        )])?;
        let [known, validated] = [labelled.targets_of(training)?, labelled.targets_of(validation)?];
        let objective = Objective::new(&known, &validated, &own.sizes.scale.squashes, own.preparation.metric);
        // The held-out outputs are kept as pieces, and then joined.
        let bytes = 8 * validation.len().max(test.len()) as u64 * own.sizes.outputs as u64;
        memory::check(
            "the outputs of the held-out nodes",
            bytes,
            "hold out fewer nodes with --split, or merge classes",
        )?;
        let loader = LoaderConfig::new(batch_size).with_seed(config.seed);
        Ok(Self { source, labelled, objective, loader, device: network.device() })
    }

    /// The rows of each of `parts`, in its order, whatever order the ranks have them in.
    fn answers<const N: usize>(&self, own: Outputs, parts: [&[u32]; N]) -> Result<[Answers; N]> {
        let Outputs { nodes, values } = self.source.joined(own)?;
        let rows: HashMap<u32, &[f32]> = nodes.into_iter().zip(values.chunks(self.labelled.targets.width())).collect();
        let of_part = |part: &[u32]| {
            Ok((part.iter().flat_map(|node| rows[node]).copied().collect(), self.labelled.targets_of(part)?))
        };
        let all: Vec<Answers> = parts.into_iter().map(of_part).collect::<Result<_>>()?;
        Ok(all.try_into().expect("there is one for each part"))
    }

    fn loss(&self, outputs: Tensor<2>, nodes: &[u32]) -> Result<Tensor<1>> {
        self.objective.loss(outputs, &Truth::of_all(&self.labelled.targets_of(nodes)?)?)
    }

    /// This rank's share of the mean loss of a batch of `size` nodes.
    fn share(&self, network: &Network, sample: Sample, size: usize) -> Result<(f64, GradientsParams)> {
        let seeds = sample.seeds.clone();
        if seeds.is_empty() {
            return Ok((0.0, GradientsParams::new()));
        }
        descent(self.loss(network.on_sample(sample)?, &seeds)? * (seeds.len() as f64 / size as f64), network)
    }

    fn sampled(&self, network: &Network, nodes: &Arc<[u32]>) -> Result<Outputs> {
        let (config, mut outputs) =
            (self.loader.clone().with_shuffle(false).with_device(&self.device), Outputs::default());
        for sample in self.source.samples(nodes, &config, 0)? {
            let sample = sample?;
            if !sample.seeds.is_empty() {
                outputs.nodes.extend(&sample.seeds);
                outputs.values.extend(to_host(network.on_sample(sample)?));
            }
        }
        Ok(outputs)
    }
}

impl Task<Network> for Sampled<'_> {
    fn shuffled_items(&self) -> usize {
        0
    }

    fn train<'p>(&self, mut pass: Pass<'p, Network>) -> Result<Pass<'p, Network>> {
        let (nodes, batch_size) = (&self.labelled.parts[0], self.loader.batch_size);
        let (config, dropouts) =
            (self.loader.clone().with_device(&self.device.clone().autodiff()), pass.model().dropouts());
        let (count, mut sent) = (nodes.len().div_ceil(batch_size), self.source.bytes_sent());
        for (index, sample) in self.source.samples(nodes, &config, pass.epoch)?.enumerate() {
            // A rank without seeds draws no masks, so they are decided by the step and not by those before.
            let key = [pass.epoch, index, self.source.rank()].into_iter().fold(!config.seed, key_of);
            dropouts
                .iter()
                .zip(0..)
                .for_each(|(dropout, at)| dropout.position().store(key_of(key, at), Ordering::Relaxed));
            let size = batch_size.min(nodes.len() - index * batch_size);
            let (loss, gradients) = self.share(pass.model(), sample?, size)?;
            let whole = self.source.summed(pass.model(), loss, gradients)?;
            let before = std::mem::replace(&mut sent, self.source.bytes_sent());
            pass = pass.step(whole, size as f64 / nodes.len() as f64, count, sent - before)?;
        }
        Ok(pass)
    }

    fn evaluate(&self, network: &Network, part: HeldOut) -> Result<(f64, Metrics)> {
        let own = match part {
            HeldOut::Validation => self.sampled(network, &self.labelled.parts[1])?,
            HeldOut::Test => self.source.exact(network, &self.labelled.parts[2])?,
        };
        let (Outputs { nodes, values }, width) = (self.source.joined(own)?, self.labelled.targets.width());
        let rows = || values.chunks(width).enumerate();
        check_numbers(rows().map(|(row, own)| (nodes[row] as usize, own)))?;
        let mut total = 0.0;
        for (nodes, values) in nodes.chunks(ROWS_AT_ONCE).zip(values.chunks(ROWS_AT_ONCE * width)) {
            // On the CPU, so that ranks with different devices agree on when to stop.
            let outputs = Tensor::from_data(TensorData::new(values.to_vec(), [nodes.len(), width]), &Device::flex());
            total += self.loss(outputs, nodes)?.into_scalar::<f64>() * nodes.len() as f64;
        }
        Ok((total / nodes.len() as f64, measure_rows(rows(), &self.labelled.targets_of(&nodes)?, width)))
    }

    fn default_metric(&self) -> Metric {
        self.objective.default_metric
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(self.objective.baseline(&self.labelled.targets_of(&self.labelled.parts[2])?))
    }
}

impl Supervised<Network> for Sampled<'_> {
    fn validation_answers(&self, network: &Network) -> Result<Answers> {
        let nodes = &self.labelled.parts[1];
        self.answers(self.sampled(network, nodes)?, [nodes]).map(|[answers]| answers)
    }

    fn all_answers(&self, network: &Network) -> Result<[Answers; 3]> {
        let parts = &self.labelled.parts;
        self.answers(self.source.exact(network, &parts.concat())?, parts.each_ref().map(|part| &**part))
    }
}

/// The nodes or links in a step, unless the config says otherwise.
pub(crate) const DEFAULT_BATCH_SIZE: usize = 1024;
