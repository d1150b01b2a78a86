//! Tables that refer to each other, the times of their rows, and questions about them.

mod earlier_labels;
mod encoding;
mod fields;
mod files;
mod index;
mod keys;
mod linking;
mod questions;
mod schema;
pub(crate) mod sources;
mod tables;
mod times;
mod typing;

pub use earlier_labels::EarlierLabels;
pub use encoding::{Cell, DatabaseEncoding, RowEncoder, fit_encoding};
pub use files::DatabaseFiles;
pub use index::NO_ROW;
pub use questions::DatabaseDataset;
pub use tables::{Database, DatabaseTable, Reference};
