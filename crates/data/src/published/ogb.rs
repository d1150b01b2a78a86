//! A folder of Hu et al., "Open Graph Benchmark: Datasets for Machine Learning on Graphs", 2020: tables of
//! numbers without headers in `raw`, and lists of rows in the folders of `split`.

use std::path::{Path, PathBuf};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;

use super::{
    ogb_files::{Numbers, features, file_of, ids},
    ogb_links,
    ogb_targets::{metric_of, split_in, targets},
    ogb_types,
};
use crate::{
    Dataset, GraphDataset, NodeDataset, Split, Targets,
    bytes::{
        folder::Folder,
        limits::{check_claimed_nodes, expanded},
    },
    columns::{
        numbering::Numbering,
        numeric::feature_tensor,
        one_hots::{Block, OneHots, Vocabulary},
    },
    graph::edge_list::EdgeList,
};

/// The number of values of each feature of an atom and of a bond.
const ATOMS: [usize; 9] = [119, 5, 12, 12, 10, 6, 6, 2, 2];
const BONDS: [usize; 3] = [5, 6, 2];
/// In other graphs too, the whole numbers of a column are categories, with at most this many.
const CATEGORY_LIMIT: usize = 256;
/// The datasets that list each edge in one direction and mean both, and the splits that only those have.
const BOTH_WAYS: [&str; 7] =
    ["ogbg-mol", "ogbg-ppa", "ogbn-proteins", "ogbn-products", "ogbl-ppa", "ogbl-collab", "ogbl-ddi"];
const SPLITS_OF_BOTH_WAYS: [&str; 4] = ["scaffold", "species", "sales_ranking", "throughput"];

/// One for each folder of lists, in the order of their names.
fn splits(folder: &Folder, targets: &Targets) -> Result<Vec<Split>> {
    let Some(all) =
        (folder.has("split") && targets.width() > 0).then(|| Folder::list(&folder.file("split")?)).transpose()?
    else {
        return Ok(vec![]);
    };
    let split = |path: PathBuf| split_in(&Folder::list(&path)?, targets, 0);
    let folders = all.names().map(|name| all.file(name)).collect::<Result<Vec<_>>>()?;
    folders.into_iter().filter(|path| path.is_dir()).map(split).collect()
}

/// The files do not say so: the benchmark keeps it in a list of its datasets.
fn means_both_ways(path: &Path, folder: &Folder) -> bool {
    let whole = path.canonicalize().unwrap_or_default();
    let name = whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace('_', "-");
    let splits = folder.file("split").and_then(|splits| Folder::list(&splits));
    BOTH_WAYS.iter().any(|known| name.starts_with(known))
        || splits.is_ok_and(|splits| SPLITS_OF_BOTH_WAYS.iter().any(|name| splits.has(name)))
}

impl Numbers<f32> {
    fn is_within(&self, counts: &[usize]) -> bool {
        let fits = |(&value, &count): (&f32, &usize)| value.fract() == 0.0 && (0.0..count as f32).contains(&value);
        self.width == counts.len() && self.values.iter().zip(counts.iter().cycle()).all(fits)
    }

    /// The number of values of each column, if all are small whole numbers.
    fn counts(&self) -> Option<Vec<usize>> {
        let count =
            |column: usize| self.values[column..].iter().step_by(self.width).map(|&value| value as usize + 1).max();
        self.is_within(&vec![CATEGORY_LIMIT; self.width]).then(|| (0..self.width).map(count).collect())?
    }

    fn one_hot(self, counts: &[usize]) -> Result<Self> {
        let starts = Vec::from_iter(counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))));
        let width = counts.iter().sum();
        let mut values = expanded(&self.path, [self.values.len() / self.width, width])?;
        for (at, &value) in self.values.iter().enumerate() {
            values[at / self.width * width + starts[at % self.width] + value as usize] = 1.0;
        }
        Ok(Self { width, values, ..self })
    }

    fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }
}

