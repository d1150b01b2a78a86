//! Whole training runs, on small data with a known answer.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use embergraph::{
    Result, TypedEdges,
    data::{Dataset, GraphDataset, LinkDataset, Split, Targets},
    nn::{DistMultConfig, Mlp, MlpConfig, MlpScorer},
    prelude::*,
    train::*,
};

use crate::support::*;

fn recipe(architecture: Architecture, data: &Dataset, epochs: usize) -> Recipe {
    let recipe = Recipe::new(architecture, data).with_hidden(16);
    let training = recipe.training.clone().with_epochs(epochs).with_learning_rate(0.03);
    recipe.with_training(training)
}

/// Paths and cycles of 3 to 10 nodes. A target is the kind, or a large multiple of the length.
fn shapes(regression: bool, device: &Device) -> GraphDataset {
    let graph_of = |id: usize| {
        let nodes = 3 + id / 2 % 8;
        let edges = (0..nodes - 1 + id % 2).map(|node| (node, (node + 1) % nodes));
        let mut graph = Graph::from_edges(nodes, edges).unwrap().add_reverse_edges().unwrap();
        let degrees = ops::aggregate(&graph, Reduce::Sum, Tensor::<2>::ones([nodes, 1], device)).unwrap() - 1.0;
        graph.ndata_mut().set(GraphDataset::FEATURES, Tensor::cat(vec![degrees.clone(), 1.0 - degrees], 1)).unwrap();
        graph
    };
    let graphs: Vec<Graph> = (0..48).map(graph_of).collect();
    let lengths = Targets::values(1, graphs.iter().map(|graph| 1e5 + 1e3 * graph.num_nodes() as f32)).unwrap();
    GraphDataset::new(graphs, if regression { lengths } else { Targets::classes((0..48).map(|id| id % 2)) })
}

/// Four groups of ten. Type 0 joins the members of a group, and type 1 joins them to those of a partner group.
fn groups(types: usize, device: &Device) -> LinkDataset {
    let pairs = (0..40).flat_map(|src| (0..40).map(move |dst| (src, dst))).filter(|(src, dst)| src != dst);
    let (pairs, kinds): (Vec<(usize, usize)>, Vec<usize>) =
        pairs.map(|(src, dst)| ((src, dst), (dst / 10) ^ (src / 10))).filter(|link| link.1 < types).unzip();
    LinkDataset::new(
        TypedEdges::new(&Graph::from_edges(40, pairs).unwrap(), kinds, types).unwrap(),
        Tensor::empty([40, 0], device),
    )
}

#[test]
fn every_device_follows_the_same_loss_curve() {
    type Make = fn(&Device) -> Dataset;
    let karate: Make = |device| Dataset::Nodes(NodeDataset::karate_club(device));
    let runs: [(Architecture, Make, usize); 6] = [
        (Architecture::Gcn, karate, 20),
        (Architecture::Gat, karate, 20),
        (Architecture::Gatv2, karate, 5),
        (Architecture::Gin, |device| Dataset::Graphs(shapes(true, device)), 5),
        (Architecture::Sage, |device| Dataset::Links(groups(1, device)), 5),
        (Architecture::Rgcn, |device| Dataset::Links(groups(2, device)), 5),
    ];
    for (architecture, make, epochs) in runs {
        let curve = |device: &Device| {
            let (data, mut losses) = (make(device), Vec::new());
            let recipe = Recipe::new(architecture, &data);
            let training = recipe.training.clone().with_epochs(epochs);
            recipe.with_training(training).train(&data, |epoch| losses.push(epoch.val_loss)).unwrap();
            losses
        };
        let expected = [curve(&cpu())];
        assert!(expected[0][epochs - 1] < expected[0][0], "{architecture:?}: {expected:?}");
        for device in devices().filter(|device| *device != cpu()) {
            assert_within(1e-3, &[curve(&device)], &expected, (architecture, &device));
        }
    }
}

/// Records the graphs that it is given, and ignores their edges.
#[derive(Module, Debug)]
struct Spy {
    mlp: Mlp,
    #[module(skip)]
    seen: Arc<Mutex<BTreeSet<[usize; 3]>>>,
}

impl Spy {
    fn new(widths: &[usize]) -> Self {
        Self { mlp: MlpConfig::new(widths.into()).with_seed(Some(0)).init(&Device::flex()), seen: Arc::default() }
    }
}

impl Model for Spy {
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>> {
        self.seen.lock().unwrap().extend(input.typed_edges()?.triples());
        self.mlp.forward(input.features.clone())
    }
}

fn nodes_with(targets: impl Fn(&[f64]) -> Targets) -> NodeDataset {
    let features = Random::new(0).tensor([100, 2]);
    NodeDataset::new(Graph::from_edges::<i32>(100, []).unwrap(), features.clone(), targets(&values(features)))
}

