//! What a network gets besides its features as they are.

use embergraph::{
    data::{Dataset, Targets},
    nn::Norm,
    prelude::*,
    train::{Architecture, ExtraInput, Metric, Network, Recipe, Trained},
};

use crate::{
    forged::{opened, sealed},
    planted::{by_sign, communities, houses, marked_pairs, nodes_in, table, unrelated},
    support::{Random, assert_close, assert_refused, values},
};

fn recipe(architecture: Architecture, data: &Dataset, input: ExtraInput, epochs: usize) -> Recipe {
    let mut recipe = Recipe::new(architecture, data).with_hidden(8).with_dropout(0.0).with_inputs([input]);
    (recipe.training.epochs, recipe.training.learning_rate, recipe.training.patience) = (epochs, 0.05, None);
    recipe.with_residual(true).with_norm(Norm::Layer)
}

fn train(architecture: Architecture, data: &Dataset, input: ExtraInput) -> Trained<Network> {
    recipe(architecture, data, input, 50).train(data, |_| {}).unwrap()
}

fn changed(data: &Dataset, change: impl FnOnce(&mut NodeDataset)) -> Dataset {
    let mut nodes = nodes_in(data).clone();
    change(&mut nodes);
    Dataset::Nodes(nodes)
}

fn probabilities(network: &Network, data: &Dataset) -> Vec<Vec<f64>> {
    let predictions = network.predict(data).unwrap();
    (0..predictions.num_rows()).map(|row| predictions.row(row).unwrap().into_iter().map(f64::from).collect()).collect()
}

#[test]
fn bins_take_a_number_of_any_scale_apart() {
    let waves = |second: Vec<f32>| by_sign(second.into_iter().map(|value| (7.0 * value).sin()).collect());
    let data = changed(&unrelated(600, waves), |nodes| nodes.features = (nodes.features.clone() * 12.0).exp());
    let accuracy = train(Architecture::Mlp, &data, ExtraInput::Bins).test.get(Metric::Accuracy).unwrap();
    assert!(accuracy > 0.9, "{accuracy}");
}

#[test]
fn degrees_stand_in_for_features_and_need_no_embeddings() {
    let bare = |data: Dataset| changed(&data, |nodes| nodes.features = table(nodes.graph.num_nodes(), []));
    let (network, larger) = (train(Architecture::Sage, &bare(houses(20)), ExtraInput::Degrees).model, bare(houses(30)));
    let accuracy = network.predict(&larger).unwrap().metrics(0..210).get(Metric::Accuracy).unwrap();
    assert!(accuracy > 0.9, "{accuracy}");
}

#[test]
fn no_row_is_scored_with_its_own_label() {
    // With loops and two hops, a label has every way back to its node, and nothing else tells it.
    let data = changed(&communities(600, 0), |nodes| {
        nodes.targets = Targets::classes(Random::new(9).ids(600, 2));
        nodes.features = table(600, [1.0; 600]);
        nodes.graph = nodes.graph.add_self_loops().unwrap();
    });
    let mut losses = Vec::new();
    let trained =
        recipe(Architecture::Sage, &data, ExtraInput::Labels, 40).train(&data, |it| losses.push(it.train_loss));
    assert!(losses.iter().all(|&loss| loss > 0.6), "{losses:?}");
    let accuracy = trained.unwrap().model.predict(&data).unwrap().metrics(0..600).get(Metric::Accuracy).unwrap();
    assert!(accuracy < 0.6, "{accuracy}");
}

#[test]
fn a_stored_label_changes_its_neighbours_and_never_its_own_node() {
    let (data, folder) = (communities(90, 1), tempfile::tempdir().unwrap());
    let (path, first) = (folder.path().join("model"), data.split(0).train[0]);
    train(Architecture::Sage, &data, ExtraInput::Labels).model.save(&path).unwrap();
    let before = probabilities(&Network::load(&path, &Device::flex()).unwrap(), &data);
    let file = std::fs::read(&path).unwrap();
    let (header, bytes) = opened(&file).unwrap();
    let (mut bytes, start) = (bytes.to_vec(), header["known.labels"]["data_offsets"][0].as_u64().unwrap() as usize);
    bytes[start..start + 12].rotate_left(4);
    std::fs::write(&path, sealed(header, &bytes).unwrap()).unwrap();
    let after = probabilities(&Network::load(&path, &Device::flex()).unwrap(), &data);
    assert!(before[first] == after[first] && before != after);
}