/// The nodes' features, with small whole numbers one-hot.
fn encoded(x: Option<Numbers<f32>>) -> Result<(Option<Numbers<f32>>, Option<OneHots>)> {
    let Some(x) = x else { return Ok((None, None)) };
    let (counts, vocabulary) =
        if x.is_within(&ATOMS) { (Some(ATOMS.into()), Vocabulary::Atoms) } else { (x.counts(), Vocabulary::Labels) };
    let Some(counts) = counts else {
        let plain = OneHots { plain: x.width, ..OneHots::default() };
        return Ok((Some(x), Some(plain)));
    };
    let blocks = counts.iter().map(|&width| Block { first: 0, width }).collect();
    Ok((Some(x.one_hot(&counts)?), Some(OneHots { blocks, vocabulary, ..OneHots::default() })))
}

struct Files<'f> {
    folder: &'f Folder,
    raw: Folder,
    both_ways: bool,
    device: &'f Device,
}

impl Files<'_> {
    fn graphs(&self, sizes: &[u32], x: Option<Numbers<f32>>) -> Result<GraphDataset> {
        let counts = ids(file_of(&self.raw, "num-edge-list")?, 1 << 32, 1)?.with_shape(Some(sizes.len()), None)?.values;
        let [nodes, edges] = [sizes, &counts].map(|each| each.iter().map(|&count| count as usize).sum::<usize>());
        let path = file_of(&self.raw, "edge")?;
        let ends =
            if edges == 0 { Vec::new() } else { ids(path.clone(), nodes, 2)?.with_shape(Some(edges), None)?.values };
        let (x, one_hots) = encoded(x)?;
        check_claimed_nodes(&path, nodes, x.as_ref().map_or(ends.len(), |x| x.values.len()))?;
        let are_molecules = one_hots.as_ref().is_some_and(|it| it.vocabulary == Vocabulary::Atoms);
        let bonds = match features(&self.raw, "edge-feat", edges)? {
            Some(bonds) if are_molecules && bonds.is_within(&BONDS) => Some(bonds.one_hot(&BONDS)?),
            None if are_molecules && edges == 0 => {
                Some(Numbers { path: path.clone(), width: BONDS.iter().sum(), values: Vec::new() })
            }
            other => other,
        };
        let turns = if self.both_ways || are_molecules { 2 } else { 1 };
        let (mut first_node, mut first_edge, mut graphs) = (0, 0, Vec::new());
        for (size, count) in sizes.iter().zip(&counts).map(|(&size, &count)| (size as usize, count as usize)) {
            let own = || (first_edge..first_edge + count).flat_map(|edge| (0..turns).map(move |turn| (edge, turn)));
            let in_graph = |cause| Error::format(&path, format!("graph {}: {cause}", graphs.len()));
            let pairs = own().map(|(edge, turn)| (ends[2 * edge + turn], ends[2 * edge + 1 - turn]));
            let mut graph = Graph::from_edges(size, pairs).map_err(in_graph)?;
            let (values, width) = match &x {
                Some(x) => (x.values[first_node * x.width..][..size * x.width].to_vec(), x.width),
                None => (vec![1.0; size], 1),
            };
            graph.ndata_mut().set(GraphDataset::FEATURES, feature_tensor(values, [size, width], self.device)?)?;
            if let Some(bonds) = &bonds {
                let values = own().flat_map(|(edge, _)| bonds.row(edge)).copied().collect();
                graph
                    .edata_mut()
                    .set(GraphDataset::FEATURES, feature_tensor(values, [turns * count, bonds.width], self.device)?)?;
            }
            graphs.push(graph);
            (first_node, first_edge) = (first_node + size, first_edge + count);
        }
        let targets = targets(file_of(&self.raw, "graph-label")?, sizes.len())?;
        let (splits, metric) = (splits(self.folder, &targets)?, metric_of(&targets));
        Ok(GraphDataset { splits, metric, one_hots, ..GraphDataset::new(graphs, targets) })
    }

    fn edges(&self, nodes: usize) -> Result<EdgeList> {
        let (ends, path) = (ids(file_of(&self.raw, "edge")?, nodes, 2)?.values, file_of(&self.raw, "edge_reltype")?);
        let turns = if self.both_ways { 2 } else { 1 };
        let side = |end: usize| ends.chunks(2).flat_map(|pair| (0..turns).map(move |turn| pair[end ^ turn])).collect();
        let mut list = EdgeList { ends: [side(0), side(1)], ..EdgeList::default() };
        if path.exists() {
            let (types, mut names) =
                (ids(path, 1 << 32, 1)?.with_shape(Some(ends.len() / 2), None)?, Numbering::default());
            let kinds =
                types.values.iter().flat_map(|kind| std::iter::repeat_n(names.number(&kind.to_string()), turns));
            let kinds = kinds.collect();
            list.relations = Some((names.texts, kinds));
        }
        Ok(list)
    }

    fn nodes(&self, nodes: usize, x: Option<Numbers<f32>>) -> Result<NodeDataset> {
        let (mut edges, labels) = (self.edges(nodes)?, file_of(&self.raw, "node-label")?);
        if !labels.exists() {
            check_claimed_nodes(
                &file_of(&self.raw, "num-node-list")?,
                nodes,
                x.as_ref().map_or(2 * edges.ends[0].len(), |x| x.values.len()),
            )?;
        }
        let targets = targets(labels, nodes)?;
        let (splits, metric) = (splits(self.folder, &targets)?, metric_of(&targets));
        let (values, width) = x.map_or((Vec::new(), 0), |x| (x.values, x.width));
        let turns = if self.both_ways { 2 } else { 1 };
        edges.rows = features(&self.raw, "edge-feat", edges.ends[0].len() / turns)?.map(|x| {
            (
                x.width,
                x.values.chunks(x.width).flat_map(|row| std::iter::repeat_n(row, turns)).flatten().copied().collect(),
            )
        });
        let (graph, features) =
            (edges.into_graph(nodes, &[], self.device)?, feature_tensor(values, [nodes, width], self.device)?);
        Ok(NodeDataset { splits, metric, ..NodeDataset::new(graph, features, targets) })
    }
}

