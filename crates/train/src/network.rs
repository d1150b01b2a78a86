//! The network that a recipe builds.

use std::sync::Arc;

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::{Activation, DynTensor, Reduce, Result, Topology};
use embergraph_nn::*;
use rand::{RngExt, SeedableRng};

use crate::{
    Architecture, Model, ModelInput, Random,
    blueprint::{Blueprint, Purpose},
    model::as_frequencies,
    ranking::rows_of,
    sampled::Sample,
};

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

/// Weights with which a sum over sampled edges is on average that over all, which the test takes.
fn standing_for_all(edges: &Topology, weights: Option<Tensor<1>>, like: &Tensor<2>) -> Result<Tensor<1>> {
    let shares = edges.shares()?;
    let shares = TensorData::new(edges.dst().iter().map(|&dst| shares[dst as usize]).collect(), [edges.num_edges()]);
    let shares: Tensor<1> = DynTensor::from_data(shares, &like.device())?.typed()?;
    Ok(weights.into_iter().filter(|_| edges.num_edges() > 0).fold(shares, Tensor::mul))
}

impl Layer {
    fn new(recipe: &Blueprint, [input, output, heads]: [usize; 3], seed: Option<u64>, device: &Device) -> Self {
        // A batch's statistics are noise in the output, which a class bears and a predicted value does not.
        let batch_norm = recipe.sizes.moments.is_none();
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
                Self::Rgcn(RgcnConvConfig::new(input, output, recipe.sizes.relations).with_seed(seed).init(device))
            }
        }
    }

    /// Without `x`, the input is the features.
    fn forward(
        &self,
        input: &ModelInput,
        dropout: &FusedDropout,
        x: Option<Tensor<2>>,
        weights: Option<Tensor<1>>,
    ) -> Result<Tensor<2>> {
        let dense = |x: Option<Tensor<2>>| dropout.forward(x.unwrap_or_else(|| input.features.clone()));
        // For the layers that multiply sparse features without making them dense again.
        let compact = |x: Option<Tensor<2>>| -> Result<NodeInput> {
            dropout.forward_input(x.map_or_else(|| input.node_input(), |x| Ok(x.into()))?)
        };
        macro_rules! weighted {
            ($layer:ident, $edges:expr, $x:expr) => {
                match weights {
                    Some(weights) => $layer.forward_weighted($edges, $x, weights),
                    None => $layer.forward($edges, $x),
                }
            };
        }
        let edges = input.all_edges()?;
        match self {
            Self::Gcn(layer) => weighted!(layer, edges, compact(x)?),
            Self::Gat(layer) => layer.forward(edges, compact(x)?),
            Self::Sage(layer) => weighted!(layer, edges, compact(x)?),
            Self::Gin(layer) if edges.is_block() => {
                let x = dense(x)?;
                layer.forward_weighted(edges, x.clone(), standing_for_all(edges, weights, &x)?)
            }
            Self::Gin(layer) => weighted!(layer, edges, dense(x)?),
            Self::Gatv2(layer) => layer.forward(edges, compact(x)?),
            Self::Transformer(layer) => layer.forward(edges, compact(x)?),
            Self::Dense(layer) => layer.forward(dense(x)?),
            Self::Rgcn(layer) => weighted!(layer, input.typed_edges()?, dense(x)?),
        }
    }

    fn attention_dropout(&self) -> Option<&FusedDropout> {
        match self {
            Self::Gat(layer) => Some(layer.attention_dropout()),
            Self::Gatv2(layer) => Some(layer.attention_dropout()),
            Self::Transformer(layer) => Some(layer.attention_dropout()),
            _ => None,
        }
    }
}

#[derive(Module, Debug)]
pub(crate) enum Scorer {
    Dot(DotScorer),
    DistMult(DistMult),
}

