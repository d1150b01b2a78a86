//! Finds columns that alone all but give the label.

use std::{collections::BTreeMap, ops::Range};

use embergraph_data::{Cell, NO_ROW, Targets};
use embergraph_kernels::mixed;
use embergraph_train::roc_auc;
use rayon::prelude::*;

use super::{
    inputs::Feeder,
    paths::spread,
    walk::{Draw, Reached},
};

const TRIED_QUESTIONS: usize = 8192;
/// With fewer questions in a half, or of a class, anything may happen.
const LEAST_ROWS: usize = 10;
/// The share of the labels' variance, and for two classes the ROC AUC, from which a column is suspect.
const EXPLAINED: f64 = 0.9;
const ROC_AUC: f64 = 0.97;
const MOST_CLASSES: usize = 32;
/// The groups of numbers, between those of what is absent and those of texts.
const QUANTILES: Range<u64> = 2..66;

/// A group for each cell: its text, its quantile, or its absence.
fn groups(cells: &[Option<Cell>]) -> Vec<u64> {
    let number = |cell: &Option<Cell>| {
        if let Some(Cell::Number(it)) = *cell { Some(it).filter(|it| !it.is_nan()) } else { None }
    };
    let mut sorted = Vec::from_iter(cells.iter().filter_map(number));
    sorted.sort_unstable_by(f64::total_cmp);
    let bins = (sorted.len() / 12).clamp(4, QUANTILES.count());
    let group = |cell: &Option<Cell>| match (cell, number(cell)) {
        (_, Some(value)) => QUANTILES.start + (sorted.partition_point(|&it| it < value) * bins / sorted.len()) as u64,
        (Some(Cell::Code(code)), _) => QUANTILES.end + u64::from(*code),
        (other, _) => other.is_some().into(),
    };
    cells.iter().map(group).collect()
}

/// For each class whether a question has it, or the quantile of its value.
fn truths(targets: &Targets, questions: &[usize]) -> Vec<Vec<f64>> {
    let mut sorted = Vec::from_iter(questions.iter().filter_map(|&row| Some(targets.row(row)?[0])));
    sorted.sort_unstable_by(f32::total_cmp);
    let truth = |row: usize, class: usize| match targets.row(row) {
        Some(values) => sorted.partition_point(|&it| it < values[0]) as f64 / sorted.len() as f64,
        None => f64::from(targets.class(row) == Some(class)),
    };
    (0..targets.width().min(MOST_CLASSES))
        .map(|class| questions.iter().map(|&row| truth(row, class)).collect())
        .collect()
}

/// In words, how well the groups' means in one half give the truths of the other, if that is too well.
fn suspicion(groups: &[u64], truths: &[Vec<f64>], halves: &[Vec<usize>; 2]) -> Option<String> {
    let (mut errors, mut variance, mut scored) = (0.0, 0.0, Vec::new());
    for truths in truths {
        let (mean, mut sums) = (truths.iter().sum::<f64>() / truths.len() as f64, BTreeMap::<u64, [f64; 2]>::new());
        for &at in &halves[0] {
            let [sum, count] = sums.entry(groups[at]).or_default();
            (*sum, *count) = (*sum + truths[at], *count + 1.0);
        }
        scored.clear();
        for &at in &halves[1] {
            let (own, is_number) = (groups[at], |group: u64| QUANTILES.contains(&group));
            let near = [sums.range(..=own).next_back(), sums.range(own..).next()].into_iter().flatten();
            let near = near.filter(|(group, _)| **group == own || is_number(**group) && is_number(own));
            let guess = near
                .min_by_key(|(group, _)| group.abs_diff(own))
                .map(|it| it.1)
                .map_or(mean, |[sum, count]| sum / count);
            (errors, variance) = (errors + (guess - truths[at]).powi(2), variance + (mean - truths[at]).powi(2));
            scored.push((guess as f32, truths[at] == 1.0));
        }
    }
    let has_both = [true, false].iter().all(|class| scored.iter().filter(|it| it.1 == *class).count() >= LEAST_ROWS);
    match (truths.len(), 1.0 - errors / variance) {
        (2, _) => {
            roc_auc(scored).filter(|&area| has_both && area >= ROC_AUC).map(|area| format!("a ROC AUC of {area:.3}"))
        }
        (_, share) => (share >= EXPLAINED).then(|| format!("{:.0}% of its variance", 100.0 * share)),
    }
}

/// Each column is tried on the first row that each path reaches.
pub(super) fn leaks(feeder: &Feeder, training: &[usize]) -> Vec<String> {
    let (data, questions) = (feeder.walker.data, spread(training, TRIED_QUESTIONS));
    // A row's questions stay together, or else its name would do.
    let half = |half: u64| {
        Vec::from_iter((0..questions.len()).filter(|&at| mixed(data.rows[questions[at]].into()) % 2 == half))
    };
    let (halves, truths) = ([half(0), half(1)], truths(&data.targets, &questions));
    if halves.iter().any(|half| half.len() < 2 * LEAST_ROWS) {
        return Vec::new();
    }
    let of_path = |(reached, &table): (&Reached, &usize)| {
        let (encoder, mut firsts) = (&feeder.encoders[table], vec![NO_ROW; questions.len()]);
        reached.rows.iter().zip(&reached.questions).rev().for_each(|(&row, &question)| firsts[question as usize] = row);
        let of_column = |(column, (name, _)): (usize, (&str, usize))| {
            let is_date = encoder.dates().any(|date| date.0 == column);
            let cell = |(&row, &question): (&u32, &usize)| match (row != NO_ROW)
                .then(|| encoder.cell(column, row as usize))?
            {
                Cell::Number(time) if is_date => {
                    Some(Cell::Number(Some(data.times[question] - time).filter(|&age| age > 0.0).unwrap_or(f64::NAN)))
                }
                other => Some(other),
            };
            let cells = Vec::from_iter(firsts.iter().zip(&questions).map(cell));
            // Else it is the presence of the row that tells.
            let presence = Vec::from_iter(cells.iter().map(|cell| u64::from(cell.is_some())));
            let how = suspicion(&groups(&cells), &truths, &halves).filter(|_| {
                data.database.tables()[table].times.is_none() || suspicion(&presence, &truths, &halves).is_none()
            })?;
            Some((format!("{}.{name}", data.database.tables()[table].name), how))
        };
        Vec::from_iter(encoder.columns().enumerate().filter_map(of_column))
    };
    let reached = feeder.walker.walk(&feeder.plan.steps, &questions, Draw::default());
    let mut found: Vec<_> = reached.par_iter().zip(&feeder.plan.tables).flat_map_iter(of_path).collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found.dedup_by(|a, b| a.0 == b.0);
    let advice = "if it was filled in after the questions' times, it leaks the future, so name it in --ignore";
    found
        .into_iter()
        .map(|(name, how)| {
            format!("the column {name:?} alone predicts the label almost perfectly, with {how}; {advice}")
        })
        .collect()
}
