//! A folder of Hu et al., "Open Graph Benchmark: Datasets for Machine Learning on Graphs", 2020: tables of
//! numbers without headers in `raw`, and lists of rows in the folders of `split`.

use std::path::{Path, PathBuf};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;

use crate::{
    Dataset, GraphDataset, NodeDataset, Split, Targets,
    bytes::{
        folder::Folder,
        limits::{check_claimed_nodes, expanded},
    },
    columns::numeric::{check_finite, feature_tensor, targets_of},
    rows::{Batch, Expected, Table, numbers::is_missing},
};

/// In molecules, the whole numbers of a column are categories, with at most this many.
const CATEGORY_LIMIT: f32 = 256.0;

fn file_of(folder: &Folder, stem: &str) -> Result<PathBuf> {
    let plain = format!("{stem}.csv");
    folder.file(&if folder.has(&plain) { plain } else { format!("{plain}.gz") })
}

struct Numbers<T> {
    path: PathBuf,
    width: usize,
    values: Vec<T>,
}

impl<T: Send> Numbers<T> {
    fn read(path: PathBuf, expected: &str, parse: impl Fn(&str) -> Option<T> + Sync) -> Result<Self> {
        let table = Table::open(&path, &Expected::default())?;
        let (header, mut values) = (table.header.clone(), Vec::new());
        let row_major = |Batch { lines, columns }: Batch| {
            let cells = (0..lines.len()).flat_map(|row| (0..columns.len()).map(move |column| (row, column)));
            let value = |(row, column): (usize, usize)| {
                let cell = columns[column].at(row);
                parse(cell).ok_or_else(|| header.cell_error(lines[row], column, cell, format!("is not {expected}")))
            };
            cells.map(value).collect::<Result<Vec<T>>>()
        };
        table.read(&Vec::from_iter(0..header.names.len()), row_major, |more| {
            values.extend(more);
            Ok(())
        })?;
        Ok(Self { path, width: header.names.len(), values })
    }

    fn with_shape(self, rows: Option<usize>, width: Option<usize>) -> Result<Self> {
        let found = [self.values.len() / self.width, self.width];
        match [rows.unwrap_or(found[0]), width.unwrap_or(found[1])] {
            needed if needed == found => Ok(self),
            needed => Err(Error::format(&self.path, format!("has {found:?} rows and columns, but needs {needed:?}"))),
        }
    }
}

fn ids(path: PathBuf, below: usize, width: usize) -> Result<Numbers<u32>> {
    let parse = |cell: &str| cell.parse().ok().filter(|&id: &u32| (id as usize) < below);
    Numbers::read(path, &format!("a whole number from 0 and below {below}"), parse)?.with_shape(None, Some(width))
}

fn features(raw: &Folder, nodes: usize) -> Result<Option<Numbers<f32>>> {
    let path = file_of(raw, "node-feat")?;
    let read = || Numbers::read(path.clone(), "a number", |cell| cell.parse().ok())?.with_shape(Some(nodes), None);
    let found = path.exists().then(read).transpose()?;
    found.iter().try_for_each(|found| check_finite(&path, &found.values, found.width))?;
    Ok(found)
}

fn targets(path: PathBuf, rows: usize) -> Result<Targets> {
    let parse = |cell: &str| if is_missing(cell) { Some(f64::NAN) } else { cell.parse().ok() };
    let Numbers { path, width, values } = Numbers::read(path, "a number", parse)?.with_shape(Some(rows), None)?;
    targets_of(&path, width, &values, false)
}

/// One for each folder of lists, in the order of their names, without the rows that have no target.
fn splits(folder: &Folder, targets: &Targets) -> Result<Vec<Split>> {
    let Some(all) = folder.has("split").then(|| Folder::list(&folder.file("split")?)).transpose()? else {
        return Ok(vec![]);
    };
    let split = |path: PathBuf| {
        let lists = Folder::list(&path)?;
        let [train, val, test] = ["train", "valid", "test"].map(|stem| -> Result<Vec<usize>> {
            let rows = ids(file_of(&lists, stem)?, targets.num_rows(), 1)?.values.into_iter().map(|row| row as usize);
            Ok(rows.filter(|&row| targets.is_known(row)).collect())
        });
        Ok(Split::new(train?, val?, test?))
    };
    let folders = all.names().map(|name| all.file(name)).collect::<Result<Vec<_>>>()?;
    folders.into_iter().filter(|path| path.is_dir()).map(split).collect()
}

