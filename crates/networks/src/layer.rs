//! One layer of a network, of any architecture.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Reduce};
use embergraph_nn::*;
use embergraph_train::{DerivedTable, ModelInput, rows_of};

use crate::{
    Architecture,
    config::NetworkConfig,
    directed::Directed,
    edge_messages::EdgeMessages,
    edge_stats::EdgeStats,
    edges::{EdgeValues, LayerEdges},
    precision::cast,
};

/// Burn cannot visit a boxed module, and the variants' names are in the stored paths of the weights.
#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "a network has a few of them")]
pub(crate) enum AnyLayer {
    Gcn(GcnConv),
    Gat(GatConv),
    Sage(SageConv),
    Gin(GinConv),
    Gatv2(Gatv2Conv),
    Transformer(TransformerConv),
    Dense(Mlp),
    Rgcn(RgcnConv),
    Directed(Directed),
    Gcn2(Gcn2Conv),
    Fagcn(FaConv),
    Gen(GenConv),
    Pna(PnaConv),
    Film(FilmConv),
    Rgat(RgatConv),
    Gps(GpsConv<GinConv>),
    Gine(GineConv),
}

/// All that a layer may read apart from the nodes' rows.
pub(crate) struct Surroundings<'s> {
    pub edges: LayerEdges<'s>,
    pub values: &'s EdgeValues,
    pub stats: &'s EdgeStats,
    pub focus: Option<Focus>,
    /// What the first block got.
    pub initial: Option<Tensor<2>>,
    /// Those of all layers, if there are any.
    pub messages: &'s [EdgeMessages],
}

pub(crate) fn dense_features(input: &ModelInput) -> Result<Tensor<2>> {
    match &input.sparse_features {
        Some(matrix) => DerivedTable::DenseFeatures.of(input, || matrix.to_dense()),
        None => Ok(input.features.clone()),
    }
}

