//! The files of a partition. `docs/storage.md` describes them.

use std::path::{Path, PathBuf};

use embergraph_data::TargetKind;
use embergraph_store::Format;
use serde::{Deserialize, Serialize};

use crate::{Architecture, config::Preparation};

pub(super) const INDEX: Format = Format("partition", 2);

pub(super) const PART: Format = Format("part", 2);

pub(super) const SPLIT: [&str; 3] = ["train", "val", "test"];

pub(super) const EDGE_VALUES: [&str; 2] = ["edges.weights", "edges.directions"];

/// What every rank knows of the whole.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Index {
    pub parts: usize,
    pub nodes: usize,
    pub edges: usize,
    pub features: usize,
    pub relations: usize,
    pub targets: TargetKind,
    pub outputs: usize,
    pub from_tables: bool,
    /// The default for the whole graph. Version 1 has none.
    #[serde(default)]
    pub architecture: Option<Architecture>,
    /// That of the split, unless the data has only one.
    pub seed: Option<u64>,
    /// It leaves out the cut, so that a run can be resumed on another number of ranks.
    pub data_crc32: u32,
    /// Of the data and of the cut, to tell this partition's files from another's.
    pub partition_crc32: u32,
    #[serde(rename = "origin")]
    pub preparation: Preparation,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    pub part: usize,
    pub partition_crc32: u32,
}

pub(super) fn index_path(folder: &Path) -> PathBuf {
    folder.join("index.partition")
}

pub(super) fn part_path(folder: &Path, part: usize) -> PathBuf {
    folder.join(format!("{part}.part"))
}

/// Whether `folder` has files that [`write_parts`](crate::write_parts) wrote.
pub fn holds_parts(folder: impl AsRef<Path>) -> bool {
    index_path(folder.as_ref()).exists() || part_path(folder.as_ref(), 0).exists()
}
