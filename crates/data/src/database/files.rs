//! Where a database and its questions are, and how they are to be read.

use std::{path::PathBuf, sync::Arc, time::Duration};

use embergraph_error::{Error, Result};

use super::{
    Database, DatabaseEncoding, DatabaseTable, draft, linking,
    schema::{Schema, TableSchema},
    sources::{Source, remarks, sources},
    typing,
};
use crate::{columns::split_names::part_of, rows::plain_name};

/// Reads a folder of tables or a SQLite file, and a table of questions about its rows.
///
/// Columns and tables are named whatever their letter case and punctuation.
///
/// # Errors
/// [`Read`](Error::Read) for a file that the system refuses, and [`Format`](Error::Format) with the file, the line and
/// the column for what is wrong in one, or for a key that is in doubt. [`UnknownType`](Error::UnknownType) for a table
/// that is not there, and [`Mismatch`](Error::Mismatch) for a setting that differs from the encoding's.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DatabaseFiles {
    pub(super) tables: PathBuf,
    schema: Option<PathBuf>,
    pub(super) targets: Option<PathBuf>,
    pub(super) entity: Option<String>,
    pub(super) id: Option<String>,
    pub(super) time: Option<String>,
    pub(super) label: Option<String>,
    pub(super) split: Option<String>,
    pub(super) regression: bool,
    pub(super) horizon: Option<Duration>,
    ignored: Vec<String>,
    categorical: Vec<String>,
    pub(super) encoding: Option<DatabaseEncoding>,
}

