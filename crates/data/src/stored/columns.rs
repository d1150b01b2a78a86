//! The columns of tables in a file.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_store::{Reader, Writer};
use serde::{Deserialize, Serialize};

use crate::{
    Columns,
    columns::unencoded::{Attached, Cells, Contents, Roles, RowsOf},
};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredColumns {
    roles: Roles,
    notes: Vec<(String, String)>,
    names: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_spent: bool,
    /// Each with its number of rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attached: Vec<(RowsOf, usize, StoredColumns)>,
}

impl StoredColumns {
    pub fn add<'c>(writer: &mut Writer<'c>, columns: &'c Columns) -> Option<Self> {
        Self::add_under("columns", writer, columns)
    }

    fn add_under<'c>(prefix: &str, writer: &mut Writer<'c>, columns: &'c Columns) -> Option<Self> {
        let Contents { roles, notes, cells, is_spent, attached } = &**columns.0.as_ref()?;
        for (index, (_, cells)) in cells.iter().enumerate() {
            match cells {
                Cells::Numbers(values) => writer.slice(format!("{prefix}.{index}.numbers"), values),
                Cells::Categories(names, codes) => {
                    writer.names(&format!("{prefix}.{index}.categories"), names);
                    writer.slice(format!("{prefix}.{index}.codes"), codes);
                }
            }
        }
        let table = |(index, table): (usize, &'c Attached)| {
            writer.slice(format!("attached.{index}.nodes"), &table.nodes);
            Some((table.rows_of, table.rows, Self::add_under(&format!("attached.{index}"), writer, &table.columns)?))
        };
        Some(Self {
            attached: attached.iter().enumerate().filter_map(table).collect(),
            roles: roles.clone(),
            notes: notes.clone(),
            names: cells.iter().map(|(name, _)| name.clone()).collect(),
            is_spent: *is_spent,
        })
    }

    /// For that many nodes and edges.
    pub fn read(mut self, reader: &Reader, [nodes, edges]: [usize; 2]) -> Result<Columns> {
        let table = |(index, (rows_of, rows, columns)): (usize, (RowsOf, usize, Self))| {
            let own = Vec::from(reader.slice::<u32>(&format!("attached.{index}.nodes"))?);
            let fits = if rows_of == RowsOf::Edges { rows <= edges } else { own.len() == rows };
            if !fits || own.iter().any(|&node| node as usize >= nodes) {
                return Err(reader.error(format!("the table of {} does not fit the graph", rows_of.flag())));
            }
            let columns = columns.read_under(&format!("attached.{index}"), reader, rows, Vec::new())?;
            Ok(Attached { rows_of, columns, rows, nodes: own })
        };
        let attached = std::mem::take(&mut self.attached).into_iter().enumerate().map(table).collect::<Result<_>>()?;
        self.read_under("columns", reader, nodes, attached)
    }

    fn read_under(self, prefix: &str, reader: &Reader, rows: usize, attached: Vec<Attached>) -> Result<Columns> {
        let column = |(index, name): (usize, String)| {
            let part = |part: &str| format!("{prefix}.{index}.{part}");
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
        Ok(Columns(Some(Arc::new(Contents {
            roles: self.roles,
            notes: self.notes,
            cells,
            attached,
            is_spent: self.is_spent,
        }))))
    }
}
