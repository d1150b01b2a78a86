//! The training report's sections on epochs, confusions, degrees and embeddings.

use std::{cmp::Reverse, collections::BTreeMap};

use embergraph::{
    data::{TargetKind, Targets},
    train::{Embeddings, Epoch, Predictions},
};
use maud::{Markup, html};

use super::{
    chart::{COLOURS, GREY, Series, chart},
    frame::{plot, section},
    projection::project,
};
use crate::text::label;

/// The most points of a scatter plot, and the most classes of the confusion matrix.
const POINTS: usize = 3000;
const CLASSES: usize = 15;

/// Up to `POINTS` positions below `count`, evenly spread.
fn sample(count: usize) -> impl Iterator<Item = usize> + Clone {
    (0..count.min(POINTS)).map(move |at| at * count / count.min(POINTS))
}

pub fn curves(epochs: &[Epoch], best: &Epoch) -> Markup {
    let series = |name: &str, colour: usize, epochs: &[Epoch], value: fn(&Epoch) -> f64| {
        let points = sample(epochs.len()).map(|at| ([epochs[at].number as f64, value(&epochs[at])], None)).collect();
        Series { name: name.into(), colour: COLOURS[colour], is_line: true, points }
    };
    let validation = |value| {
        [series("validation", 1, epochs, value), series("the epoch kept", 2, std::slice::from_ref(best), value)]
    };
    let losses = Vec::from_iter(
        [series("training", 0, epochs, |epoch| epoch.train_loss)].into_iter().chain(validation(|epoch| epoch.val_loss)),
    );
    let metric = label(best.criterion.0);
    html! {
        (plot("Loss", "The training loss is with dropout.", ["epoch", "loss"], &losses))
        (plot(&format!("Validation {metric}"), "It chooses the epoch to keep.", ["epoch", &metric], &validation(|epoch| epoch.criterion.1)))
    }
}

/// Each class's place among the `most` that have the highest counts, where the others share the place after.
fn places(counts: &[usize], most: usize) -> (Vec<usize>, Vec<usize>) {
    let mut kept = Vec::from_iter(0..counts.len());
    kept.sort_by_key(|&class| Reverse(counts[class]));
    kept.truncate(most);
    kept.sort_unstable();
    ((0..counts.len()).map(|class| kept.binary_search(&class).unwrap_or(kept.len())).collect(), kept)
}

fn confusion(pairs: &[[usize; 2]], names: &[String]) -> Markup {
    let mut counts = vec![0; names.len()];
    pairs.iter().for_each(|&[actual, _]| counts[actual] += 1);
    let (place, kept) = places(&counts, CLASSES);
    let names = Vec::from_iter(
        kept.iter().map(|&class| &*names[class]).chain((kept.len() < names.len()).then_some("(all others)")),
    );
    let mut cells = vec![vec![0usize; names.len()]; names.len()];
    pairs.iter().for_each(|&[actual, predicted]| cells[place[actual]][place[predicted]] += 1);
    let table = html! {
        table.numbers #confusion {
            tr { td {} @for name in &names { th title=(name) { (name) } } }
            @for (name, row) in names.iter().zip(&cells) {
                @let all = row.iter().sum::<usize>().max(1) as f64;
                tr {
                    th title=(name) { (name) }
                    @for count in row { td style=(format!("background:rgba(0,114,178,{:.2})", 0.6 * (*count as f64 / all).sqrt())) { (count) } }
                }
            }
        }
    };
    section("Confusion matrix", "The test data. A row is a true class, and a column a predicted one.", table)
}

/// How the test rows' predictions differ from their targets.
pub fn errors(predictions: &Predictions, targets: &Targets) -> Markup {
    let test = predictions.split().map_or(&[][..], |split| &split.test);
    let pairs =
        |row: usize| targets.row(row).into_iter().flatten().copied().zip(predictions.row(row).into_iter().flatten());
    match targets.kind() {
        TargetKind::Class => {
            let pair = |&row: &usize| Some([targets.class(row)?, predictions.class(row)?.0]);
            confusion(&Vec::from_iter(test.iter().filter_map(pair)), predictions.class_names())
        }
        TargetKind::Labels => {
            let answers =
                test.iter().flat_map(|&row| pairs(row)).map(|(has, chance)| [has as usize, usize::from(chance > 0.5)]);
            confusion(&Vec::from_iter(answers), &["lacks a label".into(), "has a label".into()])
        }
        _ => {
            let point = |row: usize| {
                Some((<[f32; 2]>::from(pairs(row).next()?).map(f64::from), Some(predictions.ids().or_number(row))))
            };
            let points = sample(test.len()).filter_map(|at| point(test[at])).collect();
            let series = Series { name: String::new(), colour: COLOURS[0], is_line: false, points };
            plot("Predicted values", "The test data's first target.", ["true", "predicted"], &[series])
        }
    }
}

pub fn degrees(degrees: &[u32]) -> Markup {
    let mut nodes: BTreeMap<u32, u32> = BTreeMap::new();
    degrees.iter().for_each(|&degree| *nodes.entry(degree).or_default() += 1);
    let caption = format!("The edges into each node. Nodes with none: {}.", nodes.remove(&0).unwrap_or(0));
    let point =
        |(degree, count): (u32, u32)| ([degree, count].map(f64::from), Some(format!("degree {degree}: {count}")));
    let series = Series {
        name: String::new(),
        colour: COLOURS[0],
        is_line: false,
        points: nodes.into_iter().map(point).collect(),
    };
    section("Degree distribution", &caption, chart("Degree distribution", ["degree", "nodes"], true, &[series]))
}

pub fn map(embeddings: &Embeddings, targets: Option<&Targets>, classes: &[(String, usize)]) -> Markup {
    let rows = sample(embeddings.rows().len());
    let (place, kept) = places(&Vec::from_iter(classes.iter().map(|(_, count)| *count)), COLOURS.len());
    let named = kept.iter().zip(COLOURS).map(|(&class, colour)| (&*classes[class].0, colour));
    let rest = if classes.is_empty() { ("", COLOURS[0]) } else { ("other or none", GREY) };
    let mut series = Vec::from_iter(named.chain([rest]).map(|(name, colour)| Series {
        name: name.into(),
        colour,
        is_line: false,
        points: vec![],
    }));
    for (row, point) in rows.clone().zip(project(rows.clone().filter_map(|row| embeddings.rows().nth(row)))) {
        let place = targets.and_then(|targets| targets.class(row)).map_or(kept.len(), |class| place[class]);
        series[place].points.push((point, Some(embeddings.ids.or_number(row))));
    }
    let caption = format!(
        "{} of {}, scaled to length 1, by their true class. Point at one for its id.",
        rows.count(),
        embeddings.rows().len()
    );
    plot("Embeddings", &caption, ["first principal component", "second"], &series)
}
