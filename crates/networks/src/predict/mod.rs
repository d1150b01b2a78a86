//! What a trained network gives for a dataset, and its files.

pub(crate) mod csv_file;
mod embeddings;
pub(crate) mod explaining;
pub(crate) mod held_out;
mod inference;
mod mistakes;
#[cfg(feature = "smiles")]
mod molecules;
pub(crate) mod predictions;
mod preparing;
mod reasons;

pub use embeddings::Embeddings;
pub use held_out::{HeldOutPredictions, save_splits};
pub use mistakes::Mistake;
#[cfg(feature = "smiles")]
pub use molecules::Screening;
pub use predictions::Predictions;
pub use reasons::Reasons;
