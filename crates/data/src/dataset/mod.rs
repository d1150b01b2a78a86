//! A graph with its features, targets and splits, for each kind of task.

mod any;
mod folds;
mod graphs;
mod links;
mod nodes;
mod recoding;
mod sparse;
mod stats;
mod tables;

pub use any::Dataset;
pub use graphs::GraphDataset;
pub use links::{LinkDataset, LinkLists};
pub use nodes::NodeDataset;
pub use stats::Stats;