impl LinkScorer for Scorer {
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        match self {
            Self::Dot(scorer) => scorer.score(links, x),
            Self::DistMult(scorer) => scorer.score(links, x),
        }
    }

    fn score_against(
        &self,
        sources: Tensor<2>,
        types: &[usize],
        num_types: usize,
        candidates: Tensor<2>,
    ) -> Result<Tensor<2>> {
        match self {
            Self::Dot(scorer) => scorer.score_against(sources, types, num_types, candidates),
            Self::DistMult(scorer) => scorer.score_against(sources, types, num_types, candidates),
        }
    }
}

/// A stack of graph layers, as a [`Recipe`](crate::Recipe) makes it.
///
/// # Errors
/// [`Read`](embergraph_kernels::Error::Read) or [`Write`](embergraph_kernels::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_kernels::Error::Format) for one that is damaged, ambiguous or past a
/// limit. [`Mismatch`](embergraph_kernels::Error::Mismatch) or [`Setting`](embergraph_kernels::Error::Setting) for
/// data with other columns, relations or another task than in training.
#[derive(Module, Debug)]
pub struct Network {
    pub(crate) embeddings: Option<Param<Tensor<2>>>,
    /// What comes before each of `layers`.
    dropouts: Vec<FusedDropout>,
    layers: Vec<Layer>,
    propagation: Option<Appnp>,
    /// What comes before and after the sum over each graph.
    readout: Option<(FusedDropout, Mlp)>,
    /// Rows of means and of deviations, so that the layers work with values near 1.
    moments: Option<[Tensor<2>; 2]>,
    pub(crate) scorer: Option<Scorer>,
    #[module(skip)]
    pub(crate) blueprint: Arc<Blueprint>,
}

