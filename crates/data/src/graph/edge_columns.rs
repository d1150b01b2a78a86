//! The columns of an edge table that are read whole: the weight, the time, the label and the features.

use embergraph_error::Result;

use super::{
    edge_list::EdgeList,
    edge_plan::EdgePlan,
    feature_columns::{Read, are_values, ignored_columns, kinds},
    time_split::by_time,
};
use crate::{
    Columns, Tables, TargetKind,
    columns::{
        cells::Kind,
        column::Column,
        labels::labels_of,
        unencoded::{Attached, Roles, RowsOf},
    },
    rows::Header,
};

pub(super) struct EdgeColumns {
    weight: Option<usize>,
    time: Option<usize>,
    /// Whether it is only that of a trained model, for whose data a split is of no need.
    is_time_optional: bool,
    label: Option<usize>,
    are_values: Option<bool>,
    kinds: Vec<(usize, Kind)>,
    /// How the features are read.
    roles: Roles,
}

fn weights_of(column: Column) -> Result<Vec<f32>> {
    let values = column.placed(column.cells.numbers(None), "")?;
    match values.iter().position(|value| value.is_nan()) {
        Some(row) => Err(column.error(row, "is no weight, but every edge needs one")),
        None => Ok(values.into_iter().map(|value| value as f32).collect()),
    }
}

impl EdgeColumns {
    pub fn new(tables: &Tables, roles: &Roles, header: &Header, plan: &EdgePlan) -> Result<Self> {
        let mut own = Roles { chosen: Some(Default::default()), ..Roles::default() };
        let are_values = are_values(tables, roles, header, plan.label)?;
        let trained = tables.encoding.as_ref().map(|it| it.of_table(RowsOf::Edges).cloned().unwrap_or_default());
        let tables = Tables { encoding: trained, ..tables.clone() };
        // The relation of an edge with a label is one of its features.
        let types = plan.relation.filter(|_| roles.edge_label.is_some());
        let taken = Vec::from_iter(plan.parts(header)?.into_iter().map(|part| part.0).filter(|&it| Some(it) != types));
        let mut ignored = ignored_columns(&tables, header)?;
        let kinds = match tables.skips_edge_columns {
            true => Vec::new(),
            false => kinds(&tables, &mut own, header, (&taken, types), &mut ignored)?,
        };
        let (&EdgePlan { weight, time, label, .. }, is_time_optional) = (plan, tables.roles.time.is_none());
        Ok(Self { weight, time, is_time_optional, label, are_values, kinds, roles: own })
    }

    /// In order.
    pub fn used(&self) -> Vec<usize> {
        let parts = [self.weight, self.time, self.label].into_iter().flatten();
        let mut used = Vec::from_iter(parts.chain(self.kinds.iter().map(|(column, _)| *column)));
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Gives `list` what the columns hold, and writes their `notes`.
    pub fn fill(mut self, list: &mut EdgeList, read: &Read, roles: &mut Roles, notes: &mut [String]) -> Result<()> {
        list.weights = self.weight.map(|index| weights_of(read.column(index))).transpose()?;
        let usual = read.decimal_mark(&self.kinds, self.label);
        if let Some(index) = self.label {
            let labels = labels_of(read.column(index), self.are_values, usual, true)?;
            roles.regression = labels.targets.kind() == TargetKind::Values;
            (roles.edge_label, notes[index]) = (Some(read.header.names[index].clone()), labels.note.clone());
            list.labels = Some(labels);
        }
        if let Some(index) = self.time.filter(|_| list.parts.is_none()) {
            match by_time(read.column(index), list) {
                Ok((parts, note)) => (list.parts, notes[index]) = (Some(parts), note),
                Err(_) if self.is_time_optional => {}
                Err(error) => return Err(error),
            }
        }
        let cells = read.features((&self.kinds, usual), &mut self.roles, notes)?;
        self.kinds.iter().for_each(|&(index, _)| notes[index].insert_str(0, "on the edges, "));
        let (is_there, rows) = (!cells.is_empty() || !self.roles.ignored.is_empty(), list.ends[0].len());
        let columns = Columns::of_cells(self.roles, cells);
        list.features = is_there.then_some(Attached { rows_of: RowsOf::Edges, columns, rows, nodes: Vec::new() });
        Ok(())
    }
}
