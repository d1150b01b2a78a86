//! Datasets and the readers of their files.
//!
//! Use these through the `embergraph` crate.

mod archive;
mod columns;
mod dataset;
#[cfg(feature = "download")]
mod download;
mod folder;
mod graphs;
mod karate;
mod limits;
mod links;
mod mapped;
mod matrix;
mod names;
mod node_arrays;
mod nodes;
mod npy;
mod npy_array;
mod npy_features;
mod npz;
mod numbering;
mod ogb;
mod output;
mod pickle;
mod planetoid;
mod split;
mod store;
mod table;
mod tables;
mod targets;
mod text;
mod triples;
mod tu;

pub use dataset::Dataset;
#[cfg(feature = "download")]
pub use download::{Download, Progress};
pub use graphs::GraphDataset;
pub use links::LinkDataset;
pub use matrix::{MarketField, MarketLayout, MatrixMarket, Symmetry, read_matrix};
pub use names::Names;
pub use nodes::NodeDataset;
pub use split::Split;
pub use store::GraphFile;
pub use tables::{Columns, Encoding, FeatureOrder, Tables};
pub use targets::{TargetKind, Targets};

/// For the other crates of Embergraph. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        mapped::Spill,
        output::write_whole,
        store::{Format, Reader, Writer, add_incoming, add_targets, map_edges, read_targets},
    };
}
