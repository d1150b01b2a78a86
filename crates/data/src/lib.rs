//! Datasets and the readers of their files.
//!
//! Data passes through `bytes`, `rows`, `columns`, `graph` and `dataset`, and each imports only from those before it.
//! `molecules`, `published` and `stored` make datasets of whole files or folders, and `open` tells which of them one is.
//! `database` reads many tables that refer to each other.

mod bytes;
mod columns;
mod database;
mod dataset;
mod graph;
mod guard;
mod matrix;
#[cfg(feature = "smiles")]
mod molecules;
mod open;
mod published;
mod questions;
mod rows;
mod stored;

pub use columns::{Columns, Cycle, Encoding, Metric, Split, Squash, TargetKind, Targets};
pub use database::{
    Cell, Checksums, Database, DatabaseDataset, DatabaseEncoding, DatabaseFiles, DatabaseTable, EarlierLabels, NO_ROW,
    Reference, RowEncoder, fit_encoding,
};
pub use dataset::{
    Dataset, EdgeDataset, EndNames, GivenNegatives, GraphDataset, LinkDataset, LinkLists, NodeDataset, Stats,
};
pub use embergraph_store::Names;
pub use graph::{FeatureOrder, Tables};
pub use guard::OutputGuard;
pub use matrix::{MarketField, MarketLayout, MatrixMarket, Symmetry, read_matrix};
#[cfg(feature = "smiles")]
pub use molecules::{Atom, Bond, Molecule, Molecules, SmilesRow, SmilesRows, SplitBy};
#[cfg(feature = "download")]
pub use published::{Download, Progress};
pub use questions::Question;
pub use rows::{
    dates::DAY,
    spelling::{canonical_id, folded},
};
pub use stored::{FirstTables, FirstVersion, GraphFile, add_targets, read_targets};
