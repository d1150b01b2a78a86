//! Tables that refer to each other, the times of their rows, and questions about them.

mod composite;
mod dataset;
mod draft;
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
mod split;
mod subject;
mod tables;
mod times;
mod typing;

pub use dataset::{Checksums, DatabaseDataset};
pub use earlier_labels::EarlierLabels;
pub use encoding::{Cell, DatabaseEncoding, RowEncoder, fit_encoding};
pub use files::DatabaseFiles;
pub use index::NO_ROW;
pub use tables::{Database, DatabaseTable, Reference};
