//! The columns of a node table before they become features.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Cycle;
use crate::Names;

/// The columns that have a part other than being features. `None` is the default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roles {
    pub src: Option<String>,
    pub dst: Option<String>,
    pub weight: Option<String>,
    pub relation: Option<String>,
    pub id: Option<String>,
    pub label: Option<String>,
    pub node_type: Option<String>,
    pub split: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edge_label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub smiles: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graph_id: Option<String>,
    /// The columns to predict for whole graphs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// Whether the labels are values to predict.
    pub regression: bool,
    /// Whether a file lists the features that each node has, so that their number is open.
    pub lists_features: bool,
    /// What the reader chose. Files of version 1 have none, as it went by position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Chosen>,
    /// The columns of dates, and whether each has the day before the month.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dates: BTreeMap<String, Option<bool>>,
    /// The cycles that those go through.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub calendars: BTreeMap<String, Vec<Cycle>>,
    /// The columns of amounts, and their signs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, char>,
    /// The columns of vectors, and their lengths.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub vectors: BTreeMap<String, usize>,
    /// The columns of texts that are no categories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<String>,
    /// The columns of a trained encoding that count as empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
}

/// The choices that a trained model needs made in the same way again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chosen {
    /// The names of the columns of source and destination.
    pub ends: Option<[String; 2]>,
    pub id: Option<String>,
    /// The node types of all sources and of all destinations.
    pub sets: Option<[String; 2]>,
    /// The types that the user gave the sources and the destinations.
    pub end_types: [Option<String>; 2],
    /// Whether a node's name is `type:id`, since ids repeat across types.
    pub is_qualified: bool,
}

/// The name of one number of a column's vectors.
pub(crate) fn part_name(column: &str, at: usize) -> String {
    format!("{column}[{at}]")
}

#[derive(Debug)]
pub(crate) enum Cells {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Each row's position among the categories as they are spelled. The empty one is missing.
    Categories(Names, Vec<u32>),
}

/// What the rows of a table are, if not all nodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RowsOf {
    Sources,
    Destinations,
    Edges,
}

impl RowsOf {
    pub const SIDES: [Self; 2] = [Self::Sources, Self::Destinations];

    pub fn flag(self) -> &'static str {
        ["--src-nodes", "--dst-nodes", "--edges"][self as usize]
    }
}

/// The columns of a table that is encoded by itself.
#[derive(Debug, Clone)]
pub(crate) struct Attached {
    pub rows_of: RowsOf,
    pub columns: Columns,
    pub rows: usize,
    /// For a side, the node that each row is.
    pub nodes: Vec<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub attached: Vec<Attached>,
    pub roles: Roles,
    pub notes: Vec<(String, String)>,
    pub cells: Vec<(String, Cells)>,
    /// Whether the cells have become features.
    pub is_spent: bool,
}

/// What [`Tables`](crate::Tables) found in the tables. An [`Encoding`](crate::Encoding) turns it into
/// features, once the training rows are known. A clone shares it.
#[derive(Debug, Clone, Default)]
pub struct Columns(pub(crate) Option<Arc<Contents>>);

impl Columns {
    /// Whether the data was read from tables.
    pub fn are_from_tables(&self) -> bool {
        self.0.is_some()
    }

    /// Whether the data is molecules from a column of SMILES.
    pub fn are_of_molecules(&self) -> bool {
        self.0.as_ref().is_some_and(|contents| contents.roles.smiles.is_some())
    }

    /// Whether no column is waiting to become features of nodes.
    pub fn is_empty(&self) -> bool {
        self.cells().is_empty() && RowsOf::SIDES.into_iter().all(|side| self.table_of(side).is_none())
    }

    /// Whether columns are waiting to become features of edges.
    pub fn have_edge_features(&self) -> bool {
        self.table_of(RowsOf::Edges).is_some()
    }

    pub(crate) fn of_cells(roles: Roles, cells: Vec<(String, Cells)>) -> Self {
        Self(Some(Arc::new(Contents { roles, cells, ..Contents::default() })))
    }

    pub(crate) fn attached(&self) -> &[Attached] {
        self.0.as_ref().map_or(&[], |contents| &contents.attached)
    }

    pub(crate) fn table_of(&self, rows_of: RowsOf) -> Option<&Attached> {
        self.attached().iter().find(|table| table.rows_of == rows_of)
    }

    /// Whether a node's name is `type:id`.
    pub(crate) fn qualify_ids(&self) -> bool {
        self.0.as_ref().and_then(|contents| contents.roles.chosen.as_ref()).is_some_and(|chosen| chosen.is_qualified)
    }

    /// Each column's name, and in words what is done with it.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|contents| &contents.notes).map(|(name, note)| (&**name, &**note))
    }

    /// Whether the features are as the user's files have them.
    pub(crate) fn are_raw(&self) -> bool {
        self.0.as_ref().is_some_and(|contents| !contents.is_spent)
    }

    pub(crate) fn cells(&self) -> &[(String, Cells)] {
        self.0.as_ref().map_or(&[], |contents| &contents.cells)
    }

    pub(crate) fn roles(&self) -> Roles {
        self.0.as_ref().map(|contents| contents.roles.clone()).unwrap_or_default()
    }

    /// What is left once the cells have become features.
    pub(crate) fn spent(&self) -> Self {
        let without_cells = |all: &Arc<Contents>| Contents {
            roles: self.roles(),
            notes: all.notes.clone(),
            cells: vec![],
            attached: vec![],
            is_spent: true,
        };
        Self(self.0.as_ref().map(without_cells).map(Arc::new))
    }
}
