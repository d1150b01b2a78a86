//! Keeps what a program writes away from what it reads.

use std::{
    io,
    path::{Path, PathBuf},
};

use embergraph_error::{Error, Result};
use embergraph_store::format_named;

use crate::{
    database::sources::table_name,
    published::{planetoid, triples},
};

/// How far below its folder a dataset has files: `split/NAME/train.csv`.
const DEPTH: usize = 3;

/// Refuses, before any work, an output that could not be written, or would change an input or another output.
///
/// In a folder that is read, it refuses each name that a dataset, a partition or a checkpoint can have there, whether
/// or not that file exists yet. Other names are free.
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write), with the reason.
#[derive(Debug, Clone, Default)]
pub struct OutputGuard {
    /// Without links, as are the folders.
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    /// Those in which every table is read.
    databases: Vec<PathBuf>,
}

/// Whether a reader of a folder looks at this path inside it.
fn is_looked_at(inside: &Path) -> bool {
    let Some(name) = inside.iter().next().map(|name| name.to_string_lossy().to_lowercase()) else { return false };
    ["raw", "split", "index.partition"].contains(&&*name)
        || [".npy", ".part"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with("seed-") && name.ends_with(".checkpoint")
        || name.contains('_') && name.ends_with(".txt")
        || planetoid::dataset_name(&name).is_some()
        || triples::is_own_name(&name)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn refusal(path: &Path, reason: impl Into<String>) -> Error {
    Error::write(path)(io::Error::other(reason.into()))
}

/// The longest start of `path` that exists, without links, and the whole path from there.
fn resolved(path: &Path) -> Result<[PathBuf; 2]> {
    if path == Path::new("-") {
        return Err(refusal(path, "this cannot go to standard output; for a file of that name, write ./-"));
    }
    let absolute = std::path::absolute(path).map_err(Error::write(path))?;
    let from = |start: &Path| {
        let existing = start.canonicalize().ok()?;
        Some([existing.clone(), existing.iter().chain(absolute.strip_prefix(start).ok()?).collect()])
    };
    absolute.ancestors().find_map(from).ok_or_else(|| refusal(path, "no part of it exists"))
}

fn check_writable(path: &Path, folder: &Path) -> Result<()> {
    tempfile::tempfile_in(folder).map(drop).map_err(|cause| refusal(path, format!("its folder: {}", cause.kind())))
}

impl OutputGuard {
    /// One for a program that reads these files and folders.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut guard = Self::default();
        inputs.into_iter().for_each(|path| guard.protect(path.as_ref()));
        guard
    }

    /// The same for a program that also reads a database: each table in the folder `tables`, or a SQLite file.
    #[must_use]
    pub fn with_database(mut self, tables: impl AsRef<Path>) -> Self {
        let tables = tables.as_ref();
        let files = entries(tables).filter(|file| table_name(file).is_some()).chain([tables.into()]);
        self.files.extend(files.filter(|file| file.is_file()).filter_map(|file| file.canonicalize().ok()));
        self.databases.extend(tables.canonicalize());
        self
    }

    /// Takes a file, which is written in one of `formats`, such as `"csv"`, or with none in a format of our own. A name
    /// that says another format is refused.
    pub fn claim(&mut self, path: impl AsRef<Path>, formats: &[&str]) -> Result<()> {
        let path = path.as_ref();
        let [_, whole] = resolved(path)?;
        if whole.is_dir() {
            return Err(refusal(path, "it is a folder"));
        }
        self.check_free(path, &whole)?;
        format_named(path, formats)?;
        // A device or a pipe is written in place.
        if !path.metadata().is_ok_and(|found| !found.is_file()) {
            check_writable(path, &whole.with_file_name(""))?;
        }
        self.files.push(whole);
        Ok(())
    }

    /// Takes a folder, which need not exist yet, for checkpoints or parts.
    pub fn claim_folder(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let [existing, whole] = resolved(path)?;
        self.check_free(path, &whole)?;
        check_writable(path, &existing)?;
        self.folders.push(whole);
        Ok(())
    }

    fn protect(&mut self, input: &Path) {
        let Ok(whole) = input.canonicalize() else { return };
        if !whole.is_dir() {
            return self.files.push(whole);
        }
        // Any of these can be a link to a file elsewhere.
        let mut level =
            Vec::from_iter(entries(&whole).filter(|path| path.strip_prefix(&whole).is_ok_and(is_looked_at)));
        for _ in 0..DEPTH {
            self.files.extend(level.iter().filter_map(|path| path.canonicalize().ok()));
            level = level.iter().flat_map(|path| entries(path)).collect();
        }
        self.folders.push(whole);
    }

    fn check_free(&self, path: &Path, whole: &Path) -> Result<()> {
        if self.files.iter().any(|file| file == whole) {
            return Err(refusal(path, "the command also reads it, or writes something else to it"));
        }
        if self.databases.iter().any(|folder| whole.parent() == Some(folder)) && table_name(whole).is_some() {
            return Err(refusal(path, "it would become one of the tables; write it to another folder"));
        }
        match self.folders.iter().find(|folder| whole.strip_prefix(folder).is_ok_and(is_looked_at)) {
            Some(folder) => Err(refusal(path, format!("the command also reads files of such a name in {folder:?}"))),
            None => Ok(()),
        }
    }
}
