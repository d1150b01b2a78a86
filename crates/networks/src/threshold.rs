//! Lowers or raises the bar for a rare class to where the validation data scores best.

use std::sync::Arc;

use embergraph_data::{Metric, Targets};
use embergraph_error::Result;
use embergraph_train::{Answers, TrainConfig, Trained, class_counts, first_highest, measure_rows};

use crate::Network;

/// A class is rare with less than this share of what each would have among equals.
const RARE: f64 = 0.3;
const MOST_CLASSES: usize = 64;
/// With fewer validation rows of a class, its threshold would be noise, so the training rows join them.
const LEAST_ROWS: usize = 3;

/// A network whose logits are adjusted once it is trained.
pub(crate) trait Adjustable {
    /// That by which its data is usually judged.
    fn own_metric(&self) -> Option<Metric>;

    fn calibrate(&mut self, factor: f32);

    fn set_offsets(&mut self, offsets: Vec<f32>);
}

impl Adjustable for Network {
    fn own_metric(&self) -> Option<Metric> {
        self.config.preparation.metric
    }

    fn calibrate(&mut self, factor: f32) {
        self.scale_outputs(factor);
    }

    fn set_offsets(&mut self, offsets: Vec<f32>) {
        Arc::make_mut(&mut self.config).sizes.scale.offsets = offsets;
    }
}

/// The offset for `class` that gives the highest macro F1, and what it gains in the sum of the classes' F1.
fn best_offset(parts: &[Answers], class: usize) -> (f32, f64) {
    let width = parts[0].1.width();
    let ([mut actual, mut predicted, mut right], mut rows) = ([(); 3].map(|()| vec![0; width]), Vec::new());
    let known =
        parts.iter().flat_map(|(logits, targets)| logits.chunks(width).zip((0..).map_while(|row| targets.class(row))));
    for (own, truth) in known {
        let mut others = own.to_vec();
        others[class] = f32::NEG_INFINITY;
        let other = first_highest(&others);
        actual[truth] += 1;
        predicted[other] += 1;
        right[other] += usize::from(truth == other);
        rows.push((own[other] - own[class], other, truth));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut best, mut at_zero) = ((0.0, f64::MIN), 0.0);
    // As the offset grows, one row after another goes over to the class.
    for taken in 0..=rows.len() {
        let f1 = |it: usize| 2.0 * right[it] as f64 / (actual[it] + predicted[it]).max(1) as f64;
        let (score, before) = ((0..width).map(f1).sum::<f64>(), taken.checked_sub(1).map(|before| rows[before].0));
        if before.is_none_or(|margin| margin < 0.0) {
            at_zero = score;
        }
        let Some(&(margin, other, truth)) = rows.get(taken) else { break };
        if let Some(before) = before.filter(|&before| before < margin && score > best.1) {
            best = (before.midpoint(margin), score);
        }
        (predicted[other], predicted[class]) = (predicted[other] - 1, predicted[class] + 1);
        right[other] -= usize::from(truth == other);
        right[class] += usize::from(truth == class);
    }
    (best.0, best.1 - at_zero)
}

fn shift((logits, targets): &mut Answers, class: usize, offset: f32) {
    logits.iter_mut().skip(class).step_by(targets.width()).for_each(|logit| *logit += offset);
}

/// Does nothing without a rare class, or where another metric is wanted. `answers`
/// computes the training, the validation and the test rows.
pub(crate) fn set_thresholds<M: Adjustable>(
    mut trained: Trained<M>,
    (config, training): (&TrainConfig, &Targets),
    answers: impl FnOnce(&M) -> Result<[Answers; 3]>,
) -> Result<Trained<M>> {
    let (counts, metric) = (class_counts(training), config.metric.or(trained.model.own_metric()));
    let is_rare = |&class: &usize| {
        counts[class] > 0 && ((counts[class] * counts.len()) as f64) < RARE * training.num_rows() as f64
    };
    let rare = Vec::from_iter((0..counts.len()).filter(is_rare));
    let wants_accuracy = metric == Some(Metric::Accuracy);
    if rare.is_empty() || counts.len() > MOST_CLASSES || wants_accuracy {
        return Ok(trained);
    }
    if metric.is_none() {
        trained.leading_metric = Metric::MacroF1;
    }
    let (mut parts, mut offsets) = (answers(&trained.model)?, vec![0.0; counts.len()]);
    let validated = class_counts(&parts[1].1);
    for class in rare {
        let tuned_on = if validated[class] < LEAST_ROWS { &parts[..2] } else { &parts[1..2] };
        if let (offset, 0.01..) = best_offset(tuned_on, class) {
            offsets[class] = offset;
            parts.iter_mut().for_each(|part| shift(part, class, offset));
        }
    }
    if offsets.iter().any(|&offset| offset != 0.0) {
        [_, trained.best.validation, trained.test] = parts
            .map(|(logits, targets)| measure_rows(logits.chunks(counts.len()).enumerate(), &targets, counts.len()));
        let (metric, value) = &mut trained.best.criterion;
        *value = trained.best.validation.get(*metric).unwrap_or(*value);
        trained.model.set_offsets(offsets);
    }
    Ok(trained)
}