/// Each column one-hot, if all values are small whole numbers.
fn one_hot(found: Numbers<f32>) -> Result<Numbers<f32>> {
    let Numbers { path, width, values } = &found;
    if !values.iter().all(|value| value.fract() == 0.0 && (0.0..CATEGORY_LIMIT).contains(value)) {
        return Ok(found);
    }
    let mut starts = vec![0];
    for column in 0..*width {
        starts.push(
            starts[column]
                + 1
                + values[column..].iter().step_by(*width).fold(0, |most, &value| most.max(value as usize)),
        );
    }
    let mut hot = expanded(path, [values.len() / width, starts[*width]])?;
    for (at, &value) in values.iter().enumerate() {
        hot[at / width * starts[*width] + starts[at % width] + value as usize] = 1.0;
    }
    Ok(Numbers { path: found.path.clone(), width: starts[*width], values: hot })
}

fn read_graphs(folder: &Folder, raw: &Folder, sizes: &[u32], device: &Device) -> Result<GraphDataset> {
    let counts = ids(file_of(raw, "num-edge-list")?, 1 << 32, 1)?.with_shape(Some(sizes.len()), None)?.values;
    let [nodes, edges] = [sizes, &counts].map(|each| each.iter().map(|&count| count as usize).sum::<usize>());
    let ends = ids(file_of(raw, "edge")?, nodes, 2)?.with_shape(Some(edges), None)?;
    let x = features(raw, nodes)?.map(one_hot).transpose()?;
    check_claimed_nodes(&ends.path, nodes, x.as_ref().map_or(ends.values.len(), |x| x.values.len()))?;
    let (mut rest, mut rows, mut graphs) = (&ends.values[..], 0, Vec::new());
    for (&size, &count) in sizes.iter().zip(&counts) {
        let (size, own) = (size as usize, rest.split_off(..2 * count as usize).unwrap_or_default());
        let in_graph = |cause| Error::format(&ends.path, format!("graph {}: {cause}", graphs.len()));
        let mut graph = Graph::from_edges(size, own.chunks(2).map(|pair| (pair[0], pair[1]))).map_err(in_graph)?;
        let (values, width) = match &x {
            Some(x) => (x.values[rows * x.width..][..size * x.width].to_vec(), x.width),
            None => (vec![1.0; size], 1),
        };
        graph.ndata_mut().set(GraphDataset::FEATURES, feature_tensor(values, [size, width], device)?)?;
        graphs.push(graph);
        rows += size;
    }
    let targets = targets(file_of(raw, "graph-label")?, sizes.len())?;
    let splits = splits(folder, &targets)?;
    Ok(GraphDataset::new(graphs, targets).with_splits(splits))
}

pub(crate) fn is_in(folder: &Folder) -> bool {
    let raw = folder.file("raw").and_then(|raw| Folder::list(&raw));
    raw.is_ok_and(|raw| raw.names().any(|name| name.starts_with("num-node-") || name.starts_with("edge.csv")))
}

pub(crate) fn read(path: &Path, folder: &Folder, device: &Device) -> Result<Dataset> {
    let raw = Folder::list(&folder.file("raw")?)?;
    if file_of(&raw, "num-node-dict")?.exists() {
        return Err(Error::format(path, "has several node types; export them as tables, and use --node-type"));
    }
    let sizes = ids(file_of(&raw, "num-node-list")?, 1 << 32, 1)?;
    if file_of(&raw, "graph-label")?.exists() {
        return read_graphs(folder, &raw, &sizes.values, device).map(Dataset::Graphs);
    }
    let (nodes, labels) = (sizes.with_shape(Some(1), None)?.values[0] as usize, file_of(&raw, "node-label")?);
    let (x, ends) = (features(&raw, nodes)?, ids(file_of(&raw, "edge")?, nodes, 2)?.values);
    let targets = match labels.exists() {
        true => targets(labels, nodes)?,
        false => {
            check_claimed_nodes(path, nodes, x.as_ref().map_or(ends.len(), |x| x.values.len()))?;
            Targets::unknown(nodes)
        }
    };
    let graph = Graph::new(nodes, ends.iter().step_by(2), ends.iter().skip(1).step_by(2))?;
    let splits = if targets.width() > 0 { splits(folder, &targets)? } else { Vec::new() };
    let (values, width) = x.map_or((Vec::new(), 0), |x| (x.values, x.width));
    Ok(Dataset::Nodes(
        NodeDataset::new(graph, feature_tensor(values, [nodes, width], device)?, targets).with_splits(splits),
    ))
}
