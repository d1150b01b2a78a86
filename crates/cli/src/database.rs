//! What was found in a database, for a terminal and as JSON.

use std::path::Path;

use embergraph::{
    data::{Database, DatabaseDataset, DatabaseFiles, DatabaseTable},
    prelude::Device,
    train::DatabaseNetwork,
};
use serde_json::{Value, json};

use crate::{
    output::Outcome,
    source::Source,
    text::{notes_json, shown},
};

/// The model in `path` and how its data is to be read, if it is one for a database.
pub fn model_and_files(
    path: &Path,
    source: &Source,
    device: &Device,
) -> Outcome<Option<(DatabaseNetwork, DatabaseFiles)>> {
    if !DatabaseNetwork::is_at(path) {
        return Ok(None);
    }
    let files = source.database().ok_or("the model is for a database; name it with --tables")?;
    let network = DatabaseNetwork::load(path, device)?;
    let files = files.with_encoding(network.encoding().clone());
    Ok(Some((network, files)))
}

pub fn table_in_words(table: &DatabaseTable) -> String {
    let key = table.key.as_ref().map(|key| format!(", key {key}")).unwrap_or_default();
    let time = table.period().map(|[first, last]| format!("{first} to {last} by {}", table.time_columns.join(" and ")));
    format!("{} rows{key}, {}", table.rows, time.unwrap_or_else(|| "no time".into()))
}

/// Each table, with an arrow for each of its references.
pub fn drawing(database: &Database) -> Vec<String> {
    let mut lines = Vec::new();
    for (at, table) in database.tables().iter().enumerate() {
        lines.push(shown(&format!("table {:?}: {}", table.name, table_in_words(table))));
        let own = Vec::from_iter(database.references().iter().filter(|it| it.from == at));
        let width = own.iter().map(|it| it.column.chars().count()).max().unwrap_or(0);
        for (place, it) in own.iter().enumerate() {
            let (branch, line) =
                (if place + 1 == own.len() { '└' } else { '├' }, "─".repeat(1 + width - it.column.chars().count()));
            let dangling =
                if it.dangling.is_empty() { String::new() } else { format!(" ({} point nowhere)", it.dangling.len()) };
            lines.push(shown(&format!(
                "  {branch}─ {} {line}▶ {}{dangling}",
                it.column,
                database.tables()[it.to].name
            )));
        }
    }
    lines
}

/// The columns of the tables as `table.column`, and then those of the questions, each with what is done with it.
pub fn notes(database: &Database, questions: Option<&DatabaseDataset>) -> Vec<(String, String)> {
    let of_table = |table: &DatabaseTable| {
        Vec::from_iter(table.notes.iter().map(|(name, note)| (format!("{}.{name}", table.name), note.clone())))
    };
    database
        .tables()
        .iter()
        .flat_map(|table| of_table(table))
        .chain(questions.into_iter().flat_map(|it| it.notes.clone()))
        .collect()
}

/// With the keys `tables`, `references` and `columns`.
pub fn database_json(database: &Database, questions: Option<&DatabaseDataset>) -> Value {
    let tables = database.tables();
    let table = |it: &DatabaseTable| json!({"name": it.name, "rows": it.rows, "key": it.key, "time": it.time_columns, "period": it.period()});
    let references = database.references().iter().map(|it| {
        json!({"table": tables[it.from].name, "column": it.column, "refers_to": tables[it.to].name, "dangling": it.dangling.len()})
    });
    json!({
        "tables": Value::from_iter(tables.iter().map(|it| table(it))),
        "references": Value::from_iter(references),
        "columns": notes_json(notes(database, questions)),
    })
}
