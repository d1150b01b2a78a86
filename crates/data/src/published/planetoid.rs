//! The citation graphs of Yang, Cohen and Salakhutdinov (2016), with their standard split.
//!
//! `allx` and `ally` hold the first nodes. `tx` and `ty` hold the test nodes, in the order of
//! `test.index`. `y` has a row for each training node, and the next 500 nodes are for validation.

use std::{collections::BTreeSet, path::PathBuf};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;

use crate::{
    NodeDataset, Split, Targets,
    bytes::{folder::Folder, pickle::Pickle},
    columns::sparse::{check_shape, features_of},
};

const VALIDATION_NODES: usize = 500;

/// The `NAME` in `ind.NAME.PART`.
pub(crate) fn dataset_name(file: &str) -> Option<&str> {
    let parts = [".x", ".y", ".allx", ".ally", ".tx", ".ty", ".graph", ".test.index"];
    parts.iter().find_map(|part| file.strip_prefix("ind.")?.strip_suffix(part))
}

/// What was read from a file, beside its path for later errors.
struct Part<T> {
    path: PathBuf,
    content: T,
}

fn unpickled<T>(path: PathBuf, what: &str, extract: fn(&Pickle) -> Option<T>) -> Result<Part<T>> {
    let bytes = std::fs::read(&path).map_err(Error::read(&path))?;
    let pickle = Pickle::parse(&bytes).map_err(|reason| Error::format(&path, reason))?;
    let content = extract(&pickle).ok_or_else(|| Error::format(&path, format!("does not hold {what}")))?;
    Ok(Part { path, content })
}

struct SparseRows {
    width: usize,
    /// Each row's columns and values.
    rows: Vec<Vec<(usize, f32)>>,
}

fn sparse_rows(pickle: &Pickle) -> Option<SparseRows> {
    let attribute = |name| pickle.attribute(pickle.root, "csr_matrix", name);
    let array = |name| Some(pickle.array(attribute(name)?)?.1);
    let [rows, width @ (1..)] = pickle.counts(attribute("_shape")?)?[..] else { return None };
    let (offsets, columns, values) = (array("indptr")?, array("indices")?, array("data")?);
    let inside = columns.iter().all(|column| (0.0..width as f64).contains(column));
    if !inside
        || columns.len() != values.len()
        || offsets.len() != rows + 1
        || offsets[0] != 0.0
        || !offsets.is_sorted()
    {
        return None;
    }
    let entries: Vec<(usize, f32)> =
        columns.iter().zip(values).map(|(&column, value)| (column as usize, value as f32)).collect();
    let rows = offsets.windows(2).map(|span| entries.get(span[0] as usize..span[1] as usize).map(<[_]>::to_vec));
    Some(SparseRows { width, rows: rows.collect::<Option<_>>()? })
}

fn one_hot_classes(pickle: &Pickle) -> Option<Vec<Option<usize>>> {
    let (shape, values) = pickle.array(pickle.root)?;
    let [_, classes @ (1..)] = shape[..] else { return None };
    let class = |row: &[f64]| {
        (row.iter().filter(|&&value| value != 0.0).count() <= 1).then(|| row.iter().position(|&value| value != 0.0))
    };
    values.chunks(classes).map(class).collect()
}

/// The number of nodes, and the distinct edges.
fn adjacency(pickle: &Pickle) -> Option<(usize, BTreeSet<(usize, usize)>)> {
    let (lists, mut edges) = (pickle.items(pickle.root)?, BTreeSet::new());
    // A list that many nodes share would make a small file stand for a huge graph.
    let mut seen = BTreeSet::new();
    for &(node, neighbors) in lists {
        let node = pickle.count(node).filter(|_| seen.insert(neighbors))?;
        edges.extend(pickle.counts(neighbors)?.into_iter().map(|neighbor| (node, neighbor)));
    }
    Some((lists.len(), edges))
}

