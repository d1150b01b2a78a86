//! A dataset from a table of edges, a table of nodes and a file of features.

use std::{path::Path, sync::Arc};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_store::Place;

use crate::{
    Columns, Dataset, FeatureOrder, NodeDataset, Tables, Targets,
    columns::{sparse::Given, unencoded::Contents},
    graph::{edge_plan, edges::EdgeList, features, features::FeatureFile, nodes::Nodes, profile::Profile},
    rows::Table,
};

impl Tables {
    /// Reads the files into a [`Dataset::Nodes`], with the edges as they are stored. Without a label, no
    /// target is known, and [`Dataset::into_links`] makes it data for link prediction.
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
        let device = &place.device();
        let (mut roles, own) = (self.roles(), &self.roles);
        let table = Table::open(&self.edges, &edge_plan::expected(self, &roles, None))?;
        let (mut nodes, header) = match &self.nodes {
            Some(path) => {
                let edges = Profile::of_free(&table.header, &table.sample(), &[]);
                Nodes::read(path, self, &mut roles, &edges).map(|(nodes, header)| (nodes, Some(header)))?
            }
            None => (Nodes::default(), None),
        };
        let wanted = [&own.id, &own.label, &roles.node_type]
            .into_iter()
            .flatten()
            .chain(&self.ignored)
            .chain(&self.categorical)
            .next();
        let encoded = self.encoding.as_ref().and_then(|encoding| encoding.columns.first()).map(|(name, _)| name);
        if let (None, Some(name)) = (&header, wanted.or(encoded)) {
            return Err(Error::format(
                &self.edges,
                format!("comes without --nodes, the table for the column {name:?}"),
            ));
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
        let mut edges = EdgeList::read(table, self, &mut roles, &mut nodes.ids, closed.as_deref())?;
        roles.split = roles.split.or(split_of_nodes);
        if let (Some(name), None) = (&own.split, &nodes.split)
            && (edges.parts.is_none() || nodes.targets.is_some())
        {
            header.iter().try_for_each(|header| header.column(name).map(drop))?;
            let names = Vec::from_iter(edges.notes.iter().map(|(name, _)| name));
            return Err(Error::format(&self.edges, format!("has no column {name:?}; its columns are {names:.40?}")));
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
        let graph =
            edges.into_graph(count, &nodes.ids.types, device).map_err(|cause| Error::format(&self.edges, cause))?;
        let targets = nodes.targets.unwrap_or_else(|| Targets::unknown(count));
        let data = NodeDataset {
            node_names: nodes.ids.names.texts.into(),
            class_names: nodes.class_names,
            columns: Columns(Some(Arc::new(Contents { roles, notes, cells: nodes.cells, is_spent: false }))),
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
