//! Datasets and the readers of their files.
//!
//! Use these through the `embergraph` crate.

mod dataset;
mod error;
mod karate;
mod npy;
mod pickle;
mod planetoid;

pub use dataset::NodeDataset;
pub use error::DataError;
