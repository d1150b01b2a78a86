//! The columns of a user's tables as nodes, edges and features.

pub(crate) mod edge_plan;
pub(crate) mod edges;
mod ends;
pub(crate) mod features;
mod id_column;
pub(crate) mod ids;
pub(crate) mod nodes;
mod plan;
pub(crate) mod profile;
pub(crate) mod relations;
mod sets;
mod tables;

pub use tables::{FeatureOrder, Tables};
