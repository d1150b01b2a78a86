//! The Open Graph Benchmark's links, node types and features of edges.

use std::path::PathBuf;

use embergraph::{
    data::{Dataset, NodeDataset, Split},
    nn::*,
    prelude::*,
    train::{Architecture, Metric, Model, ModelInput, Recipe, TrainConfig, train_links},
};

use crate::{
    support::*,
    tables::{Files, gzipped, nodes_of},
};

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/ogb").join(name)).unwrap()
}

fn open(tables: &[(&str, &str)], others: &[(&str, Vec<u8>)]) -> embergraph::Result<Dataset> {
    let files = Files::new();
    tables.iter().for_each(|(name, text)| drop(files.with(&format!("{name}.csv.gz"), gzipped(text))));
    others.iter().for_each(|(name, bytes)| drop(files.with(name, bytes)));
    Dataset::open(files.0.path(), &Device::flex())
}

const PLAIN: [(&str, &str); 2] = [("raw/edge", "0,1\n1,2\n"), ("raw/num-node-list", "30\n")];
const TYPED: [(&str, &str); 4] = [
    ("raw/num-node-dict", "drug,disease\n10,20\n"),
    ("raw/triplet-type-list", "drug,treats,disease\ndisease,causes,disease\n"),
    ("raw/relations/drug___treats___disease/edge", "0,1\n9,19\n"),
    ("raw/relations/disease___causes___disease/edge", "3,4\n"),
];

/// Gives each node its number.
#[derive(Module, Debug)]
struct Numbers {
    unused: Mlp,
}

impl Model for Numbers {
    fn forward(&self, input: &ModelInput) -> embergraph::Result<Tensor<2>> {
        let numbers = Tensor::arange(0..30, &input.features.device()).float().reshape([30, 1]);
        Ok(self.unused.forward(numbers.clone())? * 0.0 + numbers)
    }
}

fn scores_by_number(data: &Dataset) -> embergraph::train::Trained<(Numbers, DotScorer)> {
    let (Dataset::Links(links), model) = (data, MlpConfig::new(vec![1, 1]).with_seed(Some(0)).init(&cpu())) else {
        panic!("no links")
    };
    train_links(Numbers { unused: model }, DotScorer::new(), links, &TrainConfig::new().with_epochs(1), |_| {}).unwrap()
}

#[test]
fn a_split_of_links_is_read_in_each_form_and_scored_on_its_own_negatives() {
    let legacy = ["train", "valid", "test"]
        .map(|part| (format!("split/target/{part}.pt"), sample(&format!("legacy_{part}.pt"))));
    let first = open(&PLAIN, &legacy.each_ref().map(|(name, bytes)| (&**name, bytes.clone()))).unwrap();
    for name in ["arrays.pt", "protocol_4.pt", "tensors.pt"] {
        let data = open(&PLAIN, &[("split/target/split_dict.pt", sample(name))]).unwrap();
        assert_eq!(data.fingerprint().unwrap(), first.fingerprint().unwrap(), "{name}");
    }
    let file = Files::new();
    first.save(file.with("links.graph", "")).unwrap();
    for data in [Dataset::open(file.0.path().join("links.graph"), &Device::flex()).unwrap(), first] {
        assert_eq!(data.split(3), Split::new((0..60).collect(), (60..65).collect(), (65..70).collect()));
        let trained = scores_by_number(&data);
        // The test links score 0, 10, 22, 36 and 52, and the twentieth of the negatives 36.
        assert_eq!((trained.best.criterion.0, trained.test.get(Metric::HitsAt(20))), (Metric::HitsAt(20), Some(0.2)));
        assert_eq!(trained.test.get(Metric::HitsAt(50)), None);
    }
}

#[test]
fn typed_links_are_ranked_against_their_own_rivals() {
    let data = open(&TYPED, &[("split/random/split_dict.pt", sample("typed.pt"))]).unwrap();
    let Dataset::Links(links) = &data else { panic!("no links") };
    assert_eq!(links.end_ranges().unwrap(), [[20..30, 0..20], [0..20, 0..20]]);
    assert_eq!(links.links.triples().last(), Some([4, 1, 13]));
    // The higher number wins. The heads rank 4, 4, 1 and 2.5, and the tails 1, 1, 1.5 and 3.5.
    let expected = [4.0, 4.0, 1.0, 2.5, 1.0, 1.0, 1.5, 3.5].map(f64::recip).iter().sum::<f64>() / 8.0;
    assert_close(&[vec![scores_by_number(&data).test.get(Metric::Mrr).unwrap()]], &[vec![expected]], "MRR");
}

