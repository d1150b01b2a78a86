//! The one implementation under `SparseMatrix` and `CompressedTensor`: a pattern, with a row of values for each entry.
//!
//! Those two check their operands and shape the results. A compressed tensor has its batches along the diagonal, and a
//! whole block as the value of an entry.

mod elementwise;
mod pattern;
mod products;
mod values;

pub(crate) use pattern::{Pattern, key};
pub(crate) use values::{Entries, cells_not_zero};
