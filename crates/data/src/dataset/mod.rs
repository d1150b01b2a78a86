//! A graph with its features, targets and splits, for each kind of task.

mod any;
mod edges;
mod ends;
mod folds;
mod graph_tables;
mod graphs;
mod grouped;
mod keys;
mod links;
mod nodes;
mod recoding;
mod sparse;
mod stats;
mod tables;
mod together;

pub use any::Dataset;
pub use edges::EdgeDataset;
pub use ends::EndNames;
pub use graphs::GraphDataset;
pub use links::{GivenNegatives, LinkDataset, LinkLists};
pub use nodes::NodeDataset;
pub use stats::Stats;
