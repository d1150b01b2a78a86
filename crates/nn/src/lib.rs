//! Graph layers as Burn modules.
//!
//! Use these through the `embergraph` crate. A layer takes anything that has the edges of one
//! relation, and reports a bad setting or shape from `forward`.
//!
//! ```
//! use embergraph::prelude::*;
//!
//! let (g, device) = (Graph::from_edges(3, [(0, 1), (1, 2)])?, Device::flex().autodiff());
//! let layer = nn::SageConvConfig::new(8, 4).init(&device);
//! let out = layer.forward(&g, Tensor::<2>::ones([3, 8], &device))?;
//! assert_eq!(out.dims(), [3, 4]);
//! # Ok::<_, embergraph::Error>(())
//! ```
//!
//! # Errors
//! A layer gives [`Shape`](embergraph_error::Error::Shape) or [`Rows`](embergraph_error::Error::Rows) for an
//! input, weights or edge features that do not fit it or the graph,
//! [`MixedDtypes`](embergraph_error::Error::MixedDtypes) or
//! [`MixedDevices`](embergraph_error::Error::MixedDevices) unless they are like its parameters, and
//! [`Setting`](embergraph_error::Error::Setting) for a config that makes no sense.
//! [`LayerInput`](embergraph_error::Error::LayerInput) is for a pair, an [`Extra`] or a block that it cannot take or lacks.
//! A graph with several relations
//! is [`Ambiguous`](embergraph_error::Error::Ambiguous), and two sets of nodes are
//! [`Bipartite`](embergraph_error::Error::Bipartite) where the formula has one.

mod attention;
mod block;
mod conv;
mod convention;
mod correct_and_smooth;
mod dropout;
mod edge_dropout;
mod encodings;
mod graph_norm;
mod hop;
mod import;
mod inputs;
mod jumping_knowledge;
mod keyed;
mod kit;
mod label_propagation;
mod layer;
mod loops;
mod math;
mod mlp;
mod neighborhood;
mod nodes;
mod norm;
mod pool;
mod propagate;
mod random;
mod recurrent;
mod rows;
mod rowwise;
mod sampled;
mod scorers;
mod sparse_linear;
mod to_hetero;
mod types;

pub use attention::AttentionWeights;
pub use block::{Block, BlockConfig};
pub use conv::*;
pub use correct_and_smooth::CorrectAndSmooth;
pub use dropout::{FusedDropout, FusedDropoutConfig};
pub use edge_dropout::{EdgeDropout, EdgeDropoutConfig};
pub use embergraph_kernels::Focus;
pub use encodings::*;
pub use graph_norm::{GraphNorm, GraphNormConfig};
pub use import::StateDict;
pub use inputs::{Extra, Inputs};
pub use jumping_knowledge::{Jump, JumpingKnowledge, JumpingKnowledgeConfig};
pub use label_propagation::LabelPropagation;
pub use layer::Layer;
pub use mlp::{Mlp, MlpConfig, RowNetwork};
pub use neighborhood::Neighborhood;
pub use nodes::{LayerInput, NodeInput};
pub use norm::Norm;
pub use pool::*;
pub use scorers::{
    ComplEx, ComplExConfig, DistMult, DistMultConfig, DotScorer, LinkScorer, MlpScorer, RotatE, RotatEConfig, TransE,
    TransEConfig,
};
pub use sparse_linear::SparseLinear;
pub use to_hetero::{ToHetero, ToHeteroConfig};
