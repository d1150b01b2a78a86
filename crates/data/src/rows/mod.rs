//! Bytes as rows of cells: delimited text and Parquet.

mod delimited;
mod dialect;
mod header;
mod heading;
pub(crate) mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
mod table;
pub(crate) mod text;

pub(crate) use header::{Batch, Header};
pub(crate) use heading::{DESTINATIONS, Expected, IDS, SOURCES, plain_name};
pub(crate) use table::Table;
