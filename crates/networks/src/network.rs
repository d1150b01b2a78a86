//! A stack of layers, as its config describes it.

use std::sync::Arc;

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use embergraph_error::Result;
use embergraph_kernels::{Activation, Reduce};
use embergraph_nn::*;
use embergraph_train::{Model, ModelInput, Random, as_frequencies};
use rand::{RngExt, SeedableRng};

use crate::{
    Architecture,
    config::{NetworkConfig, Purpose},
    edges::{EdgeValues, Hop, LayerEdges},
    layer::{AnyLayer, Rows},
    precision::widened,
    scorer::Scorer,
};

/// Among fewer features than this, each may be the one that tells, so `dirsage` drops none.
const FEW_FEATURES: usize = 100;

/// A stack of graph layers, as a [`Recipe`](crate::Recipe) makes it.
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) or [`Write`](embergraph_error::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_error::Error::Format) for one that is damaged, ambiguous or past a
/// limit. [`Mismatch`](embergraph_error::Error::Mismatch) or [`Unsuited`](embergraph_error::Error::Unsuited) for
/// data with other columns, relations or another task than in training.
#[derive(Module, Debug)]
pub struct Network {
    pub(crate) embeddings: Option<Param<Tensor<2>>>,
    /// What comes before each of `layers`.
    dropouts: Vec<FusedDropout>,
    layers: Vec<AnyLayer>,
    propagation: Option<Appnp>,
    /// What comes before and after the sum over each graph.
    readout: Option<(FusedDropout, Mlp)>,
    /// Rows of means and of deviations, so that the layers work with values near 1.
    moments: Option<[Tensor<2>; 2]>,
    pub(crate) scorer: Option<Scorer>,
    #[module(skip)]
    pub(crate) config: Arc<NetworkConfig>,
}

impl Network {
    pub(crate) fn new(config: NetworkConfig, device: &Device) -> Self {
        let sizes = &config.sizes;
        let pools = matches!(sizes.purpose, Purpose::Graphs(_));
        let (mut random, hidden) = (Random::seed_from_u64(config.seed), config.hidden);
        let activation = if config.architecture.attends() { Activation::Elu } else { Activation::Relu };
        let keeps_input = config.architecture == Architecture::Dirsage && (1..FEW_FEATURES).contains(&sizes.features);
        let dropout = |activation: Activation, random: &mut Random| {
            FusedDropoutConfig::new(if keeps_input && activation == Activation::Identity {
                0.0
            } else {
                config.dropout
            })
            .with_activation(activation)
            .with_seed(Some(random.random()))
            .init(device)
        };
        let layer = |depth: usize| {
            let input = if depth == 0 && sizes.features > 0 { sizes.features } else { hidden };
            let is_output = depth + 1 == config.layers && !pools;
            let widths = if is_output { [input, sizes.outputs, 1] } else { [input, hidden, config.heads] };
            let layer = AnyLayer::new(&config, widths, depth == 0, random.random(), device);
            (dropout(if depth == 0 { Activation::Identity } else { activation }, &mut random), layer)
        };
        let (dropouts, layers) = (0..config.layers).map(layer).unzip();
        let embeddings = (sizes.features == 0).then(|| {
            let values: Vec<f32> = (0..sizes.nodes * hidden).map(|_| random.random_range(-0.5..0.5)).collect();
            Param::from_tensor(Tensor::from_data(TensorData::new(values, [sizes.nodes, hidden]), device))
        });
        let readout = pools.then(|| {
            let head = MlpConfig::new(vec![hidden, hidden, sizes.outputs]).with_seed(Some(random.random()));
            (dropout(activation, &mut random), head.init(device))
        });
        let row = |values: Vec<f32>| Tensor::from_data(TensorData::new(values, [1, sizes.outputs]), device);
        let propagation = (config.architecture == Architecture::Appnp).then(|| AppnpConfig::new().init());
        let scorer = (sizes.purpose == Purpose::Links).then(|| match config.preparation.relation_names.len() {
            1 => Scorer::Dot(DotScorer::new()),
            _ => {
                Scorer::DistMult(DistMultConfig::new(hidden, sizes.relations).with_seed(Some(config.seed)).init(device))
            }
        });
        Self {
            embeddings,
            dropouts,
            layers,
            propagation,
            readout,
            moments: sizes.moments.clone().map(|both| both.map(row)),
            scorer,
            config: Arc::new(config),
        }
    }

    /// The scorer for the output, if the network was trained on links.
    pub fn scorer(&self) -> Option<&impl LinkScorer> {
        self.scorer.as_ref()
    }

    /// All that draw masks in training.
    pub(crate) fn dropouts(&self) -> Vec<FusedDropout> {
        let attention = self.layers.iter().filter_map(AnyLayer::attention_dropout);
        self.dropouts.iter().chain(attention).chain(self.readout.iter().map(|(dropout, _)| dropout)).cloned().collect()
    }

