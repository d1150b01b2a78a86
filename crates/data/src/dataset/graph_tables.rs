//! Many graphs from tables in which a column names each row's graph.

use std::{path::Path, sync::Arc};

use burn::tensor::{Device, TensorData};
use embergraph_error::Result;
use embergraph_graph_core::{BatchMembership, Graph};
use embergraph_tensor::DynTensor;
use hashbrown::HashMap;

use crate::{
    Columns, GraphDataset, Metric, Tables, TargetKind, Targets,
    columns::{
        column::Column,
        numbering::Numbering,
        numeric::feature_tensor,
        unencoded::{Attached, Cells, Chosen, Contents, Roles, RowsOf},
    },
    graph::{
        feature_columns::{Read, ignored_columns, kinds},
        graph_targets::GraphTargets,
        relations::ROW,
    },
    rows::{Expected, Header, Table, numbers::is_missing, words::Words},
};

/// A whole table, with the column that names each row's graph.
struct Keyed {
    read: Read,
    key: usize,
    notes: Vec<String>,
}

/// The graphs, and each node by its graph and its id, which may repeat across graphs.
#[derive(Default)]
struct Members {
    graphs: Numbering,
    /// What lists all graphs, once it is read.
    listed_in: Option<String>,
    ids: Numbering,
    nodes: HashMap<[u32; 2], usize>,
}

fn numbers_in(column: Column, mut number: impl FnMut(&str) -> Result<u32, String>) -> Result<Vec<u32>> {
    let of_row = |(row, cell): (usize, &str)| {
        let found = if is_missing(cell) { Err("is no id".into()) } else { number(cell) };
        found.map_err(|reason| column.error(row, reason))
    };
    column.cells.names().iter().enumerate().map(of_row).collect()
}

impl Keyed {
    fn open(path: &Path, key: &str, header: Option<bool>) -> Result<Self> {
        let read = Read::whole(Table::open(path, &Expected { header, names: vec![key], ..Expected::default() })?)?;
        let (key, mut notes) = (read.header.column(key)?, vec![String::from("not used"); read.used.len()]);
        notes[key] = "the graph".into();
        Ok(Self { read, key, notes })
    }

    fn others(&self) -> impl Iterator<Item = (usize, Words)> {
        let names = self.read.header.names.iter().enumerate().filter(|(at, name)| *at != self.key && !name.is_empty());
        names.map(|(at, name)| (at, Words::of(name)))
    }

    /// The column that is `named`, or else the only one that `suits`.
    fn part(&self, named: &Option<String>, flag: &str, suits: impl Fn(&Words) -> bool) -> Result<usize> {
        let (header, likely) = (&self.read.header, Vec::from_iter(self.others().filter(|(_, words)| suits(words))));
        match (header.named(named)?, &likely[..]) {
            (Some(column), _) | (_, &[(column, _)]) if column != self.key => Ok(column),
            _ => Err(header.error(format!("needs {flag} to choose among its columns {:?}", header.names))),
        }
    }

    /// Those of the sources and of the destinations. Two twins such as `atom_1` and `atom_2` are both.
    fn ends(&self, roles: &Roles) -> Result<[usize; 2]> {
        let others = Vec::from_iter(self.others());
        let twins = others.windows(2).find(|pair| others.len() == 2 || pair[0].1.is_twin_of(&pair[1].1));
        let end = |at: usize, named: &Option<String>, flag: &str| self.part(named, flag, |it| it.end() == Some(at));
        match (end(0, &roles.src, "--src"), end(1, &roles.dst, "--dst"), twins) {
            (Err(_), Err(_), Some(pair)) if roles.src.is_none() && roles.dst.is_none() => Ok([pair[0].0, pair[1].0]),
            (Ok(src), Ok(dst), _) if src == dst => Err(self.read.header.error("has one column for --src and --dst")),
            (src, dst, _) => Ok([src?, dst?]),
        }
    }

