//! From the cells of a batch of edges to the numbers of their ends.

use std::borrow::Cow;

use embergraph_error::Result;

use super::{edge_plan::EdgePlan, ids::Ids};
use crate::{
    columns::{
        column::Column,
        numbering::{Key, Keys, Numbering},
    },
    rows::{
        Batch, Header, Values,
        numbers::{is_missing_number, is_spreadsheet_error},
    },
};

/// What each batch of the table is read with.
pub(super) struct Reading<'r> {
    pub header: &'r Header,
    pub plan: &'r EdgePlan,
    /// Those of a batch, which starts with the ends.
    pub columns: Vec<usize>,
    /// Where the nodes come from, if the edges cannot add to them.
    pub closed: Option<&'r str>,
}

/// A batch of edges, whose ends are spelled as the names of nodes, and the nodes among its rows.
pub(super) struct Prepared {
    keys: [Vec<Key>; 2],
    pub edges: Batch,
    lone: Option<Batch>,
}

impl Reading<'_> {
    pub fn place(&self, index: usize) -> usize {
        self.columns.iter().position(|&used| used == index).unwrap_or(0)
    }

    pub fn column<'b>(&'b self, batch: &'b Batch, index: usize) -> Column<'b> {
        Column { header: self.header, index, lines: &batch.lines, cells: &batch.columns[self.place(index)] }
    }

    fn keys(&self, batch: &mut Batch, end: usize, keys: &Keys, typed: &Ids) -> Result<Vec<Key>> {
        let column = self.column(batch, self.plan.ends[end]);
        if let (Values::Whole(numbers), None) = (column.cells, self.plan.end_types)
            && let Some(small) = numbers.iter().map(|number| Keys::of_small((*number)?)).collect()
        {
            return Ok(small);
        }
        let names = match self.plan.end_types {
            Some(types) => {
                let kinds = self.plan.type_column(end).map(|index| self.column(batch, index));
                Cow::Owned(types[end].names(column, kinds, typed)?)
            }
            None => column.cells.names(),
        };
        let found = Vec::from_iter(names.iter().map(|id| keys.of(id)));
        let texts = || (0..found.len()).filter(|&row| matches!(found[row], Key::Hash(_)));
        // Among numbers, NULL, #REF! or Total stands for no id. Among texts, NA may be Namibia.
        let are_numbers = self.closed.is_none() && 2 * texts().count() < found.len();
        let is_none = |id: &str| {
            id.is_empty()
                || are_numbers
                    && (is_missing_number(id) || is_spreadsheet_error(id) || id.eq_ignore_ascii_case("total"))
        };
        if let Some(row) = texts().find(|&row| is_none(names.at(row))) {
            return Err(column.error(row, "stands for no node, but an edge needs both its ends"));
        }
        if let Cow::Owned(names) = names {
            batch.columns[end] = Values::Text(names);
        }
        Ok(found)
    }

    pub fn prepare(&self, mut edges: Batch, keys: &Keys, typed: &Ids) -> Result<Prepared> {
        let mut lone = None;
        if self.header.form.is_some() {
            let (nodes, others): (Vec<_>, Vec<_>) =
                (0..edges.lines.len()).partition(|&row| edges.columns[1].text(row).is_empty());
            (lone, edges) = (Some(edges.rows(&nodes)), edges.rows(&others));
        }
        Ok(Prepared {
            keys: [self.keys(&mut edges, 0, keys, typed)?, self.keys(&mut edges, 1, keys, typed)?],
            edges,
            lone,
        })
    }

    fn node(&self, batch: &Batch, [end, row]: [usize; 2], key: Key, names: &mut Numbering) -> Result<u32> {
        let cells = &batch.columns[end];
        let id = cells.as_text().map_or_else(|| Cow::Owned(cells.text(row)), |texts| texts.at(row).into());
        let unknown = |source: &str| self.column(batch, self.plan.ends[end]).error(row, format!("is not {source}"));
        match self.closed {
            None => Ok(names.number_by(key, || &id)),
            Some(source) => names.find_by(key, || &id).ok_or_else(|| unknown(source)),
        }
    }

    pub fn add_ends(&self, prepared: &Prepared, ends: &mut [Vec<u32>; 2], names: &mut Numbering) -> Result<()> {
        let (Prepared { keys, edges, lone }, before) = (prepared, ends[0].len());
        ends.iter_mut().zip(keys).for_each(|(ends, keys)| ends.extend(names.find_small(keys)));
        let [sources, destinations] = ends.each_mut().map(|ends| &mut ends[before..]);
        for (row, (from, to)) in sources.iter_mut().zip(destinations).enumerate() {
            for (end, node) in [from, to].into_iter().enumerate().filter(|(_, node)| **node == Numbering::UNKNOWN) {
                *node = self.node(edges, [end, row], keys[end][row], names)?;
            }
        }
        if let Some(mut lone) = lone.clone().filter(|_| self.plan.end_types.is_none()) {
            for (row, key) in self.keys(&mut lone, 0, &names.keys, &Ids::default())?.into_iter().enumerate() {
                self.node(&lone, [0, row], key, names)?;
            }
        }
        Ok(())
    }
}
