//! A folder of `src`, `dst`, `features`, `labels`, `train`, `val` and `test` as NumPy files.

use std::fs::File;

use burn::tensor::Device;
use embergraph_graph_core::Graph;
use embergraph_kernels::checked_ids;
use npyz::{Order, TypeChar};

use crate::{
    DataError, NodeDataset,
    dataset::{Folder, check_finite, feature_tensor},
    error::Result,
    npy_array,
};

/// A larger class is a sign of ids in place of classes, and would need a huge output layer.
const CLASS_LIMIT: i64 = 1 << 16;

type Array = npy_array::Array<File>;

impl Array {
    fn open(folder: &Folder, name: &str) -> Result<Self> {
        let path = folder.file(&format!("{name}.npy"))?;
        let file = File::open(&path).map_err(DataError::io(&path))?;
        let length = file.metadata().map_err(DataError::io(&path))?.len();
        Self::new(path, file, length)
    }

    fn node_ids(self, nodes: usize) -> Result<Vec<u32>> {
        let path = self.path.clone();
        checked_ids("node", self.integers()?, nodes).map_err(|error| DataError::format(&path, error))
    }

    fn one_per_node(self, nodes: usize) -> Result<Vec<i64>> {
        if self.file.len() != nodes as u64 {
            return Err(
                self.error(format!("has shape {:?}, but one value is needed for each of {nodes} nodes", self.shape))
            );
        }
        self.integers()
    }
}

fn features(array: Array) -> Result<(Vec<f32>, [usize; 2])> {
    let [rows @ 1..=0xffff_ffff, width @ (1..)] = array.shape[..] else {
        return Err(array.error(format!("has shape {:?}, but [nodes, features] is needed", array.shape)));
    };
    let (path, order) = (array.path.clone(), array.file.order());
    let mut values = array.map(|value| value as f32)?;
    if order == Order::Fortran {
        values = (0..rows * width).map(|at| values[at % width * rows + at / width]).collect();
    }
    check_finite(&path, &values, width)?;
    Ok((values, [rows, width]))
}

/// A list of nodes, or a mask of bools. `used` marks the nodes of all splits so far.
fn split(array: Array, labels: &[Option<usize>], used: &mut [bool]) -> Result<Vec<usize>> {
    let (path, nodes) = (array.path.clone(), labels.len());
    let ids: Vec<usize> = match array.kind.0 {
        TypeChar::Bool => {
            (0..).zip(array.one_per_node(nodes)?).filter_map(|(node, chosen)| (chosen != 0).then_some(node)).collect()
        }
        _ => array.node_ids(nodes)?.into_iter().map(|node| node as usize).collect(),
    };
    for &node in &ids {
        if std::mem::replace(&mut used[node], true) {
            return Err(DataError::format(
                &path,
                format!("node {node} is listed twice, here or in another split; a mask needs dtype bool"),
            ));
        }
        if labels[node].is_none() {
            return Err(DataError::format(&path, format!("node {node} has a negative label")));
        }
    }
    if ids.is_empty() { Err(DataError::format(&path, "has no nodes")) } else { Ok(ids) }
}

pub(crate) fn read(folder: &Folder, device: &Device) -> Result<NodeDataset> {
    let [src, dst, x, labels, train, val, test] =
        ["src", "dst", "features", "labels", "train", "val", "test"].map(|name| Array::open(folder, name));
    let (src, dst, x, labels, train, val, test) = (src?, dst?, x?, labels?, train?, val?, test?);
    if src.file.len() != dst.file.len() {
        return Err(dst.error(format!("has {} ids, but src.npy has {}", dst.file.len(), src.file.len())));
    }
    let (values, shape @ [nodes, _]) = features(x)?;
    let graph = Graph::new(nodes, src.node_ids(nodes)?, dst.node_ids(nodes)?)?;

    let (path, classes) = (labels.path.clone(), labels.one_per_node(nodes)?);
    if let Some(node) = classes.iter().position(|&class| class >= CLASS_LIMIT) {
        return Err(DataError::format(
            &path,
            format!("node {node} has class {}, but classes are below {CLASS_LIMIT}", classes[node]),
        ));
    }
    let labels: Vec<Option<usize>> = classes.into_iter().map(|class| usize::try_from(class).ok()).collect();
    let mut used = vec![false; nodes];
    let [train, val, test] = [train, val, test].map(|array| split(array, &labels, &mut used));
    Ok(NodeDataset::new(graph, feature_tensor(values, shape, device)?, labels, [train?, val?, test?]))
}
