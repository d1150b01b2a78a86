use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_graph_core::{Error, Graph};
use embergraph_kernels::DynTensor;

use crate::{DataError, error::Result, npy, planetoid};

/// One graph whose nodes have features and classes, with a split of its nodes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NodeDataset {
    /// The edges, without fields.
    pub graph: Graph,
    /// `[nodes, features]`, in f32.
    pub features: Tensor<2>,
    /// Whether the features are word counts, which training divides by each row's sum.
    pub bag_of_words: bool,
    /// Each node's class, if it has one. Every node in a split does.
    pub labels: Vec<Option<usize>>,
    /// One more than the largest class.
    pub num_classes: usize,
    /// The nodes to learn from.
    pub train: Vec<usize>,
    /// The nodes to choose a model on.
    pub val: Vec<usize>,
    /// The nodes to report on.
    pub test: Vec<usize>,
}

impl NodeDataset {
    /// A dataset from its parts. The splits are training, validation and test nodes.
    pub fn new(
        graph: Graph,
        features: Tensor<2>,
        labels: Vec<Option<usize>>,
        [train, val, test]: [Vec<usize>; 3],
    ) -> Self {
        let num_classes = labels.iter().flatten().max().map_or(0, |largest| largest.saturating_add(1));
        Self { graph, features, bag_of_words: false, labels, num_classes, train, val, test }
    }

    /// Reads a Planetoid folder or a folder of `.npy` files, whichever `folder` is.
    pub fn open(folder: impl AsRef<Path>, device: &Device) -> std::result::Result<Self, DataError> {
        let folder = Folder::list(folder.as_ref())?;
        let names: BTreeSet<&str> = folder.names().filter_map(planetoid::dataset_name).collect();
        match (Vec::from_iter(names).as_slice(), folder.names().any(|name| name.ends_with(".npy"))) {
            ([name], false) => planetoid::read(&folder, name, device),
            ([], true) => npy::read(&folder, device),
            ([], false) => Err(DataError::format(&folder.path, "has neither ind.NAME.* files nor .npy files")),
            (names, _) => {
                Err(DataError::format(&folder.path, format!("has {names:?} and another dataset; give each a folder")))
            }
        }
    }
}

/// The files of a folder, found whatever their letter case.
pub(crate) struct Folder {
    path: PathBuf,
    files: BTreeMap<String, Vec<PathBuf>>,
}

impl Folder {
    fn list(path: &Path) -> Result<Self> {
        let mut files: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for entry in path.read_dir().map_err(DataError::io(path))? {
            let entry = entry.map_err(DataError::io(path))?;
            files.entry(entry.file_name().to_string_lossy().to_lowercase()).or_default().push(entry.path());
        }
        Ok(Self { path: path.into(), files })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The path of `name`, which is in lower case. If there is none, opening the path says so.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self.files.get(name).map(Vec::as_slice) {
            None => Ok(self.path.join(name)),
            Some([only]) => Ok(only.clone()),
            Some(_) => Err(DataError::format(&self.path.join(name), "exists in more than one letter case")),
        }
    }
}

/// Refuses values that are not finite. `path` is the file that they come from.
pub(crate) fn check_finite(path: &Path, values: &[f32], width: usize) -> Result<()> {
    values.iter().position(|value| !value.is_finite()).map_or(Ok(()), |at| {
        Err(DataError::format(path, format!("row {}, column {} is {} as an f32", at / width, at % width, values[at])))
    })
}

pub(crate) fn feature_tensor(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Result<Tensor<2>> {
    let tensor = DynTensor::from_data(TensorData::new(values, shape), device).and_then(DynTensor::typed);
    Ok(tensor.map_err(Error::from)?)
}
