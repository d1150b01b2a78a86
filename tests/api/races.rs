//! The race that chooses a network.

use std::time::Duration;

use embergraph::{
    data::{Dataset, Targets},
    prelude::*,
    train::{Architecture, Auto, EarlierRun, Event, ExtraInput, Fate, Metric, Network, Race, Recipe},
};

use crate::{
    planted::{by_sign, communities, marked_pairs, nodes_in, unrelated},
    support::{assert_refused, assert_within, cpu, devices},
};

/// The usual first three, and two more.
fn short(data: &Dataset, epochs: usize) -> Auto {
    let mut auto = Auto::new(data).unwrap().with_each(|recipe| {
        let training = recipe.training.clone().with_epochs(epochs).with_learning_rate(0.03);
        recipe.with_hidden(8).with_training(training)
    });
    auto.candidates.truncate(5);
    auto
}

fn raced(auto: &Auto, data: &Dataset) -> Race {
    auto.train(data, |_, _| {}).unwrap()
}

fn accuracies(race: &Race) -> [f64; 2] {
    [&race.trained.test, race.features_alone.as_ref().unwrap()].map(|metrics| metrics.get(Metric::Accuracy).unwrap())
}

#[test]
fn the_graph_is_used_where_it_tells_and_not_where_it_is_noise() {
    let data = communities(240, 0);
    let race = raced(&short(&data, 60), &data);
    let [own, alone] = accuracies(&race);
    assert!(own > 0.9 && alone < 0.5, "{own} and {alone}");
    assert!(race.entrants[race.winner].design.inputs.contains(&ExtraInput::Labels));
    let dropped = Vec::from_iter(race.entrants.iter().filter(|entrant| entrant.fate == Fate::Dropped));
    assert!(!dropped.is_empty() && dropped.iter().all(|it| it.epochs.len() == 50 && !it.design.ignores_the_graph()));

    let data = unrelated(240, by_sign);
    let race = raced(&short(&data, 30), &data);
    assert_eq!(accuracies(&race), [1.0; 2]);
    assert!(race.trained.model.designs().all(|design| design.ignores_the_graph()));
}

#[test]
fn the_test_rows_choose_nothing() {
    let data = communities(120, 1);
    let (mut spoiled, split) = (nodes_in(&data).clone(), data.split(0));
    spoiled.targets = Targets::classes((0..120).map(|node| (node + usize::from(split.test.contains(&node))) % 3));
    let spoiled = Dataset::Nodes(spoiled);
    let [first, second] = [&data, &spoiled].map(|data| raced(&short(data, 12), data).trained);
    assert_eq!(first.weights_sha256(), second.weights_sha256());
    assert!(first.model.designs().eq(second.model.designs()) && first.test != second.test);
}

#[test]
fn an_average_predicts_from_its_file_as_it_was_tested() {
    let folder = tempfile::tempdir().unwrap();
    let values = |second: Vec<f32>| Targets::values(1, second).unwrap();
    let labels = |second: Vec<f32>| Targets::labels(2, second.into_iter().flat_map(|it| [it > 0.0, it > 1.0])).unwrap();
    for data in [communities(90, 2), marked_pairs(40), unrelated(90, values), unrelated(90, labels)] {
        let mut auto = short(&data, 4);
        // Near twins cannot be told apart, and so are averaged.
        auto.candidates = [0.03, 0.0301, 0.0302]
            .map(|rate| {
                let recipe = auto.candidates[2].clone();
                recipe.clone().with_training(recipe.training.with_learning_rate(rate))
            })
            .into();
        let trained = raced(&auto, &data).trained;
        assert_eq!(trained.model.designs().count(), 3);
        trained.model.save(folder.path().join("model")).unwrap();
        let loaded = Network::load(folder.path().join("model"), &Device::flex()).unwrap();
        let (predictions, split) = (loaded.predict(&data).unwrap(), data.split(0));
        assert!(loaded.designs().eq(trained.model.designs()));
        assert_eq!(predictions.metrics(split.test), trained.test);
        assert_eq!(loaded.embed(&data).unwrap().width, 8);
    }
}

#[test]
fn a_time_is_work_and_so_gives_the_same_bits() {
    let (data, time) = (communities(90, 3), Duration::from_millis(40));
    let auto = Auto::new(&data).unwrap().with_time(Some(time));
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| raced(&auto, &data))
    });
    assert_eq!(one.trained.weights_sha256(), three.trained.weights_sha256());
    assert!((time / 2..=time).contains(&one.work), "{:?}", one.work);
    assert!(one.features_alone.is_some() && one.entrants.iter().any(|entrant| entrant.fate == Fate::LeftOut));
    let least = raced(&auto.with_time(Some(Duration::from_nanos(1))), &data);
    assert_eq!(least.entrants.iter().map(|entrant| entrant.epochs.len()).sum::<usize>(), 2);
}

