//! Folders of Planetoid, NumPy, TUDataset, Open Graph Benchmark and triples files.
#![no_main]

use embergraph::{data::Dataset, prelude::Device};
use embergraph_fuzz::{exercise, folder_of, members};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = folder_of(members(input));
    exercise(if input.len().is_multiple_of(2) {
        Dataset::open(&folder, &Device::flex())
    } else {
        Dataset::map(&folder)
    });
});