impl AnyLayer {
    pub fn new(
        config: &NetworkConfig,
        [input, output, heads]: [usize; 3],
        depth: usize,
        own_seed: u64,
        device: &Device,
    ) -> Self {
        let (design, seed, relations) = (&config.design, Some(own_seed), config.sizes.relations);
        // A batch's statistics are noise in the output, which a class bears and a predicted value does not.
        let batch_norm = config.sizes.moments.is_none();
        let mlp = |widths: Vec<usize>| MlpConfig::new(widths).with_batch_norm(batch_norm).with_seed(seed).init(device);
        let gin = || GinConvConfig::new().init(mlp(vec![input, design.hidden, output]), device);
        let (width, d_edge) = (output / heads, config.preparation.weighted.then_some(1));
        let (dropout, norm) = (design.dropout, if batch_norm { Norm::Batch } else { Norm::Layer });
        match design.architecture {
            Architecture::Gcn => Self::Gcn(GcnConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gat => {
                let layer = GatConvConfig::new(input, width).with_heads(heads).with_d_edge(d_edge);
                Self::Gat(layer.with_dropout(dropout).with_seed(seed).init(device))
            }
            Architecture::Sage => Self::Sage(SageConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gin => Self::Gin(gin()),
            Architecture::Gatv2 => {
                let layer = Gatv2ConvConfig::new(input, width).with_heads(heads).with_d_edge(d_edge);
                Self::Gatv2(layer.with_dropout(dropout).with_seed(seed).init(device))
            }
            Architecture::Transformer => {
                let layer = TransformerConvConfig::new(input, width).with_heads(heads).with_d_edge(d_edge);
                Self::Transformer(layer.with_dropout(dropout).with_seed(seed).init(device))
            }
            Architecture::Dirsage => {
                Self::Directed(Directed::new(config, [input, output], depth == 0, own_seed, device))
            }
            Architecture::Appnp | Architecture::Mlp => Self::Dense(mlp(vec![input, output])),
            Architecture::Rgcn => {
                Self::Rgcn(RgcnConvConfig::new(input, output, relations).with_seed(seed).init(device))
            }
            Architecture::Gcn2 => {
                let layer = Gcn2ConvConfig::new(output, 0.1).with_theta(Some(0.5)).with_layer(Some(depth + 1));
                Self::Gcn2(layer.with_seed(seed).init(device))
            }
            Architecture::Fagcn => Self::Fagcn(FaConvConfig::new(output).with_eps(0.3).with_seed(seed).init(device)),
            Architecture::Gen => {
                let layer = GenConvConfig::new(input, output).with_norm(norm).with_d_edge(d_edge);
                Self::Gen(layer.with_seed(seed).init(device))
            }
            Architecture::Pna => {
                let aggregators = vec![Reduce::Mean, Reduce::Max, Reduce::Min];
                let scalers = vec![PnaScaler::Identity, PnaScaler::Amplification, PnaScaler::Attenuation];
                let layer =
                    PnaConvConfig::new(input, output, aggregators, scalers, config.preparation.edges.histogram());
                Self::Pna(layer.with_d_edge(d_edge).with_seed(seed).init(device))
            }
            Architecture::Film => Self::Film(
                FilmConvConfig::new(input, output).with_num_relations(relations).with_seed(seed).init(device),
            ),
            Architecture::Rgat => {
                let layer = RgatConvConfig::new(input, width, relations).with_heads(heads).with_d_edge(d_edge);
                Self::Rgat(layer.with_seed(seed).init(device))
            }
            Architecture::Gine => {
                let network = MlpConfig::new(vec![input, design.hidden, output]).with_seed(seed).init(device);
                let layer = GineConvConfig::new(input).with_d_edge(Some(config.edge_features()));
                Self::Gine(layer.with_seed(Some(!own_seed)).init(network, device))
            }
            Architecture::Lightgcn | Architecture::Embedding => unreachable!("their layers have no weights"),
            Architecture::Gps => {
                let layer = GpsConvConfig::new(output).with_heads(heads).with_norm(norm);
                Self::Gps(layer.with_seed(Some(!own_seed)).init(Some(gin()), device))
            }
        }
    }

    /// Whether the rows that it gives some nodes are the same whatever it gives the others.
    pub fn reads_focus(&self) -> bool {
        matches!(self, Self::Gcn(_) | Self::Gat(_) | Self::Sage(_) | Self::Gatv2(_) | Self::Directed(_))
    }

    /// As the layer at `depth`.
    pub fn forward(&self, depth: usize, around: &Surroundings, x: NodeInput) -> Result<Tensor<2>> {
        match around.messages.get(depth) {
            Some(messages) => messages.added_to(self.own_output(around, x.clone())?, (around.edges, around.values), x),
            None => self.own_output(around, x),
        }
    }

    fn own_output(&self, around: &Surroundings, x: NodeInput) -> Result<Tensor<2>> {
        let Surroundings { edges, values, stats, focus, initial, .. } = around;
        let layer: &dyn Layer = match self {
            Self::Gcn(layer) => layer,
            Self::Gat(layer) => layer,
            Self::Sage(layer) => layer,
            Self::Gin(layer) => layer,
            Self::Gatv2(layer) => layer,
            Self::Transformer(layer) => layer,
            Self::Rgcn(layer) => layer,
            Self::Gcn2(layer) => layer,
            Self::Fagcn(layer) => layer,
            Self::Gen(layer) => layer,
            Self::Pna(layer) => layer,
            Self::Film(layer) => layer,
            Self::Rgat(layer) => layer,
            Self::Gps(layer) => layer,
            Self::Gine(layer) => {
                let input = edges.inputs_for(layer, x, None)?;
                return layer.apply(input.with_features(values.features.clone()));
            }
            Self::Directed(layer) => return layer.forward((*edges, focus.clone()), x, values, stats),
            Self::Dense(layer) => {
                let rows = layer.forward_input(x)?;
                return if let LayerEdges::Sampled(_) = edges {
                    rows_of(&rows, 0..edges.topology()?.num_dst())
                } else {
                    Ok(rows)
                };
            }
        };
        let (dtype, weights) = (x.dtype(), values.weights.clone());
        let mut input = edges.inputs_for(layer, x, focus.clone())?;
        if let Some(initial) = initial.clone().filter(|_| layer.reads(Extra::Initial)) {
            input = input.with_initial(initial);
        }
        layer.apply(match layer.reads(Extra::Weights) {
            true => input.with_weights(weights.map(|weights| cast(weights, dtype)).transpose()?),
            false => {
                input.with_features(weights.map(|weights| cast(stats.in_units(weights).asinh(), dtype)).transpose()?)
            }
        })
    }

    pub fn attention_dropout(&self) -> Option<&FusedDropout> {
        match self {
            Self::Gat(layer) => Some(layer.attention_dropout()),
            Self::Gatv2(layer) => Some(layer.attention_dropout()),
            Self::Transformer(layer) => Some(layer.attention_dropout()),
            _ => None,
        }
    }
}
