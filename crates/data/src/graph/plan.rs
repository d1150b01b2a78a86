//! Which part each column of a node table plays.

use embergraph_error::Result;
use hashbrown::HashSet;

use super::{
    feature_columns::{are_values, ignored_columns, kinds},
    id_column,
    profile::Profile,
};
use crate::{
    Tables,
    columns::{cells::Kind, unencoded::Roles},
    rows::{Header, Table, plain_name},
};

/// Positions of columns.
pub(crate) struct Plan {
    pub id: usize,
    pub label: Option<usize>,
    /// Whether the labels are values, unless their cells are to tell.
    pub are_values: Option<bool>,
    pub node_type: Option<usize>,
    pub split: Option<usize>,
    pub ignored: HashSet<usize>,
    pub kinds: Vec<(usize, Kind)>,
}

fn label_column(tables: &Tables, roles: &Roles, header: &Header) -> Result<Option<usize>> {
    match (&tables.roles.label, &tables.encoding) {
        _ if tables.skips_node_label => Ok(None),
        (Some(name), Some(trained)) if trained.roles.label.as_deref().map(plain_name) == Some(plain_name(name)) => {
            header.find(name)
        }
        (Some(name), _) => header.column(name).map(Some),
        (None, Some(_)) => roles.label.as_deref().map_or(Ok(None), |name| header.find(name)),
        (None, None) => header.find("label"),
    }
}

impl Plan {
    /// `edges` are the columns of the edge table. Settles in `roles` which of a trained encoding are ignored.
    pub fn new(tables: &Tables, roles: &mut Roles, table: &Table, edges: &[Profile]) -> Result<Self> {
        let header = &table.header;
        let split = roles.split.as_deref().map_or(Ok(None), |name| header.find(name))?;
        let (label, node_type) = (label_column(tables, roles, header)?, header.named(&roles.node_type)?);
        let mut ignored = ignored_columns(tables, header)?;
        let named_label = label.filter(|_| roles.label.is_some());
        let earlier = roles.chosen.as_ref().and_then(|chosen| header.position(chosen.id.as_ref()?));
        let id = match header.named(&roles.id)?.or(earlier) {
            Some(id) => id,
            None if roles.chosen.is_none() => id_column::by_position(header)?,
            None => {
                let taken = Vec::from_iter([named_label, node_type, split].into_iter().flatten());
                id_column::choose((header, &table.sample()), &taken, edges, node_type.is_some())?
            }
        };
        let label = named_label.or(label.filter(|label| *label != id && !ignored.contains(label)));
        let parts = [(Some(id), "id"), (label, "label"), (split, "split"), (node_type, "node type")];
        for (at, (column, part)) in parts.iter().enumerate() {
            if let (Some(column), Some((_, other))) = (column, parts[..at].iter().find(|other| other.0 == *column)) {
                return Err(
                    header.error(format!("column {:?} is both the {other} and the {part}", header.names[*column]))
                );
            }
        }
        let are_values = are_values(tables, roles, header, label)?;
        let taken = Vec::from_iter([Some(id), label, split].into_iter().flatten());
        let kinds = kinds(tables, roles, header, (&taken, node_type), &mut ignored)?;
        Ok(Self { id, label, are_values, node_type, split, ignored, kinds })
    }

    pub fn used(&self) -> Vec<usize> {
        let roles = [Some(self.id), self.label, self.node_type, self.split].into_iter().flatten();
        let mut used = Vec::from_iter(roles.chain(self.kinds.iter().map(|(column, _)| *column)));
        used.sort_unstable();
        used.dedup();
        used
    }
}
