//! Training a network on a dataset.
//!
//! Use these through the `embergraph` crate.

mod config;
mod model;
mod node_classification;

pub use config::{Architecture, TrainConfig};
pub use model::NodeClassifier;
pub use node_classification::{Epoch, Trained, train};
