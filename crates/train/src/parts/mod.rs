//! A graph in parts, one for each of several MPI ranks. `docs/storage.md` describes the files.

#[cfg(feature = "mpi")]
mod gradients;
#[cfg(feature = "mpi")]
mod part;
#[cfg(feature = "mpi")]
mod ranks;
#[cfg(feature = "mpi")]
mod remote;
mod write;

use std::path::{Path, PathBuf};

use embergraph_data::{TargetKind, internal::Format};
use serde::{Deserialize, Serialize};
pub use write::{staging_folder, write_parts};
#[cfg(feature = "mpi")]
pub use {part::Part, ranks::Ranks};

use crate::blueprint::Origin;

const INDEX: Format = Format("partition", 1);
const PART: Format = Format("part", 1);
const SPLIT: [&str; 3] = ["train", "val", "test"];

/// What every rank knows of the whole.
#[derive(Debug, Serialize, Deserialize)]
struct Index {
    parts: usize,
    nodes: usize,
    edges: usize,
    features: usize,
    relations: usize,
    targets: TargetKind,
    outputs: usize,
    from_tables: bool,
    /// That of the split, unless the data has only one.
    seed: Option<u64>,
    /// It leaves out the cut, so that a run can be resumed on another number of ranks.
    data_crc32: u32,
    /// Of the data and of the cut, to tell this partition's files from another's.
    partition_crc32: u32,
    origin: Origin,
}

#[derive(Serialize, Deserialize)]
struct Label {
    part: usize,
    partition_crc32: u32,
}

fn index_path(folder: &Path) -> PathBuf {
    folder.join("index.partition")
}

fn part_path(folder: &Path, part: usize) -> PathBuf {
    folder.join(format!("{part}.part"))
}

/// Whether `folder` has files that [`write_parts`] wrote.
#[doc(hidden)]
pub fn holds_parts(folder: impl AsRef<Path>) -> bool {
    index_path(folder.as_ref()).exists() || part_path(folder.as_ref(), 0).exists()
}
