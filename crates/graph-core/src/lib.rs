//! The graph: node types, relations, their feature frames, and what changes or derives them.
//!
//! Use these through the `embergraph` crate. Items hidden from the documentation serve its other
//! crates and may change in any release.

mod batch;
mod builder;
mod display;
mod frame;
mod graph;
mod mutate;
mod petgraph_interop;
mod queries;
mod readout;
mod relation;
mod structure;
mod transform;
mod typed_edges;

pub use builder::GraphBuilder;
pub use frame::{Frame, FrameMut, Initializer};
pub use graph::{DEFAULT_NODE_TYPE, DESTINATIONS, Graph};
pub use queries::Queries;
pub use readout::Readout;
pub use relation::{Relation, RelationKey, RelationMut};
pub use structure::Structure;
pub use typed_edges::TypedEdges;

/// The int field in which a derived graph keeps the ids that its nodes or edges had before.
pub const ORIGINAL_ID: &str = "_ID";

/// The int field in which [`Graph::to_homogeneous`] keeps the position of each node's or edge's type.
pub const ORIGINAL_TYPE: &str = "_TYPE";
