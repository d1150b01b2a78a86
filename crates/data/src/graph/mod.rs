//! The columns of a user's tables as nodes, edges and features.

mod edge_batches;
mod edge_columns;
pub(crate) mod edge_list;
pub(crate) mod edge_plan;
mod edges;
mod ends;
pub(crate) mod feature_columns;
pub(crate) mod features;
pub(crate) mod graph_targets;
mod id_column;
pub(crate) mod ids;
pub(crate) mod nodes;
mod plan;
pub(crate) mod profile;
pub(crate) mod relations;
mod sets;
pub(crate) mod sides;
mod tables;
pub(crate) mod time_split;

pub use tables::{FeatureOrder, Tables};
