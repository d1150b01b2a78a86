//! Datasets and the readers of their files.
//!
//! Use these through the `embergraph` crate.

mod dataset;
mod error;
mod karate;
mod matrix;
mod npy;
mod npy_array;
mod pickle;
mod planetoid;

pub use dataset::NodeDataset;
pub use error::DataError;
pub use matrix::{MarketField, MarketLayout, MatrixMarket, Symmetry, read_matrix};
