//! The ready-made networks that the command trains.
//!
//! A [`Recipe`] is what a user chooses. With a dataset it gives a network's config, which is stored with the weights,
//! and from that a [`Network`], which is one `Model` among others to the loop in `embergraph-train`.

mod about;
mod architecture;
mod auto;
mod bins;
mod blocks;
mod calibration;
mod config;
mod database;
mod design;
mod directed;
mod edge_messages;
mod edge_stats;
mod edges;
mod ensemble;
mod file;
mod finish;
mod job;
mod layer;
mod linear;
mod links;
mod memory;
mod network;
mod parts;
mod precision;
mod predict;
mod recipe;
mod remembered;
mod resume;
mod sampled;
mod scale;
mod scorer;
mod targets;
mod threshold;
mod training;

pub use architecture::Architecture;
pub use auto::{Auto, Entrant, Fate, Race};
pub use database::{DatabaseNetwork, DatabaseRecipe, save_question_split};
pub use design::{Design, ExtraInput};
pub use links::LinkAnswers;
pub use memory::check_full_batch;
pub use network::Network;
#[cfg(feature = "mpi")]
pub use parts::{Part, Ranks};
pub use parts::{holds_parts, staging_folder, write_parts};
pub use precision::Precision;
#[cfg(feature = "smiles")]
pub use predict::Screening;
pub use predict::{Embeddings, HeldOutPredictions, Mistake, Predictions, Reasons, save_splits};
pub use recipe::Recipe;
pub use resume::EarlierRun;
pub use scorer::ScorerKind;
