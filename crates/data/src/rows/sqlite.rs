//! The tables of a SQLite file, and the keys that it declares.

use std::{fmt::Write, path::Path};

use embergraph_error::{Error, Result};
use embergraph_store::Texts;
use rusqlite::{Connection, OpenFlags, config::DbConfig, types::ValueRef};

use super::{Batch, Header};
use crate::bytes::limits::{TEXT_BYTES, check_unpacked};

pub(crate) struct Sqlite<'p> {
    path: &'p Path,
    connection: Connection,
    bytes: u64,
}

pub(crate) struct ForeignKey {
    pub columns: Vec<String>,
    pub table: String,
    /// Those columns of `table`. There are none for its primary key.
    pub referred: Vec<String>,
}

fn push_cell(cells: &mut Texts, value: ValueRef) -> Result<(), std::str::Utf8Error> {
    // Writing to a string cannot fail.
    let _ = match value {
        ValueRef::Null => Ok(()),
        ValueRef::Integer(number) => write!(cells.joined, "{number}"),
        ValueRef::Real(number) => write!(cells.joined, "{number}"),
        ValueRef::Text(bytes) => cells.joined.write_str(str::from_utf8(bytes)?.trim_ascii()),
        ValueRef::Blob(bytes) => bytes.iter().take(64).try_for_each(|byte| write!(cells.joined, "{byte:02x}")),
    };
    cells.ends.push(cells.joined.len() as u64);
    Ok(())
}

impl<'p> Sqlite<'p> {
    pub fn open(path: &'p Path) -> Result<Self> {
        let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
        let bytes = size(path) + size(Path::new(&format!("{}-wal", path.display())));
        // A relative path that starts with "file:" would be taken for an address.
        let absolute = std::path::absolute(path).map_err(Error::read(path))?;
        let open = || {
            let connection = Connection::open_with_flags(absolute, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
            // All tables are read as they stand at one moment.
            connection.execute_batch("BEGIN").map(|()| connection)
        };
        Ok(Self { path, bytes, connection: open().map_err(|cause: rusqlite::Error| Error::format(path, cause))? })
    }

    fn listed<T>(&self, query: &str, table: &str, of: fn(&rusqlite::Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let list = || -> rusqlite::Result<Vec<T>> { self.connection.prepare(query)?.query_map([table], of)?.collect() };
        list().map_err(|cause| Error::format(self.path, cause))
    }

    /// Without views, which may compute without end, and without SQLite's own.
    pub fn tables(&self) -> Result<Vec<String>> {
        let query = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB ?1";
        self.listed(query, "sqlite_*", |row| row.get(0))
    }

    pub fn primary_key(&self, table: &str) -> Result<Vec<String>> {
        self.listed("SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", table, |row| row.get(0))
    }

    pub fn foreign_keys(&self, table: &str) -> Result<Vec<ForeignKey>> {
        let query = r#"SELECT id, "from", "table", "to" FROM pragma_foreign_key_list(?1) ORDER BY id, seq"#;
        let parts: Vec<(i64, String, String, Option<String>)> = self.listed(query, table, |row| row.try_into())?;
        let key = |parts: &[(i64, String, String, Option<String>)]| ForeignKey {
            columns: parts.iter().map(|part| part.1.clone()).collect(),
            table: parts[0].2.clone(),
            referred: parts.iter().filter_map(|part| part.3.clone()).collect(),
        };
        Ok(parts.chunk_by(|a, b| a.0 == b.0).map(key).collect())
    }

    /// All cells as text, since a column may hold values of any type.
    pub fn rows(&self, table: &str) -> Result<(Header, Batch)> {
        let place = self.path.join(table);
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            // An index would give the rows in its own order.
            let query = format!("SELECT * FROM \"{}\" NOT INDEXED", table.replace('"', "\"\""));
            let mut statement = self.connection.prepare(&query)?;
            let names = Vec::from_iter(statement.column_names().map(String::from));
            let (mut rows, mut columns, mut count) = (statement.query([])?, vec![Texts::default(); names.len()], 0);
            while let Some(row) = rows.next()? {
                count += 1;
                for (at, cells) in columns.iter_mut().enumerate() {
                    let not_text = |_| format!("row {count}, column {:?} is not UTF-8 text", names[at]);
                    push_cell(cells, row.get_ref(at)?).map_err(not_text)?;
                }
                // Generated columns and defaults take no room in the file.
                check_unpacked(columns.iter().map(|cells| cells.joined.len() as u64).sum(), self.bytes, TEXT_BYTES)?;
            }
            Ok((Header::new(&place, names, "row"), Batch::of_texts((1..=count).collect(), columns)))
        };
        read().map_err(|cause| Error::format(&place, cause))
    }
}
