//! One layer of a network, of any architecture.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_nn::*;
use embergraph_train::ModelInput;

use crate::{
    Architecture,
    config::NetworkConfig,
    directed::Directed,
    edge_stats::EdgeStats,
    edges::{EdgeValues, LayerEdges},
};

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "a network has a few of them")]
pub(crate) enum Layer {
    Gcn(GcnConv),
    Gat(GatConv),
    Sage(SageConv),
    Gin(GinConv),
    Gatv2(Gatv2Conv),
    Transformer(TransformerConv),
    Dense(Mlp),
    Rgcn(RgcnConv),
    Directed(Directed),
}

/// What a layer reads.
#[allow(clippy::large_enum_variant, reason = "one is passed at a time")]
pub(crate) enum Rows<'i> {
    Features(&'i ModelInput),
    Computed(Tensor<2>),
}

impl Layer {
    pub fn new(
        config: &NetworkConfig,
        [input, output, heads]: [usize; 3],
        is_first: bool,
        own_seed: u64,
        device: &Device,
    ) -> Self {
        let seed = Some(own_seed);
        // A batch's statistics are noise in the output, which a class bears and a predicted value does not.
        let batch_norm = config.sizes.moments.is_none();
        let mlp = |widths: Vec<usize>| MlpConfig::new(widths).with_batch_norm(batch_norm).with_seed(seed).init(device);
        macro_rules! attention {
            ($config:ident) => {
                $config::new(input, output / heads)
                    .with_heads(heads)
                    .with_d_edge(config.preparation.weighted.then_some(1))
                    .with_dropout(config.dropout)
                    .with_seed(seed)
                    .init(device)
            };
        }
        match config.architecture {
            Architecture::Gcn => Self::Gcn(GcnConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gat => Self::Gat(attention!(GatConvConfig)),
            Architecture::Sage => Self::Sage(SageConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gin => Self::Gin(GinConvConfig::new().init(mlp(vec![input, config.hidden, output]), device)),
            Architecture::Gatv2 => Self::Gatv2(attention!(Gatv2ConvConfig)),
            Architecture::Transformer => Self::Transformer(attention!(TransformerConvConfig)),
            Architecture::Dirsage => Self::Directed(Directed::new(config, [input, output], is_first, own_seed, device)),
            Architecture::Appnp => Self::Dense(mlp(vec![input, output])),
            Architecture::Rgcn => {
                Self::Rgcn(RgcnConvConfig::new(input, output, config.sizes.relations).with_seed(seed).init(device))
            }
        }
    }

    pub fn forward(
        &self,
        edges: LayerEdges,
        dropout: &FusedDropout,
        x: Rows,
        (values, stats): (&EdgeValues, &EdgeStats),
    ) -> Result<Tensor<2>> {
        let weights = values.weights.clone();
        let dense = |x: Rows| match x {
            Rows::Features(input) => dropout.forward(input.features.clone()),
            Rows::Computed(x) => dropout.forward(x),
        };
        // For the layers that multiply sparse features without making them dense again.
        let compact = |x: Rows| match x {
            Rows::Features(input) => dropout.forward_input(input.node_input()?),
            Rows::Computed(x) => dropout.forward_input(x),
        };
        macro_rules! weighted {
            ($layer:ident, $edges:expr, $x:expr) => {
                match weights {
                    Some(weights) => $layer.forward_weighted($edges, $x, weights),
                    None => $layer.forward($edges, $x),
                }
            };
        }
        macro_rules! attending {
            ($layer:ident) => {
                match weights {
                    Some(weights) => $layer.forward_with_edges(&edges, compact(x)?, stats.in_units(weights).asinh()),
                    None => $layer.forward(&edges, compact(x)?),
                }
            };
        }
        match self {
            Self::Gcn(layer) => weighted!(layer, &edges, compact(x)?),
            Self::Gat(layer) => attending!(layer),
            Self::Sage(layer) => weighted!(layer, &edges, compact(x)?),
            Self::Gin(layer) => weighted!(layer, &edges, dense(x)?),
            Self::Gatv2(layer) => attending!(layer),
            Self::Transformer(layer) => attending!(layer),
            Self::Directed(layer) => layer.forward(edges, compact(x)?, values, stats),
            Self::Dense(layer) => layer.forward(dense(x)?),
            Self::Rgcn(layer) => weighted!(layer, edges.typed()?, dense(x)?),
        }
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
