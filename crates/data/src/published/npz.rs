//! One graph in an `.npz` file: the CSR parts of Shchur et al. (2018), or the edge list of
//! Platonov et al. (2023).

use std::path::Path;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;

use crate::{
    NodeDataset, Split, Targets,
    bytes::archive::Archive,
    columns::{
        numeric::{checked_split, feature_tensor},
        sparse::Given,
    },
    matrix::{Entries, read_csr},
};

const MASKS: [&str; 3] = ["train_masks", "val_masks", "test_masks"];

fn graph_of(path: &Path, nodes: usize, src: &[i64], dst: &[i64]) -> Result<Graph> {
    Graph::new(nodes, src, dst).map_err(|cause| Error::format(path, cause))
}

fn targets_in(archive: &mut Archive, name: &str, nodes: usize) -> Result<Targets> {
    if archive.has(name) {
        archive.with_array(name, |array| array.targets(nodes, false))
    } else {
        Ok(Targets::unknown(nodes))
    }
}

fn read_compressed(archive: &mut Archive, device: &Device) -> Result<NodeDataset> {
    let Entries { shape: [nodes, columns], rows, cols, .. } = read_csr(archive, "adj_")?;
    let features = match archive.has("attr_matrix") {
        true => Given::of_values(archive.with_array("attr_matrix", |array| array.features())?, device)?,
        false => Given::Sparse(
            read_csr(archive, "attr_")?.into_features(|part| archive.path_of(&format!("attr_{part}")), device)?,
        ),
    };
    let shape = features.shape();
    if columns != nodes || shape[0] != nodes {
        return Err(archive.error(format!("has an adjacency of {:?} and features of {shape:?}", [nodes, columns])));
    }
    let targets = targets_in(archive, "labels", nodes)?;
    let graph = graph_of(&archive.path_of("adj_indices"), nodes, &rows, &cols)?;
    NodeDataset::of_given(graph, features, targets)
}

fn splits(archive: &mut Archive, targets: &Targets) -> Result<Vec<Split>> {
    if !archive.has("node_labels") || !MASKS.iter().any(|name| archive.has(name)) {
        return Ok(Vec::new());
    }
    let [train, val, test] = MASKS.map(|name| archive.with_array(name, |array| array.masks(targets.num_rows())));
    let (train, val, test) = (train?, val?, test?);
    if train.len() != val.len() || train.len() != test.len() {
        return Err(archive.error(format!("has {:?} of {MASKS:?}", [train.len(), val.len(), test.len()])));
    }
    let [first, second, third] = MASKS.map(|name| archive.path_of(name));
    let split = |((train, val), test)| checked_split([(&first, train), (&second, val), (&third, test)], targets);
    train.into_iter().zip(val).zip(test).map(split).collect()
}

fn read_listed(archive: &mut Archive, device: &Device) -> Result<NodeDataset> {
    let (values, shape @ [nodes, _]) = archive.with_array("node_features", |array| array.features())?;
    let graph = archive.with_array("edges", |array| {
        let (path, shape) = (array.path.clone(), array.shape.clone());
        match (&shape[..], array.whole_numbers()?) {
            ([_, 2], ends) => {
                let (src, dst): (Vec<i64>, Vec<i64>) = ends.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
                graph_of(&path, nodes, &src, &dst)
            }
            (&[2, edges], ends) => graph_of(&path, nodes, &ends[..edges], &ends[edges..]),
            _ => Err(Error::format(&path, format!("has shape {shape:?}, but [edges, 2] is needed"))),
        }
    })?;
    let targets = targets_in(archive, "node_labels", nodes)?;
    let splits = splits(archive, &targets)?;
    Ok(NodeDataset::new(graph, feature_tensor(values, shape, device)?, targets).with_splits(splits))
}

pub(crate) fn read(path: &Path, device: &Device) -> Result<NodeDataset> {
    let mut archive =
        Archive::open(path, "a dataset's folder, a stored graph or an .npz file (a table goes to --edges)")?;
    match (archive.has("adj_indptr"), archive.has("edges")) {
        (true, _) => read_compressed(&mut archive, device),
        (_, true) => read_listed(&mut archive, device),
        _ => Err(archive.error("has neither the array adj_indptr nor the array edges")),
    }
}
