//! Bytes as rows of typed cells: delimited text, workbooks, Parquet, and graphs that are no tables.

mod adjacency;
pub(crate) mod dates;
mod delimited;
mod dialect;
#[cfg(any(feature = "parquet", feature = "xlsx", feature = "smiles"))]
pub(crate) mod guarded;
mod header;
mod heading;
mod networkx;
pub(crate) mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
mod parquet_values;
pub(crate) mod spelling;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
mod table;
pub(crate) mod text;
mod values;
pub(crate) mod words;
#[cfg(feature = "xlsx")]
mod workbook;

pub(crate) use header::{Batch, Header};
pub(crate) use heading::Expected;
pub(crate) use table::Table;
#[cfg(feature = "parquet")]
use values::Lists;
pub(crate) use values::Values;
pub(crate) use words::plain_name;
