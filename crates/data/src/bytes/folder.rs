use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use embergraph_error::{Error, Result};

/// The files of a folder, found whatever their letter case.
pub(crate) struct Folder {
    path: PathBuf,
    files: BTreeMap<String, Vec<PathBuf>>,
}

impl Folder {
    pub fn list(path: &Path) -> Result<Self> {
        let mut files: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for entry in path.read_dir().map_err(Error::read(path))? {
            let entry = entry.map_err(Error::read(path))?;
            files.entry(entry.file_name().to_string_lossy().to_lowercase()).or_default().push(entry.path());
        }
        Ok(Self { path: path.into(), files })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// The path of `name`, which is in lower case. If there is none, opening the path says so.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self.files.get(name).map(Vec::as_slice) {
            None => Ok(self.path.join(name)),
            Some([only]) => Ok(only.clone()),
            Some(_) => Err(Error::format(&self.path.join(name), "exists in more than one letter case")),
        }
    }
}
