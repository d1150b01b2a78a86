//! A folder of `src`, `dst`, `features`, and perhaps `labels` or `targets` with `train`, `val` and
//! `test`, as NumPy files.

use std::{fs::File, path::PathBuf};

use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;
use embergraph_kernels::checked_ids;
use embergraph_store::Place;
use npyz::TypeChar;

use crate::{
    NodeDataset, Split, Targets,
    bytes::{folder::Folder, npy},
    columns::{npy_features, numeric::checked_split},
};

const PARTS: [&str; 3] = ["train", "val", "test"];

type Array = npy::Array<File>;

impl Array {
    fn named(folder: &Folder, name: &str) -> Result<Self> {
        Self::open(&folder.file(&format!("{name}.npy"))?)
    }

    fn node_ids(self, nodes: usize) -> Result<Vec<u32>> {
        let path = self.path.clone();
        checked_ids("node", self.integers()?, nodes).map_err(|error| Error::format(&path, error))
    }

    /// A list of nodes, or one mask of bools.
    fn chosen_nodes(self, nodes: usize) -> Result<(PathBuf, Vec<usize>)> {
        let path = self.path.clone();
        if self.kind.0 != TypeChar::Bool {
            return Ok((path, self.node_ids(nodes)?.into_iter().map(|node| node as usize).collect()));
        }
        match <[_; 1]>::try_from(self.masks(nodes)?) {
            Ok([chosen]) => Ok((path, chosen)),
            Err(masks) => Err(Error::format(&path, format!("has {} masks, but one is needed", masks.len()))),
        }
    }
}

pub(crate) fn read(folder: &Folder, place: Place) -> Result<NodeDataset> {
    let are_values = folder.has("targets.npy");
    let [src, dst, x] = ["src", "dst", "features"].map(|name| Array::named(folder, name));
    let (src, dst, x, name) = (src?, dst?, x?, if are_values { "targets" } else { "labels" });
    let targets = folder.has(&format!("{name}.npy")).then(|| Array::named(folder, name)).transpose()?;
    if let Some(targets) = targets.as_ref().filter(|_| are_values && folder.has("labels.npy")) {
        return Err(targets.error("is beside labels.npy; keep the one that is to be predicted"));
    }
    if src.file.len() != dst.file.len() {
        return Err(dst.error(format!("has {} ids, but src.npy has {}", dst.file.len(), src.file.len())));
    }
    let features = npy_features::read(&x.path, place)?;
    let [nodes, _] = features.dims();
    let graph = Graph::new(nodes, src.node_ids(nodes)?, dst.node_ids(nodes)?)?;
    let known = targets.map(|targets| targets.targets(nodes, are_values)).transpose()?;
    let (is_labelled, data) =
        (known.is_some(), NodeDataset::new(graph, features, known.unwrap_or_else(|| Targets::unknown(nodes))));
    if !PARTS.iter().any(|name| folder.has(&format!("{name}.npy"))) {
        return Ok(data);
    }
    let [train, val, test] = PARTS.map(|name| Array::named(folder, name)?.chosen_nodes(nodes));
    let (train, val, test) = (train?, val?, test?);
    if !is_labelled {
        return Ok(data.with_splits([Split::new(train.1, val.1, test.1)]));
    }
    let split = checked_split([(&train.0, train.1), (&val.0, val.1), (&test.0, test.1)], &data.targets)?;
    Ok(data.with_splits([split]))
}
