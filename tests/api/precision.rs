//! Networks that compute in less than f32, and that predict in batches.

use embergraph::{
    data::{Dataset, Targets},
    prelude::*,
    train::*,
};

use crate::support::*;

/// Nodes whose class follows from two of their features, and directed edges with weights.
fn data(nodes: usize) -> Dataset {
    let mut random = Random::new(0);
    let (mut graph, features) = (random.graph(nodes, 3 * nodes, 0), random.tensor([nodes, 6]));
    graph.edata_mut().set(NodeDataset::WEIGHT, random.tensor([3 * nodes]).abs()).unwrap();
    let classes = Targets::classes(values(features.clone()).chunks(6).map(|row| usize::from(row[0] > row[1])));
    Dataset::Nodes(NodeDataset::new(graph, features, classes)).undirected().unwrap()
}

fn recipe(architecture: Architecture, data: &Dataset, epochs: usize) -> Recipe {
    let recipe = Recipe::new(architecture, data).with_hidden(16);
    let training = recipe.training.clone().with_epochs(epochs);
    recipe.with_training(training)
}

#[test]
fn each_network_learns_in_bf16_as_in_f32_and_predicts_as_it_was_tested() {
    let (data, folder) = (data(200), tempfile::tempdir().unwrap());
    let (first, later) = Architecture::ALL.split_at(Architecture::Mlp as usize + 1);
    for &kind in later.iter().filter(|kind| !kind.is_linear()) {
        assert_refused(
            recipe(kind, &data, 1).with_precision(Precision::Bf16).train(&data, |_| {}),
            &["bf16", kind.name()],
        );
    }
    let plain = first.iter().flat_map(|&kind| [(kind, false, false), (kind, kind.takes_samples(), false)]);
    let in_blocks = [Architecture::Gcn, Architecture::Dirsage].map(|kind| [(kind, false, true), (kind, true, true)]);
    for (architecture, is_sampled, has_blocks) in plain.chain(in_blocks.into_iter().flatten()) {
        let [(full, _), (narrow, trained)] = [Precision::F32, Precision::Bf16].map(|precision| {
            let (mut recipe, mut losses) = (recipe(architecture, &data, 4).with_precision(precision), Vec::new());
            recipe.fanouts = is_sampled.then(|| vec![3, 3]);
            if has_blocks {
                recipe =
                    recipe.with_residual(true).with_norm(if is_sampled { nn::Norm::Layer } else { nn::Norm::Batch });
            }
            let trained = recipe.train(&data, |epoch| losses.push(epoch.train_loss)).unwrap();
            ([losses], trained)
        });
        assert_within(1e-2, &narrow, &full, (architecture, is_sampled));
        assert_ne!(narrow, full, "{architecture:?}");

        trained.model.save(folder.path().join("model")).unwrap();
        let loaded = Network::load(folder.path().join("model"), &Device::flex()).unwrap();
        assert!(parameters(&loaded).iter().all(|weights| weights.dtype() == burn::tensor::DType::F32));
        let predictions = loaded.predict(&data).unwrap();
        assert_eq!(predictions.metrics(predictions.split().unwrap().test.clone()), trained.test, "{architecture:?}");
        assert_eq!(loaded.embed(&data).unwrap().rows().next().unwrap().len(), 16);
    }
}

#[test]
fn a_precision_is_obeyed_or_refused() {
    let (data, folder) = (data(50), tempfile::tempdir().unwrap());
    let recipe = recipe(Architecture::Gcn, &data, 1).with_checkpoint(Some(folder.path().into())).with_resume(true);
    assert_refused(recipe.clone().with_precision(Precision::Tf32).train(&data, |_| {}), &["precision", "tf32", "cuda"]);
    recipe.clone().with_precision("BF16".parse().unwrap()).train(&data, |_| {}).unwrap();
    assert_refused(recipe.train(&data, |_| {}), &["precision", "Bf16"]);
    assert_refused("f8".parse::<Precision>(), &["f8", "bf16"]);
}

#[test]
fn appnp_on_a_large_graph_predicts_in_batches_what_it_would_at_once() {
    let (few, many) = (data(50), data(8200));
    let network = recipe(Architecture::Appnp, &few, 1).with_hidden(8192).train(&few, |_| {}).unwrap().model;
    let Dataset::Nodes(nodes) = &many else { unreachable!() };
    let at_once = burn::tensor::activation::softmax(network.forward(&ModelInput::of_nodes(nodes).unwrap()).unwrap(), 1);
    let in_batches = network.predict(&many).unwrap();
    let probabilities = (0..8200).flat_map(|row| in_batches.row(row).unwrap()).map(f64::from).collect();
    assert_close(&[probabilities], &[values(at_once)], "appnp");
}
