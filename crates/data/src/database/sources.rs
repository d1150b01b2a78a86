//! The tables of a folder or of a SQLite file, as they are stored.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read as _,
    path::{Path, PathBuf},
};

use embergraph_error::{Error, Result};

use crate::{
    graph::feature_columns::Read,
    rows::{Expected, Table, dates::is_date, numbers::is_number, plain_name},
};

const TABLE_LIMIT: usize = 256;
const ENDINGS: [&str; 7] = ["csv", "tsv", "tab", "txt", "parquet", "pq", "xlsx"];

/// A table before anything is known of its columns.
pub(super) struct Source {
    pub name: String,
    pub read: Read,
    /// What SQLite's schema says.
    pub key: Option<String>,
    pub references: BTreeMap<String, String>,
}

/// The name of the table that a file in a folder is taken for.
pub(crate) fn table_name(file: &Path) -> Option<String> {
    let has_ending = |path: &Path, ending: &str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
    let unpacked = if has_ending(file, "gz") { file.with_extension("") } else { file.into() };
    let name = unpacked.file_stem()?.to_string_lossy();
    let is_prose = has_ending(file, "txt") && ["readme", "license", "licence", "notes"].contains(&&*plain_name(&name));
    let is_table =
        ENDINGS.iter().any(|ending| has_ending(&unpacked, ending)) && !name.starts_with(['.', '~']) && !is_prose;
    is_table.then(|| name.into())
}

pub(super) fn whole_table(path: &Path) -> Result<Read> {
    let mut table = Table::open(path, &Expected { header: Some(true), ..Expected::default() })?;
    if let Some(first) = table.header.names.first().filter(|name| is_number(name) || is_date(name)) {
        return Err(table
            .header
            .error(format!("starts with {first:?}, but needs a header that is as long as its rows")));
    }
    table.header.allows_short_rows = true;
    Read::whole(table)
}

/// What was done with a file apart from reading its rows.
pub(super) fn remarks(Read { header, all, .. }: &Read) -> impl Iterator<Item = String> {
    let short = all.short.first().map(|&first| {
        format!(
            "rows that end early, and whose last cells count as empty: {}, first in {}",
            all.short.len(),
            header.place(first)
        )
    });
    let nested = header
        .nested
        .first()
        .map(|_| format!("columns of maps or of lists of texts are left out: {:?}", header.nested));
    let all = [header.note(&all.comments).map(|it| it.1), short, nested].into_iter().flatten();
    all.map(|remark| format!("in {:?}, {remark}", header.path.file_name().unwrap_or_default()))
}

/// In an order that neither the format nor the letter case changes.
fn ordered<T>(path: &Path, mut tables: Vec<(String, T)>) -> Result<Vec<(String, T)>> {
    tables.sort_by_cached_key(|(name, _)| plain_name(name));
    if let Some([one, other]) = tables.array_windows().find(|[one, other]| plain_name(&one.0) == plain_name(&other.0)) {
        return Err(Error::format(path, format!("has the tables {:?} and {:?}; keep one of them", one.0, other.0)));
    }
    match tables.len() {
        0 => Err(Error::format(path, format!("has no tables; their files end in one of {ENDINGS:?}"))),
        1..=TABLE_LIMIT => Ok(tables),
        count => Err(Error::format(path, format!("has {count} tables; the limit is {TABLE_LIMIT}"))),
    }
}

fn in_folder(path: &Path, apart: Option<&Path>, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<Vec<Source>> {
    let (mut files, apart) = (Vec::<(String, PathBuf)>::new(), apart.and_then(|file| file.canonicalize().ok()));
    for entry in path.read_dir().map_err(Error::read(path))? {
        let file = entry.map_err(Error::read(path))?.path();
        let is_apart = apart.is_some() && file.canonicalize().ok() == apart;
        files.extend(table_name(&file).filter(|_| !is_apart).map(|name| (name, file)));
    }
    let source = |(name, file): (String, PathBuf)| {
        Ok(Source { name, read: whole_table(&file)?, key: None, references: BTreeMap::new() })
    };
    ordered(path, files)?.into_iter().filter(|(name, _)| is_wanted(name)).map(source).collect()
}

#[cfg(feature = "sqlite")]
fn in_sqlite(path: &Path, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<Vec<Source>> {
    use super::schema::JOINT;
    use crate::rows::sqlite::{ForeignKey, Sqlite};

    let file = Sqlite::open(path)?;
    let reference = |ForeignKey { columns, table, referred }| {
        let referred = if referred.is_empty() && columns.len() > 1 { file.primary_key(&table)? } else { referred };
        Ok((columns.join(JOINT), if referred.is_empty() { table } else { format!("{table}.{}", referred.join(JOINT)) }))
    };
    let source = |(name, ()): (String, ())| {
        let (header, all) = file.rows(&name)?;
        let key = <[String; 1]>::try_from(file.primary_key(&name)?).ok().map(|[only]| only);
        let references = file.foreign_keys(&name)?.into_iter().map(reference).collect::<Result<_>>()?;
        let read = Read { used: (0..header.names.len()).collect(), header, all };
        Ok(Source { name, read, key, references })
    };
    let names = ordered(path, file.tables()?.into_iter().map(|name| (name, ())).collect())?;
    names.into_iter().filter(|(name, ())| is_wanted(name)).map(source).collect()
}

#[cfg(not(feature = "sqlite"))]
fn in_sqlite(path: &Path, _: &mut dyn FnMut(&str) -> bool) -> Result<Vec<Source>> {
    Err(Error::format(path, "is SQLite, which needs the feature sqlite"))
}

/// The file `apart` is no table, even if it lies in the folder. `is_wanted` is asked once about each of the others.
pub(super) fn sources(
    path: &Path,
    apart: Option<&Path>,
    is_wanted: &mut dyn FnMut(&str) -> bool,
) -> Result<Vec<Source>> {
    if path.is_dir() {
        return in_folder(path, apart, is_wanted);
    }
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).map_err(Error::read(path))?;
    match &start[..] {
        b"SQLite format 3\0" => in_sqlite(path, is_wanted),
        _ => Err(Error::format(path, "is neither a folder of tables nor a SQLite file")),
    }
}
