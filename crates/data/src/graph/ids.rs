//! The nodes' ids and types.

use embergraph_error::Result;
use embergraph_store::Texts;
use rayon::prelude::*;

use crate::columns::{column::Column, numbering::Numbering};

const TYPE_LIMIT: usize = 256;

/// Nodes are in the order of their types.
#[derive(Default)]
pub(crate) struct Ids {
    /// Each node's name: its id, or with `bare` its type, a colon and its id.
    pub names: Numbering,
    /// Each type's name and number of nodes. Empty where nodes have no types.
    pub types: Vec<(String, usize)>,
    /// The ids without types, and the type of each that has only one.
    pub bare: Option<(Numbering, Vec<Option<usize>>)>,
}

pub(crate) fn qualified(kind: &str, id: &str) -> String {
    format!("{kind}:{id}")
}

impl Ids {
    pub fn has(&self, id: &str) -> bool {
        self.bare.as_ref().map_or(&self.names, |(bare, _)| bare).find(id).is_some()
    }

    /// Takes the types, and returns the rows in their order. With `merges`, a stray spelling joins the usual one.
    pub fn read_types(&mut self, column: Column, merges: bool) -> Result<Vec<usize>> {
        let mut spellings = Numbering::default();
        let codes = Vec::from_iter(column.cells.names().iter().map(|cell| spellings.number(cell)));
        let (names, places) = match merges {
            true => spellings.merged(&codes),
            false => (spellings.texts.clone(), (0..spellings.len() as u32).collect()),
        };
        let name = |row: usize| names.at(places[codes[row] as usize] as usize);
        let mut order = Vec::from_iter(0..codes.len());
        order.par_sort_by_key(|&row| name(row));
        let groups = Vec::from_iter(order.chunk_by(|&a, &b| name(a) == name(b)));
        if name(order[0]).is_empty() {
            return Err(column.error(order[0], "is empty, but a node needs a type"));
        }
        if let Some(rows) = groups.get(TYPE_LIMIT) {
            return Err(column.error(rows[0], format!("is one of {} types; the limit is {TYPE_LIMIT}", groups.len())));
        }
        self.types = groups.iter().map(|rows| (name(rows[0]).into(), rows.len())).collect();
        Ok(order)
    }

    fn number(column: Column, names: &Texts) -> Result<Numbering> {
        let mut numbering = Numbering::default();
        for (row, name) in names.iter().enumerate() {
            let first = numbering.number(name) as usize;
            if first < row {
                return Err(
                    column.error(row, format!("is also the id in {}", column.header.place(column.lines[first])))
                );
            }
        }
        Ok(numbering)
    }

    /// Takes the ids, in the order of the types. They get their types' names if they repeat, or with `qualifies`.
    pub fn read_ids(&mut self, column: Column, qualifies: bool) -> Result<()> {
        let ids = column.cells.names();
        if let Some(row) = ids.iter().position(str::is_empty) {
            return Err(column.error(row, "is empty, but a node needs an id"));
        }
        match Self::number(column, &ids) {
            Ok(names) if !qualifies || self.types.is_empty() => self.names = names,
            Err(repeat) if self.types.is_empty() => return Err(repeat),
            _ => {
                let kinds =
                    || self.types.iter().enumerate().flat_map(|(kind, (_, count))| std::iter::repeat_n(kind, *count));
                let names = kinds().zip(ids.iter()).map(|(kind, id)| qualified(&self.types[kind].0, id)).collect();
                let (mut bare, mut only) = (Numbering::default(), Vec::new());
                for (kind, id) in kinds().zip(ids.iter()) {
                    match only.get_mut(bare.number(id) as usize) {
                        Some(earlier) => *earlier = None,
                        None => only.push(Some(kind)),
                    }
                }
                (self.names, self.bare) = (Self::number(column, &names)?, Some((bare, only)));
            }
        }
        Ok(())
    }
}
