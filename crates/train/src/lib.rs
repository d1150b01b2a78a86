//! Training a model on nodes, graphs or links, and measuring it.
//!
//! Use these through the `embergraph` crate.

mod adam;
mod blueprint;
mod checkpoint;
mod config;
mod csv_file;
mod embeddings;
mod fit;
mod graphs;
mod inference;
mod links;
mod loss;
mod memory;
mod metrics;
mod model;
mod model_file;
mod network;
mod nodes;
mod parts;
mod pass;
mod predictions;
mod ranking;
mod recipe;
mod run;
mod sampled;
mod weights;

pub use config::{Negatives, TrainConfig};
pub use embeddings::Embeddings;
pub use fit::{Epoch, Trained};
pub use graphs::train_graphs;
pub use links::train_links;
pub use memory::check_full_batch;
pub use metrics::{Metric, Metrics, roc_auc};
pub use model::{Model, ModelInput};
pub use network::Network;
pub use nodes::train_nodes;
#[cfg(feature = "mpi")]
pub use parts::{Part, Ranks};
pub use parts::{holds_parts, staging_folder, write_parts};
pub use pass::{Event, Step};
pub use predictions::Predictions;
pub use ranking::filtered_rank;
pub use recipe::{Architecture, Recipe};

type Random = rand::rngs::Xoshiro256PlusPlus;
