//! New graphs derived from a graph. Each keeps the gradients of the fields that it carries along.

mod edges;
mod kept;
mod reorder;
mod subgraph;
mod types;

pub(crate) use kept::Kept;