/// A list of ids, all distinct and within `allowed`.
fn test_ids(path: PathBuf, allowed: std::ops::Range<usize>) -> Result<Part<Vec<usize>>> {
    let text = std::fs::read_to_string(&path).map_err(Error::read(&path))?;
    let (mut ids, mut seen) = (Vec::new(), BTreeSet::new());
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        for word in line.split([' ', '\t', ',', ';', '"']).filter(|word| !word.is_empty()) {
            // NumPy's `savetxt` writes ids as floats unless told otherwise.
            let whole = word.parse().ok().filter(|id: &f64| *id >= 0.0 && id.fract() == 0.0);
            let id = whole.map(|id| id as usize).filter(|id| allowed.contains(id) && seen.insert(*id));
            ids.push(id.ok_or_else(|| {
                Error::format(&path, format!("line {number}: {word:?} is not a new node id in {allowed:?}"))
            })?);
        }
    }
    Ok(Part { path, content: ids })
}

pub(crate) fn read(folder: &Folder, name: &str, device: &Device) -> Result<NodeDataset> {
    let file = |part: &str| folder.file(&format!("ind.{name}.{part}"));
    let features = |part| unpickled(file(part)?, "a SciPy CSR matrix", sparse_rows);
    let classes = |part| unpickled(file(part)?, "one-hot rows", one_hot_classes);
    let (allx, tx, y, ally, ty) = (features("allx")?, features("tx")?, classes("y")?, classes("ally")?, classes("ty")?);
    let Part { path, content: (nodes, edges) } = unpickled(file("graph")?, "a dict of lists of nodes", adjacency)?;
    let graph = Graph::from_edges(nodes, edges).map_err(|error| Error::format(&path, error))?;
    let (first, width) = (allx.content.rows.len(), allx.content.width);
    let rows = first + tx.content.rows.len();
    if nodes < rows {
        let reason = format!("has {nodes} nodes, but ind.{name}.allx and ind.{name}.tx have {rows} rows");
        return Err(Error::format(&path, reason));
    }
    let test = test_ids(file("test.index")?, first..nodes)?;

    let agreements = [
        (&ally.path, "rows", ally.content.len(), "allx", first),
        (&tx.path, "columns", tx.content.width, "allx", width),
        (&ty.path, "rows", ty.content.len(), "tx", tx.content.rows.len()),
        (&test.path, "ids", test.content.len(), "tx", tx.content.rows.len()),
    ];
    if let Some((path, what, found, other, expected)) = agreements.into_iter().find(|check| check.2 != check.4) {
        return Err(Error::format(path, format!("has {found} {what}, but ind.{name}.{other} calls for {expected}")));
    }

    // Nodes that no file has a row for keep features of 0 and no label.
    check_shape(&allx.path, [nodes, width], nodes)?;
    let (mut entries, mut labels) = (Vec::new(), vec![None; nodes]);
    for (ids, x, y) in [(&Vec::from_iter(0..first), &allx, &ally), (&test.content, &tx, &ty)] {
        for ((&node, row), &class) in ids.iter().zip(&x.content.rows).zip(&y.content) {
            if let Some((column, value)) = row.iter().find(|(_, value)| !value.is_finite()) {
                return Err(Error::format(&x.path, format!("row {node}, column {column} is {value} as an f32")));
            }
            entries.extend(row.iter().map(|&(column, value)| (node as u32, column as u32, value)));
            labels[node] = class;
        }
    }
    let trained = y.content.len().min(first);
    let mut splits = [(0..trained).collect(), (trained..first.min(trained + VALIDATION_NODES)).collect(), test.content];
    for split in &mut splits {
        split.sort_unstable();
        split.retain(|&node| labels[node].is_some());
    }
    let features = features_of(&allx.path, [nodes, width], entries, device)?;
    let ([train, val, test], data) = (splits, NodeDataset::sparse(graph, features, Targets::classes(labels))?);
    Ok(NodeDataset { bag_of_words: true, ..data.with_splits([Split { train, val, test }]) })
}
