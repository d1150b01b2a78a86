//! A stack of layers, as its config describes it.

use std::sync::Arc;

use burn::{
    module::{Module, Param},
    tensor::{Device, FloatDType, Tensor, TensorData},
};
use embergraph_error::Result;
use embergraph_kernels::{Activation, Reduce};
use embergraph_nn::*;
use embergraph_tensor::DynTensor;
use embergraph_train::{Model, ModelInput, Random};
use rand::{RngExt, SeedableRng};

use crate::{
    Architecture, ExtraInput,
    blocks::Blocks,
    config::{NetworkConfig, Purpose},
    edge_messages::EdgeMessages,
    edges::{EdgeValues, LayerEdges},
    layer::{AnyLayer, Surroundings, dense_features},
    linear::{Linear, degrees_of},
    precision::widened,
    remembered::Remembered,
    scorer::Scorer,
};

/// About the atoms of a drug, so that a sum over them is near their mean.
const USUAL_NODES: f64 = 25.0;

/// A stack of graph layers, as a [`Recipe`](crate::Recipe) makes it, or the average of several that won a
/// [race](crate::Auto).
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
    pub(crate) dropouts: Vec<FusedDropout>,
    layers: Vec<AnyLayer>,
    /// In place of those two.
    pub(crate) blocks: Option<Blocks>,
    /// In place of all of the above.
    pub(crate) linear: Option<Linear>,
    /// What the features of edges add to each layer.
    messages: Vec<EdgeMessages>,
    propagation: Option<Appnp>,
    /// What comes before and after the sum over each graph.
    readout: Option<(FusedDropout, Mlp)>,
    /// Rows of means and of deviations, so that the layers work with values near 1.
    moments: Option<[Tensor<2>; 2]>,
    pub(crate) scorer: Option<Scorer>,
    /// Their outputs are added to its own.
    pub(crate) others: Vec<Network>,
    #[module(skip)]
    pub(crate) remembered: Option<Arc<Remembered>>,
    #[module(skip)]
    pub(crate) config: Arc<NetworkConfig>,
}

