//! The columns of a node table before they become features.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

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
    /// Whether the labels are values to predict.
    pub regression: bool,
    /// Whether a file lists the features that each node has, so that their number is open.
    pub lists_features: bool,
}

#[derive(Debug)]
pub(crate) enum Cells {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Each row's position among the categories, which are in lower case. The empty one is missing.
    Categories(Names, Vec<u32>),
}

#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub roles: Roles,
    pub notes: Vec<(String, String)>,
    pub cells: Vec<(String, Cells)>,
}

/// What [`Tables`](crate::Tables) found in a node table. An [`Encoding`](crate::Encoding) turns it into
/// features, once the training rows are known. A clone shares it.
#[derive(Debug, Clone, Default)]
pub struct Columns(pub(crate) Option<Arc<Contents>>);

impl Columns {
    /// Whether the data was read from tables.
    pub fn are_from_tables(&self) -> bool {
        self.0.is_some()
    }

    /// Whether no column is waiting to become features.
    pub fn is_empty(&self) -> bool {
        self.cells().is_empty()
    }

    /// Each column's name, and in words what is done with it.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|contents| &contents.notes).map(|(name, note)| (&**name, &**note))
    }

    pub(crate) fn cells(&self) -> &[(String, Cells)] {
        self.0.as_ref().map_or(&[], |contents| &contents.cells)
    }

    pub(crate) fn roles(&self) -> Roles {
        self.0.as_ref().map(|contents| contents.roles.clone()).unwrap_or_default()
    }

    /// What is left once the cells have become features.
    pub(crate) fn spent(&self) -> Self {
        let without_cells =
            |all: &Arc<Contents>| Contents { roles: self.roles(), notes: all.notes.clone(), cells: vec![] };
        Self(self.0.as_ref().map(without_cells).map(Arc::new))
    }
}
