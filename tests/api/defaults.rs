//! What the ready-made networks learn without being told how.

use embergraph::{
    data::{Dataset, Tables, Targets},
    prelude::*,
    train::{Architecture, Metric, Network, Recipe, Trained, Verdict},
};

use crate::{
    support::{Random, assert_close, assert_refused, cpu, field, values},
    tables::{Files, nodes_of},
};

const NODES: usize = 400;

/// Random edges, and one feature from -1.5 to 1.5.
fn data_with(targets: impl Fn(&[f64], &Graph) -> Targets) -> Dataset {
    let mut random = Random::new(3);
    let (graph, x) = (random.graph(NODES, 4 * NODES, 0), random.tensor([NODES, 1]));
    let targets = targets(&values(x.clone()), &graph);
    Dataset::Nodes(NodeDataset::new(graph, x, targets)).undirected().unwrap()
}

fn recipe(data: &Dataset, epochs: usize) -> Recipe {
    let mut recipe = Recipe::new(Architecture::default_for(data), data).with_hidden(8).with_dropout(0.1);
    (recipe.training.epochs, recipe.training.learning_rate) = (epochs, 0.05);
    recipe
}

fn train(data: &Dataset) -> Trained<Network> {
    recipe(data, 60).train(data, |_| {}).unwrap()
}

fn by_net_flow() -> Dataset {
    data_with(|_, graph| {
        let mut net = vec![0; NODES];
        for (src, dst) in graph.topology().unwrap().edges() {
            (net[src], net[dst]) = (net[src] - 1, net[dst] + 1);
        }
        Targets::classes(net.into_iter().map(|net| usize::from(net > 0)))
    })
}

#[test]
fn added_reverses_are_marked() {
    let graph = Graph::from_edges(3, [(0, 1), (1, 0), (1, 2), (2, 2)]).unwrap();
    let data = Dataset::Nodes(NodeDataset::new(graph, Tensor::ones([3, 1], &cpu()), Targets::classes([0, 1, 0])));
    let both_ways = nodes_of(data.undirected().unwrap().undirected().unwrap());
    assert_eq!(field(both_ways.graph.edata(), NodeDataset::DIRECTION), [0., 0., 1., 0., -1.]);
}

#[test]
fn a_few_labels_that_follow_the_edges_are_spread() {
    let default = |class: fn(usize) -> usize| {
        let ring = Graph::from_edges(100, (0..100).map(|node| (node, (node + 1) % 100))).unwrap();
        let targets = Targets::classes((0..100).map(class));
        Architecture::default_for(&Dataset::Nodes(NodeDataset::new(ring, Tensor::ones([100, 1], &cpu()), targets)))
    };
    assert_eq!([default(|node| node / 50), default(|node| node % 2)], [Architecture::Gcn, Architecture::Dirsage]);
}

#[test]
fn own_features_and_directions_are_learned() {
    for data in [data_with(|x, _| Targets::classes(x.iter().map(|&x| usize::from(x > 0.0)))), by_net_flow()] {
        let Trained { test, baseline, .. } = train(&data);
        let accuracy = test.get(Metric::Accuracy).unwrap();
        assert!(accuracy > 0.93 && baseline.verdict(Metric::Accuracy, accuracy) == Some(Verdict::Better), "{test:?}");
    }
}

#[test]
fn samples_of_all_neighbours_train_as_the_whole_graph_does() {
    let data = by_net_flow();
    let whole = recipe(&data, 3).with_dropout(0.0);
    let sampled = whole.clone().with_fanouts([usize::MAX; 2]).with_training(whole.training.clone());
    let [whole, sampled] = [whole, sampled].map(|recipe| {
        let predictions = recipe.train(&data, |_| {}).unwrap().model.predict(&data).unwrap();
        Vec::from_iter((0..NODES).map(|row| f64::from(predictions.row(row).unwrap()[0])))
    });
    assert_close(&[sampled], &[whole], "the probabilities");
}

