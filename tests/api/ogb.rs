//! Folders of the Open Graph Benchmark.

use embergraph::{
    data::{Dataset, GraphDataset, Split, TargetKind},
    prelude::*,
    train::{Architecture, Metric, Recipe},
};

use crate::{
    support::{assert_refused, field, values},
    tables::{Files, gzipped, nodes_of},
};

fn open(split: &str, parts: &[(&str, &str)]) -> embergraph::Result<Dataset> {
    let files = Files::new();
    for (part, row) in [("train", "0"), ("valid", "2"), ("test", "1")] {
        files.with(&format!("split/{split}/{part}.csv.gz"), gzipped(row));
    }
    parts.iter().for_each(|(name, text)| drop(files.with(&format!("{name}.csv.gz"), gzipped(text))));
    Dataset::open(files.0.path(), &Device::flex())
}

fn graphs(parts: &[(&str, &str)]) -> GraphDataset {
    let Dataset::Graphs(data) = open("time", parts).unwrap() else { panic!("no graphs") };
    data
}

const NODES: [(&str, &str); 4] = [
    ("raw/edge", "0,1\n2,1\n"),
    ("raw/num-node-list", "3\n"),
    ("raw/node-feat", "0.5,1\n-1,2\n3e0,4\n"),
    ("raw/node-label", "1\n0\n2\n"),
];

#[test]
fn nodes_have_features_labels_and_splits() {
    let data = nodes_of(open("time", &NODES).unwrap());
    assert!(data.graph.topology().unwrap().edges().eq([(0, 1), (2, 1)]));
    assert_eq!((values(data.features), data.targets.width()), (vec![0.5, 1.0, -1.0, 2.0, 3.0, 4.0], 3));
    assert_eq!((data.splits, data.metric), (vec![Split::new(vec![0], vec![2], vec![1])], Some(Metric::Accuracy)));
    let with = |change: (&str, &str)| open("time", &[&NODES[..], &[change]].concat());
    assert_refused(with(("raw/edge", "0,1\n2,3\n")), &["edge.csv.gz", "line 2", "\"3\""]);
    assert_refused(with(("raw/edge", "a,b\n0,1\n")), &["edge.csv.gz"]);
    for labels in ["nan\n0\n1\n", "\n0\n1\n", "\"\"\r\n0\r\n1"] {
        let targets = nodes_of(with(("raw/node-label", labels)).unwrap()).targets;
        assert_eq!([0, 1, 2].map(|row| targets.class(row)), [None, Some(0), Some(1)], "{labels:?}");
    }
    assert_eq!(with(("raw/edge_reltype", "7\n3\n")).unwrap().relation_names(), ["3", "7"]);
    let products = nodes_of(open("sales_ranking", &NODES).unwrap());
    assert!(products.graph.topology().unwrap().edges().eq([(0, 1), (1, 0), (2, 1), (1, 2)]));
}

#[test]
fn small_whole_numbers_of_graphs_are_one_hot() {
    let data = graphs(&[
        ("raw/edge", "0,1\n1,0\n0,1\n"),
        ("raw/num-node-list", "2\n1\n2\n"),
        ("raw/num-edge-list", "2\n0\n1\n"),
        ("raw/node-feat", "0,1\n2,0\n1,0\n0,0\n0,1\n"),
        ("raw/graph-label", "1\n0\n1\n"),
    ]);
    assert_eq!(Vec::from_iter(data.graphs.iter().map(Graph::num_edges)), [2, 0, 1]);
    assert_eq!(field(data.graphs[1].ndata(), "x"), [0.0, 1.0, 0.0, 1.0, 0.0]);
}

#[test]
fn molecules_have_a_fixed_vocabulary_bonds_both_ways_and_blank_labels() {
    let atoms = "5,0,4,5,3,0,2,0,0\n".repeat(5);
    let data = graphs(&[
        ("raw/edge", "0,1\n0,1\n"),
        ("raw/edge-feat", "0,0,0\n3,0,1\n"),
        ("raw/num-node-list", "2\n1\n2\n"),
        ("raw/num-edge-list", "1\n0\n1\n"),
        ("raw/node-feat", &atoms),
        ("raw/graph-label", "1,\n,0\n0,1\n"),
    ]);
    let ones = |row: Vec<f64>| (row.len(), Vec::from_iter((0..row.len()).filter(|&at| row[at] == 1.0)));
    assert_eq!(ones(field(data.graphs[1].ndata(), "x")), (174, vec![5, 119, 128, 141, 151, 158, 166, 170, 172]));
    assert_eq!(ones(field(data.graphs[2].edata(), "x")), (26, vec![3, 5, 12, 16, 18, 25]));
    assert_eq!((data.targets.kind(), data.metric), (TargetKind::Labels, Some(Metric::RocAuc)));
    assert_eq!(data.splits, [Split::new(vec![0], vec![2], vec![1])]);

    let data = Dataset::Graphs(data);
    let mut recipe = Recipe::new(Architecture::Gcn, &data);
    recipe.training.epochs = 2;
    let trained = recipe.train(&data, |epoch| assert!(epoch.train_loss.is_finite())).unwrap();
    let predicted = trained.model.predict(&data).unwrap().row(1).unwrap();
    assert_eq!(trained.test.get(Metric::Accuracy), Some(f64::from(predicted[1] <= 0.5)));
}
