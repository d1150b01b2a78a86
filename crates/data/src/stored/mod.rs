//! Graphs and datasets in our own container. `docs/storage.md` describes them.

mod columns;
mod dataset;
mod first_version;
mod graph;
mod sparse;

pub(crate) use dataset::read;
pub use dataset::{add_targets, read_targets};
pub use first_version::{FirstTables, FirstVersion};
pub use graph::GraphFile;
pub(crate) use graph::verify;
