//! Settles each table's references.

use std::{cell::OnceCell, collections::BTreeMap};

use embergraph_error::{Error, Result};

use super::{
    Reference,
    composite::{join_keys, parts_of},
    draft::{Draft, named_column, named_table},
    index::Index,
    keys::{Keyed, are_numbered, referred},
    schema::Referred,
    sources::Source,
};
use crate::rows::{numbers::is_missing, plain_name};

#[derive(Default)]
pub(super) struct Links {
    pub references: Vec<Reference>,
    pub warnings: Vec<String>,
    pub doubts: Vec<String>,
}

impl Draft {
    fn index_of(&self, column: usize) -> Index {
        Index::of(self.source.read.column(column).cells.names().iter())
    }

    fn keyed(&self) -> Option<Keyed<'_>> {
        let key = self.source.read.column(self.key?);
        let (is_numbered, make_index) =
            (are_numbered(key.cells.names().iter()), Box::new(move || self.index_of(key.index)));
        Some(Keyed { table: &self.source.name, key: key.name(), is_numbered, make_index, index: OnceCell::new() })
    }
}

/// The table and the column that `target` names, if that table is there.
fn place_of(drafts: &[Draft], target: &str) -> Option<(usize, Result<usize>)> {
    let Some((at, column)) = named_column(drafts, target) else {
        let no_key =
            |draft: &Draft| draft.source.read.header.error("is referred to, but has no key; name it in a schema");
        return named_table(drafts, target).map(|at| (at, drafts[at].key.ok_or_else(|| no_key(&drafts[at]))));
    };
    Some((at, drafts[at].source.read.header.column(column)))
}

/// What each column of the table at `own` refers to. The `joined` ones refer to nothing that is not said.
fn targets_of(
    drafts: &[Draft],
    keyed: &[Option<Keyed>],
    joined: &[[usize; 2]],
    own: usize,
) -> Result<BTreeMap<usize, Referred>> {
    let Draft { source: Source { read, references: declared, .. }, schema, key, notes } = &drafts[own];
    if let Some(stated) = &schema.references {
        let placed = stated.iter().map(|(name, to)| Ok((read.header.column(name)?, to.clone())));
        return placed.filter(|it| !matches!(it, Ok((column, _)) if notes[*column].is_some())).collect();
    }
    // A part of a key names no row of that key's table.
    let is_part_for = |column: usize, table: usize| {
        declared.iter().any(|(name, to)| {
            parts_of(&read.header, name).contains(&column) && named_column(drafts, to).is_some_and(|it| it.0 == table)
        })
    };
    let found = |column: usize| {
        let name = &read.header.names[column];
        let declared = declared.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, to)| to);
        let is_free = *key != Some(column) && !schema.categorical.iter().any(|it| plain_name(it) == plain_name(name));
        let tables = match declared {
            Some(to) => Vec::from_iter(place_of(drafts, to).map(|_| to.clone())),
            None if is_free && !joined.contains(&[own, column]) => {
                let tables = referred((name, read.column(column).cells), keyed, Some(own), false);
                tables
                    .into_iter()
                    .filter(|&at| !is_part_for(column, at))
                    .map(|at| drafts[at].source.name.clone())
                    .collect()
            }
            None => Vec::new(),
        };
        (!tables.is_empty()).then_some((column, Referred::Among(tables)))
    };
    Ok((0..notes.len()).filter(|&column| notes[column].is_none()).filter_map(found).collect())
}

/// Finds the rows that references name. `skipped` tables are there, but were not read.
pub(super) fn link(drafts: &mut [Draft], skipped: &[String]) -> Result<Links> {
    let joined = join_keys(drafts);
    let (keyed, mut links, mut settled) =
        (Vec::from_iter(drafts.iter().map(Draft::keyed)), Links::default(), Vec::new());
    for (from, draft) in drafts.iter().enumerate() {
        let Source { name: table, read, .. } = &draft.source;
        for (column, target) in targets_of(drafts, &keyed, &joined, from)? {
            let column = read.column(column);
            let name = format!("{table}.{}", column.name());
            let target = match target {
                Referred::Among(mut tables) if tables.len() == 1 => tables.remove(0),
                Referred::One(target) => target,
                Referred::Among(tables) => {
                    links.doubts.push(format!("which of the tables {tables:?} does {name:?} refer to, if any?"));
                    settled.push((
                        from,
                        column.index,
                        Some(Referred::Among(tables)),
                        "may refer to several tables".into(),
                    ));
                    continue;
                }
            };
            let Some((to, key)) = place_of(drafts, &target) else {
                let is_it = |table: &String| {
                    [&*target, target.rsplit_once('.').unwrap_or_default().0]
                        .map(plain_name)
                        .contains(&plain_name(table))
                };
                if skipped.iter().any(is_it) {
                    settled.push((from, column.index, None, "left out with the table that it refers to".into()));
                    continue;
                }
                return Err(Error::unknown_type(
                    "table",
                    target,
                    drafts.iter().map(|it| it.source.name.clone()).collect(),
                ));
            };
            let (key, other, other_index) = (key?, &drafts[to], OnceCell::new());
            let (index, target) = match keyed[to].as_ref().filter(|_| other.key == Some(key)) {
                Some(table) => (table.index(), other.source.name.clone()),
                None => (
                    other_index.get_or_init(|| other.index_of(key)),
                    format!("{}.{}", other.source.name, other.source.read.header.names[key]),
                ),
            };
            if let Some(row) = index.repeat {
                return Err(other
                    .source
                    .read
                    .column(key)
                    .error(row, format!("is there twice, so {name:?} cannot refer to it")));
            }
            let cells = column.cells.names();
            let (rows, dangling) = index.rows_of(&cells);
            let mut note = format!("refers to {target}");
            if let Some(&first) = dangling.iter().min_by_key(|&&row| column.lines[row]) {
                let filled = cells.iter().filter(|cell| !is_missing(cell)).count();
                let (place, count) = (read.header.place(column.lines[first]), dangling.len());
                note += &format!("; {count} point nowhere");
                let first = format!("the first is {:?} in {place}", cells.at(first));
                links
                    .warnings
                    .push(format!("{count} of {filled} keys in {name:?} point to no row of {target:?}; {first}"));
            }
            links.references.push(Reference { from, column: column.name().into(), to, rows, dangling });
            settled.push((from, column.index, Some(Referred::One(target)), note));
        }
    }
    drop(keyed);
    // A model knows them by their positions, which the order of the columns must not change.
    links.references.sort_by_cached_key(|it| (it.from, plain_name(&it.column)));
    drafts.iter_mut().for_each(|draft| draft.schema.references = Some(BTreeMap::new()));
    for (table, column, target, note) in settled {
        let Draft { source, schema, notes, .. } = &mut drafts[table];
        schema
            .references
            .get_or_insert_default()
            .extend(target.map(|it| (source.read.header.names[column].clone(), it)));
        notes[column] = Some(note);
    }
    for [table, column] in joined {
        drafts[table].notes[column].get_or_insert_with(|| "a key of several columns".into());
    }
    Ok(links)
}
