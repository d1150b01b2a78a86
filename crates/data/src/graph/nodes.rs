//! The node table: ids, types, labels, the split, and the columns that become features.

use std::path::Path;

use embergraph_error::Result;
use rayon::prelude::*;

use super::{feature_columns::Read, ids::Ids, plan::Plan, profile::Profile};
use crate::{
    Split, Tables, TargetKind, Targets,
    columns::{
        column::Column,
        labels::{Labels, labels_of},
        split_names::{NO_PART, part_of, split_of},
        unencoded::{Cells, Roles},
    },
    rows::{Expected, Table},
};

/// Nodes in the order of their types, and within a type in that of the table.
#[derive(Default)]
pub(crate) struct Nodes {
    pub ids: Ids,
    /// The node that each row of the table is.
    pub of_row: Vec<usize>,
    pub targets: Option<Targets>,
    pub class_names: Vec<String>,
    pub split: Option<Split>,
    pub cells: Vec<(String, Cells)>,
    pub notes: Vec<(String, String)>,
}

pub(super) fn split_in(column: Column, targets: &Targets) -> Result<Split> {
    let part = |(row, cell): (usize, &str)| {
        let part = part_of(cell).ok_or_else(|| column.error(row, NO_PART))?;
        Ok(if targets.is_known(row) { part } else { -1 })
    };
    Ok(split_of(column.cells.names().iter().enumerate().map(part).collect::<Result<Vec<_>>>()?))
}

impl Read {
    fn check_rows(&self, id: usize) -> Result<()> {
        let last =
            self.all.lines.len().checked_sub(1).ok_or_else(|| self.header.error("has no rows below its header"))?;
        let is_total = ["total", "grand total", "sum"].contains(&&*self.column(id).cells.text(last).to_lowercase());
        match is_total && self.all.columns.iter().any(|cells| cells.text(last).is_empty()) {
            true => Err(self.column(id).error(last, "looks like a row of totals; delete it, or move it up")),
            false => Ok(()),
        }
    }

    fn reorder(&mut self, order: &[usize]) {
        self.all.lines = order.iter().map(|&row| self.all.lines[row]).collect();
        self.all.columns.par_iter_mut().for_each(|cells| *cells = cells.reordered(order));
    }
}

impl Nodes {
    pub fn open(path: &Path, tables: &Tables, roles: &Roles) -> Result<Table> {
        let names = [&roles.id, &tables.roles.label, &roles.node_type].into_iter().flatten().map(String::as_str);
        Table::open(path, &Expected { names: names.collect(), ..Default::default() })
    }

    /// `edges` are the columns of the edge table. Settles in `roles` what is chosen.
    pub fn read(table: Table, tables: &Tables, roles: &mut Roles, edges: &[Profile]) -> Result<Self> {
        let (plan, mut nodes) = (Plan::new(tables, roles, &table, edges)?, Self::default());
        let (header, used) = (table.header.clone(), plan.used());
        let mut read = Read { all: table.collect(&used)?, header, used };
        read.check_rows(plan.id)?;
        nodes.of_row = (0..read.all.lines.len()).collect();
        if let Some(index) = plan.node_type {
            let order = nodes.ids.read_types(read.column(index), roles.chosen.is_some())?;
            (0..).zip(&order).for_each(|(node, &row)| nodes.of_row[row] = node);
            read.reorder(&order);
        }
        let is_qualified = roles.chosen.as_ref().is_some_and(|chosen| chosen.is_qualified);
        nodes.ids.read_ids(read.column(plan.id), is_qualified || tables.end_types.iter().any(Option::is_some))?;
        if let Some(chosen) = &mut roles.chosen {
            (chosen.id, chosen.is_qualified) = (Some(read.header.names[plan.id].clone()), nodes.ids.bare.is_some());
        }
        let notes = nodes.read_columns(&read, &plan, roles)?;
        let Read { header, all, .. } = read;
        let nested = header.nested.iter().map(|name| (name.clone(), "left out: it holds no numbers or texts".into()));
        let notes = header.names.iter().cloned().zip(notes).chain(nested);
        nodes.notes = header.note(&all.comments).into_iter().chain(notes).collect();
        Ok(nodes)
    }

    /// Takes the label, the split and the features. Returns a note for each column.
    fn read_columns(&mut self, read: &Read, plan: &Plan, roles: &mut Roles) -> Result<Vec<String>> {
        let header = &read.header;
        let mut notes = vec![String::from("not used"); header.names.len()];
        plan.ignored.iter().for_each(|&index| notes[index] = "ignored".into());
        notes[plan.id] = if self.ids.bare.is_some() { "the id, within its type" } else { "the id" }.into();
        let usual = read.decimal_mark(&plan.kinds, plan.label);
        if let Some(index) = plan.label {
            let Labels { targets, class_names, note } =
                labels_of(read.column(index), plan.are_values, usual, roles.chosen.is_some())?;
            roles.regression = targets.kind() == TargetKind::Values;
            roles.label = Some(header.names[index].clone());
            (self.targets, self.class_names, notes[index]) = (Some(targets), class_names, note);
        }
        if let (Some(index), Some(targets)) = (plan.split, &self.targets) {
            let split = split_in(read.column(index), targets)?;
            let [train, val, test] = [&split.train, &split.val, &split.test].map(Vec::len);
            (self.split, notes[index]) = (Some(split), format!("the split: {train} train, {val} val, {test} test"));
        }
        self.cells = read.features((&plan.kinds, usual), roles, &mut notes)?;
        plan.node_type.into_iter().for_each(|index| notes[index].insert_str(0, "the node type; "));
        Ok(notes)
    }
}
