//! Tells from its contents which format a file or folder has.

use std::{collections::BTreeSet, path::Path};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_store::{Place, is_container};

use crate::{
    Dataset, NodeDataset,
    bytes::{archive::Archive, folder::Folder},
    published::{npy, npz, ogb, planetoid, triples, tu},
    stored,
};

impl Dataset {
    /// Reads a stored graph, an `.npz` file, or a folder of Planetoid, NumPy, TUDataset, Open Graph
    /// Benchmark or triples files, with its edges as they are stored.
    pub fn open(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Self::read(path.as_ref(), Place::On(device))?.in_asked_form(path.as_ref(), false)
    }

    /// [`Self::open`], where features of nodes that a file lists sparsely become
    /// [`NodeDataset::sparse_features`] if nine tenths of them are zeros. They may then stand for any number of values.
    pub fn open_sparse(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Self::read(path.as_ref(), Place::On(device))?.in_asked_form(path.as_ref(), true)
    }

    /// [`Self::open`] on the CPU, for data that may be larger than memory. A stored graph's edges, index and
    /// features stay in its file, and so do the features of a NumPy folder. They keep their float dtype.
    ///
    /// A stored graph is read through once, to check it. The files must not be changed in place while anything made
    /// from the data lives.
    pub fn map(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), Place::Mapped)?.in_asked_form(path.as_ref(), false)
    }

    /// [`Self::map`] with the features of [`Self::open_sparse`], which are in memory.
    pub fn map_sparse(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), Place::Mapped)?.in_asked_form(path.as_ref(), true)
    }

    /// Reads all of a stored graph, holding none of it, and checks its checksums. Other files have none.
    pub fn verify(path: impl AsRef<Path>) -> Result<()> {
        if is_container(path.as_ref()) { stored::verify(path.as_ref()) } else { Ok(()) }
    }

    fn read(path: &Path, place: Place) -> Result<Self> {
        let device = &place.device();
        if is_container(path) {
            return stored::read(path, place);
        }
        if path.is_file() {
            return npz::read(path, device).map(Self::Nodes);
        }
        let folder = Folder::list(path)?;
        if ogb::is_in(&folder) {
            return ogb::read(path, &folder, device);
        }
        let [planetoids, tus] = [planetoid::dataset_name, tu::dataset_name]
            .map(|dataset_name| Vec::from_iter(BTreeSet::from_iter(folder.names().filter_map(dataset_name))));
        let (has_npy, has_triples) = (folder.names().any(|name| name.ends_with(".npy")), triples::is_in(&folder));
        match (&planetoids[..], &tus[..], has_npy, has_triples) {
            ([name], [], false, false) => planetoid::read(&folder, name, device).map(Self::Nodes),
            ([], [name], false, false) => tu::read(&folder, name, device).map(Self::Graphs),
            ([], [], true, false) => npy::read(&folder, place).map(Self::Nodes),
            ([], [], false, true) => triples::read(&folder, device).map(Self::Links),
            ([], [], false, false) => Err(Error::format(
                path,
                "has no dataset: no ind.NAME.*, .npy, NAME_A.txt, raw/edge.csv.gz or train.txt files",
            )),
            _ => {
                let others = [(has_npy, ".npy files"), (has_triples, "triples")].map(|(has, name)| has.then_some(name));
                let names = Vec::from_iter(planetoids.into_iter().chain(tus).chain(others.into_iter().flatten()));
                Err(Error::format(path, format!("has the datasets {names:?}; give each a folder")))
            }
        }
    }

    /// Whether `path` is for [`Self::open`] and not for [`read_matrix`](crate::read_matrix): a
    /// folder, a stored graph, or an archive that is not SciPy's of one matrix.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        path.as_ref().is_dir()
            || is_container(path.as_ref())
            || Archive::open(path.as_ref(), "").is_ok_and(|archive| !archive.has("format"))
    }
}

impl NodeDataset {
    /// [`Dataset::open`], for data that is known to have targets for nodes.
    pub fn open(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        match Dataset::open(&path, device)? {
            Dataset::Nodes(data) => Ok(data),
            _ => Err(Error::format(path.as_ref(), "has no targets for nodes; read it with Dataset::open")),
        }
    }
}
