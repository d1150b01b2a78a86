//! A table between reading and typing, with its rows in the order of its key.

use std::borrow::Cow;

use embergraph_error::Result;
use rayon::prelude::*;

use super::{keys::primary_key, schema::TableSchema, sources::Source};
use crate::rows::{Values, plain_name, spelling::canonical_ids};

/// A table whose columns are being given their parts.
pub(super) struct Draft {
    pub source: Source,
    /// At first what the user states, and in the end all.
    pub schema: TableSchema,
    pub key: Option<usize>,
    /// For each column that has its part, that in words.
    pub notes: Vec<Option<String>>,
}

/// So that ties in time fall alike in every format. Shorter keys come first, as smaller numbers do.
fn sort_by_key(source: &mut Source, key: usize) {
    let all = &mut source.read.all;
    all.columns[key] = match std::mem::take(&mut all.columns[key]) {
        Values::Text(cells) => Values::Text(canonical_ids(Cow::Owned(cells)).into_owned()),
        typed => Values::Text(typed.names().into_owned()),
    };
    let keys = all.columns[key].as_text().expect("they were made text");
    let rank = |row: &usize| (keys.at(*row).len(), keys.at(*row));
    if (0..keys.len()).map(|row| rank(&row)).is_sorted() {
        return;
    }
    let mut order = Vec::from_iter(0..keys.len());
    order.par_sort_by_key(rank);
    all.columns.iter_mut().for_each(|cells| *cells = cells.reordered(&order));
    all.lines = order.iter().map(|&row| all.lines[row]).collect();
}

pub(super) fn drafts(sources: Vec<Source>, schemas: Vec<TableSchema>) -> Result<Vec<Draft>> {
    let key_of = |(at, schema): (usize, &TableSchema)| match schema.key.as_ref().or(sources[at].key.as_ref()) {
        Some(name) if name.is_empty() => Ok(None),
        Some(name) => sources[at].read.header.column(name).map(Some),
        None => Ok(primary_key(&sources, at)),
    };
    let keys = schemas.iter().enumerate().map(key_of).collect::<Result<Vec<_>>>()?;
    let draft = |((mut source, mut schema), key): ((Source, TableSchema), Option<usize>)| {
        key.into_iter().for_each(|key| sort_by_key(&mut source, key));
        let header = &source.read.header;
        if source.read.all.lines.len() >= u32::MAX as usize {
            return Err(header.error(format!("has more than the limit of {} rows", u32::MAX - 1)));
        }
        let mut notes = vec![None; header.names.len()];
        for name in schema.ignore.iter().filter(|name| !header.nested.contains(name)) {
            notes[header.column(name)?] = Some("left out, as the schema or --ignore says".into());
        }
        schema.key = Some(key.map(|key| header.names[key].clone()).unwrap_or_default());
        Ok(Draft { source, schema, key, notes })
    };
    sources.into_iter().zip(schemas).zip(keys).map(draft).collect()
}

pub(super) fn named_table(drafts: &[Draft], name: &str) -> Option<usize> {
    drafts.iter().position(|draft| plain_name(&draft.source.name) == plain_name(name))
}

/// The table and the column's name, if `target` is a `table.column`.
pub(super) fn named_column<'t>(drafts: &[Draft], target: &'t str) -> Option<(usize, &'t str)> {
    target.rsplit_once('.').and_then(|(table, column)| Some((named_table(drafts, table)?, column)))
}
