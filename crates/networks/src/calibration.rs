//! Temperature scaling, after Guo et al., "On Calibration of Modern Neural Networks", 2017.

use embergraph_data::TargetKind;
use embergraph_train::Answers;

/// The logits that are read at most, evenly spread over the rows.
const MOST_LOGITS: usize = 1 << 20;
/// The factor lies between this and its inverse.
const LARGEST_FACTOR: f64 = 32.0;

/// Each choice that a row makes: its logits, and which of them is right.
fn choices((outputs, targets): &Answers) -> Vec<(Vec<f32>, usize)> {
    let rows = outputs.chunks(targets.width()).enumerate().step_by(outputs.len().div_ceil(MOST_LOGITS).max(1));
    let of_row = |(row, logits): (usize, &[f32])| match targets.class(row) {
        Some(class) => vec![(logits.to_vec(), class)],
        None => {
            let known = logits.iter().zip(targets.row(row).unwrap_or_default()).filter(|(_, has)| !has.is_nan());
            known.map(|(&logit, &has)| (vec![0.0, logit], has as usize)).collect()
        }
    };
    rows.flat_map(of_row).collect()
}

/// The factor for the logits under which the rows' targets are likeliest. Values have 1.
///
/// As Platt (1999) does, it doubts each target by one row's worth, so that a few rows without an error do not make the
/// model certain.
pub(crate) fn calibrating_factor(answers: &Answers) -> f32 {
    if answers.1.kind() == TargetKind::Values {
        return 1.0;
    }
    let choices = choices(answers);
    let doubt = 2.0 / (choices.len() + 2) as f64;
    let slope_of = |(logits, right): &(Vec<f32>, usize), factor: f64| {
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let below = || logits.iter().map(|logit| f64::from(logit - highest));
        let (sum, weighted) = below().fold((0.0, 0.0), |(sum, weighted), logit| {
            let share = (factor * logit).exp();
            (sum + share, weighted + share * logit)
        });
        let mean = below().sum::<f64>() / logits.len() as f64;
        weighted / sum - (1.0 - doubt) * f64::from(logits[*right] - highest) - doubt * mean
    };
    // The loss is convex in the factor, so its slope changes sign once.
    let [low, high] = (0..16).fold([LARGEST_FACTOR.recip(), LARGEST_FACTOR], |[low, high]: [f64; 2], _| {
        let middle = (low * high).sqrt();
        if choices.iter().map(|choice| slope_of(choice, middle)).sum::<f64>() > 0.0 {
            [low, middle]
        } else {
            [middle, high]
        }
    });
    (low * high).sqrt() as f32
}

/// The mean cross-entropy once the logits are calibrated, or for values the mean absolute error.
pub(crate) fn calibrated_loss(answers @ (outputs, targets): &Answers) -> f64 {
    let losses = if targets.kind() == TargetKind::Values {
        let cells = (0..targets.num_rows()).filter_map(|row| targets.row(row)).flatten().zip(outputs);
        cells.map(|(truth, output)| f64::from(truth - output).abs()).filter(|error| !error.is_nan()).collect()
    } else {
        let factor = f64::from(calibrating_factor(answers));
        let loss = |(logits, right): (Vec<f32>, usize)| {
            let highest = logits.iter().copied().fold(f32::MIN, f32::max);
            let below = |logit: f32| factor * f64::from(logit - highest);
            logits.iter().map(|&logit| below(logit).exp()).sum::<f64>().ln() - below(logits[right])
        };
        Vec::from_iter(choices(answers).into_iter().map(loss))
    };
    losses.iter().sum::<f64>() / losses.len() as f64
}
