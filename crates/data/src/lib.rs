//! Datasets and the readers of their files.
//!
//! Use these through the `embergraph` crate.

mod archive;
mod columns;
mod dataset;
mod error;
mod folder;
mod graphs;
mod karate;
mod links;
mod matrix;
mod node_arrays;
mod nodes;
mod npy;
mod npy_array;
mod npz;
mod pickle;
mod planetoid;
mod split;
mod targets;
mod text;
mod triples;
mod tu;

pub use dataset::Dataset;
pub use error::DataError;
pub use graphs::GraphDataset;
pub use links::LinkDataset;
pub use matrix::{MarketField, MarketLayout, MatrixMarket, Symmetry, read_matrix};
pub use nodes::NodeDataset;
pub use split::Split;
pub use targets::{TargetKind, Targets};