    /// The cells of all columns but the key and those `taken`.
    fn features(&mut self, tables: &Tables, taken: &[usize], roles: &mut Roles) -> Result<Vec<(String, Cells)>> {
        let (header, taken) = (&self.read.header, [taken, &[self.key]].concat());
        let mut ignored = ignored_columns(tables, header)?;
        let kinds = kinds(tables, roles, header, (&taken, None), &mut ignored)?;
        ignored.into_iter().for_each(|index| self.notes[index] = "ignored".into());
        self.read.features((&kinds, self.read.decimal_mark(&kinds, None)), roles, &mut self.notes)
    }

    fn into_notes(self) -> impl Iterator<Item = (String, String)> {
        let Read { header, all, .. } = self.read;
        header.note(&all.comments).into_iter().chain(header.names.into_iter().zip(self.notes))
    }
}

impl Members {
    fn graphs_of(&mut self, table: &Keyed) -> Result<Vec<u32>> {
        numbers_in(table.read.column(table.key), |name| match &self.listed_in {
            Some(file) => self.graphs.find(name).ok_or_else(|| format!("is no graph of {file}")),
            None => Ok(self.graphs.number(name)),
        })
    }

    fn list_graphs(&mut self, table: &Keyed) -> Result<()> {
        let graphs = self.graphs_of(table)?;
        self.listed_in = Some(format!("{:?}", table.read.header.path));
        match (0..).zip(graphs).position(|(row, graph)| row != graph) {
            Some(row) => Err(table.read.column(table.key).error(row, "is a graph that a row above has too")),
            None => Ok(()),
        }
    }

    /// Each row's graph and id.
    fn keys(&mut self, table: &Keyed, column: usize) -> Result<Vec<[u32; 2]>> {
        let ids = numbers_in(table.read.column(column), |id| Ok(self.ids.number(id)))?;
        Ok(self.graphs_of(table)?.into_iter().zip(ids).map(Into::into).collect())
    }

    /// Puts the table's rows in the order of their graphs, which is that of the nodes.
    fn list_nodes(&mut self, table: &mut Keyed, id: usize) -> Result<Vec<[u32; 2]>> {
        let keys = self.keys(table, id)?;
        let mut order = Vec::from_iter(0..keys.len());
        order.sort_by_key(|&row| keys[row][0]);
        if let Some((_, &row)) =
            order.iter().enumerate().find(|&(node, &row)| self.nodes.insert(keys[row], node).is_some())
        {
            return Err(table.read.column(id).error(row, "is an id that its graph has in a row above too"));
        }
        table.read.all = table.read.all.rows(&order);
        Ok(order.into_iter().map(|row| keys[row]).collect())
    }

    /// Without a table, they are those that the edges name.
    fn nodes_among(&mut self, [sources, destinations]: &[Vec<[u32; 2]>; 2]) -> Vec<[u32; 2]> {
        let mut keys = [&sources[..], destinations].concat();
        keys.sort_unstable();
        keys.dedup();
        self.nodes = keys.iter().copied().zip(0..).collect();
        keys
    }

    fn nodes_at(&self, column: Column, keys: &[[u32; 2]]) -> Result<Vec<usize>> {
        let node =
            |(row, key)| self.nodes.get(key).copied().ok_or_else(|| column.error(row, "is no node of its graph"));
        keys.iter().enumerate().map(node).collect()
    }
}

impl Tables {
    /// The names of columns that are for `table` among `all`.
    fn meant_for(&self, table: &Keyed, rows_of: Option<RowsOf>, all: &[Header]) -> Self {
        let own = |all: &crate::Encoding| {
            rows_of.map_or(Some(all), |rows_of| all.of_table(rows_of)).cloned().unwrap_or_default()
        };
        self.for_table(&table.read.header, self.encoding.as_ref().map(own), all)
    }

    pub(super) fn read_graphs(&self, key: &str, device: &Device) -> Result<GraphDataset> {
        let open =
            |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| Keyed::open(path, key, None)).transpose();
        let (mut edges, mut nodes, mut graphs) =
            (Keyed::open(&self.edges, key, self.header)?, open(&self.nodes)?, open(&self.graphs)?);
        let headers = Vec::from_iter(nodes.iter().chain([&edges]).chain(&graphs).map(|it| it.read.header.clone()));
        let (wanted, mut members) = (self.roles(), Members::default());
        let fresh = Roles { chosen: Some(Chosen::default()), ..Roles::default() };
        let mut roles = Roles { graph_id: Some(key.into()), ..fresh.clone() };
        graphs.iter().try_for_each(|table| members.list_graphs(table))?;