#[test]
fn a_damaged_split_is_refused_and_never_a_panic() {
    let with = |bytes: Vec<u8>| open(&PLAIN, &[("split/target/split_dict.pt", bytes)]);
    assert_refused(with(sample("legacy_train.pt")), &["split_dict.pt", "\"train\""]);
    assert_refused(with(sample("typed.pt")), &["split_dict.pt", "head_type"]);
    let few = [PLAIN[0], ("raw/num-node-list", "20\n")];
    assert_refused(open(&few, &[("split/time/split_dict.pt", sample("arrays.pt"))]), &["\"edge\"", "20 nodes"]);
    let whole = sample("legacy_valid.pt");
    for at in Random::new(0).ids(150, whole.len()) {
        let (mut spoiled, other) = (whole.clone(), sample("legacy_train.pt"));
        spoiled[at] ^= 0x15;
        let parts =
            [("split/time/train.pt", other), ("split/time/valid.pt", spoiled), ("split/time/test.pt", whole.clone())];
        open(&PLAIN, &parts).inspect_err(|error| assert!(error.to_string().contains("valid.pt"), "{error}")).ok();
    }
}

#[test]
fn nodes_with_types_have_their_own_columns_labels_and_split() {
    let (features, labels) = ("0.5\n".repeat(10), "0\n1\n".repeat(5));
    let more = [
        ("raw/node-feat/drug/node-feat", &*features),
        ("raw/node-label/drug/node-label", &labels),
        ("raw/relations/disease___causes___disease/edge-feat", "7,8\n"),
        ("split/time/drug/train", "0\n1\n2\n"),
        ("split/time/drug/valid", "3\n4\n"),
        ("split/time/drug/test", "9\n"),
    ];
    let data = open(&[&TYPED[..], &more].concat(), &[]).unwrap();
    assert_eq!(data.relation_names(), ["disease:causes:disease", "drug:treats:disease"]);
    assert_eq!(data.split(0), Split::new(vec![20, 21, 22], vec![23, 24], vec![29]));
    let NodeDataset { features, targets, node_names, .. } = nodes_of(data.clone());
    assert_eq!(values(features)[19 * 3..21 * 3], [0.0, 1.0, 0.0, 0.5, 0.0, 1.0]);
    assert_eq!((targets.class(19), targets.class(21), node_names.get(21)), (None, Some(1), Some("drug:1")));
    assert_eq!(
        values(ModelInput::of_nodes(&nodes_of(data.clone())).unwrap().edge_features.unwrap()),
        [7.0, 8.0, 0.0, 0.0, 0.0, 0.0]
    );
    let mut recipe = Recipe::new(Architecture::Rgcn, &data);
    recipe.training.epochs = 2;
    assert_eq!(recipe.train(&data, |_| {}).unwrap().model.predict(&data).unwrap().num_rows(), 30);
    assert_refused(open(&[&TYPED[..], &[(TYPED[2].0, "10,1\n")]].concat(), &[]), &["triplet-type-list", "10"]);
}

#[test]
fn features_of_edges_follow_them_both_ways() {
    let more = [("raw/edge-feat", "0.1,2\n0.5,4\n"), ("raw/num-node-list", "3\n"), ("raw/node-label", "0\n1\n0\n")];
    let split = ["train", "valid", "test"].map(|part| format!("split/species/{part}"));
    let split = [(&*split[0], "0"), (&split[1], "1"), (&split[2], "2")];
    let data = nodes_of(open(&[&PLAIN[..1], &more, &split].concat(), &[]).unwrap());
    let expected = [0.1, 2.0, 0.1, 2.0, 0.5, 4.0, 0.5, 4.0];
    assert_close(&[field(data.graph.edata(), NodeDataset::EDGE_FEATURES)], &[expected.into()], "features");
}
