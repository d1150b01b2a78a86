//! The columns of a node table in a file.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_store::{Reader, Writer};
use serde::{Deserialize, Serialize};

use crate::{
    Columns,
    columns::unencoded::{Cells, Contents, Roles},
};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredColumns {
    roles: Roles,
    notes: Vec<(String, String)>,
    names: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_spent: bool,
}

impl StoredColumns {
    pub fn add<'c>(writer: &mut Writer<'c>, columns: &'c Columns) -> Option<Self> {
        let Contents { roles, notes, cells, is_spent } = &**columns.0.as_ref()?;
        for (index, (_, cells)) in cells.iter().enumerate() {
            match cells {
                Cells::Numbers(values) => writer.slice(format!("columns.{index}.numbers"), values),
                Cells::Categories(names, codes) => {
                    writer.names(&format!("columns.{index}.categories"), names);
                    writer.slice(format!("columns.{index}.codes"), codes);
                }
            }
        }
        Some(Self {
            roles: roles.clone(),
            notes: notes.clone(),
            names: cells.iter().map(|(name, _)| name.clone()).collect(),
            is_spent: *is_spent,
        })
    }

    pub fn read(self, reader: &Reader, rows: usize) -> Result<Columns> {
        let column = |(index, name): (usize, String)| {
            let part = |part: &str| format!("columns.{index}.{part}");
            let cells = match reader.has(&part("numbers")) {
                true => Cells::Numbers(reader.slice(&part("numbers"))?.into()),
                false => Cells::Categories(reader.names(&part("categories"))?, reader.slice(&part("codes"))?.into()),
            };
            let fits = match &cells {
                Cells::Numbers(values) => values.len() == rows && !values.iter().any(|value| value.is_infinite()),
                Cells::Categories(names, codes) => {
                    codes.len() == rows && codes.iter().all(|&code| (code as usize) < names.len())
                }
            };
            if fits {
                Ok((name, cells))
            } else {
                Err(reader.error(format!("the column {name:?} does not fit the nodes")))
            }
        };
        let cells = self.names.into_iter().enumerate().map(column).collect::<Result<_>>()?;
        Ok(Columns(Some(Arc::new(Contents { roles: self.roles, notes: self.notes, cells, is_spent: self.is_spent }))))
    }
}
