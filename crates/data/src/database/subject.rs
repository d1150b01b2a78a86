//! The table that questions are about, and their rows in it.

use std::{cell::OnceCell, sync::Arc};

use embergraph_error::{Error, Result};

use super::{
    Database, DatabaseFiles, DatabaseTable,
    index::{Index, NO_ROW},
    keys::{Keyed, are_numbered, referred},
};
use crate::{
    columns::column::Column,
    graph::feature_columns::Read,
    rows::{Header, plain_name},
};

pub(super) struct Subject {
    /// The column of keys.
    pub key: usize,
    pub entity: usize,
    pub rows: Vec<u32>,
    pub warnings: Vec<String>,
}

fn keyed(table: &Arc<DatabaseTable>) -> Option<Keyed<'_>> {
    let (is_numbered, make_index) = (are_numbered(table.keys.iter()), Box::new(|| Index::of(table.keys.iter())));
    Some(Keyed { table: &table.name, key: table.key.as_ref()?, is_numbered, make_index, index: OnceCell::new() })
}

/// The column that the user names, or else the one of a trained model if it is there.
pub(super) fn named(header: &Header, own: &Option<String>, trained: Option<&String>) -> Result<Option<usize>> {
    Ok(header.named(own)?.or_else(|| header.position(trained?)))
}

pub(super) fn only(header: &Header, found: Vec<usize>, what: &str, flag: &str) -> Result<usize> {
    let names = Vec::from_iter(found.iter().map(|&column| &header.names[column]));
    match found[..] {
        [only] => Ok(only),
        [] => Err(header.error(format!("has no column of {what} among {:?}; name it with {flag}", header.names))),
        _ => Err(header.error(format!("may have its {what} in any of {names:?}; name the column with {flag}"))),
    }
}

/// Each question's row, and warnings of those that have none.
fn rows_of(key: Column, times: &[f64], (table, index): (&DatabaseTable, &Index)) -> Result<(Vec<u32>, Vec<String>)> {
    let keys = key.cells.names();
    if let Some(row) = keys.iter().position(str::is_empty) {
        return Err(key.error(row, "is no key, but every question needs one"));
    }
    let (mut rows, _) = index.rows_of(&keys);
    let unknown = Vec::from_iter((0..rows.len()).filter(|&at| rows[at] == NO_ROW));
    // A question may be about a row at the very time of that row.
    let is_later = |&at: &usize| {
        rows[at] != NO_ROW && !table.is_known_before(rows[at] as usize, (times[at] + table.delay).next_up())
    };
    let early = Vec::from_iter((0..rows.len()).filter(is_later));
    early.iter().for_each(|&at| rows[at] = NO_ROW);
    let warning = |(found, what): (Vec<usize>, &str)| {
        let (&first, count, all) = (found.first()?, found.len(), rows.len());
        let first = format!("the first is {:?} in {}", keys.at(first), key.header.place(key.lines[first]));
        Some(format!(
            "{count} of {all} questions are about a row that is {what} {:?}, and see nothing; {first}",
            table.name
        ))
    };
    let warnings = [(unknown, "not in"), (early, "dated after them in")].into_iter().filter_map(warning).collect();
    Ok((rows, warnings))
}

impl DatabaseFiles {
    /// The column of keys, and the table that they are of.
    fn key_and_table(
        &self,
        read: &Read,
        tables: &[Option<Keyed>],
        free: &[usize],
        entity: Option<usize>,
    ) -> Result<[usize; 2]> {
        let header = &read.header;
        let stated = named(header, &self.id, self.encoding.as_ref().map(|it| &it.asked.key))?;
        let (columns, is_only) =
            (stated.map_or(free.to_vec(), |column| vec![column]), stated.is_some() || free.len() == 1);
        if let (Some(entity), &[column]) = (entity, &columns[..]) {
            return Ok([column, entity]);
        }
        let of_column = |&column: &usize| {
            let found = referred((&header.names[column], read.column(column).cells), tables, None, is_only);
            found.into_iter().filter(|&table| entity.is_none_or(|it| it == table)).map(move |table| [column, table])
        };
        let pairs = Vec::from_iter(columns.iter().flat_map(of_column));
        let mut columns = Vec::from_iter(pairs.iter().map(|pair| pair[0]));
        columns.dedup();
        let flags = if is_only { "--id, and the table with --entity" } else { "--id" };
        let column = only(header, columns, "a table's keys", flags)?;
        let names = Vec::from_iter(pairs.iter().filter_map(|pair| Some(tables[pair[1]].as_ref()?.table)));
        let doubt =
            format!("column {:?} may hold the keys of any of {names:?}; say which with --entity", header.names[column]);
        if pairs.len() == 1 { Ok(pairs[0]) } else { Err(header.error(doubt)) }
    }

    /// The position of the table that the questions are said to be about.
    fn stated_entity(&self, database: &Database) -> Result<Option<usize>> {
        let trained = self.encoding.as_ref().map(|it| &it.asked.entity);
        let Some(name) = trained.or(self.entity.as_ref()) else { return Ok(None) };
        if let Some(other) = self.entity.as_ref().filter(|other| plain_name(other) != plain_name(name)) {
            return Err(Error::mismatch("the tables that the model and --entity are about", name, other));
        }
        let keyed = || database.tables.iter().enumerate().filter(|(_, table)| table.key.is_some());
        let found = keyed().find(|(_, table)| plain_name(&table.name) == plain_name(name)).map(|(at, _)| Some(at));
        found.ok_or_else(|| {
            Error::unknown_type("table with a key", name.clone(), keyed().map(|it| it.1.name.clone()).collect())
        })
    }

    /// The key is one of the `free` columns, unless it is named.
    pub(super) fn subject(&self, database: &Database, read: &Read, free: &[usize], times: &[f64]) -> Result<Subject> {
        let tables = Vec::from_iter(database.tables.iter().map(keyed));
        let [key, entity] = self.key_and_table(read, &tables, free, self.stated_entity(database)?)?;
        let (table, index) = (&database.tables[entity], tables[entity].as_ref().expect("it has a key").index());
        if let Some(key) = index.repeat.map(|row| table.name_of(row)) {
            return Err(Error::format(&self.tables, format!("has the key {key:?} twice in {:?}", table.name)));
        }
        let (rows, warnings) = rows_of(read.column(key), times, (table, index))?;
        if self.encoding.is_none() && rows.iter().all(|&row| row == NO_ROW) {
            let reason = format!("is no key that {:?} has at that time, and nor is any below it", table.name);
            return Err(read.column(key).error(0, reason));
        }
        Ok(Subject { key, entity, rows, warnings })
    }
}
