//! The node table: ids, types, labels, the split, and the columns that become features.

use std::path::Path;

use embergraph_error::Result;
use embergraph_store::Texts;
use rayon::prelude::*;

use super::plan::Plan;
use crate::{
    Split, Tables, Targets,
    columns::{
        cells::{Kind, cells_of, labels_of},
        column::Column,
        numbering::Numbering,
        split_names::{NO_PART, part_of, split_of},
        unencoded::{Cells, Roles},
    },
    rows::{
        Batch, Expected, Header, Table,
        numbers::{Mark, are_numbers},
    },
};

const TYPE_LIMIT: usize = 256;

/// Each type's name and number of nodes.
type Types = Vec<(String, usize)>;

/// Nodes in the order of their types, and within a type in that of the table.
#[derive(Default)]
pub(crate) struct Nodes {
    pub ids: Numbering,
    /// The node that each row of the table is.
    pub of_row: Vec<usize>,
    /// Empty without a column of types.
    pub types: Types,
    pub targets: Option<Targets>,
    pub class_names: Vec<String>,
    pub split: Option<Split>,
    pub cells: Vec<(String, Cells)>,
    pub notes: Vec<(String, String)>,
}

impl Column<'_> {
    fn ids(&self) -> Result<Numbering> {
        let mut ids = Numbering::default();
        for (row, id) in self.cells.iter().enumerate() {
            match ids.number(id) as usize {
                _ if id.is_empty() => return Err(self.error(row, "is empty, but a node needs an id")),
                first if first < row => {
                    return Err(self.error(row, format!("is also the id in {}", self.header.place(self.lines[first]))));
                }
                _ => {}
            }
        }
        Ok(ids)
    }

    /// The rows in the order of their types, and those with their counts.
    fn types(&self) -> Result<(Vec<usize>, Types)> {
        let mut order = Vec::from_iter(0..self.cells.len());
        order.par_sort_by_key(|&row| self.cells.at(row));
        let groups = Vec::from_iter(order.chunk_by(|&a, &b| self.cells.at(a) == self.cells.at(b)));
        if self.cells.at(order[0]).is_empty() {
            return Err(self.error(order[0], "is empty, but a node needs a type"));
        }
        if let Some(rows) = groups.get(TYPE_LIMIT) {
            return Err(self.error(rows[0], format!("is one of {} types; the limit is {TYPE_LIMIT}", groups.len())));
        }
        let types = groups.iter().map(|rows| (self.cells.at(rows[0]).into(), rows.len())).collect();
        Ok((order, types))
    }

    fn split(&self, targets: &Targets) -> Result<Split> {
        let part = |(row, cell): (usize, &str)| {
            let part = part_of(cell).ok_or_else(|| self.error(row, NO_PART))?;
            Ok(if targets.is_known(row) { part } else { -1 })
        };
        Ok(split_of(self.cells.iter().enumerate().map(part).collect::<Result<Vec<_>>>()?))
    }
}

fn reordered(Batch { lines, columns }: Batch, order: &[usize]) -> Batch {
    let reorder = |cells: Texts| {
        let mut moved = Texts::default();
        order.iter().for_each(|&row| moved.push(cells.at(row)));
        moved
    };
    Batch {
        lines: order.iter().map(|&row| lines[row]).collect(),
        columns: columns.into_par_iter().map(reorder).collect(),
    }
}

impl Nodes {
    /// Settles the label and its kind in `roles`.
    pub fn read(path: &Path, tables: &Tables, roles: &mut Roles) -> Result<(Self, Header)> {
        let names = [&roles.id, &tables.roles.label, &roles.node_type].into_iter().flatten().map(String::as_str);
        let table = Table::open(path, &Expected { names: names.collect(), ..Default::default() })?;
        let (header, mut nodes) = (table.header.clone(), Self::default());
        let plan = Plan::new(tables, roles, &header)?;
        let used = plan.used();
        let mut all = table.collect(&used)?;
        if all.lines.is_empty() {
            return Err(header.error("has no rows below its header"));
        }
        let last = all.lines.len() - 1;
        let place = |index: usize| used.partition_point(|&other| other < index);
        let id = all.columns[place(plan.id)].at(last);
        if ["total", "grand total", "sum"].contains(&&*id.to_lowercase())
            && all.columns.iter().any(|cells| cells.at(last).is_empty())
        {
            return Err(header.cell_error(
                all.lines[last],
                plan.id,
                id,
                "looks like a row of totals; delete it, or move it up",
            ));
        }
        nodes.of_row = (0..all.lines.len()).collect();
        if let Some(index) = plan.node_type {
            let (order, types) =
                Column { header: &header, index, lines: &all.lines, cells: &all.columns[place(index)] }.types()?;
            (0..).zip(&order).for_each(|(node, &row)| nodes.of_row[row] = node);
            (all, nodes.types) = (reordered(all, &order), types);
        }
        let column =
            |index: usize| Column { header: &header, index, lines: &all.lines, cells: &all.columns[place(index)] };
        let mut notes = vec![String::from("not used"); header.names.len()];
        plan.ignored.iter().for_each(|&index| notes[index] = "ignored".into());
        (nodes.ids, notes[plan.id]) = (column(plan.id).ids()?, "the id".into());

        let measured = plan.kinds.iter().filter(|(_, kind)| *kind != Kind::Categories).map(|(index, _)| *index);
        let mut measured = measured.chain(plan.label).map(|index| column(index).cells);
        let usual = measured.find_map(|cells| Mark::of(cells).filter(|_| are_numbers(cells)));
        if let Some(index) = plan.label {
            let (targets, class_names, note) = labels_of(column(index), roles.regression, usual)?;
            roles.regression = targets.kind() == crate::TargetKind::Values;
            roles.label = Some(header.names[index].clone());
            (nodes.targets, nodes.class_names, notes[index]) = (Some(targets), class_names, note);
        }
        if let (Some(index), Some(targets)) = (plan.split, &nodes.targets) {
            let split = column(index).split(targets)?;
            let [train, val, test] = [&split.train, &split.val, &split.test].map(Vec::len);
            (nodes.split, notes[index]) = (Some(split), format!("the split: {train} train, {val} val, {test} test"));
        }
        let found: Vec<_> = plan.kinds.par_iter().map(|&(index, kind)| cells_of(column(index), kind, usual)).collect();
        for (&(index, _), found) in plan.kinds.iter().zip(found) {
            let (cells, note) = found?;
            nodes.cells.extend(cells.map(|cells| (header.names[index].clone(), cells)));
            notes[index] = if plan.node_type == Some(index) { format!("the node type; {note}") } else { note };
        }
        // An encoding finds its columns by their names.
        nodes.cells.iter().try_for_each(|(name, _)| header.find(name).map(drop))?;
        let nested = header.nested.iter().map(|name| (name.clone(), "left out: it holds lists".into()));
        nodes.notes = header.names.iter().cloned().zip(notes).chain(nested).collect();
        Ok((nodes, header))
    }
}