    /// Those that it reads. In a graph without directions, every edge has its reverse.
    pub(crate) fn edge_values(&self, input: &ModelInput) -> Result<EdgeValues> {
        let (count, x) = (input.all_edges()?.num_edges(), &input.features);
        let mutual = || Tensor::zeros([count], &x.device());
        Ok(EdgeValues {
            weights: input.edge_weights.clone().filter(|_| self.config.preparation.weighted),
            directions: self.config.reads_directions().then(|| input.edge_directions.clone().unwrap_or_else(mutual)),
        })
    }

    fn layer(
        &self,
        layer: usize,
        edges: (LayerEdges, Option<Focus>),
        x: Rows,
        values: &EdgeValues,
    ) -> Result<Tensor<2>> {
        let device = match &x {
            Rows::Features(input) => input.features.device(),
            Rows::Computed(x) => x.device(),
        };
        self.config.precision.around(&device, |is_half| {
            self.layers[layer].forward(
                edges,
                &self.dropouts[layer],
                (x, is_half),
                (values, &self.config.preparation.edges),
            )
        })
    }

    /// For each layer, the nodes whose rows the outputs that are read depend on.
    fn focuses(&self, depth: usize, input: &ModelInput) -> Result<Vec<Option<Focus>>> {
        let is_last = depth == self.layers.len() && self.readout.is_none();
        let last = if is_last && self.layers.iter().all(AnyLayer::reads_focus) { input.focus()? } else { None };
        let all = std::iter::successors(Some(last), |focus| Some(focus.as_ref().map(|focus| focus.widened().clone())));
        Ok(Vec::from_iter(all.take(depth)))
    }

    /// The output of the first `depth` layers, propagated if the network does that apart from them.
    fn through(&self, depth: usize, input: &ModelInput) -> Result<Tensor<2>> {
        let (values, mut focuses) = (self.edge_values(input)?, self.focuses(depth, input)?);
        let mut x = self.embeddings.as_ref().map(Param::val);
        for layer in 0..depth {
            let rows = x.map_or(Rows::Features(input), Rows::Computed);
            x = Some(self.layer(layer, (LayerEdges::All(input), focuses.pop().flatten()), rows, &values)?);
        }
        self.after_layers(depth, x.unwrap_or_else(|| input.features.clone()), input)
    }

    /// The first `depth` layers of a network that reads no edges in them, on any rows.
    pub(crate) fn on_rows(&self, depth: usize, x: Tensor<2>, input: &ModelInput) -> Result<Tensor<2>> {
        (0..depth).try_fold(x, |x, layer| {
            self.layer(layer, (LayerEdges::All(input), None), Rows::Computed(x), &EdgeValues::default())
        })
    }

    /// What [`Self::through`] does to the output of its layers.
    pub(crate) fn after_layers(&self, depth: usize, x: Tensor<2>, input: &ModelInput) -> Result<Tensor<2>> {
        let (x, values) = (widened(x)?, self.edge_values(input)?);
        let x = if let Some(next) = self.dropouts.get(depth) { next.forward(x)? } else { x };
        let x = match &self.propagation {
            Some(propagation) => propagation.apply(Inputs::new(input.all_edges()?, x)?.with_weights(values.weights))?,
            None => x,
        };
        match &self.readout {
            Some((dropout, _)) => global_pool(&input.graph, Reduce::Sum, dropout.forward(x)?),
            None => Ok(x),
        }
    }

    /// The layers that an embedding has passed.
    pub(crate) fn embedding_depth(&self) -> usize {
        let ends_in_targets = matches!(self.config.sizes.purpose, Purpose::Nodes(_)) && self.layers.len() > 1;
        self.layers.len() - usize::from(ends_in_targets)
    }

    pub(crate) fn embedding(&self, input: &ModelInput) -> Result<Tensor<2>> {
        self.through(self.embedding_depth(), input)
    }

    pub(crate) fn rescaled(&self, x: Tensor<2>) -> Tensor<2> {
        self.config
            .sizes
            .scale
            .apply(self.moments.clone().into_iter().fold(x, |x, [means, deviations]| x * deviations + means))
    }

    /// Without autodiff.
    pub(crate) fn device(&self) -> Device {
        self.devices().swap_remove(0).without_autodiff()
    }

    /// One of the first `depth` layers on sampled edges, from the rows of their sources.
    pub(crate) fn on_hop(&self, [layer, depth]: [usize; 2], hop: &Hop, x: Tensor<2>) -> Result<Tensor<2>> {
        let are_counts = layer == 0 && self.config.preparation.bag_of_words && self.embeddings.is_none();
        let x = Rows::Computed(if are_counts { as_frequencies(x)? } else { x });
        let x = self.layer(layer, (LayerEdges::Sampled(hop), None), x, &hop.values)?;
        Ok(match self.dropouts.get(depth) {
            _ if layer + 1 < depth => x,
            Some(next) => next.forward(widened(x)?)?,
            None => self.rescaled(widened(x)?),
        })
    }
}

impl Model for Network {
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>> {
        let x = self.through(self.layers.len(), input)?;
        let x = if let Some((_, head)) = &self.readout { head.forward(x)? } else { x };
        Ok(self.rescaled(x))
    }
}