#[test]
fn a_users_model_learns_labels_and_values_of_nodes() {
    let config = TrainConfig::new().with_epochs(80).with_learning_rate(0.1);
    let signs = nodes_with(|x| Targets::labels(2, x.iter().map(|&value| value > 0.0)).unwrap());
    let trained = train_nodes(Spy::new(&[2, 2]), &signs, &config, |_| {}).unwrap();
    assert_eq!(trained.best.criterion.0, Metric::RocAuc);
    assert_eq!(Vec::from_iter(trained.test.iter().map(|entry| entry.1)), [1.0; 4]);

    let sums = nodes_with(|x| Targets::values(1, x.chunks(2).map(|row| (row[0] - 2.0 * row[1]) as f32)).unwrap());
    let trained = train_nodes(Spy::new(&[2, 1]), &sums, &config, |_| {}).unwrap();
    assert!(trained.test.get(Metric::Mae).unwrap() < 0.03, "{:?}", trained.test);
}

#[test]
fn early_stopping_keeps_the_best_epoch() {
    let noise = nodes_with(|_| Targets::classes(Random::new(1).ids(100, 3)));
    let (config, mut epochs) = (TrainConfig::new().with_patience(Some(5)), Vec::new());
    let trained = train_nodes(Spy::new(&[2, 32, 3]), &noise, &config, |epoch| epochs.push(epoch.clone())).unwrap();
    let lowest = epochs.iter().min_by(|a, b| a.val_loss.total_cmp(&b.val_loss)).unwrap();
    assert_eq!(epochs.len(), lowest.number.max(trained.best.number) + 5);
    assert!(epochs.iter().all(|epoch| epoch.criterion.1 <= trained.best.criterion.1));
    let until_best = config.with_epochs(trained.best.number);
    assert_eq!(
        train_nodes(Spy::new(&[2, 32, 3]), &noise, &until_best, |_| {}).unwrap().weights_sha256(),
        trained.weights_sha256()
    );
}

#[test]
fn what_does_not_fit_a_task_is_named() {
    let data = nodes_with(|_| Targets::classes((0..100).map(|node| (node > 0).then_some(node % 3))));
    let run = |outputs, data: &NodeDataset, config| train_nodes(Spy::new(&[2, outputs]), data, &config, |_| {});
    let with_split = |train, val| data.clone().with_splits([Split::new(train, val, vec![9])]);
    assert_refused(run(4, &data, TrainConfig::new()), &["model's output", "[100, 4]", "[100, 3]"]);
    assert_refused(run(3, &data, TrainConfig::new().with_metric(Some(Metric::Mrr))), &["metric is mrr"]);
    assert_refused(run(3, &data, TrainConfig::new().with_batch_size(Some(8))), &["batch size"]);
    assert_refused(run(3, &with_split(vec![1], vec![]), TrainConfig::new()), &["validation set is empty"]);
    assert_refused(run(3, &with_split(vec![1], vec![1]), TrainConfig::new()), &["node 1 again"]);
    assert_refused(run(3, &with_split(vec![100], vec![1]), TrainConfig::new()), &["node 100"]);
    assert_refused(run(3, &with_split(vec![0], vec![1]), TrainConfig::new()), &["row 0 has no label"]);
}

#[test]
fn a_random_split_is_seeded_and_leaves_out_unknown_rows() {
    let data = nodes_with(|_| Targets::classes((0..100).map(|node| (node % 2 == 0).then_some(0))));
    let Split { train, val, test, .. } = data.split(3);
    assert_eq!([train.len(), val.len(), test.len()], [30, 10, 10]);
    assert!(BTreeSet::from_iter([train, val, test].concat()).into_iter().eq((0..100).step_by(2)));
    assert!(data.split(3) == data.split(3) && data.split(3) != data.split(4));
    let given = data.clone().with_splits([data.split(7), data.split(8)]);
    assert_eq!([given.split(0), given.split(1), given.split(2)], [data.split(7), data.split(8), data.split(7)]);
}

#[test]
fn graphs_are_classified_and_measured_in_mini_batches() {
    let run = |regression: bool| {
        let data = Dataset::Graphs(shapes(regression, &cpu()));
        let mut recipe = recipe(Architecture::Gin, &data, 25).with_layers(1);
        recipe.training.batch_size = Some(7);
        recipe.train(&data, |_| {}).unwrap().test
    };
    assert_eq!(run(false).get(Metric::Accuracy), Some(1.0));
    // The targets are 1,000 apart.
    assert!(run(true).get(Metric::Mae).unwrap() < 300.0);
}

