use embergraph::{
    data::Targets,
    prelude::*,
    train::{Metric, Metrics, filtered_rank, roc_auc},
};

use crate::support::*;

#[track_caller]
fn assert_metrics(found: Metrics, expected: &[(Metric, f64)]) {
    assert!(found.iter().map(|entry| entry.0).eq(expected.iter().map(|entry| entry.0)), "{found:?}");
    let [found, expected] =
        [Vec::from_iter(found.iter()), expected.into()].map(|list| list.iter().map(|entry| entry.1).collect());
    assert_within(1e-9, &[found], &[expected], "the metrics");
}

fn measure<const R: usize, const C: usize>(outputs: [[f32; C]; R], targets: Targets) -> Metrics {
    Metrics::of_outputs(Tensor::from_data(outputs, &Device::flex()), &targets).unwrap()
}

#[test]
fn classes_have_accuracy_and_f1_and_two_of_them_an_auc() {
    // The predictions are 0, 0, 3 and 0. Class 2 never occurs, and the last row is unknown.
    let logits = [[1., 0., 0., 0.], [1., 1., 0., 0.], [0., 0., 0., 2.], [5., 0., 0., 0.], [0., 0., 9., 0.]];
    let found = measure(logits, Targets::classes([Some(0), Some(1), Some(3), Some(0), None]));
    assert_metrics(found, &[(Metric::Accuracy, 0.75), (Metric::MacroF1, (0.8 + 0.0 + 1.0) / 3.0)]);
    let found = measure([[0., 1.], [5., 6.], [0., 3.], [2., 0.]], Targets::classes([0, 1, 1, 0]));
    assert_metrics(
        found,
        &[
            (Metric::Accuracy, 0.75),
            (Metric::MacroF1, (2.0 / 3.0 + 0.8) / 2.0),
            (Metric::RocAuc, 0.875),
            (Metric::AveragePrecision, (1.0 + 2.0 / 3.0) / 2.0),
        ],
    );
}

#[test]
fn labels_are_measured_one_by_one_and_values_by_their_errors() {
    let labels = Targets::labels(2, [true, true, false, true, true, true]).unwrap();
    let found = measure([[1., -1.], [0.5, 1.], [-2., 1.]], labels);
    assert_metrics(
        found,
        &[
            (Metric::Accuracy, 0.5),
            (Metric::MacroF1, (0.5 + 0.8) / 2.0),
            (Metric::RocAuc, 0.5),
            (Metric::AveragePrecision, (1.0 + 2.0 / 3.0) / 2.0),
        ],
    );
    let targets = Targets::values(2, [1.0, 2.0, f32::NAN, 0.0, -1.0, 0.0]).unwrap();
    assert_metrics(
        measure([[2., 2.], [9., 9.], [1., -1.]], targets.clone()),
        &[(Metric::Mae, 1.0), (Metric::Rmse, (2.5f64.sqrt() + 0.5f64.sqrt()) / 2.0), (Metric::R2, (-1.5 + 0.5) / 2.0)],
    );
    assert_refused(Metrics::of_outputs(Tensor::ones([3, 1], &cpu()), &targets), &["[3, 1]", "[3, 2]"]);
    assert_refused(Metrics::of_outputs(Tensor::zeros([3, 2], &cpu()) / 0.0, &targets), &["NaN in row 0"]);
    assert_refused(Targets::values(2, [1.0]), &["width"]);
    assert_refused(Targets::values(1, [1.0, f32::INFINITY]), &["row 1"]);
}

#[test]
fn the_auc_is_the_share_of_pairs_in_the_right_order() {
    let mut random = Random::new(0);
    let scored = Vec::from_iter(
        random.ids(200, 12).into_iter().zip(random.ids(200, 3)).map(|(score, kind)| (score as f32, kind == 0)),
    );
    let (positives, negatives): (Vec<(f32, bool)>, Vec<_>) = scored.iter().partition(|entry| entry.1);
    let halves: usize =
        positives.iter().flat_map(|a| negatives.iter().map(|b| usize::from(a.0 > b.0) + usize::from(a.0 >= b.0))).sum();
    assert_eq!(roc_auc(scored), Some(halves as f64 / 2.0 / (positives.len() * negatives.len()) as f64));
    assert_eq!([roc_auc(positives), roc_auc([(f32::NAN, true), (0.0, false)])], [None; 2]);
    assert_eq!(roc_auc([(0.0, true), (-0.0, false)]), Some(0.5));
}

#[test]
fn ranks_are_filtered_and_ties_share_their_mean() {
    let scores = [9.0, 5.0, 5.0, 5.0, 7.0, 1.0];
    assert_eq!(filtered_rank(&scores, 2, []).unwrap(), 4.0);
    assert_eq!(filtered_rank(&scores, 2, [0, 2, 1, 1, 5]).unwrap(), 2.5);
    assert_eq!(filtered_rank(&[0.0; 9], 0, []).unwrap(), 5.0);
    assert_eq!(filtered_rank(&[1.0, f32::NAN, 2.0], 1, []).unwrap(), 3.0);
    assert_refused(filtered_rank(&scores, 6, []), &["answer 6"]);
    let hits = [(Metric::HitsAt(1), 0.25), (Metric::HitsAt(3), 0.5), (Metric::HitsAt(10), 0.75)];
    let mrr = (Metric::Mrr, (1.0 + 0.4 + 0.1 + 0.05) / 4.0);
    assert_metrics(Metrics::of_ranks(&[1.0, 2.5, 10.0, 20.0]), &[&[mrr], &hits[..]].concat());
}
