//! The graph: node types, relations, their feature frames, and what changes or derives them.

mod batch;
mod block;
mod block_edges;
mod builder;
mod display;
mod frame;
mod graph;
mod mutate;
mod petgraph_interop;
mod queries;
mod readout;
mod relation;
mod relations;
mod structure;
mod transform;
mod typed_edges;

pub use batch::BatchMembership;
pub use block::{BlockGraph, block_of};
pub use block_edges::{BlockEdges, Sampling};
pub use builder::GraphBuilder;
pub use frame::{Frame, FrameMut, FrameRows, FrameWrites, Initializer, check_alike};
pub use graph::{DEFAULT_NODE_TYPE, Graph};
pub use queries::Queries;
pub use readout::Readout;
pub use relation::{Relation, RelationKey, RelationMut};
pub use relations::Relations;
pub use structure::Structure;
pub use typed_edges::{TypeIndex, TypedEdges};

/// The int field in which a derived graph keeps the ids that its nodes or edges had before.
pub const ORIGINAL_ID: &str = "_ID";

/// The int field in which [`Graph::to_homogeneous`] keeps the position of each node's or edge's type.
pub const ORIGINAL_TYPE: &str = "_TYPE";