        let (mut listed, mut cells) = (None, Vec::new());
        if let Some(table) = &mut nodes {
            let has_plain_id = table.others().any(|(_, words)| words.is_only_id());
            let id = table.part(&wanted.id, "--id", |it| if has_plain_id { it.is_only_id() } else { it.has_id() })?;
            (listed, table.notes[id]) = (Some(members.list_nodes(table, id)?), "the id, within its graph".into());
            roles.id = Some(table.read.header.names[id].clone());
            cells = table.features(&self.meant_for(table, None, &headers), &[id], &mut roles)?;
        } else if let Some(name) = &self.roles.id {
            return Err(edges.read.header.error(format!("comes without --nodes, the table for the column {name:?}")));
        }
        let ends = edges.ends(&wanted)?;
        [roles.src, roles.dst] = ends.map(|end| Some(edges.read.header.names[end].clone()));
        let keys = [members.keys(&edges, ends[0])?, members.keys(&edges, ends[1])?];
        let listed = listed.unwrap_or_else(|| members.nodes_among(&keys));
        let [sources, destinations] = [0, 1].map(|end| members.nodes_at(edges.read.column(ends[end]), &keys[end]));
        let (mut batch, rows) =
            (Graph::from_edges(listed.len(), sources?.into_iter().zip(destinations?))?, keys[0].len());
        (edges.notes[ends[0]], edges.notes[ends[1]]) = ("the source".into(), "the destination".into());
        let mut of_edges = fresh;
        let edge_cells =
            edges.features(&self.meant_for(&edges, Some(RowsOf::Edges), &headers), &ends, &mut of_edges)?;
        let attached = (!edge_cells.is_empty() || !of_edges.ignored.is_empty()).then(|| Attached {
            rows_of: RowsOf::Edges,
            columns: Columns::of_cells(of_edges, edge_cells),
            rows,
            nodes: Vec::new(),
        });
        if attached.is_some() {
            let numbers = TensorData::new(Vec::from_iter(0..rows as i32), [rows]);
            batch.edata_mut().set(ROW, DynTensor::from_data(numbers, device)?)?;
        }
        // Sums of a constant count neighbours, which is all there is to see without columns.
        let width = self.encoding.as_ref().map_or(usize::from(cells.is_empty()), |trained| trained.given.min(1));
        let constants = feature_tensor(vec![1.0; listed.len() * width], [listed.len(), width], device)?;
        batch.ndata_mut().set(GraphDataset::FEATURES, constants)?;

        let (count, graph_of) = (members.graphs.len(), Vec::from_iter(listed.iter().map(|key| key[0])));
        if count == 0 {
            return Err(edges.read.header.error("has no rows below its header"));
        }
        let GraphTargets { targets, class_names, split } = match &mut graphs {
            Some(table) => {
                if let Some(row) = (0..count).find(|&graph| graph_of.binary_search(&(graph as u32)).is_err()) {
                    return Err(table
                        .read
                        .column(table.key)
                        .error(row, "is a graph without nodes in the other tables"));
                }
                let own =
                    Self { encoding: self.encoding.clone(), ..self.for_table(&table.read.header, None, &headers) };
                GraphTargets::read((&table.read, &[table.key]), &own, &mut roles, &mut table.notes)?
            }
            None => GraphTargets { targets: Targets::unknown(count), class_names: Vec::new(), split: None },
        };
        let notes = graphs.into_iter().chain(nodes).chain([edges]).flat_map(Keyed::into_notes).collect();
        let contents = Contents { roles, notes, cells, attached: attached.into_iter().collect(), is_spent: false };
        Ok(GraphDataset {
            metric: (targets.kind() == TargetKind::Values).then_some(Metric::Rmse),
            class_names,
            node_names: listed.iter().map(|key| members.ids.texts.at(key[1] as usize)).collect(),
            names: members.graphs.texts.into(),
            columns: Columns(Some(Arc::new(contents))),
            ..GraphDataset::new(batch.into_batch(count, &[&graph_of])?.unbatch()?, targets).with_splits(split)
        })
    }
}