#[test]
fn labels_are_used_on_their_own_graph_alone() {
    let data = communities(150, 2);
    let (trained, noise) = (train(Architecture::Sage, &data, ExtraInput::Labels), Random::new(7).tensor([150, 3]));
    assert!(trained.test.get(Metric::Accuracy) > Some(0.9));
    let found = |data: &Dataset| trained.model.predict(data).unwrap().num_known_labels();
    let unlabelled = changed(&data, |nodes| nodes.targets = Targets::classes([None; 150]));
    assert_eq!(probabilities(&trained.model, &unlabelled), probabilities(&trained.model, &data));
    let later = changed(&data, |nodes| {
        nodes.features = nodes.features.clone() + noise.clone() * 0.2;
        nodes.graph.add_edges(0..40, 100..140).unwrap();
    });
    assert_eq!([found(&unlabelled), found(&later), trained.model.num_known_labels()], [90; 3]);
    let other_features = changed(&data, |nodes| nodes.features = noise.clone());
    let other_edges = changed(&data, |nodes| nodes.graph = nodes_in(&communities(150, 3)).graph.clone());
    assert_eq!([found(&other_features), found(&other_edges)], [0; 2]);
}

#[test]
fn an_input_is_obeyed_or_refused() {
    let (data, graphs) = (communities(30, 0), marked_pairs(10));
    let refused = |recipe: Recipe, data: &Dataset, word: &str| assert_refused(recipe.train(data, |_| {}), &[word]);
    refused(recipe(Architecture::Sage, &data, ExtraInput::Degrees, 1).with_fanouts([2, 2]), &data, "fan-outs");
    refused(recipe(Architecture::Gin, &graphs, ExtraInput::Labels, 1), &graphs, "labels");
    let wide = changed(&data, |nodes| nodes.features = Random::new(0).tensor([30, 129]));
    refused(recipe(Architecture::Mlp, &wide, ExtraInput::Bins, 1), &wide, "128");
}

#[test]
fn sparse_features_train_as_dense_ones_do() {
    let data = communities(60, 0);
    let cells = Random::new(4).ids(60 * 200, 40).into_iter().map(|draw| f32::from(draw == 0));
    let dense = changed(&data, |nodes| (nodes.features, nodes.bag_of_words) = (table(60, cells), true));
    let sparse = changed(&dense, |nodes| {
        nodes.sparse_features = Some(SparseMatrix::from_dense(nodes.features.clone().narrow(1, 0, 190)).unwrap());
        nodes.features = nodes.features.clone().narrow(1, 190, 10);
    });
    assert_eq!(
        values(nodes_in(&sparse.clone().dense().unwrap()).features.clone()),
        values(nodes_in(&dense).features.clone())
    );
    for architecture in [Architecture::Gcn, Architecture::Gin, Architecture::Mlp] {
        for (residual, fanouts) in [(false, None), (true, None), (false, Some(vec![2, 2])), (true, Some(vec![2, 2]))] {
            let mut recipe = Recipe::new(architecture, &dense).with_hidden(4).with_dropout(0.0).with_residual(residual);
            (recipe.training.epochs, recipe.fanouts) = (2, fanouts);
            let [of_dense, of_sparse] = [&dense, &sparse].map(|data| recipe.train(data, |_| {}).unwrap());
            let losses = [&of_dense, &of_sparse].map(|trained| vec![trained.best.train_loss]);
            assert_close(&losses[..1], &losses[1..], &recipe);
            assert_close(&probabilities(&of_sparse.model, &dense), &probabilities(&of_sparse.model, &sparse), &recipe);
        }
    }
}
