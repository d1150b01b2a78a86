//! TUDataset folders, folders of triples and `.npz` files, clean and as people save them.

use std::{fs, io::Write};

use embergraph::{
    data::{Dataset, GraphDataset, Split, TargetKind, Targets},
    prelude::*,
};
use npyz::WriterBuilder;
use tempfile::{NamedTempFile, TempDir};

use crate::support::*;

type Files<'a> = &'a [(&'a str, &'a str)];

/// Later files replace earlier ones, and an empty text removes the file.
fn open(base: Files, changes: Files, resave: fn(&str) -> String) -> embergraph::Result<Dataset> {
    let folder = TempDir::new().unwrap();
    for (name, text) in base.iter().chain(changes) {
        let path = folder.path().join(name);
        if text.is_empty() { fs::remove_file(path) } else { fs::write(path, resave(text)) }.unwrap();
    }
    Dataset::open(&folder, &Device::flex())
}

fn changed(base: Files, changes: Files) -> embergraph::Result<Dataset> {
    open(base, changes, |text| text.into())
}

/// Each takes text with tabs between its fields.
const WAYS_TO_SAVE: [fn(&str) -> String; 8] = [
    |text| text.replace('\t', ", "),
    |text| text.replace('\t', ";").replace('\n', ";;\r\n"),
    |text| text.replace('\t', "  ").replace('\n', " \n"),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")),
    |text| format!("Exported\n\n{text}\t\t\n"),
    |text| text.lines().map(|line| format!("\"{}\"\n", line.replace('\t', "\",\""))).collect(),
    |text| text.replace('\n', "\r"),
    |text| text.trim_end().into(),
];

/// The nodes of the two graphs alternate, and the second graph has no edges.
const TU: Files = &[
    ("Toy_A.txt", "1\t3\n3\t1\n4\t3\n"),
    ("Toy_graph_indicator.txt", "1\n2\n1\n1\n"),
    ("Toy_graph_labels.txt", "1\n-1\n"),
    ("Toy_node_labels.txt", "3\n5\n3\n4\n"),
    ("Toy_node_attributes.txt", "0.5\t1\n1.5\t2\n2.5\t3\n3.5\t4\n"),
    ("Toy_edge_labels.txt", "1\n1\n2\n"),
    ("Toy_edge_attributes.txt", "7\n8\n9\n"),
];

fn graphs(data: embergraph::Result<Dataset>) -> GraphDataset {
    let Dataset::Graphs(data) = data.unwrap() else { panic!("no graphs") };
    data
}

fn edges(graph: &Graph) -> Vec<(usize, usize)> {
    graph.topology().unwrap().edges().collect()
}

#[test]
fn a_tu_folder_reads_the_same_however_it_is_saved() {
    for resave in WAYS_TO_SAVE {
        let GraphDataset { graphs, targets, num_edge_types, .. } = graphs(open(TU, &[], resave));
        assert_eq!((targets, num_edge_types), (Targets::classes([1, 0]), Some(2)));
        assert_eq!([edges(&graphs[0]), edges(&graphs[1])], [vec![(0, 1), (1, 0), (2, 1)], vec![]]);
        assert_eq!(
            field(graphs[0].ndata(), "x"),
            [[0.5, 1., 1., 0., 0.], [2.5, 3., 1., 0., 0.], [3.5, 4., 0., 1., 0.]].concat()
        );
        assert_eq!(field(graphs[1].ndata(), "x"), [1.5, 2., 0., 0., 1.]);
        assert_eq!(["type", "x"].map(|name| field(graphs[0].edata(), name)), [[0., 0., 1.], [7., 8., 9.]]);
    }
    let both_ways = &graphs(Ok(changed(TU, &[]).unwrap().undirected().unwrap())).graphs[0];
    assert_eq!(
        (edges(both_ways), field(both_ways.edata(), "x")),
        (vec![(0, 1), (1, 0), (2, 1), (1, 2)], vec![7., 8., 9., 9.])
    );
}

