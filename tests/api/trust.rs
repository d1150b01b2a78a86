//! What lets a result be trusted and compared: calibration, folds, intervals and errors.

use embergraph::{
    data::{Dataset, Targets},
    train::{Architecture, Baseline, Metric, Metrics, Recipe},
};

use crate::{
    planted::{by_sign, communities, marked_pairs, table, unrelated},
    support::{Random, assert_refused, assert_within},
};

/// The odds of the second class grow with a feature.
fn noisy(nodes: usize) -> Dataset {
    let drawn = |(value, draw): (f32, usize)| 1000.0 / (1.0 + (-1.5 * value).exp()) - draw as f32;
    unrelated(nodes, |second| by_sign(second.into_iter().zip(Random::new(8).ids(nodes, 1000)).map(drawn).collect()))
}

fn briefly(data: &Dataset) -> embergraph::train::Predictions {
    let mut recipe = Recipe::new(Architecture::Mlp, data).with_layers(1).with_dropout(0.0);
    (recipe.training.epochs, recipe.training.learning_rate) = (4, 1.0);
    recipe.train(data, |_| {}).unwrap().model.predict(data).unwrap()
}

#[test]
fn a_probability_is_as_often_right_as_it_says() {
    let data = noisy(3000);
    let (predictions, test) = (briefly(&data), data.split(0).test);
    let confidence =
        test.iter().map(|&row| f64::from(predictions.class(row).unwrap().1)).sum::<f64>() / test.len() as f64;
    let accuracy = predictions.metrics(test).get(Metric::Accuracy).unwrap();
    assert!(accuracy > 0.75 && (confidence - accuracy).abs() < 0.04, "{confidence} for {accuracy}");

    // Six rows without an error are no proof.
    let few = unrelated(30, by_sign);
    let predictions = briefly(&few);
    let confidence = few.split(0).val.iter().map(|&row| predictions.class(row).unwrap().1).sum::<f32>() / 6.0;
    assert!((0.7..0.95).contains(&confidence), "{confidence}");
}

#[test]
fn tallies_curves_and_mistakes_agree_with_the_metrics() {
    let data = noisy(500);
    let (predictions, test) = (briefly(&data), data.split(0).test);
    let (metrics, tallies) = (predictions.metrics(test.clone()), predictions.tallies(&test));
    let (sweep, mistakes) = (predictions.sweep(&test, 1), predictions.mistakes(&test));
    let f1 = tallies.iter().map(|it| 1.0 / (1.0 / it.precision().unwrap() + 1.0 / it.recall().unwrap())).sum::<f64>();
    let points =
        [[0.0; 2]].into_iter().chain(sweep.iter().map(|it| [(it.predicted - it.right) as f64, it.recall().unwrap()]));
    let area: f64 =
        Vec::from_iter(points).windows(2).map(|it| (it[1][0] - it[0][0]) * (it[0][1] + it[1][1]) / 2.0).sum();
    let found = vec![1.0 - mistakes.len() as f64 / 100.0, f1, area / tallies[0].actual as f64];
    let expected = [Metric::Accuracy, Metric::MacroF1, Metric::RocAuc].map(|metric| metrics.get(metric).unwrap());
    assert_within(1e-9, &[found], &[expected.into()], "the test rows");
    assert!(mistakes.is_sorted_by(|a, b| a.predicted >= b.predicted) && mistakes[0].truth != mistakes[0].output as f32);
}

#[test]
fn each_labelled_row_is_tested_in_one_fold() {
    for (data, rows) in [(communities(99, 0), 99), (marked_pairs(41), 41)] {
        let folded = data.clone().with_folds(4, 6).unwrap();
        let splits = Vec::from_iter((6..10).map(|seed| folded.split(seed)));
        let sorted = |mut rows: Vec<usize>| {
            rows.sort_unstable();
            rows
        };
        assert_eq!(sorted(splits.iter().flat_map(|it| it.test.clone()).collect()), Vec::from_iter(0..rows));
        for split in &splits {
            assert_eq!(sorted([&split.train[..], &split.val, &split.test].concat()), Vec::from_iter(0..rows));
            let firsts =
                |rows: &[usize]| rows.iter().filter(|&&row| data.targets().unwrap().class(row) == Some(0)).count();
            assert!((4 * firsts(&split.test)).abs_diff(firsts(&Vec::from_iter(0..rows))) < 4 && !split.val.is_empty());
        }
        [1, rows + 1].into_iter().for_each(|count| assert_refused(data.clone().with_folds(count, 0), &["folds"]));
    }
    assert_refused(communities(30, 0).into_links().unwrap().with_folds(3, 0), &["links"]);
}

#[test]
fn an_interval_holds_the_score_of_all_rows_nineteen_times_in_twenty() {
    let mut random = Random::new(0);
    let mut scores = |rows: usize, are_values: bool| {
        let truth = random.ids(rows, 3).into_iter().map(|draw| usize::from(draw == 0));
        let noise = random.ids(3 * rows, 1000);
        let truth = Vec::from_iter(truth);
        let guesses = truth
            .iter()
            .zip(noise.chunks(3))
            .map(|(&class, it)| class as f32 + it.iter().sum::<usize>() as f32 / 700.0 - 2.6);
        let (outputs, targets) = match are_values {
            true => (table(rows, guesses), Targets::values(1, truth.iter().map(|&class| class as f32)).unwrap()),
            false => (table(rows, guesses.flat_map(|guess| [0.0, guess])), Targets::classes(truth.clone())),
        };
        (Metrics::of_outputs(outputs, &targets).unwrap(), Baseline::of(&targets))
    };
    for are_values in [false, true] {
        let (all, samples) = (scores(100_000, are_values).0, Vec::from_iter((0..300).map(|_| scores(150, are_values))));
        for (metric, score) in all.iter() {
            let holds = |(own, rows): &&(Metrics, Baseline)| {
                rows.interval(metric, own).is_some_and(|[low, high]| (low..=high).contains(&score))
            };
            let count = samples.iter().filter(holds).count();
            assert!((273..=298).contains(&count), "{metric}: {count} of 300");
        }
    }
}
