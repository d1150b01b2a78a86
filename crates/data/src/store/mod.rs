//! The stored formats. `docs/storage.md` describes them.

mod columns;
mod container;
mod dataset;
mod graph;
mod reader;
mod writer;

pub use container::Format;
pub(crate) use dataset::read;
pub use dataset::{add_targets, read_targets};
pub(crate) use graph::verify;
pub use graph::{GraphFile, add_incoming, map_edges};
pub use reader::Reader;
pub(crate) use reader::is_container;
pub use writer::Writer;
