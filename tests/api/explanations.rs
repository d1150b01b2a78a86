//! What predictions are found to rest on.

use embergraph::{
    data::{Dataset, TargetKind, Targets},
    prelude::*,
    train::{Architecture, ExplainConfig, ExtraInput, Model, ModelInput, Network, Recipe, Subject, explain, roc_auc},
};

use crate::{
    planted::{TREE_NODES, by_sign, communities, houses, marked_pairs, nodes_in, table, unrelated},
    support::{assert_close, assert_refused, devices},
};

/// Each node's sum of its sources' rows, times 1, -2 and 0. It knows nothing of edge weights.
#[derive(Module, Debug)]
struct Sums {}

impl Model for Sums {
    fn forward(&self, input: &ModelInput) -> embergraph::Result<Tensor<2>> {
        let sums = ops::aggregate(input.all_edges()?, Reduce::Sum, input.features.clone())?;
        Ok(sums.matmul(Tensor::from_data([[1.0], [-2.0], [0.0]], &input.features.device())))
    }
}

fn trained(mut recipe: Recipe, data: &Dataset, epochs: usize) -> Network {
    (recipe.training.epochs, recipe.training.learning_rate, recipe.training.patience) = (epochs, 0.03, None);
    recipe.with_hidden(12).with_dropout(0.0).train(data, |_| {}).unwrap().model
}

fn quick() -> ExplainConfig {
    ExplainConfig::new().with_edges(16).with_steps(8)
}

#[test]
fn each_edge_and_feature_of_a_linear_model_gets_its_term() {
    for device in devices() {
        let graph = Graph::from_edges(5, [(1, 0), (2, 0), (3, 0), (4, 3)]).unwrap();
        let x = [[9.0, 9.0, 9.0], [3.0, 0.0, 1.0], [1.0, 4.0, 1.0], [0.0, 0.0, 1.0], [5.0, 5.0, 5.0]];
        let input = ModelInput::new(graph, Tensor::from_data(x, &device));
        let why = explain(&Sums {}, &input, Subject::Node(0), &quick().with_kind(TargetKind::Values)).unwrap();
        assert_eq!([why.score, why.without_edges, why.without_features], [-4.0, 0.0, 0.0]);
        let edges = Vec::from_iter(why.edges.iter().map(|(ends, it)| (*ends, it.gradient, it.mask > 0.5)));
        assert_eq!(edges, [([2, 0], -7.0, true), ([1, 0], 3.0, true), ([3, 0], 0.0, false), ([4, 3], 0.0, false)]);
        let features = Vec::from_iter(why.features.iter().map(|(feature, it)| (*feature, it.gradient, it.mask > 0.5)));
        assert_eq!(features, [(1, -8.0, true), (0, 4.0, true)]);
    }
}

#[test]
fn what_is_not_there_is_not_explained() {
    let input = ModelInput::new(Graph::from_edges(2, [(0, 1)]).unwrap(), table(2, [1.0; 6]));
    assert_refused(explain(&Sums {}, &input, Subject::Node(2), &quick()), &["node", "2"]);
    assert_refused(explain(&Sums {}, &input, Subject::Graph, &quick()), &["one graph"]);
    assert_refused(explain(&Sums {}, &input, Subject::Node(0), &quick().with_output(Some(1))), &["output", "1"]);
    assert_refused(explain(&Sums {}, &input, Subject::Node(0), &quick().with_steps(0)), &["steps"]);
}

#[test]
fn the_edges_of_a_planted_house_come_first() {
    let data = houses(20);
    let network = trained(Recipe::new(Architecture::Dirsage, &data).with_layers(3), &data, 120);
    let of_node = |node: usize| {
        let reasons = network.explain(&data, &node.to_string(), &quick().with_edges(24)).unwrap();
        let in_house = |end: usize| reasons.nodes[end].0.parse::<usize>().unwrap() / 5 == node / 5;
        let sum: f64 = reasons.edges.iter().map(|(_, it)| it.gradient).sum();
        assert_close(
            &[vec![reasons.nearby, sum]],
            &[vec![reasons.prediction, reasons.nearby - reasons.without_edges]],
            node,
        );
        roc_auc(reasons.edges.iter().map(|(ends, it)| (it.size() as f32, ends.iter().all(|&end| in_house(end)))))
            .unwrap()
    };
    let mean = [0, 6, 13, 19].map(|at| of_node(TREE_NODES + at)).iter().sum::<f64>() / 4.0;
    assert!(mean >= 0.9, "{mean}");
}

