//! The sections on the test rows by class, and on the worst of them.

use std::cmp::Reverse;

use embergraph::{
    data::TargetKind,
    train::{Predictions, Tally},
};
use maud::{Markup, html};

use super::{
    chart::{COLOURS, Series},
    frame::{figure, plot, section},
};

const LISTED_CLASSES: usize = 30;
const LISTED_MISTAKES: usize = 15;
const CURVE_POINTS: usize = 300;

fn by_class(names: &[String], tallies: &[(usize, Tally)]) -> Markup {
    let table = html! {
        table.numbers #classes {
            tr { td {} th { "rows" } th { "predicted" } th { "precision" } th { "recall" } }
            @for (class, tally) in tallies.iter().take(LISTED_CLASSES) {
                tr {
                    th title=(names[*class]) { bdi { (names[*class]) } }
                    td { (tally.actual) } td { (tally.predicted) } td { (figure(tally.precision())) } td { (figure(tally.recall())) }
                }
            }
        }
    };
    section("Precision and recall", "The test data by class or label, for up to the 30 commonest.", table)
}

fn curves(predictions: &Predictions, test: &[usize], classes: impl Iterator<Item = usize>) -> Markup {
    let (mut roc, mut precise) = (Vec::new(), Vec::new());
    for (class, colour) in classes.zip(COLOURS) {
        let sweep = predictions.sweep(test, class);
        let Some(all) = sweep.last().filter(|all| (1..all.predicted).contains(&all.actual)) else { continue };
        let some = || sweep.iter().step_by(sweep.len().div_ceil(CURVE_POINTS)).chain([all]);
        let series = |points: Vec<[f64; 2]>| {
            let points = points.into_iter().map(|point| (point, None)).collect();
            Series { name: predictions.class_names()[class].clone(), colour, is_line: true, points }
        };
        let alarms = |it: &Tally| (it.predicted - it.right) as f64 / (all.predicted - all.actual) as f64;
        roc.push(series(
            [[0.0; 2]].into_iter().chain(some().filter_map(|it| Some([alarms(it), it.recall()?]))).collect(),
        ));
        precise.push(series(some().filter_map(|it| Some([it.recall()?, it.precision()?])).collect()));
    }
    let caption = "The test data, for each of up to ten classes or labels against the rest.";
    html! {
        @if !roc.is_empty() {
            (plot("ROC curves", caption, ["false positive rate", "true positive rate"], &roc))
            (plot("Precision-recall curves", caption, ["recall", "precision"], &precise))
        }
    }
}

fn worst(predictions: &Predictions, test: &[usize], kind: TargetKind) -> Markup {
    let (names, mistakes) = (predictions.class_names(), predictions.mistakes(test));
    let header = match kind {
        TargetKind::Class => ["predicted", "probability", "true"],
        TargetKind::Labels => ["label", "probability", "true"],
        _ => ["target", "predicted", "true"],
    };
    let table = html! {
        table #mistakes {
            tr { th { "id" } @for name in header { th { (name) } } }
            @for it in mistakes.iter().take(LISTED_MISTAKES) {
                tr {
                    td { bdi { (predictions.ids().or_number(it.row)) } }
                    td { bdi { (names[it.output]) } }
                    td { (figure(Some(it.predicted.into()))) }
                    td { bdi { @if kind == TargetKind::Class { (names.get(it.truth as usize).map_or("", |name| name)) } @else { (it.truth) } } }
                }
            }
        }
    };
    let caption = "The test rows that are most surely or furthest wrong. Their labels may be worth a second look.";
    section("Worst errors", if mistakes.is_empty() { "No test row is wrong." } else { caption }, table)
}

pub fn all(predictions: &Predictions, kind: TargetKind) -> Markup {
    let test = predictions.split().map_or(&[][..], |split| &split.test);
    let mut tallies = Vec::from_iter(predictions.tallies(test).into_iter().enumerate());
    tallies.sort_by_key(|(_, tally)| Reverse(tally.actual));
    html! {
        @if !tallies.is_empty() {
            (by_class(predictions.class_names(), &tallies))
            (curves(predictions, test, tallies.iter().map(|(class, _)| *class)))
        }
        (worst(predictions, test, kind))
    }
}