#[test]
fn a_tu_folder_may_lack_features_or_have_values() {
    let bare = graphs(changed(TU, &[("Toy_node_labels.txt", ""), ("Toy_node_attributes.txt", "")]));
    assert_eq!(field(bare.graphs[0].ndata(), "x"), [0., 1., 0., 0., 0., 1., 1., 0., 0.]);
    let measured = graphs(changed(TU, &[("Toy_graph_labels.txt", ""), ("Toy_graph_attributes.txt", "3\n-2\n")]));
    assert_eq!(measured.targets, Targets::values(1, [3.0, -2.0]).unwrap());
    assert_eq!(graphs(changed(TU, &[("Toy_graph_labels.txt", "1,1\n0,1\n")])).targets.kind(), TargetKind::Labels);
}

#[test]
fn a_tu_folder_loses_its_loops_and_repeats_and_needs_no_labels() {
    let edge_files = [("Toy_A.txt", "1,3\n1,1\n1,3\n4,3\n"), ("Toy_edge_labels.txt", "1\n2\n3\n4\n")];
    let data = graphs(changed(
        TU,
        &[&edge_files[..], &[("Toy_edge_attributes.txt", ""), ("Toy_graph_labels.txt", "")]].concat(),
    ));
    assert_eq!((edges(&data.graphs[0]), field(data.graphs[0].edata(), "type")), (vec![(0, 1), (2, 1)], vec![0., 3.]));
    assert_eq!((data.first_id, data.targets.num_rows(), data.targets.width()), (1, 2, 0));
}

#[test]
fn one_graph_alone_gets_the_features_and_types_that_it_had_among_all() {
    let alone: Files = &[
        ("Toy_A.txt", "2,1\n"),
        ("Toy_graph_indicator.txt", "1\n1\n"),
        ("Toy_node_labels.txt", "4\n9\n"),
        ("Toy_node_attributes.txt", "1,2\n3,4\n"),
        ("Toy_edge_labels.txt", "2\n"),
    ];
    let encoding = changed(TU, &[]).unwrap().encoding(0);
    let data = graphs(changed(alone, &[]).unwrap().encoded(&encoding));
    assert_eq!(field(data.graphs[0].ndata(), "x"), [1., 2., 0., 1., 0., 3., 4., 0., 0., 0.]);
    assert_eq!((field(data.graphs[0].edata(), "type"), data.num_edge_types), (vec![1.0], Some(2)));
    assert_refused(changed(alone, &[("Toy_node_attributes.txt", "")]).unwrap().encoded(&encoding), &["2 attributes"]);
}

#[test]
fn a_fault_in_a_tu_folder_is_named_with_its_line() {
    for (file, text, words) in [
        ("Toy_A.txt", "1, 3\r\n\r\n\r\n0, 1\r\n", &["line 4", "0 is not an id from 1 to 4"][..]),
        ("Toy_A.txt", "1, 3\n1, 2\n", &["line 2", "graph 1", "graph 2"]),
        ("Toy_A.txt", "1, 3\n3, x\n", &["line 2", "\"x\" is not a number"]),
        ("Toy_A.txt", "# edges\n#REF!, 3\n3, 1\n", &["line 2", "#REF!"]),
        ("Toy_A.txt", "l, 3\n3, 1\n", &["line 1", "\"l\""]),
        ("Toy_A.txt", "1, 3\n3\n4, 3\n", &["line 2", "1 numbers"]),
        ("Toy_A.txt", "1, 3\n\"3, 1\n4, 3\n", &["line 2", "quotation mark"]),
        ("Toy_graph_indicator.txt", "1\n99999999999\n", &["line 2", "Toy_graph_labels.txt"]),
        ("Toy_graph_indicator.txt", "1\n1\n1\n1\n", &["no node of graph 2"]),
        ("Toy_node_labels.txt", "1\n2\n", &["2 rows", "4 nodes"]),
        ("Toy_node_labels.txt", "1\n2\n3\n1e12\n", &["row 4", "65536"]),
        ("Toy_node_attributes.txt", "0,5;1\n1,5;2\n", &["line 1", "\"0,5\""]),
        ("Toy_edge_attributes.txt", "1\nnan\n2\n", &["row 1", "NaN"]),
    ] {
        assert_refused(changed(TU, &[(file, text)]), &[words, &[file]].concat());
    }
    assert_refused(changed(TU, &[("train.txt", "a\tb\tc")]), &["toy", "triples", "give each a folder"]);
}

