//! Tables of edges and nodes and a file of features. The file `flags` has lines such as `label kind`.
#![no_main]

use embergraph::{data::Tables, prelude::Device};
use embergraph_fuzz::{exercise, folder_of, members};

// libFuzzer's hook aborts at once, also on the parquet crate's panics, which the reader catches.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |input: &[u8]| {
    let folder = folder_of(members(input));
    let path = |name: &str| folder.path().join(name);
    let flags = std::fs::read_to_string(path("flags")).unwrap_or_default();
    let tables = flags.lines().fold(Tables::new(path("edges")), |tables, line| match line.split_once(' ') {
        Some(("id", column)) => tables.with_id(column),
        Some(("src", column)) => tables.with_src(column),
        Some(("label", column)) => tables.with_label(column),
        Some(("split", column)) => tables.with_split(column),
        Some(("weight", column)) => tables.with_weight(column),
        Some(("type", column)) => tables.with_node_type(column),
        Some(("relation", column)) => tables.with_relation(column),
        Some(("ignore", column)) => tables.with_ignored([column]),
        Some(("header", answer)) => tables.with_header(answer == "1"),
        Some(("bipartite", answer)) => tables.with_bipartite(answer == "1"),
        Some(("src-type", name)) => tables.with_src_type(name),
        Some(("categorical", column)) => tables.with_categorical([column]),
        Some(("graph-id", column)) => tables.with_graph_id(column),
        _ if line == "graphs" => tables.with_graphs(path("graphs")),
        _ if line == "nodes" => tables.with_nodes(path("nodes")),
        _ if line == "features" => tables.with_features(path("features")),
        _ => tables.with_regression(true),
    });
    let data = tables.read(&Device::flex());
    // As a model would read them again.
    if let Ok(data) = &data {
        let encoding = data.encoding(0);
        drop(tables.with_encoding(encoding.clone()).read(&Device::flex()).and_then(|again| again.encoded(&encoding)));
    }
    exercise(data);
});
