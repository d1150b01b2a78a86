//! Graphs and datasets in our own container. `docs/storage.md` describes them.

mod columns;
mod dataset;
mod first_version;
mod graph;
mod sparse;
mod targets;

pub(crate) use dataset::read;
pub use first_version::{FirstTables, FirstVersion};
pub use graph::GraphFile;
pub(crate) use graph::verify;
pub use targets::{add_targets, read_targets};
