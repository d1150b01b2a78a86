//! Graph layers as Burn modules.
//!
//! Use these through the `embergraph` crate. A layer takes anything that has the edges of one
//! relation, and reports a bad setting or shape from `forward`.

mod attention;
mod block;
mod conv;
mod dropout;
mod edge_dropout;
mod graph_norm;
mod import;
mod input;
mod jumping_knowledge;
mod keyed;
mod math;
mod mlp;
mod neighborhood;
mod pool;
mod propagate;
mod random;
mod recurrent;
mod scorers;
mod sparse_linear;

pub use attention::AttentionWeights;
pub use conv::*;
pub use dropout::{FusedDropout, FusedDropoutConfig};
pub use edge_dropout::{EdgeDropout, EdgeDropoutConfig};
pub use graph_norm::{GraphNorm, GraphNormConfig};
pub use import::StateDict;
pub use input::{LayerInput, NodeInput};
pub use jumping_knowledge::{Jump, JumpingKnowledge, JumpingKnowledgeConfig};
pub use mlp::{Mlp, MlpConfig, RowNetwork};
pub use neighborhood::Neighborhood;
pub use pool::{AttentionPool, global_pool};
pub use scorers::{DistMult, DistMultConfig, DotScorer, LinkScorer, MlpScorer};
pub use sparse_linear::SparseLinear;
