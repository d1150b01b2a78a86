//! Files that appear whole or not at all.

use std::{
    fs::File,
    io,
    io::{BufWriter, Write},
    path::Path,
};

use atomic_write_file::AtomicWriteFile;
use embergraph_error::{Error, Result};

/// Writes beside `path` and then renames, so that a failure leaves an earlier file as it was. The new
/// file takes the permissions of the earlier. On Linux it has no name until it is whole, so a signal leaves nothing.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let save = || -> io::Result<()> {
        // A rename would replace a device or a pipe, and a link in place of what it points to.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            let mut stream = BufWriter::new(File::options().write(true).open(path)?);
            return write(&mut stream).and_then(|()| stream.flush());
        }
        let mut file = BufWriter::new(AtomicWriteFile::open(path.canonicalize().unwrap_or_else(|_| path.into()))?);
        write(&mut file)?;
        file.into_inner()?.commit()
    };
    save().map_err(Error::write(path))
}