#[test]
fn a_race_that_is_stopped_goes_on_to_the_same_end() {
    let (data, folder) = (communities(90, 4), tempfile::tempdir().unwrap());
    let kept =
        |epochs| short(&data, epochs).with_each(|it| it.with_checkpoint(Some(folder.path().into())).with_resume(true));
    let mut told = 0;
    let stop = |_, event: Event| {
        told += usize::from(matches!(event, Event::Epoch(_)));
        assert!(told < 140, "stopped on purpose");
    };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| kept(55).train(&data, stop))).is_err());
    assert!(EarlierRun::find(folder.path(), 0).unwrap().unwrap().is_race);
    let ending = |race: Race| {
        (race.trained.weights_sha256(), Vec::from_iter(race.entrants.iter().map(|it| (it.fate, it.epochs.len()))))
    };
    let whole = ending(raced(&short(&data, 55), &data));
    // The second time, all have ended already.
    (0..2).for_each(|_| assert_eq!(ending(raced(&kept(55), &data)), whole));
    assert_refused(kept(55).with_time(Some(Duration::from_secs(1))).train(&data, |_, _| {}), &["race"]);
}

#[test]
fn a_race_on_samples_keeps_one_network() {
    let data = unrelated(120, by_sign);
    let race = raced(
        &short(&data, 8).with_fanouts([3, 3]).with_each(|mut recipe| {
            recipe.training.epochs = 8;
            recipe
        }),
        &data,
    );
    assert_eq!(race.trained.model.designs().count(), 1);
    assert!(
        race.entrants.iter().all(|it| it.design.fanouts.is_some() && it.design.architecture != Architecture::Appnp)
    );
    assert!(accuracies(&race)[0] > 0.9);
}

#[test]
fn a_race_on_samples_leaves_out_the_losses_that_need_the_whole_graph() {
    let data = Dataset::Nodes(NodeDataset::karate_club(&Device::flex()));
    let all = Auto::new(&data).unwrap();
    assert!(all.candidates.iter().any(|recipe| recipe.training.consistency > 0.0));
    let briefly = |recipe: Recipe| recipe.clone().with_hidden(8).with_training(recipe.training.with_epochs(1));
    let race = raced(&all.with_fanouts([2, 2]).with_each(briefly), &data);
    assert!(race.entrants.iter().all(|entrant| entrant.epochs.len() == 1));
}

#[test]
fn a_bad_candidate_ends_the_race_only_if_it_is_the_first_or_the_last() {
    let data = communities(60, 5);
    let diverging = |recipe: Recipe| recipe.clone().with_training(recipe.training.with_learning_rate(1e30));
    let mut auto = short(&data, 3);
    auto.candidates[1] = diverging(auto.candidates[1].clone());
    auto.candidates[2].layers = 0;
    let race = raced(&auto, &data);
    assert_eq!([race.entrants[1].fate, race.entrants[2].fate], [Fate::Diverged, Fate::LeftOut]);
    assert_refused(auto.clone().with_each(diverging).train(&data, |_, _| {}), &["learning rate"]);
    assert_refused(auto.clone().with_each(|recipe| recipe.with_hidden(0)).train(&data, |_, _| {}), &["hidden"]);
    auto.candidates[1].training.seed = 1;
    assert_refused(auto.train(&data, |_, _| {}), &["seed"]);
    assert_refused(Auto::new(&data.into_links().unwrap()), &["auto", "links"]);
}

#[test]
fn each_device_trains_on_sparse_features_and_extra_inputs_as_the_processor_does() {
    let mut nodes = nodes_in(&communities(30, 6)).clone();
    nodes.sparse_features = Some(SparseMatrix::identity(30, &Device::flex()).unwrap());
    let data = Dataset::Nodes(nodes);
    let outcome = |device: Device| {
        let mut auto = short(&data, 2).with_each(|recipe| recipe.with_dropout(0.0).with_layers(1).with_device(&device));
        auto.candidates.truncate(3);
        auto.candidates[0].training.consistency = 1.0;
        let race = raced(&auto, &data);
        let losses = race.entrants.iter().flat_map(|it| &it.epochs).flat_map(|it| [it.train_loss, it.val_loss]);
        let predictions = race.trained.model.predict(&data).unwrap();
        [losses.collect(), (0..30).flat_map(|row| predictions.row(row).unwrap()).map(f64::from).collect()]
    };
    let expected = outcome(cpu());
    devices().for_each(|device| assert_within(1e-3, &outcome(device.clone()), &expected, device));
}