impl Network {
    pub(crate) fn new(config: NetworkConfig, device: &Device) -> Self {
        let (sizes, design) = (&config.sizes, &config.design);
        let pools = config.pools();
        let (mut random, hidden) = (Random::seed_from_u64(config.seed), design.hidden);
        let activation = if design.architecture.attends() { Activation::Elu } else { Activation::Relu };
        let keeps_input =
            matches!(design.architecture, Architecture::Dirsage | Architecture::Mlp) && config.has_few_features();
        let dropout = |activation: Activation, random: &mut Random| {
            FusedDropoutConfig::new(if keeps_input && activation == Activation::Identity {
                0.0
            } else {
                design.dropout
            })
            .with_activation(activation)
            .with_seed(Some(random.random()))
            .init(device)
        };
        let layer = |depth: usize| {
            let input = if depth == 0 && sizes.features > 0 { sizes.features } else { hidden };
            let is_output = depth + 1 == design.layers && !pools;
            let widths = if is_output { [input, sizes.outputs, 1] } else { [input, hidden, design.heads] };
            let layer = AnyLayer::new(&config, widths, depth, random.random(), device);
            (dropout(if depth == 0 { Activation::Identity } else { activation }, &mut random), layer)
        };
        let (dropouts, layers) =
            (0..if design.has_blocks() || design.architecture.is_linear() { 0 } else { design.layers })
                .map(layer)
                .unzip();
        let blocks = design.has_blocks().then(|| Blocks::new(&config, &mut random, device));
        let embeddings = config.has_embeddings().then(|| {
            let values: Vec<f32> = (0..sizes.nodes * hidden).map(|_| random.random_range(-0.5..0.5)).collect();
            Param::from_tensor(Tensor::from_data(TensorData::new(values, [sizes.nodes, hidden]), device))
        });
        let readout = pools.then(|| {
            let head = MlpConfig::new(vec![hidden * (1 + usize::from(config.pools_twice())), hidden, sizes.outputs])
                .with_seed(Some(random.random()));
            // A block ends in its own activation and dropout.
            let before = if design.has_blocks() {
                FusedDropoutConfig::new(0.0).with_seed(Some(0)).init(device)
            } else {
                dropout(activation, &mut random)
            };
            (before, head.init(device))
        });
        let row = |values: Vec<f32>| Tensor::from_data(TensorData::new(values, [1, sizes.outputs]), device);
        let propagation = (design.architecture == Architecture::Appnp).then(|| AppnpConfig::new().init());
        let scorer = (sizes.purpose == Purpose::Links)
            .then(|| Scorer::new(config.scorer_kind(), [hidden, sizes.relations], config.seed, device));
        let linear = design.architecture.is_linear().then(|| Linear::new(&config, &mut random, device));
        let messages = EdgeMessages::of_layers(&config, &mut random, device);
        Self {
            embeddings,
            dropouts,
            layers,
            blocks,
            linear,
            messages,
            propagation,
            readout,
            moments: sizes.moments.clone().map(|both| both.map(row)),
            scorer,
            others: config.members().skip(1).map(|member| Self::new(member, device)).collect(),
            remembered: None,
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
        let plain = self.dropouts.iter().chain(attention).chain(self.readout.iter().map(|(dropout, _)| dropout));
        plain
            .chain(self.blocks.iter().flat_map(Blocks::dropouts))
            .chain(self.linear.iter().map(|it| &it.dropout))
            .cloned()
            .collect()
    }

    /// Those that it reads. In a graph without directions, every edge has its reverse.
    pub(crate) fn edge_values(&self, input: &ModelInput) -> Result<EdgeValues> {
        let (count, x) = (input.all_edges()?.num_edges(), &input.features);
        let mutual = || Tensor::zeros([count], &x.device());
        Ok(EdgeValues {
            weights: input.edge_weights.clone().filter(|_| self.config.preparation.weighted),
            directions: self.config.reads_directions().then(|| input.edge_directions.clone().unwrap_or_else(mutual)),
            features: match (self.config.edge_features(), count) {
                (0, _) => None,
                // Graphs without edges need no field for them.
                (width, 0) => {
                    Some(DynTensor::from_data(TensorData::new(Vec::<f32>::new(), [0, width]), &x.device())?.typed()?)
                }
                _ => input.edge_features.clone(),
            },
        })
    }

    pub(crate) fn surroundings<'s>(&'s self, edges: LayerEdges<'s>, values: &'s EdgeValues) -> Surroundings<'s> {
        Surroundings {
            edges,
            values,
            stats: &self.config.preparation.edges,
            focus: None,
            initial: None,
            messages: &self.messages,
        }
    }

    pub(crate) fn plain_layer(
        &self,
        layer: usize,
        around: &Surroundings,
        x: NodeInput,
        device: &Device,
    ) -> Result<Tensor<2>> {
        self.config.precision.around(device, |is_half| {
            let x = self.dropouts[layer].forward_input(if is_half { x.cast(FloatDType::BF16)? } else { x })?;
            self.layers[layer].forward(layer, around, x)
        })
    }

    pub(crate) fn block(
        &self,
        blocks: &Blocks,
        layer: usize,
        around: &Surroundings,
        x: Tensor<2>,
    ) -> Result<Tensor<2>> {
        self.config.precision.around(&x.device(), |is_half| blocks.block(layer, around, x, is_half))
    }

    /// For each layer, the nodes whose rows the outputs that are read depend on.
    fn focuses(&self, depth: usize, input: &ModelInput) -> Result<Vec<Option<Focus>>> {
        let is_last = depth == self.layers.len() && self.readout.is_none();
        let last = if is_last && self.layers.iter().all(AnyLayer::reads_focus) { input.focus()? } else { None };
        let all = std::iter::successors(Some(last), |focus| Some(focus.as_ref().map(|focus| focus.widened().clone())));
        Ok(Vec::from_iter(all.take(depth)))
    }

    /// The output of the first `depth` layers, propagated if the network does that apart from them. The head behind
    /// blocks counts as one more.
    fn through(&self, depth: usize, input: &ModelInput) -> Result<Tensor<2>> {
        if let Some(linear) = &self.linear {
            return linear.on_all(input, &degrees_of(input)?, &self.config);
        }
        let (values, device) = (self.edge_values(input)?, input.features.device());
        let (mut around, mut x) =
            (self.surroundings(LayerEdges::All(input), &values), self.embeddings.as_ref().map(Param::val));
        if let Some(blocks) = &self.blocks {
            let (features, extras) = blocks.inputs(input, &values, &self.config)?;
            let first = blocks.encoded(Some(features), x.or(extras))?;
            around.initial = Some(first.clone());
            let mut layers = 0..depth.min(self.config.design.layers);
            let x = layers.try_fold(first, |x, layer| self.block(blocks, layer, &around, x))?;
            let x = if depth > self.config.design.layers { blocks.head(x)? } else { x };
            return self.after_layers(depth, x, input);
        }
        let mut focuses = self.focuses(depth, input)?;
        for layer in 0..depth {
            let rows = match x {
                Some(x) => x.into(),
                None if self.config.expands_features() => dense_features(input)?.into(),
                None => input.node_input()?,
            };
            around.focus = focuses.pop().flatten();
            x = Some(self.plain_layer(layer, &around, rows, &device)?);
        }
        self.after_layers(depth, x.expect("there is a layer"), input)
    }

    /// The first `depth` plain layers of a network that reads no edges in them, on any rows.
    pub(crate) fn on_rows(&self, depth: usize, x: NodeInput, input: &ModelInput) -> Result<Tensor<2>> {
        let (values, device) = (EdgeValues::default(), self.device());
        let around = self.surroundings(LayerEdges::All(input), &values);
        let first = self.plain_layer(0, &around, x, &device)?;
        (1..depth).try_fold(first, |x, layer| self.plain_layer(layer, &around, x.into(), &device))
    }

    /// What [`Self::through`] does to the output of its layers.
    pub(crate) fn after_layers(&self, depth: usize, x: Tensor<2>, input: &ModelInput) -> Result<Tensor<2>> {
        let (x, values) = (widened(x)?, self.edge_values(input)?);
        let x = if let Some(next) = self.dropouts.get(depth) { next.forward(x)? } else { x };
        let x = match &self.propagation {
            Some(propagation) => propagation.apply(Inputs::new(input.all_edges()?, x)?.with_weights(values.weights))?,
            None => x,
        };
        let Some((dropout, _)) = &self.readout else { return Ok(x) };
        let x = dropout.forward(x)?;
        let sums = global_pool(&input.graph, Reduce::Sum, x.clone())?;
        if !self.config.pools_twice() {
            return Ok(sums);
        }
        Ok(Tensor::cat(vec![global_pool(&input.graph, Reduce::Mean, x)?, sums / USUAL_NODES], 1))
    }

    /// The layers that an output has passed.
    pub(crate) fn depth(&self) -> usize {
        self.config.design.layers + usize::from(self.blocks.is_some())
    }

    /// The layers that an embedding has passed.
    pub(crate) fn embedding_depth(&self) -> usize {
        let ends_in_targets = matches!(self.config.sizes.purpose, Purpose::Nodes(_)) && self.depth() > 1;
        self.depth() - usize::from(ends_in_targets)
    }

    pub(crate) fn embedding(&self, input: &ModelInput) -> Result<Tensor<2>> {
        self.through(self.embedding_depth(), input)
    }

    pub(crate) fn rescaled(&self, x: Tensor<2>) -> Tensor<2> {
        let x = self.moments.clone().into_iter().fold(x, |x, [means, deviations]| x * deviations + means);
        self.config.sizes.scale.apply(x, self.config.design.factor)
    }

    /// Multiplies all its outputs from now on, before any offsets.
    pub(crate) fn scale_outputs(&mut self, factor: f32) {
        let config = Arc::make_mut(&mut self.config);
        for design in std::iter::once(&mut config.design).chain(&mut config.others) {
            design.factor = Some(design.factor.unwrap_or(1.0) * factor);
        }
        self.others.iter_mut().for_each(|other| other.scale_outputs(factor));
    }

    /// Adds the outputs of `others` to its own from now on.
    pub(crate) fn join(&mut self, others: Vec<Self>) {
        Arc::make_mut(&mut self.config).others = others.iter().map(|other| other.config.design.clone()).collect();
        self.others = others;
    }

    pub(crate) fn takes_labels(&self) -> bool {
        self.designs().any(|design| design.takes(ExtraInput::Labels))
    }

    /// The output without those of the others.
    pub(crate) fn own_output(&self, input: &ModelInput) -> Result<Tensor<2>> {
        let x = self.through(self.depth(), input)?;
        let x = if let Some((_, head)) = &self.readout { head.forward(x)? } else { x };
        Ok(self.rescaled(x))
    }

    /// Without autodiff.
    pub(crate) fn device(&self) -> Device {
        self.devices().swap_remove(0).without_autodiff()
    }
}

/// A network that takes labels finds them in [`ModelInput::known_labels`], and else does without.
impl Model for Network {
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>> {
        self.others.iter().try_fold(self.own_output(input)?, |sum, other| Ok(sum + other.own_output(input)?))
    }
}
