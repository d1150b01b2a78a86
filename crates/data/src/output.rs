//! Files that appear whole or not at all.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use embergraph_kernels::{Error, Result};

/// Writes beside `path` and then renames, so that a failure leaves an earlier file as it was.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let save = || -> io::Result<()> {
        // A rename would replace a device or a pipe, and a link in place of what it points to.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            let mut stream = BufWriter::new(File::options().write(true).open(path)?);
            return write(&mut stream).and_then(|()| stream.flush());
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        // Created as any other file is, since a temporary file would be private to its owner.
        let file = tempfile::Builder::new().make_in(target.parent().unwrap_or(path), |name| File::create_new(name))?;
        let mut buffered = BufWriter::new(file.as_file());
        write(&mut buffered)?;
        buffered.into_inner()?.sync_data()?;
        Ok(file.persist(&target).map(drop)?)
    };
    save().map_err(Error::write(path))
}
