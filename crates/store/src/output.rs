//! Files that appear whole or not at all.

use std::{
    fs::File,
    io,
    io::{BufWriter, Write},
    path::Path,
};

use atomic_write_file::AtomicWriteFile;
use embergraph_error::{Error, Result};

/// The endings from which people and programs expect one format.
const KNOWN_FORMATS: [&str; 28] = [
    "arrow", "bz2", "csv", "feather", "gz", "h5", "hdf5", "htm", "html", "json", "jsonl", "mat", "mtx", "npy", "npz",
    "onnx", "parquet", "pdf", "pickle", "pkl", "png", "pq", "pt", "pth", "tsv", "xlsx", "zip", "zst",
];

/// The known format that the name of `path` says, if any. One that is not among `written` is refused.
pub fn format_named(path: &Path, written: &[&str]) -> Result<Option<&'static str>> {
    let is_named = |format: &&str| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(format));
    match KNOWN_FORMATS.into_iter().find(is_named) {
        Some(format) if !written.contains(&format) => {
            let truth = match written {
                [] => "this is a format of Embergraph's own".into(),
                _ => format!("this is written as .{}", written.join(" or .")),
            };
            Err(Error::write(path)(io::Error::other(format!("its name says .{format}, but {truth}"))))
        }
        format => Ok(format),
    }
}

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
