//! A folder of `src`, `dst`, `features`, `labels`, `train`, `val` and `test` as NumPy files.

use std::{
    fs::File,
    io::{BufReader, Seek},
    path::PathBuf,
};

use burn::tensor::Device;
use embergraph_graph_core::Graph;
use embergraph_kernels::checked_ids;
use npyz::{DType, NpyFile, Order, TypeChar};

use crate::{
    DataError, NodeDataset,
    dataset::{Folder, check_finite, feature_tensor},
    error::Result,
};

/// A larger class is a sign of ids in place of classes, and would need a huge output layer.
const CLASS_LIMIT: i64 = 1 << 16;

/// A file whose header has been read, and which is as long as the header says.
struct Array {
    path: PathBuf,
    shape: Vec<usize>,
    kind: (TypeChar, u64),
    file: NpyFile<BufReader<File>>,
}

impl Array {
    fn open(folder: &Folder, name: &str) -> Result<Self> {
        let path = folder.file(&format!("{name}.npy"))?;
        let mut reader = BufReader::new(File::open(&path).map_err(DataError::io(&path))?);
        let header = npyz::NpyHeader::from_reader(&mut reader).map_err(DataError::io(&path))?;
        let DType::Plain(dtype) = header.dtype() else {
            return Err(DataError::format(&path, "holds records, not numbers"));
        };
        let length = reader.get_ref().metadata().map_err(DataError::io(&path))?.len();
        let present = length.saturating_sub(reader.stream_position().map_err(DataError::io(&path))?);
        let needed = header.shape().iter().fold(dtype.size_field(), |bytes, &axis| bytes.saturating_mul(axis));
        if present < needed {
            return Err(DataError::format(&path, format!("is truncated: it has {present} of {needed} bytes of data")));
        }
        let shape = header.shape().iter().map(|&axis| axis as usize).collect();
        Ok(Self {
            path,
            shape,
            kind: (dtype.type_char(), dtype.size_field()),
            file: NpyFile::with_header(header, reader),
        })
    }

    /// The elements in the file's order. An f64 holds every value that can be a valid id or an f32.
    fn map<T>(self, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(self.file.len() as usize);
        macro_rules! read {
            ($element:ty $(, $through:ty)?) => {
                for value in self.file.data::<$element>().map_err(|error| DataError::format(&self.path, error))? {
                    values.push(convert(value.map_err(DataError::io(&self.path))? $(as $through)? as f64));
                }
            };
        }
        match self.kind {
            (TypeChar::Bool, _) => read!(bool, u8),
            (TypeChar::Int, 1) => read!(i8),
            (TypeChar::Int, 2) => read!(i16),
            (TypeChar::Int, 4) => read!(i32),
            (TypeChar::Int, 8) => read!(i64),
            (TypeChar::Uint, 1) => read!(u8),
            (TypeChar::Uint, 2) => read!(u16),
            (TypeChar::Uint, 4) => read!(u32),
            (TypeChar::Uint, 8) => read!(u64),
            (TypeChar::Float, 4) => read!(f32),
            (TypeChar::Float, 8) => read!(f64),
            _ => {
                let reason = format!(
                    "has dtype {}; save it as bool, an integer type, float32 or float64",
                    self.file.dtype().descr()
                );
                return Err(DataError::format(&self.path, reason));
            }
        }
        Ok(values)
    }

    fn error(&self, reason: impl ToString) -> DataError {
        DataError::format(&self.path, reason)
    }

    /// A vector, a single row or a single column of whole numbers.
    fn integers(self) -> Result<Vec<i64>> {
        const NOT_WHOLE: i64 = i64::MIN;
        if !matches!(self.shape[..], [_] | [_, 1] | [1, _]) {
            return Err(self.error(format!("has shape {:?}, but one axis is needed", self.shape)));
        }
        let path = self.path.clone();
        let values = self.map(|value| if value.fract() == 0.0 { value as i64 } else { NOT_WHOLE })?;
        match values.iter().position(|&value| value == NOT_WHOLE) {
            Some(at) => Err(DataError::format(&path, format!("the value at position {at} is not a whole number"))),
            None => Ok(values),
        }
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