const TRIPLES: Files = &[
    ("train.txt", "007\tlikes\t7\n7\tknows\tZoë\n"),
    ("Valid.TXT", "Zoë\tlikes\t007\n"),
    ("test.tsv", "new\tknows\t7\n"),
];

#[test]
fn triples_read_the_same_however_they_are_saved() {
    let headers: [fn(&str) -> String; 3] = [
        |text| format!("head\trelation\ttail\tnote\n{}", text.replacen('\n', "\tchecked\n", 1)),
        |text| format!("Head\tRelation\tTail\n{text}"),
        |text| {
            format!("tail\trelation\thead\n{text}")
                .lines()
                .enumerate()
                .map(|(number, line)| match number {
                    0 => format!("{line}\n"),
                    _ => Vec::from_iter(line.rsplit('\t')).join("\t") + "\n",
                })
                .collect()
        },
    ];
    for resave in WAYS_TO_SAVE.into_iter().chain(headers) {
        let Dataset::Links(data) = open(TRIPLES, &[], resave).unwrap() else { panic!("no links") };
        assert_eq!(
            (Vec::from_iter(data.node_names.iter()).join(" "), data.type_names.join(" ")),
            ("007 7 Zoë new".into(), "likes knows".into())
        );
        assert_eq!(Vec::from_iter(data.links.triples()), [[0, 0, 1], [1, 1, 2], [2, 0, 0], [3, 1, 1]]);
        assert_eq!((data.splits, data.features.dims()), (vec![Split::new(vec![0, 1], vec![2], vec![3])], [4, 0]));
    }
    let alone =
        changed(TRIPLES, &[("Valid.TXT", ""), ("test.tsv", ""), ("train.txt", "New York\tis in\tthe US, east\n")]);
    let Dataset::Links(data) = alone.unwrap() else { panic!("no links") };
    assert!(data.splits.is_empty() && data.node_names.iter().eq(["New York", "the US, east"]));
}

#[test]
fn a_fault_in_triples_is_named_with_its_line() {
    assert_refused(
        changed(TRIPLES, &[("train.txt", "a\tb\tc\n\na\tb\n")]),
        &["train.txt", "line 3", "head, relation and tail"],
    );
    assert_refused(changed(TRIPLES, &[("train.txt", "a\t\tc\n")]), &["train.txt", "line 1", "2 of 3"]);
    assert_refused(changed(TRIPLES, &[("train.txt", "1\ta\tb\tc\n")]), &["line 1", "4 fields", "header"]);
    assert_refused(changed(TRIPLES, &[("train.txt", "a:b:c\n")]), &["train.txt", "no triples"]);
    assert_refused(changed(TRIPLES, &[("Valid.TXT", "")]), &["valid.txt"]);
    assert_refused(changed(TRIPLES, &[("test.txt", "a\tb\tc")]), &["test.txt", "test.tsv"]);
}