#[test]
fn a_graph_is_explained_by_its_planted_edge_at_any_thread_count() {
    let data = marked_pairs(60);
    let network = trained(Recipe::new(Architecture::Sage, &data).with_layers(1), &data, 30);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| network.explain(&data, "7", &quick()).unwrap())
    });
    let ([src, dst], first) = one.edges[0];
    assert_eq!([&one.output, &one.nodes[src].0, &one.nodes[dst].0], ["1", "11", "10"]);
    assert!(first.gradient > 0.0 && first.mask > 0.9 && one.edges.len() == 11, "{one:?}");
    assert_eq!((one.edges, one.columns), (three.edges, three.columns));
}

#[test]
fn the_column_that_decides_is_ranked_first() {
    let values = |second: Vec<f32>| Targets::values(1, second).unwrap();
    let labels = |second: Vec<f32>| Targets::labels(2, second.into_iter().flat_map(|it| [it > 0.0, it < 0.0])).unwrap();
    for data in [unrelated(120, by_sign), unrelated(120, values), unrelated(120, labels)] {
        let network = trained(Recipe::new(Architecture::Mlp, &data), &data, 40);
        let ranked = network.rank_columns(&data).unwrap();
        assert!(ranked[0].0.as_deref() == Some("feature 1") && ranked[0].1 > 0.3 && ranked[1].1 < 0.05, "{ranked:?}");
        assert_eq!(network.explain(&data, "3", &quick()).unwrap().columns[0].0, "feature 1");
        assert_refused(network.rank_columns(&communities(30, 0)), &["new to the model"]);
    }
}

#[test]
fn a_network_is_explained_with_the_labels_and_embeddings_that_it_predicts_with() {
    let mut nodes = nodes_in(&communities(90, 0)).clone();
    nodes.features = table(90, []);
    let data = Dataset::Nodes(nodes);
    for inputs in [vec![], vec![ExtraInput::Labels]] {
        let network =
            trained(Recipe::new(Architecture::Sage, &data).with_layers(1).with_inputs(inputs.clone()), &data, 30);
        for node in [data.split(0).train[1], data.split(0).test[0]] {
            let reasons = network.explain(&data, &node.to_string(), &quick().with_edges(1)).unwrap();
            assert_close(&[vec![reasons.nearby]], &[vec![reasons.prediction]], (&inputs, node));
            assert_eq!(reasons.known_labels.is_some(), !inputs.is_empty());
        }
        assert_refused(network.explain(&data, "90", &quick()), &["id", "90"]);
    }
}

/// Each game's sum of the field `hours` over those who play it.
#[derive(Module, Debug)]
struct Hours {}

impl Model for Hours {
    fn forward(&self, input: &ModelInput) -> embergraph::Result<Tensor<2>> {
        let plays = input.graph.relation("plays")?;
        ops::aggregate_edges(&plays, Reduce::Sum, plays.edata().get::<2>("hours")?)
    }
}

#[test]
fn a_model_keeps_its_relations_and_their_fields_as_edges_go() {
    let builder = Graph::builder().nodes("user", 3).nodes("game", 2).edges(("user", "knows", "user"), [0], [1]);
    let mut graph = builder.edges(("user", "plays", "game"), [0, 1, 2], [0, 1, 1]).build().unwrap();
    graph.edata_of_mut("plays").unwrap().set("hours", table(3, [7.0, 2.0, 5.0])).unwrap();
    let config = quick().with_kind(TargetKind::Values);
    let why = explain(&Hours {}, &ModelInput::new(graph, table(2, [])), Subject::Node(1), &config).unwrap();
    let edges = Vec::from_iter(why.edges.iter().map(|(ends, it)| (*ends, it.gradient)));
    assert_eq!(edges, [([2, 4], 5.0), ([1, 4], 2.0), ([0, 1], 0.0)]);
}
