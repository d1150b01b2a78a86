//! The arrays in an `.npz` file, as a dataset and as a SciPy matrix.
#![no_main]

use std::io::{Cursor, Write};

use embergraph::{
    data::{Dataset, read_matrix},
    prelude::Device,
};
use embergraph_fuzz::{exercise, file_of, members};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members(input) {
        if zip.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).is_ok() {
            zip.write_all(contents).unwrap();
        }
    }
    let (_folder, path) = file_of("arrays.npz", zip.finish().unwrap().into_inner());
    _ = read_matrix(&path, &Device::flex());
    exercise(Dataset::open(&path, &Device::flex()));
});
