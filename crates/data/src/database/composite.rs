//! Keys of several columns. Each becomes one more column, with a name such as `season + round`.

use std::borrow::Cow;

use embergraph_store::Texts;

use super::{
    draft::{Draft, named_column},
    schema::{JOINT, Referred},
};
use crate::rows::{Header, Values, numbers::is_missing};

/// The columns that `name` is made of, if it names several.
pub(super) fn parts_of(header: &Header, name: &str) -> Vec<usize> {
    let parts: Option<Vec<usize>> = name.split(JOINT).map(|part| header.position(part)).collect();
    parts.filter(|parts| parts.len() > 1).unwrap_or_default()
}

/// As in SQL, a key with an empty part refers to nothing.
fn joined(parts: &[Cow<Texts>], row: usize) -> String {
    let cells = || parts.iter().map(|part| part.at(row));
    if cells().any(str::is_empty) || cells().all(is_missing) {
        return String::new();
    }
    // Doubling the sign keeps different keys apart.
    Vec::from_iter(cells().map(|cell| cell.replace('+', "++"))).join(JOINT)
}

impl Draft {
    /// Adds the column `name` if it is made of others, and gives its position.
    fn join(&mut self, name: &str) -> Option<usize> {
        let read = &mut self.source.read;
        let parts = parts_of(&read.header, name);
        if parts.is_empty() || read.header.names.iter().any(|own| own == name) {
            return None;
        }
        let cells = Vec::from_iter(parts.iter().map(|&part| read.column(part).cells.names()));
        let (keys, at) = ((0..read.all.lines.len()).map(|row| joined(&cells, row)).collect(), read.header.names.len());
        read.all.columns.push(Values::Text(keys));
        read.header.push(name);
        read.used.push(at);
        // Before linking, only what is left out has a note. A key is left out with any of its parts.
        self.notes.push(parts.iter().find_map(|&part| self.notes[part].clone()));
        Some(at)
    }

    /// Each column that is stated or declared to refer to one table, with what it refers to.
    fn given_references(&self) -> Vec<(String, String)> {
        let Some(stated) = &self.schema.references else { return Vec::from_iter(self.source.references.clone()) };
        let settled = |(column, to): (&String, &Referred)| match to {
            Referred::One(to) => Some((column.clone(), to.clone())),
            Referred::Among(among) => Some((column.clone(), among.first()?.clone())),
        };
        stated.iter().filter_map(settled).collect()
    }
}

/// Adds the columns at both ends of references, and gives each one's table and position.
pub(super) fn join_keys(drafts: &mut [Draft]) -> Vec<[usize; 2]> {
    let mut added = Vec::new();
    for own in 0..drafts.len() {
        for (column, target) in drafts[own].given_references() {
            for (table, name) in [(own, &*column)].into_iter().chain(named_column(drafts, &target)) {
                added.extend(drafts[table].join(name).map(|at| [table, at]));
            }
        }
    }
    added
}
