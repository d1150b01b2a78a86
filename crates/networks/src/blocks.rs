//! Layers of one width, each in a block, between a linear encoder and a linear head.

use burn::{
    module::Module,
    tensor::{DType, Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::Activation;
use embergraph_nn::*;
use embergraph_train::{DerivedTable, ModelInput, Random};
use rand::RngExt;

use crate::{
    Architecture, ExtraInput,
    config::NetworkConfig,
    edges::{EdgeValues, LayerEdges},
    layer::{AnyLayer, Surroundings, dense_features},
    precision::{cast, widened},
};

/// Word counts that are divided by their sums are so small that biases and other inputs would drown them.
const FREQUENCY_GAIN: f64 = 16.0;

#[derive(Module, Debug)]
pub(crate) struct Blocks {
    /// What comes before `features`, and what after the sum of the three encoders.
    dropouts: [FusedDropout; 2],
    features: Option<Mlp>,
    degrees: Option<Mlp>,
    labels: Option<Mlp>,
    blocks: Vec<Block<AnyLayer>>,
    /// A network for graphs has its readout instead.
    head: Option<Mlp>,
    are_frequencies: bool,
}

impl Blocks {
    pub fn new(config: &NetworkConfig, random: &mut Random, device: &Device) -> Self {
        let (design, hidden) = (&config.design, config.design.hidden);
        let mut linear = |widths: [usize; 2], has_bias: bool| {
            let is_there = !widths.contains(&0);
            is_there.then(|| {
                MlpConfig::new(widths.into()).with_bias(has_bias).with_seed(Some(random.random())).init(device)
            })
        };
        let [features, degrees, labels] =
            config.encoder_widths().map(|width| linear([width, hidden], !config.preparation.bag_of_words));
        let head = linear([hidden, if config.pools() { 0 } else { config.sizes.outputs }], true);
        let on_features = if config.has_few_features() { 0.0 } else { design.dropout };
        let dropouts =
            [(on_features, Activation::Identity), (design.dropout, Activation::Relu)].map(|(chance, kind)| {
                FusedDropoutConfig::new(chance).with_activation(kind).with_seed(Some(random.random())).init(device)
            });
        // These end in a sum of their own, whose signs matter.
        let is_linear = matches!(design.architecture, Architecture::Fagcn | Architecture::Gps);
        let block = BlockConfig::new(hidden, hidden).with_residual(design.residual).with_norm(design.norm);
        let block = block.with_activation(if is_linear { Activation::Identity } else { Activation::Relu });
        let block = |depth: usize| {
            let layer = AnyLayer::new(config, [hidden, hidden, design.heads], depth, random.random(), device);
            block.clone().with_dropout(design.dropout).with_seed(Some(random.random())).init(layer, device)
        };
        Self {
            dropouts,
            features,
            degrees,
            labels,
            blocks: (0..design.layers).map(block).collect(),
            head,
            are_frequencies: config.preparation.bag_of_words,
        }
    }

    pub fn dropouts(&self) -> impl Iterator<Item = &FusedDropout> {
        let of_blocks = self.blocks.iter().flat_map(|block| [Some(block.dropout()), block.layer.attention_dropout()]);
        self.dropouts.iter().chain(of_blocks.flatten())
    }

    /// The rows for the first block, from features or embeddings. `extras` is what the other inputs add.
    pub fn encoded(&self, x: Option<NodeInput>, extras: Option<Tensor<2>>) -> Result<Tensor<2>> {
        let own =
            self.features.as_ref().zip(x).map(|(linear, x)| linear.forward_input(self.dropouts[0].forward_input(x)?));
        let own = own.transpose()?.map(|own| if self.are_frequencies { own * FREQUENCY_GAIN } else { own });
        let sum = own.into_iter().chain(extras).reduce(|own, extras| extras.cast(own.dtype()) + own);
        self.dropouts[1].forward(sum.expect("there are features, extras or embeddings"))
    }

    /// What the `known` labels of that many rows add, if it takes any.
    pub fn of_labels(
        &self,
        known: Option<Tensor<2>>,
        (rows, device): (usize, &Device),
        dtype: DType,
        config: &NetworkConfig,
    ) -> Option<Result<Tensor<2>>> {
        let none = || Tensor::zeros([rows, config.encoder_widths()[2]], device);
        self.labels.as_ref().map(|linear| linear.forward(cast(known.unwrap_or_else(none), dtype)?))
    }

    /// The features that [`Self::encoded`] takes of a whole graph, and its extras.
    pub fn inputs(
        &self,
        input: &ModelInput,
        values: &EdgeValues,
        config: &NetworkConfig,
    ) -> Result<(NodeInput, Option<Tensor<2>>)> {
        let preparation = &config.preparation;
        let x = match config.design.takes(ExtraInput::Bins) {
            true => DerivedTable::Bins.of(input, || preparation.bins.apply(dense_features(input)?))?.into(),
            false => input.node_input()?,
        };
        let degrees = self.degrees.as_ref().map(|linear| {
            linear.forward(preparation.edges.degrees(LayerEdges::All(input), values, &input.features)?)
        });
        let labels = self.of_labels(
            input.known_labels.clone(),
            (input.features.dims()[0], &input.features.device()),
            x.dtype(),
            config,
        );
        let extras = degrees.into_iter().chain(labels).collect::<Result<Vec<_>>>()?;
        Ok((x, extras.into_iter().reduce(|degrees, labels| degrees + labels)))
    }

    /// With `is_half` the layer computes in bf16. The sum along the residuals never does.
    pub fn block(&self, depth: usize, around: &Surroundings, x: Tensor<2>, is_half: bool) -> Result<Tensor<2>> {
        let (block, rows) = (&self.blocks[depth], if is_half { cast(x.clone(), DType::BF16)? } else { x.clone() });
        block.after(widened(block.layer.forward(depth, around, rows.into())?)?, &Inputs::new(&around.edges, x)?)
    }

    pub fn head(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.head.iter().try_fold(x, |x, head| head.forward(x))
    }
}