impl Network {
    pub(crate) fn new(blueprint: Blueprint, device: &Device) -> Self {
        let (recipe, sizes) = (&blueprint, &blueprint.sizes);
        let pools = matches!(sizes.purpose, Purpose::Graphs(_));
        let (mut random, hidden) = (Random::seed_from_u64(recipe.seed), recipe.hidden);
        let activation = if recipe.architecture.attends() { Activation::Elu } else { Activation::Relu };
        let dropout = |activation: Activation, random: &mut Random| {
            FusedDropoutConfig::new(recipe.dropout)
                .with_activation(activation)
                .with_seed(Some(random.random()))
                .init(device)
        };
        let layer = |depth: usize| {
            let input = if depth == 0 && sizes.features > 0 { sizes.features } else { hidden };
            let is_output = depth + 1 == recipe.layers && !pools;
            let widths = if is_output { [input, sizes.outputs, 1] } else { [input, hidden, recipe.heads] };
            let layer = Layer::new(recipe, widths, Some(random.random()), device);
            (dropout(if depth == 0 { Activation::Identity } else { activation }, &mut random), layer)
        };
        let (dropouts, layers) = (0..recipe.layers).map(layer).unzip();
        let embeddings = (sizes.features == 0).then(|| {
            let values: Vec<f32> = (0..sizes.nodes * hidden).map(|_| random.random_range(-0.5..0.5)).collect();
            Param::from_tensor(Tensor::from_data(TensorData::new(values, [sizes.nodes, hidden]), device))
        });
        let readout = pools.then(|| {
            let head = MlpConfig::new(vec![hidden, hidden, sizes.outputs]).with_seed(Some(random.random()));
            (dropout(activation, &mut random), head.init(device))
        });
        let row = |values: Vec<f32>| Tensor::from_data(TensorData::new(values, [1, sizes.outputs]), device);
        let propagation = (recipe.architecture == Architecture::Appnp).then(|| AppnpConfig::new().init());
        let scorer = (sizes.purpose == Purpose::Links).then(|| match recipe.origin.relation_names.len() {
            1 => Scorer::Dot(DotScorer::new()),
            _ => {
                Scorer::DistMult(DistMultConfig::new(hidden, sizes.relations).with_seed(Some(recipe.seed)).init(device))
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
            blueprint: Arc::new(blueprint),
        }
    }

    /// The scorer for the output, if the network was trained on links.
    pub fn scorer(&self) -> Option<&impl LinkScorer> {
        self.scorer.as_ref()
    }

    /// All that draw masks in training.
    pub(crate) fn dropouts(&self) -> Vec<FusedDropout> {
        let attention = self.layers.iter().filter_map(Layer::attention_dropout);
        self.dropouts.iter().chain(attention).chain(self.readout.iter().map(|(dropout, _)| dropout)).cloned().collect()
    }

    /// The output of the first `depth` layers, propagated if the network does that apart from them.
    fn through(&self, depth: usize, input: &ModelInput) -> Result<Tensor<2>> {
        let weights = input.edge_weights.clone().filter(|_| self.blueprint.origin.weighted);
        let mut x = self.embeddings.as_ref().map(Param::val);
        for (dropout, layer) in self.dropouts.iter().zip(&self.layers).take(depth) {
            x = Some(layer.forward(input, dropout, x, weights.clone())?);
        }
        let x = x.unwrap_or_else(|| input.features.clone());
        let x = if let Some(next) = self.dropouts.get(depth) { next.forward(x)? } else { x };
        let x = match (&self.propagation, weights) {
            (Some(propagation), Some(weights)) => propagation.forward_weighted(input.all_edges()?, x, weights)?,
            (Some(propagation), None) => propagation.forward(input.all_edges()?, x)?,
            (None, _) => x,
        };
        match &self.readout {
            Some((dropout, _)) => global_pool(&input.graph, Reduce::Sum, dropout.forward(x)?),
            None => Ok(x),
        }
    }

    /// The layers that an embedding has passed.
    pub(crate) fn embedding_depth(&self) -> usize {
        let ends_in_targets = matches!(self.blueprint.sizes.purpose, Purpose::Nodes(_)) && self.layers.len() > 1;
        self.layers.len() - usize::from(ends_in_targets)
    }

    pub(crate) fn embedding(&self, input: &ModelInput) -> Result<Tensor<2>> {
        self.through(self.embedding_depth(), input)
    }

    fn rescaled(&self, x: Tensor<2>) -> Tensor<2> {
        self.moments.clone().into_iter().fold(x, |x, [means, deviations]| x * deviations + means)
    }

    /// Without autodiff.
    pub(crate) fn device(&self) -> Device {
        self.devices().swap_remove(0).without_autodiff()
    }

    /// One of the first `depth` layers on sampled edges, from the rows of their sources.
    pub(crate) fn on_hop(&self, [layer, depth]: [usize; 2], hop: &ModelInput, x: Tensor<2>) -> Result<Tensor<2>> {
        let are_counts = layer == 0 && self.blueprint.origin.bag_of_words && self.embeddings.is_none();
        let x = Some(if are_counts { as_frequencies(x)? } else { x });
        let x = self.layers[layer].forward(hop, &self.dropouts[layer], x, hop.edge_weights.clone())?;
        Ok(match self.dropouts.get(depth) {
            _ if layer + 1 < depth => x,
            Some(next) => next.forward(x)?,
            None => self.rescaled(x),
        })
    }

    pub(crate) fn on_sample(&self, Sample { sources, features, hops, .. }: Sample) -> Result<Tensor<2>> {
        let learned =
            self.embeddings.as_ref().map(|table| rows_of(&table.val(), sources.iter().map(|&id| id as usize)));
        let x = learned.unwrap_or(Ok(features))?;
        hops.iter().enumerate().try_fold(x, |x, (layer, hop)| self.on_hop([layer, self.layers.len()], hop, x))
    }
}

impl Model for Network {
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>> {
        let x = self.through(self.layers.len(), input)?;
        let x = if let Some((_, head)) = &self.readout { head.forward(x)? } else { x };
        Ok(self.rescaled(x))
    }
}
