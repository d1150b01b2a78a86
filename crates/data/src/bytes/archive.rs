//! NumPy's `.npz`: a zip archive of arrays.

use std::{
    fs::File,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use embergraph_error::{Error, Result};
use zip::ZipArchive;

use super::{
    limits::{ARRAY_BYTES, check_unpacked},
    npy::Array,
};

pub(crate) struct Archive<'a> {
    pub path: &'a Path,
    /// What an error says that the file is not.
    expected: &'static str,
    zip: ZipArchive<BufReader<File>>,
    length: u64,
}

impl<'a> Archive<'a> {
    pub fn open(path: &'a Path, expected: &'static str) -> Result<Self> {
        let file = File::open(path).map_err(Error::read(path))?;
        let length = file.metadata().map_err(Error::read(path))?.len();
        let zip = ZipArchive::new(BufReader::new(file));
        Ok(Self {
            path,
            expected,
            length,
            zip: zip.map_err(|cause| Error::format(path, format!("is not {expected}: {cause}")))?,
        })
    }

    pub fn error(&self, reason: impl ToString) -> Error {
        Error::format(self.path, reason)
    }

    /// What an error calls the array `name`.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.npy"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// The bytes of an array, and their number.
    pub fn member(&mut self, name: &str) -> Result<(impl Read + '_, u64)> {
        let missing = |cause| Error::format(self.path, format!("is not {}: {name}.npy: {cause}", self.expected));
        let member = self.zip.by_name(&format!("{name}.npy")).map_err(missing)?;
        let length = member.size();
        // Against the whole file: a matrix of ones packs to nothing beside its indices.
        check_unpacked(length, self.length, ARRAY_BYTES)
            .map_err(|reason| Error::format(self.path, format!("{name}.npy {reason}")))?;
        Ok((member, length))
    }

    /// Reads a member to its end, where its checksum is tested.
    pub fn with_array<T>(&mut self, name: &str, read: impl FnOnce(Array<&mut dyn Read>) -> Result<T>) -> Result<T> {
        let path = self.path_of(name);
        let (mut member, length) = self.member(name)?;
        let found = read(Array::new(path.clone(), &mut member as &mut dyn Read, length)?)?;
        match member.read(&mut [0]).map_err(Error::read(&path))? {
            0 => Ok(found),
            _ => Err(Error::format(&path, "is longer than its header says")),
        }
    }

    pub fn integers(&mut self, name: &str) -> Result<Vec<i64>> {
        self.with_array(name, |array| array.integers())
    }
}