macro_rules! optional {
    ($($(#[$doc:meta])* $method:ident $field:ident: $kind:ty,)*) => {$(
        $(#[$doc])*
        pub fn $method(self, $field: impl Into<$kind>) -> Self {
            Self { $field: Some($field.into()), ..self }
        }
    )*};
}

/// Whether it is another table of questions, whose labels would be inputs from their own time on: it has a split and
/// little else, or the columns that are `asked`.
fn is_asking(Source { read, .. }: &Source, asked: &[String]) -> bool {
    let (header, width) = (&read.header, read.header.names.len());
    let parts = header.position("split").filter(|_| width <= 5).map(|column| read.column(column).cells.names());
    parts.is_some_and(|cells| {
        cells.iter().all(|it| part_of(it).is_some()) && cells.iter().any(|it| part_of(it) >= Some(0))
    }) || width == asked.len() && asked.iter().all(|name| header.position(name).is_some())
}

impl DatabaseFiles {
    /// For a folder of tables, or with the feature `sqlite` a SQLite file.
    pub fn new(tables: impl Into<PathBuf>) -> Self {
        Self { tables: tables.into(), ..Self::default() }
    }

    optional! {
        /// A TOML file that states keys, references and times, as [`Database::schema`] does.
        with_schema schema: PathBuf,
        /// The table of questions: a key, a time, and perhaps a label and a split.
        with_targets targets: PathBuf,
        /// The table that the questions are about.
        with_entity entity: String,
        /// The questions' column of keys.
        with_id id: String,
        /// Their column of times.
        with_time_column time: String,
        /// Their column to predict.
        with_label label: String,
        /// Their column of `train`, `val` and `test`.
        with_split split: String,
        /// How long after its question a label is known. From then on it is an input of later questions.
        with_horizon horizon: Duration,
        /// Reads all as it was read for the model that has this encoding.
        with_encoding encoding: DatabaseEncoding,
    }

    /// Whether labels that are whole numbers are values, and not classes.
    pub fn with_regression(self, regression: bool) -> Self {
        Self { regression, ..self }
    }

    /// What to leave out: a `table`, a `table.column`, or a `column` of any table.
    pub fn with_ignored(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { ignored: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Columns that are categories, named in the same way, or the label if it is classes.
    pub fn with_categorical(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { categorical: names.into_iter().map(Into::into).collect(), ..self }
    }

    pub(super) fn has_classes(&self, label: &str) -> bool {
        self.categorical.iter().any(|name| plain_name(name) == plain_name(label))
    }

    /// What the schema and the lists of columns say of each table that was read. `asked` are the questions' columns.
    fn stated(
        &self,
        schema: &Schema,
        read: &[Source],
        skipped: &[String],
        asked: &[String],
    ) -> Result<Vec<TableSchema>> {
        let mut stated =
            Vec::from_iter(read.iter().map(|source| schema.table(&source.name).cloned().unwrap_or_default()));
        for (name, is_ignored) in
            self.ignored.iter().map(|it| (it, true)).chain(self.categorical.iter().map(|it| (it, false)))
        {
            let mut is_found = skipped.iter().chain(asked).any(|other| plain_name(other) == plain_name(name));
            for (source, table) in read.iter().zip(&mut stated) {
                let own = name.split_once('.').filter(|(table, _)| plain_name(table) == plain_name(&source.name));
                let header = &source.read.header;
                if let Some(column) = header.position(own.map_or(name, |it| it.1)) {
                    let list = if is_ignored { &mut table.ignore } else { &mut table.categorical };
                    list.push(header.names[column].clone());
                    is_found = true;
                }
            }
            if !is_found {
                return Err(Error::format(
                    &self.tables,
                    format!("has no column {name:?}; write column or table.column"),
                ));
            }
        }
        Ok(stated)
    }

    /// The tables alone. They may have [doubts](Database::doubts).
    pub fn read_tables(&self) -> Result<Database> {
        self.tables_beside(&[])
    }

    /// `asked` are the columns of the questions.
    pub(super) fn tables_beside(&self, asked: &[String]) -> Result<Database> {
        let mut schema = self.schema.as_deref().map(Schema::read).transpose()?.unwrap_or_default();
        let database = self.tables_by(&schema, asked)?;
        let is_open = |name: &str| schema.table(name).is_none_or(|it| it.time.is_none());
        let timeless = Vec::from_iter(database.tables.iter().filter(|it| it.times.is_none() && is_open(&it.name)));
        let leaves_out = !self.ignored.is_empty() || schema.tables.values().any(|it| it.skip || !it.ignore.is_empty());
        if self.encoding.is_none() && leaves_out && !timeless.is_empty() {
            // What is left out may be what dates a table. It may as well be what cannot be read.
            schema.tables.values_mut().for_each(|it| (it.skip, it.ignore) = (false, Vec::new()));
            let whole = Self { ignored: Vec::new(), ..self.clone() }.tables_by(&schema, asked).unwrap_or_default();
            let is_lost =
                |it: &&Arc<DatabaseTable>| it.times.is_some() && timeless.iter().any(|own| own.name == it.name);
            if let Some(DatabaseTable { name, time_columns, .. }) = whole.tables.iter().find(is_lost).map(|it| &**it) {
                let reason = format!("dates the rows of {name:?} by {time_columns:?}, which needs what is left out");
                let advice = "keep that, or let questions see their future with time = \"\" in a schema";
                return Err(Error::format(&self.tables, format!("{reason}; {advice}")));
            }
        }
        Ok(database)
    }

    fn tables_by(&self, schema: &Schema, asked: &[String]) -> Result<Database> {
        let (trained, mut skipped) = (self.encoding.as_ref().map(|encoding| &encoding.layout), Vec::new());
        let is_skipped = |name: &str| {
            schema.table(name).is_some_and(|it| it.skip)
                || self.ignored.iter().any(|it| plain_name(it) == plain_name(name))
        };
        let mut read = sources(&self.tables, self.targets.as_deref(), &mut |name| {
            let is_wanted =
                trained.map_or(!is_skipped(name), |layout| layout.schema.table(name).is_some_and(|it| !it.skip));
            skipped.extend((!is_wanted).then(|| name.to_owned()));
            is_wanted
        })?;
        let is_asking = |it: &mut Source| trained.is_none() && schema.table(&it.name).is_none() && is_asking(it, asked);
        let asking = Vec::from_iter(read.extract_if(.., is_asking).map(|source| source.name));
        skipped.extend(asking.clone());

        let names = Vec::from_iter(read.iter().map(|source| &source.name).chain(&skipped).cloned());
        let needed = trained.map_or(schema, |layout| &layout.schema).tables.iter().filter(|(_, table)| !table.skip);
        if let Some((name, _)) =
            needed.into_iter().find(|(name, _)| !names.iter().any(|it| plain_name(it) == plain_name(name)))
        {
            return Err(Error::format(&self.tables, format!("has no table {name:?}; its tables are {names:?}")));
        }
        let mut stated = self.stated(schema, &read, &skipped, asked)?;
        for ((source, table), layout) in read.iter().zip(&mut stated).zip(trained.iter().cycle()) {
            let settled = layout.schema.table(&source.name).expect("only its tables were read");
            if is_skipped(&source.name) || !table.agrees_with(settled) {
                let what = format!("what the model and the schema or the flags say of {:?}", source.name);
                return Err(Error::mismatch(what, "that of its training", "another; leave those out, or train again"));
            }
            // Columns that were left out need not be there any more.
            *table = TableSchema { ignore: Vec::new(), categorical: Vec::new(), ..settled.clone() };
        }
        let notes = Vec::from_iter(read.iter().flat_map(|source| remarks(&source.read)));
        let mut drafts = draft::drafts(read, stated)?;
        let links = linking::link(&mut drafts, &skipped)?;
        let mut database = typing::database(drafts, links, trained)?;
        database
            .layout
            .schema
            .tables
            .extend(skipped.into_iter().map(|name| (name, TableSchema { skip: true, ..Default::default() })));
        database.warnings.extend(notes);
        database.warnings.extend(
            asking.iter().map(|name| format!("the table {name:?} is left out, since it looks like one of targets")),
        );
        Ok(database)
    }
}