#[test]
fn a_rare_class_gets_a_threshold_and_keeps_its_probability() {
    let data =
        data_with(|x, _| Targets::classes(x.iter().zip(0..).map(|(&x, row)| usize::from(x > 0.75 && row % 3 == 0))));
    let trained = train(&data);
    let [own, usual] = [&trained.test, &trained.baseline.metrics].map(|metrics| metrics.get(Metric::MacroF1).unwrap());
    assert!(trained.leading_metric == Metric::MacroF1 && own > usual + 0.1, "{own} against {usual}");
    let files = Files::new();
    trained.model.save(files.with("model", "")).unwrap();
    let all = Network::load(files.0.path().join("model"), &cpu()).unwrap().predict(&data).unwrap();
    assert_eq!(all.metrics(all.split().unwrap().test.clone()), trained.test);
    assert!((0..NODES).any(|row| all.class(row).is_some_and(|(class, chance)| class == 1 && chance < 0.5)));
}

#[test]
fn skewed_counts_are_predicted_better_than_by_their_median_and_never_below_zero() {
    let data =
        data_with(|x, _| Targets::values(1, x.iter().map(|&x| (4.0 * x * x.abs()).exp().floor() as f32)).unwrap());
    let trained = train(&data);
    let [own, median] = [&trained.test, &trained.baseline.metrics].map(|metrics| metrics.get(Metric::Mae).unwrap());
    assert!(own < 0.7 * median, "{own} against {median}");
    let all = trained.model.predict(&data).unwrap();
    assert!((0..NODES).all(|row| all.row(row).unwrap()[0] >= 0.0));
}

#[test]
fn one_class_is_refused() {
    for targets in [Targets::classes([1; NODES]), Targets::values(1, [2.5; NODES]).unwrap()] {
        let data = data_with(|_, _| targets.clone());
        assert_refused(recipe(&data, 1).train(&data, |_| {}), &["only one class"]);
    }
}

fn edge_table(header: &str, weight: impl Fn(usize) -> i32) -> String {
    let mut random = Random::new(5);
    let rows = random.ids(3000, 300).into_iter().zip(random.ids(3000, 40)).enumerate();
    format!("{header},w\n{}", String::from_iter(rows.map(|(row, (from, to))| format!("{from},{to},{}\n", weight(row)))))
}

fn links(table: String, weighted: bool) -> Dataset {
    let files = Files::new();
    let tables = Tables::new(files.with("edges", table));
    let tables = if weighted { tables.with_weight("w") } else { tables };
    tables.read(&cpu()).unwrap().into_links().unwrap().undirected().unwrap()
}

#[test]
fn random_links_between_two_sets_score_chance() {
    let data = links(edge_table("user,item", |_| 1), false);
    let auc = recipe(&data, 15).train(&data, |_| {}).unwrap().test.get(Metric::RocAuc).unwrap();
    assert!((auc - 0.5).abs() < 0.06, "{auc}");
}

#[test]
fn links_use_their_weights_and_negative_ones_are_used_or_refused() {
    let weights = |data: &Dataset| recipe(data, 1).train(data, |_| {}).map(|trained| trained.weights_sha256());
    let [with, without] =
        [true, false].map(|weighted| weights(&links(edge_table("from,to", |row| row as i32 % 5), weighted)));
    assert_ne!(with.unwrap(), without.unwrap());
    let signed = links(edge_table("from,to", |row| row as i32 % 5 - 2), true);
    assert_refused(weights(&signed), &["gcn", "negative weights"]);
    let mut sage = recipe(&signed, 1);
    sage.architecture = Architecture::Sage;
    sage.train(&signed, |_| {}).unwrap();
}

#[test]
fn nodes_without_any_edge_are_predicted() {
    let files = Files::new();
    let nodes = "id,x,label\na,1,y\nb,2,n\nc,3,y\nd,5,n\ne,4,y\n";
    for how in [["a", "a"], ["a", "b"]] {
        let edges = format!("from,to,how,w\na,b,{},1\nb,c,{},2\n", how[0], how[1]);
        let data = files
            .tables(edges, nodes)
            .with_relation("how")
            .with_weight("w")
            .read(&cpu())
            .unwrap()
            .undirected()
            .unwrap();
        let network = recipe(&data, 1).train(&data, |_| {}).unwrap().model;
        let new = files.tables("from,to,how,w\n", "id,x\nz,1\n").with_encoding(network.encoding().clone());
        assert_eq!(network.predict(&new.read(&cpu()).unwrap()).unwrap().num_rows(), 1);
    }
}
