//! The columns of a user's tables as nodes, edges and features.

pub(crate) mod edges;
pub(crate) mod features;
pub(crate) mod nodes;
pub(crate) mod plan;
pub(crate) mod relations;
mod tables;

pub use tables::{FeatureOrder, Tables};
