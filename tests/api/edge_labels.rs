//! Labels on edges, and the columns of edges as features.

use embergraph::{
    data::{Dataset, Tables},
    nn::Norm,
    prelude::*,
    train::{Architecture, Epoch, Metric, Network, Recipe, Trained},
};

use crate::{support::*, tables::Files};

const EDGES: usize = 600;

/// `label` gets the row, its ends and its amount.
fn payments(label: impl Fn(usize, [usize; 2], usize) -> String) -> String {
    let mut random = Random::new(4);
    let [from, to, amounts] = [40, 40, 100].map(|below| random.ids(EDGES, below));
    let row = |at: usize| {
        format!("n{},n{},{},{}\n", from[at], to[at], amounts[at], label(at, [from[at], to[at]], amounts[at]))
    };
    format!("from,to,amount,flag\n{}", String::from_iter((0..EDGES).map(row)))
}

fn read(text: &str, change: impl Fn(Tables) -> Tables) -> embergraph::Result<Dataset> {
    let files = Files::new();
    change(Tables::new(files.with("e.csv", text)).with_edge_label("flag")).read(&Device::flex())
}

fn train(data: &Dataset, architecture: Architecture, fanouts: Option<[usize; 2]>) -> Trained<Network> {
    let mut recipe = fanouts.into_iter().fold(Recipe::new(architecture, data).with_hidden(16), Recipe::with_fanouts);
    (recipe.training.epochs, recipe.training.learning_rate) = (if fanouts.is_some() { 15 } else { 40 }, 0.02);
    recipe.train(data, |_| {}).unwrap()
}

#[test]
fn a_label_is_learned_from_the_source_s_other_edges_and_from_its_own_columns() {
    let data = read(&payments(|_, [from, _], amount| (from % 2 == 0 && amount > 30).to_string()), |it| it).unwrap();
    let files = Files::new();
    for (architecture, fanouts) in
        [(Architecture::Dirsage, None), (Architecture::Sage, None), (Architecture::Dirsage, Some([20, 2]))]
    {
        let Trained { model, test, .. } = train(&data, architecture, fanouts);
        assert!(test.get(Metric::RocAuc) > Some(0.9), "{architecture:?} with {fanouts:?}: {test:?}");
        model.save(files.with("model", "")).unwrap();
        let predictions = Network::load(files.0.path().join("model"), &cpu()).unwrap().predict(&data).unwrap();
        let again = predictions.metrics(predictions.split().unwrap().test.clone());
        assert_eq!((predictions.num_rows(), again.get(Metric::Accuracy)), (EDGES, test.get(Metric::Accuracy)));
    }
}

#[test]
fn random_labels_score_chance_even_on_the_edges_of_training() {
    let coins = Random::new(9).ids(40 * 40, 2);
    // The edges between two nodes share their label, as in a table that has both directions.
    let data =
        read(&payments(|_, [from, to], _| coins[40 * from.min(to) + from.max(to)].to_string()), |it| it).unwrap();
    for fanouts in [None, Some([20, 2])] {
        let Trained { model, test, .. } = train(&data, Architecture::Dirsage, fanouts);
        for metric in [Metric::RocAuc, Metric::Accuracy] {
            assert!((test.get(metric).unwrap() - 0.5).abs() < 0.13, "{fanouts:?}: {test:?}");
        }
        let own = model.predict(&data).unwrap().metrics(data.split(0).train).get(Metric::RocAuc).unwrap();
        assert!(own < 0.8, "{fanouts:?}: {own}");
    }
}

#[test]
fn a_held_out_label_changes_no_weight_and_no_prediction() {
    let label = |row: usize, [from, _]: [usize; 2]| (from + row / 50) % 2;
    let data = read(&payments(|row, ends, _| label(row, ends).to_string()), |it| it).unwrap();
    let test = data.split(0).test;
    let turned =
        read(&payments(|row, ends, _| (label(row, ends) ^ usize::from(test.contains(&row))).to_string()), |it| it)
            .unwrap();
    for fanouts in [None, Some([5, 2])] {
        let [one, other] = [&data, &turned].map(|data| {
            let mut recipe = fanouts.into_iter().fold(Recipe::new(Architecture::Dirsage, data), Recipe::with_fanouts);
            recipe.training.epochs = 3;
            let (trained, mut csv) = (recipe.train(data, |_| {}).unwrap(), Vec::new());
            trained.model.predict(data).unwrap().write_csv(&mut csv).unwrap();
            (trained.weights_sha256(), String::from_utf8(csv).unwrap())
        });
        assert!(one == other && one.1.starts_with("source,destination,class,probability,"), "{fanouts:?}");
    }
}

#[test]
fn new_edges_below_the_old_get_values() {
    let text = payments(|_, [_, to], _| format!("{}.5", 10 * (to % 2)));
    let data = read(&text, |it| it).unwrap();
    let files = Files::new();
    data.save(files.with("stored", "")).unwrap();
    let stored = Dataset::open(files.0.path().join("stored"), &Device::flex()).unwrap();
    let Trained { model, test, .. } = train(&stored, Architecture::Dirsage, None);
    assert!(test.get(Metric::Mae) < Some(1.5) && model.task() == "edge", "{test:?}");
    let grown =
        Tables::new(files.with("e.csv", text + "new,n7,3,\nn7,n8,3,\n")).with_encoding(model.encoding().clone());
    let predictions = model.predict(&grown.read(&Device::flex()).unwrap()).unwrap();
    let [odd, even] = [EDGES, EDGES + 1].map(|row| predictions.row(row).unwrap()[0]);
    assert!(odd > 7.0 && even < 4.0 && predictions.num_known_labels() == model.num_known_labels(), "{odd} and {even}");
    assert_eq!(model.rank_columns(&data).unwrap()[0].0, None);
    assert_refused(model.predict(&Dataset::Nodes(NodeDataset::karate_club(&Device::flex()))), &["for edges"]);
}

