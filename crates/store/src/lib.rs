//! Files that appear whole, memory maps, and the container that all stored formats share. `docs/storage.md`
//! describes it.

mod container;
mod edges;
mod mapped;
mod names;
mod output;
mod reader;
mod spill;
mod writer;

pub use container::Format;
pub use edges::{add_incoming, map_edges};
pub use mapped::{Place, map_file, pieces, tensor_over};
pub use names::{Names, Texts};
pub use output::{format_named, write_whole};
pub use reader::{Reader, is_container};
pub use spill::Spill;
pub use writer::Writer;
