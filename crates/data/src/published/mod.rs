//! The formats in which datasets are published, and the datasets that are known by name.

#[cfg(feature = "download")]
mod catalogue;
#[cfg(feature = "download")]
mod download;
mod karate;
pub(crate) mod npy;
pub(crate) mod npz;
pub(crate) mod ogb;
mod ogb_files;
mod ogb_links;
mod ogb_targets;
mod ogb_types;
pub(crate) mod planetoid;
pub(crate) mod triples;
pub(crate) mod tu;

#[cfg(feature = "download")]
pub use download::{Download, Progress};
