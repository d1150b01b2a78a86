//! The network that a recipe builds.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use embergraph_graph_core::{Result, TypedEdges};
use embergraph_kernels::{Activation, KernelError, Reduce};
use embergraph_nn::*;
use rand::{RngExt, SeedableRng};

use crate::{Architecture, Model, ModelInput, Random, Recipe};

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "a network has a few of them")]
enum Layer {
    Gcn(GcnConv),
    Gat(GatConv),
    Sage(SageConv),
    Gin(GinConv),
    Gatv2(Gatv2Conv),
    Transformer(TransformerConv),
    Dense(Mlp),
    Rgcn(RgcnConv),
}

impl Layer {
    fn new(
        recipe: &Recipe,
        [input, output, heads]: [usize; 3],
        sizes: &Sizes,
        seed: Option<u64>,
        device: &Device,
    ) -> Self {
        // A batch's statistics are noise in the output, which a class bears and a predicted value does not.
        let batch_norm = sizes.moments.is_none();
        let mlp = |widths: Vec<usize>| MlpConfig::new(widths).with_batch_norm(batch_norm).with_seed(seed).init(device);
        macro_rules! attention {
            ($config:ident) => {
                $config::new(input, output / heads)
                    .with_heads(heads)
                    .with_dropout(recipe.dropout)
                    .with_seed(seed)
                    .init(device)
            };
        }
        match recipe.architecture {
            Architecture::Gcn => Self::Gcn(GcnConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gat => Self::Gat(attention!(GatConvConfig)),
            Architecture::Sage => Self::Sage(SageConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gin => Self::Gin(GinConvConfig::new().init(mlp(vec![input, recipe.hidden, output]), device)),
            Architecture::Gatv2 => Self::Gatv2(attention!(Gatv2ConvConfig)),
            Architecture::Transformer => Self::Transformer(attention!(TransformerConvConfig)),
            Architecture::Appnp => Self::Dense(mlp(vec![input, output])),
            Architecture::Rgcn => {
                Self::Rgcn(RgcnConvConfig::new(input, output, sizes.relations).with_seed(seed).init(device))
            }
        }
    }

    /// Without `x`, the input is the features.
    fn forward(&self, input: &ModelInput, dropout: &FusedDropout, x: Option<Tensor<2>>) -> Result<Tensor<2>> {
        let dense = |x: Option<Tensor<2>>| dropout.forward(x.unwrap_or_else(|| input.features.clone()));
        // For the layers that multiply sparse features without making them dense again.
        let compact = |x: Option<Tensor<2>>| -> Result<NodeInput> {
            Ok(dropout.forward_input(x.map_or_else(|| input.node_input(), |x| Ok(x.into()))?)?)
        };
        match self {
            Self::Gcn(layer) => layer.forward(&input.graph, compact(x)?),
            Self::Gat(layer) => layer.forward(&input.graph, compact(x)?),
            Self::Sage(layer) => layer.forward(&input.graph, compact(x)?),
            Self::Gin(layer) => layer.forward(&input.graph, dense(x)?),
            Self::Gatv2(layer) => layer.forward(&input.graph, compact(x)?),
            Self::Transformer(layer) => layer.forward(&input.graph, compact(x)?),
            Self::Dense(layer) => Ok(layer.forward(dense(x)?)?),
            Self::Rgcn(layer) => Ok(layer.forward(input.typed_edges()?, dense(x)?)?),
        }
    }
}

#[derive(Module, Debug)]
pub(crate) enum Scorer {
    Dot(DotScorer),
    DistMult(DistMult),
}

impl LinkScorer for Scorer {
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>, KernelError> {
        match self {
            Self::Dot(scorer) => scorer.score(links, x),
            Self::DistMult(scorer) => scorer.score(links, x),
        }
    }

    fn score_against(
        &self,
        sources: Tensor<2>,
        types: (&[usize], usize),
        candidates: Tensor<2>,
    ) -> Result<Tensor<2>, KernelError> {
        match self {
            Self::Dot(scorer) => scorer.score_against(sources, types, candidates),
            Self::DistMult(scorer) => scorer.score_against(sources, types, candidates),
        }
    }
}

/// What a dataset decides of a network.
pub(crate) struct Sizes {
    pub nodes: usize,
    /// With none, each of the nodes gets an embedding.
    pub features: usize,
    pub relations: usize,
    pub outputs: usize,
    pub pools: bool,
    /// The means and deviations of values that are predicted.
    pub moments: Option<[Vec<f32>; 2]>,
}

/// A stack of graph layers, as a [`Recipe`] makes it.
#[derive(Module, Debug)]
pub struct Network {
    embeddings: Option<Param<Tensor<2>>>,
    /// What comes before each of `layers`.
    dropouts: Vec<FusedDropout>,
    layers: Vec<Layer>,
    propagation: Option<Appnp>,
    /// What comes before and after the sum over each graph.
    readout: Option<(FusedDropout, Mlp)>,
    /// Rows of means and of deviations, so that the layers work with values near 1.
    moments: Option<[Tensor<2>; 2]>,
    pub(crate) scorer: Option<Scorer>,
}

impl Network {
    pub(crate) fn new(recipe: &Recipe, sizes: Sizes, device: &Device) -> Self {
        let (mut random, hidden) = (Random::seed_from_u64(recipe.training.seed), recipe.hidden);
        let activation = if recipe.architecture.attends() { Activation::Elu } else { Activation::Relu };
        let dropout = |activation: Activation, random: &mut Random| {
            FusedDropoutConfig::new(recipe.dropout)
                .with_activation(activation)
                .with_seed(Some(random.random()))
                .init(device)
        };
        let layer = |depth: usize| {
            let input = if depth == 0 && sizes.features > 0 { sizes.features } else { hidden };
            let is_output = depth + 1 == recipe.layers && !sizes.pools;
            let widths = if is_output { [input, sizes.outputs, 1] } else { [input, hidden, recipe.heads] };
            let layer = Layer::new(recipe, widths, &sizes, Some(random.random()), device);
            (dropout(if depth == 0 { Activation::Identity } else { activation }, &mut random), layer)
        };
        let (dropouts, layers) = (0..recipe.layers).map(layer).unzip();
        let embeddings = (sizes.features == 0).then(|| {
            let values: Vec<f32> = (0..sizes.nodes * hidden).map(|_| random.random_range(-0.5..0.5)).collect();
            Param::from_tensor(Tensor::from_data(TensorData::new(values, [sizes.nodes, hidden]), device))
        });
        let readout = sizes.pools.then(|| {
            let head = MlpConfig::new(vec![hidden, hidden, sizes.outputs]).with_seed(Some(random.random()));
            (dropout(activation, &mut random), head.init(device))
        });
        let row = |values: Vec<f32>| Tensor::from_data(TensorData::new(values, [1, sizes.outputs]), device);
        let propagation = (recipe.architecture == Architecture::Appnp).then(|| AppnpConfig::new().init());
        Self {
            embeddings,
            dropouts,
            layers,
            propagation,
            readout,
            moments: sizes.moments.map(|both| both.map(row)),
            scorer: None,
        }
    }

    /// The scorer for the output, if the network was trained on links.
    pub fn scorer(&self) -> Option<&impl LinkScorer> {
        self.scorer.as_ref()
    }
}

impl Model for Network {
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>> {
        let mut x = self.embeddings.as_ref().map(Param::val);
        for (dropout, layer) in self.dropouts.iter().zip(&self.layers) {
            x = Some(layer.forward(input, dropout, x)?);
        }
        let mut x = x.unwrap_or_else(|| input.features.clone());
        if let Some(propagation) = &self.propagation {
            x = propagation.forward(&input.graph, x)?;
        }
        if let Some((dropout, head)) = &self.readout {
            x = head.forward(global_pool(&input.graph, Reduce::Sum, dropout.forward(x)?)?)?;
        }
        Ok(self.moments.clone().into_iter().fold(x, |x, [means, deviations]| x * deviations + means))
    }
}
