//! A dataset from a table of edges, a table of nodes and a file of features.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_store::Place;

use crate::{
    Columns, Dataset, EdgeDataset, FeatureOrder, NodeDataset, Tables, Targets,
    columns::{
        sparse::Given,
        unencoded::{Contents, RowsOf},
    },
    graph::{edge_list::EdgeList, edge_plan, features, features::FeatureFile, nodes::Nodes, profile::Profile, sides},
    rows::{Header, Table},
};

impl Tables {
    /// Reads the files into a [`Dataset::Nodes`], with the edges as they are stored. Without a label, no
    /// target is known, and [`Dataset::into_links`] makes it data for link prediction. With a
    /// [label on the edges](Self::with_edge_label), it is a [`Dataset::Edges`].
    ///
    /// An error names the file and, for a cell, its line, its column and its text.
    pub fn read(&self, device: &Device) -> Result<Dataset> {
        self.read_to(Place::On(device))
    }

    /// [`Self::read`] on the CPU, with `.npy` features left in a file as by [`Dataset::map`].
    pub fn map(&self) -> Result<Dataset> {
        self.read_to(Place::Mapped)
    }

    fn read_to(&self, place: Place) -> Result<Dataset> {
        self.check()?;
        if let Some(column) = self.roles().graph_id {
            return self.read_graphs(&column, &place.device()).map(Dataset::Graphs);
        }
        let mut table = Table::open(&self.edges, &edge_plan::expected(self, &self.roles(), None))?;
        let tables = Self { skips_node_label: self.roles().edge_label.is_some(), ..sides::settled(self, &mut table)? };
        tables.read_settled(table, place)
    }

    /// Refuses the names of columns that only a table of nodes could have. `edges` is its own [part](Self::for_table).
    fn check_without_nodes(&self, edges: &Self, headers: &[Header]) -> Result<()> {
        let (own, has_sides) = (&self.roles, self.sides.iter().any(Option::is_some));
        let is_missing =
            |name: &&String| !has_sides && !matches!(headers[0].find(name), Ok(Some(_))) && self.encoding.is_none();
        let id = own.id.as_ref().filter(|id| !has_sides || headers[1..].iter().all(|it| it.position(id).is_none()));
        let unread = edges.categorical.iter().filter(|_| edges.skips_edge_columns);
        let roles = self.roles();
        let encoded = self.encoding.iter().flat_map(|encoding| &encoding.columns).map(|(name, _)| name);
        let mut wanted =
            id.into_iter().chain(&own.label).chain(&roles.node_type).chain(edges.ignored.iter().filter(is_missing));
        match wanted.next().or(unread.chain(encoded).next()) {
            Some(name) => {
                Err(Error::format(&self.edges, format!("comes without --nodes, the table for the column {name:?}")))
            }
            None => Ok(()),
        }
    }

