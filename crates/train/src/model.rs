use burn::{
    module::{Module, ModuleVisitor, Param},
    tensor::{Device, Tensor},
};
use embergraph_kernels::{Activation, Edges};
use embergraph_nn::{FusedDropout, FusedDropoutConfig, GatConv, GatConvConfig, GcnConv, GcnConvConfig};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use sha2::{Digest, Sha256};

use crate::{Architecture, TrainConfig};

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "a network has a few of them")]
enum Conv {
    Gcn(GcnConv),
    Gat(GatConv),
}

/// A stack of graph layers that gives each node a logit for each class.
#[derive(Module, Debug)]
pub struct NodeClassifier {
    /// What comes before each of `convs`.
    dropouts: Vec<FusedDropout>,
    convs: Vec<Conv>,
}

impl NodeClassifier {
    pub(crate) fn new(config: &TrainConfig, features: usize, classes: usize, device: &Device) -> Self {
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(config.seed);
        let layer = |depth: usize| {
            let input = if depth == 0 { features } else { config.hidden };
            let (output, heads) = if depth + 1 == config.layers { (classes, 1) } else { (config.hidden, config.heads) };
            let seed = Some(seeds.random());
            let (conv, activation) = match config.architecture {
                Architecture::Gcn => {
                    (Conv::Gcn(GcnConvConfig::new(input, output).with_seed(seed).init(device)), Activation::Relu)
                }
                Architecture::Gat => {
                    let conv = GatConvConfig::new(input, output / heads).with_heads(heads).with_dropout(config.dropout);
                    (Conv::Gat(conv.with_seed(seed).init(device)), Activation::Elu)
                }
            };
            let dropout = FusedDropoutConfig::new(config.dropout).with_seed(Some(seeds.random()));
            (dropout.with_activation(if depth == 0 { Activation::Identity } else { activation }).init(device), conv)
        };
        let (dropouts, convs) = (0..config.layers).map(layer).unzip();
        Self { dropouts, convs }
    }

    /// From `[nodes, features]` to `[nodes, classes]`.
    pub fn forward<G: Edges>(&self, graph: &G, features: Tensor<2>) -> Result<Tensor<2>, G::Error> {
        self.dropouts.iter().zip(&self.convs).try_fold(features, |x, (dropout, conv)| match conv {
            Conv::Gcn(conv) => conv.forward(graph, dropout.forward(x)?),
            Conv::Gat(conv) => conv.forward(graph, dropout.forward(x)?),
        })
    }

    /// The SHA-256, in hex, of all parameters as little-endian f32, layer after layer.
    pub fn weights_sha256(&self) -> String {
        struct Hasher(Sha256);

        impl ModuleVisitor for Hasher {
            fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
                param.val().into_data().iter::<f32>().for_each(|value| self.0.update(value.to_le_bytes()));
            }
        }

        let mut hasher = Hasher(Sha256::new());
        self.visit(&mut hasher);
        format!("{:x}", hasher.0.finalize())
    }
}
