//! A TUDataset folder: Morris et al., "TUDataset: A collection of benchmark datasets for learning
//! with graphs", 2020. Its files list the nodes and edges of all graphs together, with ids from 1.

use std::path::PathBuf;

use burn::tensor::{Device, TensorData};
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;
use embergraph_tensor::DynTensor;

use crate::{
    GraphDataset, Targets,
    bytes::{folder::Folder, limits::expanded},
    columns::{
        numeric::{check_finite, feature_tensor, targets_of},
        one_hots::{Block, OneHots, Vocabulary},
    },
    rows::text::for_each_row_of_numbers,
};

/// Where degrees stand in for features, all from this one on are alike.
const HIGHEST_DEGREE: usize = 63;
const CATEGORY_LIMIT: f64 = 65_536.0;

/// The dataset that a file, named in lower case, belongs to.
pub(crate) fn dataset_name(file: &str) -> Option<&str> {
    file.strip_suffix("_a.txt").or(file.strip_suffix("_graph_indicator.txt"))
}

struct Table {
    path: PathBuf,
    width: usize,
    values: Vec<f64>,
}

impl Table {
    fn rows(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    /// A column of labels, counted from its smallest, and their range.
    fn categories(&self, column: usize) -> Result<(Vec<usize>, Block)> {
        let labels = self.values.iter().skip(column).step_by(self.width);
        let least = labels.clone().copied().fold(f64::INFINITY, f64::min);
        if let Some((row, label)) =
            (1..).zip(labels.clone()).find(|(_, label)| label.fract() != 0.0 || *label - least >= CATEGORY_LIMIT)
        {
            let reason =
                format!("row {row} has the label {label}, but labels are whole and less than {CATEGORY_LIMIT} apart");
            return Err(Error::format(&self.path, reason));
        }
        let categories: Vec<usize> = labels.map(|label| (label - least) as usize).collect();
        let width = categories.iter().max().map_or(0, |largest| largest + 1);
        Ok((categories, Block { first: least as i64, width }))
    }

    fn attributes(&self) -> Result<Columns> {
        let values: Vec<f32> = self.values.iter().map(|&value| value as f32).collect();
        check_finite(&self.path, &values, self.width)?;
        Ok(Columns { width: self.width, values })
    }

    fn one_hot(&self, categories: Vec<usize>, Block { width, .. }: Block) -> Result<Columns> {
        let mut values = expanded(&self.path, [categories.len(), width])?;
        categories.into_iter().enumerate().for_each(|(row, category)| values[row * width + category] = 1.0);
        Ok(Columns { width, values })
    }
}

struct Columns {
    width: usize,
    values: Vec<f32>,
}

/// The chosen rows of `parts`, side by side.
fn joined(parts: &[Columns], rows: &[usize], device: &Device) -> Result<DynTensor> {
    let of_row = |&row: &usize| parts.iter().flat_map(move |part| &part.values[row * part.width..][..part.width]);
    let shape = [rows.len(), parts.iter().map(|part| part.width).sum()];
    Ok(feature_tensor(rows.iter().flat_map(of_row).copied().collect(), shape, device)?.into())
}

struct Files<'f>(&'f Folder, &'f str);

impl Files<'_> {
    fn has(&self, part: &str) -> bool {
        self.0.has(&format!("{}_{part}.txt", self.1))
    }

    fn read(&self, part: &str, mut check: impl FnMut(&[f64]) -> std::result::Result<(), String>) -> Result<Table> {
        let (path, mut values) = (self.0.file(&format!("{}_{part}.txt", self.1))?, Vec::new());
        let width = for_each_row_of_numbers(&path, |row| check(row).map(|()| values.extend(row)))?;
        Ok(Table { path, width, values })
    }

    /// A file that may be absent, with a row for each of `count` nodes or edges.
    fn optional(&self, part: &str, count: usize, what: &str) -> Result<Option<Table>> {
        match self.has(part).then(|| self.read(part, |_| Ok(()))).transpose()? {
            Some(table) if table.rows() != count => {
                Err(Error::format(&table.path, format!("has {} rows, but there are {count} {what}", table.rows())))
            }
            table => Ok(table.filter(|_| count > 0)),
        }
    }

    /// With the file that gives the number of graphs.
    fn targets(&self) -> Result<(Targets, Vec<String>, PathBuf)> {
        if !self.has("graph_attributes") && !self.has("graph_labels") {
            let Table { path, values, .. } = self.read("graph_indicator", |_| Ok(()))?;
            let count = values.iter().fold(0.0, |most, id| id.max(most)).min(values.len() as f64) as usize;
            return if count == 0 {
                Err(Error::format(&path, "has no graphs"))
            } else {
                Ok((Targets::unknown(count), Vec::new(), path))
            };
        }
        let are_values = self.has("graph_attributes") && !self.has("graph_labels");
        let Table { path, width, mut values } =
            self.read(if are_values { "graph_attributes" } else { "graph_labels" }, |_| Ok(()))?;
        if values.is_empty() {
            return Err(Error::format(&path, "has no rows"));
        }
        let mut class_names = Vec::new();
        if !are_values && width == 1 && values.iter().all(|label| label.fract() == 0.0) {
            let mut distinct = values.clone();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
            class_names.extend(distinct.iter().map(f64::to_string));
            values.iter_mut().for_each(|label| *label = distinct.partition_point(|other| other < label) as f64);
        }
        Ok((targets_of(&path, width, &values, are_values)?, class_names, path))
    }

