//! The stored formats. `docs/storage.md` describes them.

mod columns;
mod container;
mod dataset;
mod graph;

pub(crate) use container::is_container;
pub use container::{Format, Reader, Writer};
pub(crate) use dataset::read;
pub use graph::GraphFile;