    fn read_settled(&self, table: Table, place: Place) -> Result<Dataset> {
        let device = &place.device();
        let (mut roles, own) = (self.roles(), &self.roles);
        let open = |path: &Option<PathBuf>| path.as_ref().map(|path| Nodes::open(path, self, &roles)).transpose();
        let (listed, sides) = (open(&self.nodes)?, [open(&self.sides[0])?, open(&self.sides[1])?]);
        let all = listed.iter().chain([&table]).chain(sides.iter().flatten());
        let headers = Vec::from_iter(all.map(|table| table.header.clone()));
        let header = listed.as_ref().map(|table| table.header.clone());
        let mut nodes = match listed {
            Some(listed) => {
                let own = self.for_table(&listed.header, self.encoding.clone(), &headers);
                Nodes::read(listed, &own, &mut roles, &Profile::of_free(&table.header, &table.sample(), &[]))?
            }
            None => Nodes::default(),
        };
        let trained = self.encoding.as_ref().and_then(|encoding| encoding.of_table(RowsOf::Edges)).cloned();
        let mut of_edges = Self { encoding: self.encoding.clone(), ..self.for_table(&table.header, trained, &headers) };
        let has_labels = nodes.targets.is_some() || roles.edge_label.is_some() || self.encoding.is_some();
        of_edges.skips_edge_columns |= self.has_first_rules || !has_labels;
        if header.is_none() {
            self.check_without_nodes(&of_edges, &headers)?;
        }
        let mut closed = self.nodes.as_ref().map(|path| format!("an id in {path:?}"));
        let mut file =
            self.features.as_deref().map(|path| Ok::<_, Error>((path, FeatureFile::read(path, place)?))).transpose()?;
        if let (None, Some((path, FeatureFile::Rows(matrix)))) = (&closed, &file) {
            let [rows, _] = matrix.shape();
            nodes.of_row = (0..rows).map(|row| nodes.ids.names.number(&row.to_string()) as usize).collect();
            closed = Some(format!("the number of one of the {rows} rows of {path:?}"));
        }
        let split_of_nodes = roles.split.take_if(|_| nodes.split.is_some());
        let mut edges = EdgeList::read(table, &of_edges, &mut roles, &mut nodes.ids, closed.as_deref())?;
        roles.split = roles.split.or(split_of_nodes);
        let mut attached = sides::read((self, &roles), (sides, &headers), &mut edges, &mut nodes.ids)?;
        attached.extend(edges.features.clone());
        if let (Some(name), None) = (&own.split, &nodes.split)
            && (edges.parts.is_none() || nodes.targets.is_some())
        {
            header.iter().try_for_each(|header| header.column(name).map(drop))?;
            let names = Vec::from_iter(edges.notes.iter().map(|(name, _)| name));
            return Err(Error::format(&self.edges, format!("has no column {name:?}; its columns are {names:?}")));
        }
        let features = match file.take() {
            None => Given::of_values((Vec::new(), [nodes.ids.names.len(), 0]), device)?,
            Some((path, FeatureFile::Rows(matrix))) => self.rows_for(path, *matrix, &nodes, place)?,
            Some((path, FeatureFile::Lists(lists))) => {
                let trained = self.encoding.as_ref().filter(|encoding| encoding.given > 0);
                roles.lists_features =
                    trained.map_or_else(|| !features::are_values(&lists), |it| it.roles.lists_features);
                let lists = (&lists[..], !roles.lists_features);
                features::from_lists(
                    path,
                    lists,
                    (&mut nodes.ids.names, closed.as_deref()),
                    trained.map(|it| it.given),
                    device,
                )?
            }
        };
        let [count, _] = features.shape();
        let notes = [std::mem::take(&mut edges.notes), nodes.notes].concat();
        let has_edge_labels = roles.edge_label.is_some();
        let columns = Columns(Some(Arc::new(Contents { roles, notes, cells: nodes.cells, attached, is_spent: false })));
        if has_edge_labels {
            return EdgeDataset::of_table(edges, (features, nodes.ids), columns).map(Dataset::Edges);
        }
        let graph =
            edges.into_graph(count, &nodes.ids.types, device).map_err(|cause| Error::format(&self.edges, cause))?;
        let targets = nodes.targets.unwrap_or_else(|| Targets::unknown(count));
        let data = NodeDataset {
            node_names: nodes.ids.names.texts.into(),
            class_names: nodes.class_names,
            columns,
            ..NodeDataset::of_given(graph, features, targets)?.with_splits(nodes.split)
        };
        Dataset::Nodes(data).in_asked_form(self.features.as_ref().unwrap_or(&self.edges), self.may_be_sparse)
    }

    /// A matrix's rows in the order of the nodes of a table.
    fn rows_for(&self, path: &Path, matrix: Given, nodes: &Nodes, place: Place) -> Result<Given> {
        let (rows, count) = (matrix.shape()[0], nodes.ids.names.len());
        if rows != count {
            return Err(Error::format(path, format!("has {rows} rows, but the node table has {count}")));
        }
        let by_id = (0..rows).map(|row| nodes.ids.names.find(&row.to_string()).map(|node| node as usize).ok_or(row));
        match (self.feature_order, by_id.collect::<std::result::Result<Vec<usize>, usize>>()) {
            (Some(FeatureOrder::Id), Ok(by_id)) => features::placed(matrix, &by_id, place),
            (Some(FeatureOrder::Id), Err(row)) => {
                Err(Error::format(path, format!("has a row {row}, but no node has that id")))
            }
            (None, Ok(by_id)) if by_id != nodes.of_row => {
                let reason = "has rows that may follow the node table or its ids; add --feature-order table or id";
                Err(Error::format(path, reason))
            }
            _ => features::placed(matrix, &nodes.of_row, place),
        }
    }
}
