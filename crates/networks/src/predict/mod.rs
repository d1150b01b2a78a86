//! What a trained network gives for a dataset, and its files.

mod csv_file;
mod embeddings;
mod inference;
mod predictions;

pub use embeddings::Embeddings;
pub use predictions::Predictions;
