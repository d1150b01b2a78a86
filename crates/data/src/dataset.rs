//! Tells the kinds of dataset apart.

use std::{collections::BTreeSet, path::Path};

use burn::tensor::Device;
use embergraph_graph_core::Graph;

use crate::{
    DataError, GraphDataset, LinkDataset, NodeDataset, archive::Archive, folder::Folder, npy, npz, planetoid, triples,
    tu,
};

/// Data for one of the kinds of task.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program holds one or two")]
pub enum Dataset {
    /// A target for each node.
    Nodes(NodeDataset),
    /// A target for each graph.
    Graphs(GraphDataset),
    /// Links to predict.
    Links(LinkDataset),
}

impl Dataset {
    /// Reads a folder of Planetoid, NumPy, TUDataset or triples files, or an `.npz` file, with its
    /// edges as they are stored.
    pub fn open(path: impl AsRef<Path>, device: &Device) -> Result<Self, DataError> {
        let path = path.as_ref();
        if path.is_file() {
            return npz::read(path, device).map(Self::Nodes);
        }
        let folder = Folder::list(path)?;
        let [planetoids, tus] = [planetoid::dataset_name, tu::dataset_name]
            .map(|dataset_name| Vec::from_iter(BTreeSet::from_iter(folder.names().filter_map(dataset_name))));
        let (has_npy, has_triples) = (folder.names().any(|name| name.ends_with(".npy")), triples::is_in(&folder));
        match (&planetoids[..], &tus[..], has_npy, has_triples) {
            ([name], [], false, false) => planetoid::read(&folder, name, device).map(Self::Nodes),
            ([], [name], false, false) => tu::read(&folder, name, device).map(Self::Graphs),
            ([], [], true, false) => npy::read(&folder, device).map(Self::Nodes),
            ([], [], false, true) => triples::read(&folder, device).map(Self::Links),
            ([], [], false, false) => {
                Err(DataError::format(path, "has no dataset: no ind.NAME.*, .npy, NAME_A.txt or train.txt files"))
            }
            _ => {
                let others = [(has_npy, ".npy files"), (has_triples, "triples")].map(|(has, name)| has.then_some(name));
                let names = Vec::from_iter(planetoids.into_iter().chain(tus).chain(others.into_iter().flatten()));
                Err(DataError::format(path, format!("has the datasets {names:?}; give each a folder")))
            }
        }
    }

    /// Whether `path` is for [`Self::open`] and not for [`read_matrix`](crate::read_matrix): a
    /// folder, or an archive that is not SciPy's of one matrix.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        path.as_ref().is_dir() || Archive::open(path.as_ref(), "").is_ok_and(|archive| !archive.has("format"))
    }

    /// The same data with the reverse of each edge that has none.
    pub fn undirected(self) -> embergraph_graph_core::Result<Self> {
        Ok(match self {
            Self::Nodes(data) => Self::Nodes(NodeDataset { graph: data.graph.add_missing_reverse_edges()?, ..data }),
            Self::Graphs(data) => {
                let graphs = data.graphs.iter().map(Graph::add_missing_reverse_edges).collect::<Result<_, _>>()?;
                Self::Graphs(GraphDataset { graphs, ..data })
            }
            Self::Links(data) => Self::Links(data.with_directed(false)),
        })
    }
}