#[test]
fn the_edges_between_two_nodes_stay_in_one_part_or_fold() {
    let data = read(&payments(|row, _, _| ["a", "b", ""][row % 3].into()), |it| it).unwrap();
    let (keys, folds) = (data.keys(), data.clone().with_folds(3, 0).unwrap());
    let pair = |row: &usize| std::collections::BTreeSet::from([0, 1].map(|end| keys[end].1.get(*row)));
    for split in [data.split(0), folds.split(0), folds.split(1)] {
        assert_eq!(split.train.len() + split.val.len() + split.test.len(), 400);
        let training = std::collections::BTreeSet::from_iter(split.train.iter().map(pair));
        assert!(split.val.iter().chain(&split.test).all(|row| row % 3 != 2 && !training.contains(&pair(row))));
    }
    let timed = read(&payments(|row, _, _| (row % 2).to_string()), |it| it.with_time_column("amount")).unwrap();
    assert_eq!((timed.encoding(0).edge_width(), timed.split(0)), (0, timed.split(1)));
}

#[test]
fn a_fault_in_a_column_names_its_file_and_line() {
    let (files, text) = (Files::new(), payments(|row, _, _| (row % 2).to_string()));
    assert_refused(read(&(text.clone() + "a,b,lots,1\n"), |it| it), &["line 602", "\"lots\"", "--ignore"]);
    assert!(read(&(text.clone() + "a,b,lots,1\n"), |it| it.with_ignored(["AMOUNT"])).is_ok());
    let test = files.with("test.csv", "flag,amount,from,to\n1,2,a,b\n0,lots,a,c\n");
    assert_refused(read(&text, |it| it.with_test_edges(&test)), &["test.csv", "line 3", "\"lots\""]);
    assert_refused(read(&text, |it| it.with_edge_label("fraud")), &["no column \"fraud\""]);
    assert_refused(read(&text, |it| it.with_weight("amount")), &["--edge-label", "--weight"]);
    assert_refused(read(&text, |it| it.with_src("flag")), &["both the source and the label"]);
}

#[test]
fn a_node_s_label_is_learned_from_the_columns_of_the_edges_into_it() {
    let (files, mut random) = (Files::new(), Random::new(2));
    let [from, kinds] = [150, 6].map(|below| random.ids(600, below));
    let row = |at: usize| format!("{},{},{}\n", from[at], at / 4, if kinds[at] == 0 { "cash" } else { "card" });
    let label = |node: usize| format!("{node},{},{}\n", node * 7 % 5, kinds[4 * node..][..4].contains(&0));
    let tables = files.tables(
        format!("from,to,how\n{}", String::from_iter((0..600).map(row))),
        format!("id,size,label\n{}", String::from_iter((0..150).map(label))),
    );
    let open = |tables: Tables| tables.read(&Device::flex()).unwrap().undirected().unwrap();
    let (data, without) = (open(tables.clone()), open(tables.clone().with_edge_columns(false)));
    for (architecture, fanouts) in
        [(Architecture::Gcn, None), (Architecture::Appnp, None), (Architecture::Dirsage, Some([20, 20]))]
    {
        let mut recipe =
            fanouts.into_iter().fold(Recipe::new(architecture, &data).with_hidden(8), Recipe::with_fanouts);
        (recipe.training.epochs, recipe.training.learning_rate, recipe.training.patience) = (40, 0.03, None);
        let Trained { model, test, .. } = recipe.train(&data, |_| {}).unwrap();
        assert!(
            architecture == Architecture::Appnp || test.get(Metric::RocAuc) > Some(0.9),
            "{architecture:?}: {test:?}"
        );
        let predictions = model
            .predict(&tables.clone().with_encoding(model.encoding().clone()).read(&Device::flex()).unwrap())
            .unwrap();
        assert_eq!(predictions.metrics(data.split(0).test).get(Metric::Accuracy), test.get(Metric::Accuracy));
        assert_refused(model.predict(&without), &["\"how\"", "--edges"]);
    }
}

#[test]
fn each_device_trains_on_the_features_of_edges_alike() {
    let data = read(&payments(|_, _, amount| (amount > 50).to_string()), |it| it).unwrap();
    let losses = |device: &Device, norm: Norm, loss: fn(&Epoch) -> f64| {
        let mut recipe = Recipe::new(Architecture::Sage, &data).with_hidden(4).with_norm(norm).with_device(device);
        recipe.training.epochs = 2;
        let mut losses = Vec::new();
        recipe.train(&data, |epoch| losses.push(loss(epoch))).unwrap();
        losses
    };
    // A bias before a batch norm has only rounding for a gradient, of which Adam makes whole steps. They cancel in
    // training, and not in validation.
    let curve = |device: &Device| {
        [losses(device, Norm::Batch, |it| it.train_loss), losses(device, Norm::Layer, |it| it.val_loss)]
    };
    devices()
        .filter(|device| *device != cpu())
        .for_each(|device| assert_within(1e-3, &curve(&device), &curve(&cpu()), device));
}
