//! Training, explaining and storing the network of a database.

use std::time::Duration;

use embergraph::{
    data::DatabaseFiles,
    train::{DatabaseNetwork, DatabaseRecipe, ExplainConfig, Metric},
};

use super::{ASKED, CUSTOMERS, Shop, bits, quick, weights};
use crate::support::{Random, assert_refused, cpu, devices, is_gpu};

#[test]
fn a_word_three_hops_away_is_learned_and_named_as_the_reason() {
    let data = Shop::new(0).written().files().with_ignored(["price"]).read().unwrap();
    let recipe = DatabaseRecipe::new(&data).with_ensemble(Some(1));
    let trained = recipe.clone().with_training(recipe.training.with_epochs(12)).train(&data, |_| {}).unwrap();
    assert!(trained.test.get(Metric::RocAuc) > Some(0.97), "{:?}", trained.test);
    assert!(trained.model.paths().contains(&"customers ← orders ← items → products".into()));
    assert_eq!(trained.model.rank_columns(&data).unwrap()[0].0, "products.about");

    let question = data.question("7", None).unwrap();
    let reasons = trained.model.explain(&data, question, &ExplainConfig::new()).unwrap();
    assert_eq!((question, &*reasons.nodes[0].0), (8 * ASKED.len() - 1, "customers:7"));
    assert_eq!(reasons.prediction, f64::from(trained.model.predict(&data).unwrap().class(question).unwrap().1));
    let sum: f64 = reasons.columns.iter().map(|(_, it)| it.gradient).sum();
    assert!((sum - (reasons.prediction - reasons.without_columns)).abs() < 0.05, "{reasons:?}");
    // The customer's last order before the question is the seventh or the eighth.
    let first = reasons.edges.iter().map(|(ends, _)| &reasons.nodes[ends[0]].0).find(|name| name.starts_with("orders"));
    assert!(["orders:76", "orders:77"].contains(&&**first.unwrap()), "{first:?}");
}

#[test]
fn earlier_labels_are_inputs_only_with_a_horizon_and_only_once_it_has_passed() {
    let (mut shop, habits) = (Shop::new(0), Random::new(0).ids(CUSTOMERS, 2));
    shop.0.retain(|name, _| ["customers", "questions"].contains(name));
    shop.rows("customers").iter_mut().for_each(|row| row.truncate(2));
    shop.rows("questions")
        .iter_mut()
        .skip(1)
        .for_each(|it| it[2] = (9.5 * habits[it[0].parse::<usize>().unwrap()] as f32).to_string());
    let written = shop.written();
    let error = |files: DatabaseFiles| {
        let data = files.read().unwrap();
        quick(&data, 15).train(&data, |_| {}).unwrap().test.get(Metric::Mae).unwrap()
    };
    let after = |days: u64| written.files().with_horizon(Duration::from_secs(days * 86_400));
    assert!(error(written.files()) > 3.0 && error(after(25)) < 1.0 && error(after(0)) < 1.0);
    assert_refused(after(400).read(), &["questions.csv", "--horizon"]);
    // Questions whose labels reach into the validation are not trained on.
    assert_eq!(
        [25, 40].map(|days| after(days).read().unwrap().split.unwrap().train.len()),
        [3 * CUSTOMERS, 2 * CUSTOMERS]
    );
}

#[test]
fn a_column_that_sums_up_the_future_is_warned_of() {
    let (mut shop, mut random) = (Shop::new(0), Random::new(0));
    let leaks = |files: DatabaseFiles| files.read().and_then(|data| DatabaseRecipe::new(&data).leaks(&data)).unwrap();
    let totals = random.ids(CUSTOMERS, 1000);
    shop.0.insert("summary", vec![vec!["customer_id".into(), "total".into()]]);
    shop.rows("summary").extend((0..CUSTOMERS).map(|id| vec![id.to_string(), totals[id].to_string()]));
    let labels: [fn(usize) -> String; 2] = [|it| (it > 500).to_string(), |it| format!("{it}.5")];
    for label in labels {
        shop.rows("questions").iter_mut().skip(1).for_each(|it| it[2] = label(totals[it[0].parse::<usize>().unwrap()]));
        let written = shop.written();
        assert!(matches!(&leaks(written.files())[..], [only] if only.contains("\"summary.total\"")));
        assert!(leaks(written.files().with_ignored(["summary"])).is_empty());
    }
}

#[test]
fn a_run_that_is_resumed_or_has_one_thread_ends_alike_and_its_file_predicts_alike() {
    let written = Shop::new(2).written();
    let data = written.files().read().unwrap();
    let trained = quick(&data, 2).train(&data, |_| {}).unwrap();
    let kept =
        |epochs: usize| quick(&data, epochs).with_checkpoint(Some(written.0.path().join("run"))).with_resume(true);
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    one_thread.install(|| kept(1).train(&data, |_| {})).unwrap();
    assert_eq!(kept(2).train(&data, |_| {}).unwrap().weights_sha256(), trained.weights_sha256());
    assert_refused(kept(2).train(&Shop::new(3).written().files().read().unwrap(), |_| {}), &["checksum"]);

    let path = written.0.path().join("model");
    trained.model.save(&path).unwrap();
    let expected = bits(&trained.model, &data);
    for device in devices() {
        let loaded = DatabaseNetwork::load(&path, &device).unwrap();
        let found = bits(&loaded, &written.read_for(&loaded));
        let is_near = |(a, b): (&Vec<u32>, &Vec<u32>)| (f32::from_bits(a[0]) - f32::from_bits(b[0])).abs() < 1e-4;
        assert!(if is_gpu(&device) { found.iter().zip(&expected).all(is_near) } else { found == expected });
    }
    let (loaded, mut other) = (DatabaseNetwork::load(&path, &cpu()).unwrap(), Shop::new(2));
    other.0.values_mut().flatten().for_each(|row| row.reverse());
    assert_eq!(bits(&loaded, &other.written().read_for(&loaded)), expected);
    assert_eq!(weights(other.written().files()), weights(written.files()));

    let files = written.files().with_encoding(loaded.encoding().clone());
    assert_refused(files.clone().with_ignored(["amount"]).read(), &["orders", "train again"]);
    assert_refused(files.with_regression(true).read(), &["--regression"]);
    assert_refused(loaded.predict(&written.files().with_ignored(["amount"]).read().unwrap()), &["encoding"]);
    other.0.remove("items");
    assert_refused(other.written().files().with_encoding(loaded.encoding().clone()).read(), &["no table \"items\""]);
}
