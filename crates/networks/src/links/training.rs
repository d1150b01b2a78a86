//! Trains a network for links.

use burn::tensor::{Tensor, TensorData};
use embergraph_data::{LinkDataset, LinkLists};
use embergraph_error::Result;
use embergraph_train::{
    Encoder, FullGraph, Lookup, Model, ModelInput, Random, Trained, Watch, rows_of, train_links_watched,
};
use rand::RngExt;

use crate::{
    Network, Recipe,
    edges::LayerEdges,
    linear::degrees_of,
    sampled::{DEFAULT_BATCH_SIZE, Local, renumbered},
};

/// The share of the nodes that count as having no links in a step, so that a new one is placed well by its features, and
/// else as a usual one.
const UNLINKED_SHARE: f64 = 0.05;

/// The steps of a [linear](super::Linear) network.
struct LinearSteps {
    input: ModelInput,
    training_input: ModelInput,
    samples: Option<Local>,
    degrees: Vec<u32>,
}

impl Encoder<Network> for LinearSteps {
    fn some(
        &self,
        network: &Network,
        nodes: &mut dyn Iterator<Item = &mut usize>,
        random: &mut Random,
    ) -> Result<(Tensor<2>, Option<Lookup>)> {
        let (linear, config) = (network.linear.as_ref().expect("these are its steps"), &*network.config);
        let share = if linear.features.is_some() || config.embedding_length().is_some() { UNLINKED_SHARE } else { 0.0 };
        let degrees = |nodes: &mut dyn Iterator<Item = usize>, random: &mut Random| {
            Vec::from_iter(nodes.map(|node| if random.random_bool(share) { 0 } else { self.degrees[node] }))
        };
        if self.samples.is_none() && config.design.layers > 0 {
            return Ok((
                linear.on_all(&self.training_input, &degrees(&mut (0..self.degrees.len()), random), config)?,
                None,
            ));
        }
        let seeds = renumbered(nodes, self.degrees.len());
        let sample = self.samples.as_ref().map(|local| local.sample_of(seeds.clone(), random)).transpose()?;
        let lookup = Lookup::new(&linear.table, sample.as_ref().map_or(&seeds, |sample| &sample.sources))?;
        let ids = || seeds.iter().map(|&node| node as usize);
        let features = || match &sample {
            Some(sample) => Ok(sample.features.clone().into()),
            None => Ok(rows_of(&self.training_input.features, ids())?.into()),
        };
        let hops = sample
            .iter()
            .flat_map(|sample| &sample.hops)
            .map(|hop| (LayerEdges::Sampled(hop), hop.values.weights.clone()));
        Ok((
            linear.embed(
                (lookup.rows.clone(), features),
                hops,
                (|place| seeds[place] as usize, &degrees(&mut ids(), random)),
                config,
            )?,
            Some(lookup),
        ))
    }

    fn all(&self, network: &Network) -> Result<Tensor<2>> {
        network.forward(&self.input)
    }
}

impl Recipe {
    /// Without fan-outs, `data` is on the network's device.
    pub(crate) fn train_links(
        &self,
        mut network: Network,
        data: &LinkDataset,
        has_first_rules: bool,
        watch: Watch,
    ) -> Result<Trained<Network>> {
        let (scorer, mut training) =
            (network.scorer.take().expect("a network for links has one"), self.training_config());
        training.batch_size = training.batch_size.or(self.fanouts.as_ref().map(|_| DEFAULT_BATCH_SIZE));
        if let Some(linear) = &mut network.linear {
            // The row of a node without training links is never read, and its zeros tell a prediction so.
            let mut is_linked = vec![false; data.num_nodes()?];
            for [src, _, dst] in data.listed(&data.split(training.seed).train)? {
                (is_linked[src], is_linked[dst]) = (true, true);
            }
            let factors = TensorData::new(is_linked.iter().copied().map(f32::from).collect(), [is_linked.len(), 1]);
            let cleared = |table: Tensor<2>| Tensor::from_data(factors, (&table.device(), table.dtype())) * table;
            linear.table = linear.table.clone().map(|table| cleared(table.inner()).autodiff().require_grad());
        }
        // The encoder is made before the first step, and takes this clone with it, so steps can write in place.
        let (like, pair) = (network.clone(), (network, scorer));
        let local = |input: &ModelInput, like: &Network| {
            self.fanouts.as_ref().map(|it| Local::new(input, like, it)).transpose()
        };
        let trained = match (self.architecture.is_linear(), self.fanouts.is_some()) {
            (true, _) => {
                let steps = move |input: ModelInput| {
                    let (samples, input) = (local(&input, &like)?, like.whole_input(input)?);
                    let training_input = input.clone().for_training().reused();
                    Ok(LinearSteps { degrees: degrees_of(&input)?, input: input.reused(), training_input, samples })
                };
                train_links_watched(pair, steps, data, &training, watch)
            }
            (false, false) => train_links_watched(pair, FullGraph::new, data, &training, watch),
            (false, true) => {
                let samples =
                    move |input| Ok(local(&input, &like)?.expect("there are fan-outs").with_lookups(!has_first_rules));
                train_links_watched(pair, samples, data, &training, watch)
            }
        }?;
        Ok(trained.map(|(mut network, scorer)| {
            network.scorer = Some(scorer);
            network
        }))
    }
}
