//! Training on sampled neighbourhoods, wherever the graph is held.

mod labelled;
mod local;
pub(crate) mod source;
mod task;

pub(crate) use labelled::Labelled;
pub(crate) use local::Local;
pub(crate) use task::{DEFAULT_BATCH_SIZE, Sampled};
