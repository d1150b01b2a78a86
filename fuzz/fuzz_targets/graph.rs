//! Stored graphs and datasets, and the serde forms of edges.
#![no_main]

use embergraph::{Structure, Topology, data::Dataset, prelude::*};
use embergraph_fuzz::{exercise, file_of, resealed};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = (serde_json::from_slice::<Structure>(input), serde_json::from_slice::<Topology>(input));
    let (_folder, path) = file_of("graph", resealed(input));
    _ = Graph::load(&path, &Device::flex()).map(|graph| graph.to_string());
    exercise(if input.len().is_multiple_of(2) { Dataset::open(&path, &Device::flex()) } else { Dataset::map(&path) });
});
