//! One layer of a network, of any architecture.

use burn::{
    module::Module,
    tensor::{DType, Device, FloatDType, Tensor},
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
}

/// What a layer reads.
#[allow(clippy::large_enum_variant, reason = "one is passed at a time")]
pub(crate) enum Rows<'i> {
    Features(&'i ModelInput),
    Computed(Tensor<2>),
}

impl AnyLayer {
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
        let (width, d_edge, dropout) = (output / heads, config.preparation.weighted.then_some(1), config.dropout);
        match config.architecture {
            Architecture::Gcn => Self::Gcn(GcnConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gat => {
                let layer = GatConvConfig::new(input, width).with_heads(heads).with_d_edge(d_edge);
                Self::Gat(layer.with_dropout(dropout).with_seed(seed).init(device))
            }
            Architecture::Sage => Self::Sage(SageConvConfig::new(input, output).with_seed(seed).init(device)),
            Architecture::Gin => Self::Gin(GinConvConfig::new().init(mlp(vec![input, config.hidden, output]), device)),
            Architecture::Gatv2 => {
                let layer = Gatv2ConvConfig::new(input, width).with_heads(heads).with_d_edge(d_edge);
                Self::Gatv2(layer.with_dropout(dropout).with_seed(seed).init(device))
            }
            Architecture::Transformer => {
                let layer = TransformerConvConfig::new(input, width).with_heads(heads).with_d_edge(d_edge);
                Self::Transformer(layer.with_dropout(dropout).with_seed(seed).init(device))
            }
            Architecture::Dirsage => Self::Directed(Directed::new(config, [input, output], is_first, own_seed, device)),
            Architecture::Appnp => Self::Dense(mlp(vec![input, output])),
            Architecture::Rgcn => {
                Self::Rgcn(RgcnConvConfig::new(input, output, config.sizes.relations).with_seed(seed).init(device))
            }
        }
    }

    /// Whether the rows that it gives some nodes are the same whatever it gives the others.
    pub fn reads_focus(&self) -> bool {
        matches!(self, Self::Gcn(_) | Self::Gat(_) | Self::Sage(_) | Self::Gatv2(_) | Self::Directed(_))
    }

    /// With `is_half` it computes in bf16, unless its input is sparse.
    pub fn forward(
        &self,
        (edges, focus): (LayerEdges, Option<Focus>),
        dropout: &FusedDropout,
        (x, is_half): (Rows, bool),
        (values, stats): (&EdgeValues, &EdgeStats),
    ) -> Result<Tensor<2>> {
        let dense = |x: Rows| {
            let x = match x {
                Rows::Features(input) => input.features.clone(),
                Rows::Computed(x) => x,
            };
            dropout.forward(if is_half { cast(x, DType::BF16)? } else { x })
        };
        // For the layers that multiply sparse features without making them dense again.
        let compact = |x: Rows| {
            let x = match x {
                Rows::Features(input) => input.node_input()?,
                Rows::Computed(x) => x.into(),
            };
            dropout.forward_input(if is_half { x.cast(FloatDType::BF16)? } else { x })
        };
        let (layer, x): (&dyn Layer, NodeInput) = match self {
            Self::Gcn(layer) => (layer, compact(x)?),
            Self::Gat(layer) => (layer, compact(x)?),
            Self::Sage(layer) => (layer, compact(x)?),
            Self::Gin(layer) => (layer, dense(x)?.into()),
            Self::Gatv2(layer) => (layer, compact(x)?),
            Self::Transformer(layer) => (layer, compact(x)?),
            Self::Rgcn(layer) => (layer, dense(x)?.into()),
            Self::Directed(layer) => return layer.forward((edges, focus), compact(x)?, values, stats),
            Self::Dense(layer) => return layer.forward(dense(x)?),
        };
        let (dtype, weights) = (x.dtype(), values.weights.clone());
        let input = edges.inputs_for(layer, x, focus)?;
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