type Arrays<'a> = &'a [(&'a str, &'a [u64], &'a [f64])];

/// Later arrays replace earlier ones, and an empty shape removes the array.
fn npz(base: Arrays, changes: Arrays) -> embergraph::Result<NodeDataset> {
    let file = NamedTempFile::new().unwrap();
    let mut archive = zip::ZipWriter::new(file.as_file());
    let kept = base.iter().filter(|array| changes.iter().all(|change| change.0 != array.0));
    for &(name, shape, values) in kept.chain(changes).filter(|array| !array.1.is_empty()) {
        let mut bytes = Vec::new();
        let mut writer = npyz::WriteOptions::new().default_dtype().shape(shape).writer(&mut bytes).begin_nd().unwrap();
        writer.extend(values.iter().copied()).unwrap();
        writer.finish().unwrap();
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap();
    assert!(Dataset::is_at(&file));
    NodeDataset::open(&file, &Device::flex())
}

const CSR: Arrays = &[
    ("adj_shape", &[2], &[3., 3.]),
    ("adj_indptr", &[4], &[0., 2., 2., 3.]),
    ("adj_indices", &[3], &[1., 2., 1.]),
    ("adj_data", &[3], &[1., 1., 1.]),
    ("attr_shape", &[2], &[3., 2.]),
    ("attr_indptr", &[4], &[0., 1., 1., 2.]),
    ("attr_indices", &[2], &[1., 0.]),
    ("attr_data", &[2], &[4., 5.]),
    ("labels", &[3], &[2., 0., 1.]),
];

const LISTED: Arrays = &[
    ("edges", &[3, 2], &[0., 1., 0., 2., 2., 1.]),
    ("node_features", &[3, 2], &[0., 4., 0., 0., 5., 0.]),
    ("node_labels", &[3], &[2., 0., 1.]),
    ("train_masks", &[2, 3], &[1., 0., 0., 0., 1., 0.]),
    ("val_masks", &[2, 3], &[0., 1., 0., 0., 0., 1.]),
    ("test_masks", &[2, 3], &[0., 0., 1., 1., 0., 0.]),
];

#[test]
fn both_npz_layouts_give_the_same_graph() {
    for data in [
        npz(CSR, &[]),
        npz(CSR, &[("attr_indptr", &[], &[]), ("attr_matrix", LISTED[1].1, LISTED[1].2)]),
        npz(LISTED, &[]),
        npz(LISTED, &[("edges", &[2, 3], &[0., 0., 2., 1., 2., 1.])]),
        npz(LISTED, &[("node_labels", &[3, 3], &[0., 0., 1., 1., 0., 0., 0., 1., 0.])]),
    ] {
        let data = data.unwrap();
        assert_eq!((edges(&data.graph), values(data.features)), (vec![(0, 1), (0, 2), (2, 1)], LISTED[1].2.into()));
        assert_eq!(data.targets, Targets::classes([2, 0, 1]));
    }
    assert!(npz(CSR, &[]).unwrap().splits.is_empty());
    assert_eq!(
        npz(LISTED, &[]).unwrap().splits,
        [[0, 1, 2], [1, 2, 0]].map(|[a, b, c]| Split::new(vec![a], vec![b], vec![c]))
    );
}

#[test]
fn a_fault_in_an_npz_names_its_array() {
    let cases: [(Arrays, Arrays, &[&str]); 9] = [
        (CSR, &[("adj_indices", &[3], &[1., 3., 1.])], &["adj_indices", "node 3"]),
        (CSR, &[("adj_shape", &[2], &[4e9, 4e9])], &["adj_", "4 offsets"]),
        (CSR, &[("attr_shape", &[2], &[3., 4e9])], &["attr_shape", "limit"]),
        (CSR, &[("attr_indices", &[2], &[2., 0.])], &["attr_indices", "column 2"]),
        (LISTED, &[("edges", &[], &[])], &["adj_indptr", "edges"]),
        (LISTED, &[("edges", &[1, 3], &[0., 1., 2.])], &["edges.npy", "[1, 3]"]),
        (LISTED, &[("node_labels", &[2], &[0., 1.])], &["node_labels", "3 nodes"]),
        (LISTED, &[("val_masks", &[3], &[0., 1., 0.])], &["[2, 1, 2]", "val_masks"]),
        (LISTED, &[("val_masks", LISTED[3].1, LISTED[3].2)], &["val_masks", "node 0", "twice"]),
    ];
    for (base, changes, words) in cases {
        assert_refused(npz(base, changes), words);
    }
    assert_eq!(npz(CSR, &[("labels", &[], &[])]).unwrap().targets.width(), 0);
}
