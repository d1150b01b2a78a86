//! Any Burn code as a message, on bounded slices of the edges.

mod function;
mod merge;
mod recompute;
mod slices;

pub(crate) use function::Sliced;
pub(crate) use slices::SLICE_EDGES;
