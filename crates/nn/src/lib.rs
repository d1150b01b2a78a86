//! Graph layers as Burn modules.
//!
//! Use these through the `embergraph` crate. A layer takes anything that has the edges of one
//! relation, and reports a bad setting or shape from `forward`.

mod dropout;
mod gat;
mod gcn;
mod input;
mod random;
mod sparse_linear;

pub use dropout::{FusedDropout, FusedDropoutConfig};
pub use gat::{GatConv, GatConvConfig};
pub use gcn::{GcnConv, GcnConvConfig};
pub use input::LayerInput;
pub use sparse_linear::SparseLinear;