pub(crate) fn is_in(folder: &Folder) -> bool {
    let raw = folder.file("raw").and_then(|raw| Folder::list(&raw));
    raw.is_ok_and(|raw| raw.names().any(|name| name.starts_with("num-node-") || name.starts_with("edge.csv")))
}

pub(crate) fn read(path: &Path, folder: &Folder, device: &Device) -> Result<Dataset> {
    let both_ways = means_both_ways(path, folder);
    let data = read_raw(folder, both_ways, device)?;
    match (ogb_links::split_folder(folder), data) {
        (Some(split), data @ Dataset::Nodes(_)) => {
            let Dataset::Links(nodes) = data.into_links()? else { unreachable!("they have become links") };
            ogb_links::read(split, nodes, both_ways).map(Dataset::Links)
        }
        (_, data) => Ok(data),
    }
}

fn read_raw(folder: &Folder, both_ways: bool, device: &Device) -> Result<Dataset> {
    let raw = Folder::list(&folder.file("raw")?)?;
    if file_of(&raw, "num-node-dict")?.exists() {
        return ogb_types::read(folder, &raw, device).map(Dataset::Nodes);
    }
    let sizes = ids(file_of(&raw, "num-node-list")?, 1 << 32, 1)?;
    let x = features(&raw, "node-feat", sizes.values.iter().map(|&size| size as usize).sum())?;
    let are_many = sizes.values.len() > 1 || x.as_ref().is_some_and(|x| x.is_within(&ATOMS));
    let are_graphs = file_of(&raw, "graph-label")?.exists() || are_many && !file_of(&raw, "node-label")?.exists();
    let files = Files { folder, raw, both_ways, device };
    match are_graphs {
        true => files.graphs(&sizes.values, x).map(Dataset::Graphs),
        false => files.nodes(sizes.with_shape(Some(1), None)?.values[0] as usize, x).map(Dataset::Nodes),
    }
}