    /// The attributes and then the one-hot labels. With neither, the one-hot degrees.
    fn node_features(&self, degrees: Vec<usize>, edges: &Table) -> Result<(Vec<Columns>, OneHots)> {
        let attributes = self.optional("node_attributes", degrees.len(), "nodes")?.map(|table| table.attributes());
        let mut parts = Vec::from_iter(attributes.transpose()?);
        let mut one_hots = OneHots { plain: parts.first().map_or(0, |part| part.width), ..OneHots::default() };
        if let Some(labels) = self.optional("node_labels", degrees.len(), "nodes")? {
            for column in 0..labels.width {
                let (categories, block) = labels.categories(column)?;
                parts.push(labels.one_hot(categories, block)?);
                one_hots.blocks.push(block);
            }
        }
        if parts.is_empty() {
            let block = Block { first: 0, width: degrees.iter().max().map_or(1, |largest| largest + 1) };
            parts.push(edges.one_hot(degrees, block)?);
            (one_hots.blocks, one_hots.vocabulary) = (vec![block], Vocabulary::Degrees);
        }
        Ok((parts, one_hots))
    }
}

/// The ids from 0 for a row of `N` ids from 1. `source` says where their number comes from.
fn ids_of<const N: usize>(row: &[f64], count: usize, source: &str) -> std::result::Result<[usize; N], String> {
    let ids = <[f64; N]>::try_from(row).map_err(|_| format!("has {} numbers, but needs {N}", row.len()))?;
    match ids.iter().find(|id| id.fract() != 0.0 || !(1.0..=count as f64).contains(id)) {
        Some(id) => Err(format!("{id} is not an id from 1 to {count}, the number of rows in {source}")),
        None => Ok(ids.map(|id| id as usize - 1)),
    }
}

pub(crate) fn read(folder: &Folder, name: &str, device: &Device) -> Result<GraphDataset> {
    let files = Files(folder, name);
    let (targets, class_names, targets_path) = files.targets()?;
    let source = targets_path.file_name().unwrap_or_default().to_string_lossy();
    // For each graph its nodes and its edges, and for each node its graph and its id there.
    let (mut nodes_of, mut edges_of) = (vec![Vec::new(); targets.num_rows()], vec![Vec::new(); targets.num_rows()]);
    let (mut places, mut ends) = (Vec::new(), Vec::new());
    let indicator = files.read("graph_indicator", |row| {
        let [graph] = ids_of(row, nodes_of.len(), &source)?;
        places.push((graph, nodes_of[graph].len()));
        nodes_of[graph].push(places.len() - 1);
        Ok(())
    })?;
    if let Some(graph) = nodes_of.iter().position(Vec::is_empty) {
        let reason = format!("has no node of graph {}, but {source} has {} rows", graph + 1, nodes_of.len());
        return Err(Error::format(&indicator.path, reason));
    }
    let (mut seen, mut degrees) = (hashbrown::HashSet::new(), vec![0; places.len()]);
    let edges = files.read("a", |row| {
        let edge @ [from, to] = ids_of(row, places.len(), "the graph indicator")?;
        let [(graph, src), (other, dst)] = edge.map(|node| places[node]);
        if graph != other {
            return Err(format!("joins a node of graph {} and one of graph {}", graph + 1, other + 1));
        }
        // PyTorch Geometric drops loops and repeats, and published results are without them.
        if from != to && seen.insert(edge) {
            edges_of[graph].push(ends.len());
            degrees[to] = HIGHEST_DEGREE.min(degrees[to] + 1);
        }
        ends.push((src, dst));
        Ok(())
    })?;

    let (node_features, one_hots) = files.node_features(degrees, &edges)?;
    let edge_features =
        files.optional("edge_attributes", ends.len(), "edges")?.map(|table| table.attributes()).transpose()?;
    let types = files.optional("edge_labels", ends.len(), "edges")?.map(|table| table.categories(0)).transpose()?;
    let graph_of = |(nodes, edges): (&Vec<usize>, &Vec<usize>)| -> Result<Graph> {
        let mut graph = Graph::from_edges(nodes.len(), edges.iter().map(|&edge| ends[edge]))?;
        graph.ndata_mut().set(GraphDataset::FEATURES, joined(&node_features, nodes, device)?)?;
        if let Some(features) = &edge_features {
            graph.edata_mut().set(GraphDataset::FEATURES, joined(std::slice::from_ref(features), edges, device)?)?;
        }
        if let Some((types, _)) = &types {
            let own = TensorData::new(edges.iter().map(|&edge| types[edge] as i32).collect(), [edges.len()]);
            let own = DynTensor::from_data(own, device)?;
            graph.edata_mut().set(GraphDataset::EDGE_TYPE, own)?;
        }
        Ok(graph)
    };
    let graphs = nodes_of.iter().zip(&edges_of).map(graph_of).collect::<Result<_>>()?;
    let edge_types = types.map(|(_, block)| block);
    Ok(GraphDataset {
        num_edge_types: edge_types.map(|block| block.width),
        first_id: 1,
        one_hots: Some(OneHots { edge_types, ..one_hots }),
        class_names,
        ..GraphDataset::new(graphs, targets)
    })
}