#[test]
fn held_out_links_and_their_reverses_carry_no_messages() {
    let given = |data: LinkDataset| {
        let all = 0..data.links.triples().len();
        data.with_splits([Split::random(all, 1)])
    };
    for (types, directed, is_given) in (0..8).map(|bits| (1 + bits % 2, bits & 2 > 0, bits & 4 > 0)) {
        let mut data = groups(types, &cpu()).with_directed(directed);
        data.features = Tensor::eye(40, &Device::flex());
        let data = if is_given { given(data) } else { data };
        let (spy, scorer) = (Spy::new(&[40, 4]), MlpScorer::new(MlpConfig::new(vec![4, 1]).init(&cpu())));
        let seen = spy.seen.clone();
        train_links(spy, scorer, &data, &TrainConfig::new().with_epochs(1), |_| {}).unwrap();

        let (split, links) = (data.split(0), Vec::from_iter(data.links.triples()));
        let pair = |[src, kind, dst]: [usize; 3]| (src.min(dst), kind % types, src.max(dst));
        let held_out = BTreeSet::from_iter(split.val.iter().chain(&split.test).map(|&id| pair(links[id])));
        let allowed = split.train.iter().map(|&id| links[id]).filter(|&link| !held_out.contains(&pair(link)));
        let shift = data.num_relations() - types;
        let with_reverse =
            |link @ [src, kind, dst]: [usize; 3]| [link, if directed { link } else { [dst, kind + shift, src] }];
        assert_eq!(*seen.lock().unwrap(), BTreeSet::from_iter(allowed.clone().flat_map(with_reverse)));
        assert!(is_given || allowed.count() == split.train.len());
    }
}

#[test]
fn links_are_learned_against_each_kind_of_negatives() {
    for (types, negatives) in [(1, Negatives::PerLink(2)), (2, Negatives::Shared(40)), (2, Negatives::Shared(10))] {
        let data = Dataset::Links(groups(types, &cpu()));
        let mut recipe = recipe(Architecture::default_for(&data), &data, 30);
        recipe.training.negatives = negatives;
        let trained = recipe.train(&data, |_| {}).unwrap();
        let [auc, mrr] = [Metric::RocAuc, Metric::Mrr].map(|metric| trained.test.get(metric).unwrap());
        assert!(auc > 0.9 && mrr > 0.7 && trained.model.scorer().is_some(), "{negatives:?}: {:?}", trained.test);
    }
}

#[test]
fn a_model_that_scores_all_links_alike_gets_the_middle_rank() {
    let mut data = groups(2, &cpu());
    data.features = Tensor::ones([40, 1], &Device::flex());
    let (scorer, config) = (DistMultConfig::new(1, 4).init(&cpu()), TrainConfig::new().with_epochs(1));
    let test = train_links(Spy::new(&[1, 1]), scorer, &data, &config, |_| {}).unwrap().test;
    // Beside the answer there are 31 wrong nodes for type 0, and 30 for type 1.
    assert!((1.0 / 16.5..=1.0 / 16.0).contains(&test.get(Metric::Mrr).unwrap()), "{test:?}");
    assert_eq!(test.get(Metric::HitsAt(10)), Some(0.0));
}

#[test]
fn sampled_training_sends_mapped_f16_rows_to_each_device() {
    let (mut graph, file) = (Random::new(0).graph(30, 120, 0), tempfile::NamedTempFile::new().unwrap());
    graph.edata_mut().set(NodeDataset::WEIGHT, Random::new(1).tensor([120]).abs()).unwrap();
    let data = NodeDataset::new(graph, Random::new(2).tensor([30, 4]), Targets::classes((0..30).map(|node| node % 2)));
    Dataset::Nodes(data).save_as(&file, burn::tensor::FloatDType::F16).unwrap();
    let data = Dataset::map(&file).unwrap();
    for architecture in [Architecture::Gcn, Architecture::Sage] {
        let outcome = |device: Device| {
            let mut recipe = Recipe::new(architecture, &data).with_hidden(4).with_fanouts([2, 2]).with_device(&device);
            (recipe.training.epochs, recipe.training.batch_size) = (1, Some(10));
            let trained = recipe.train(&data, |_| {}).unwrap();
            let embeddings = trained.model.embed(&data).unwrap().values;
            [vec![trained.best.train_loss, trained.best.val_loss], embeddings.into_iter().map(f64::from).collect()]
        };
        let expected = outcome(cpu());
        devices().for_each(|device| assert_close(&outcome(device.clone()), &expected, (architecture, device)));
    }
}

#[test]
fn a_model_without_anything_to_train_is_refused() {
    #[derive(Module, Debug)]
    struct Fixed {}

    impl Model for Fixed {
        fn forward(&self, input: &ModelInput) -> embergraph::Result<Tensor<2>> {
            Ok(input.features.clone().narrow(1, 0, 2))
        }
    }
    assert_refused(
        train_nodes(Fixed {}, &NodeDataset::karate_club(&cpu()), &TrainConfig::new(), |_| {}),
        &["constant"],
    );
}
