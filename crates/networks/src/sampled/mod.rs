//! Training on sampled neighbourhoods, wherever the graph is held.

mod forward;
mod labelled;
mod local;
pub(crate) mod source;
mod task;

pub(crate) use labelled::Labelled;
pub(crate) use local::{Local, renumbered};
pub(crate) use task::{DEFAULT_BATCH_SIZE, Sampled};
