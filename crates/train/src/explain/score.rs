//! The one number that is explained.

use embergraph_data::{TargetKind, Targets};

pub(super) enum Score<'s> {
    /// A probability, or a value.
    Of { kind: TargetKind, row: usize, output: usize },
    /// The mean probability of the right answers, or the mean absolute error with a minus sign.
    Right { rows: &'s [usize], targets: &'s Targets },
}

/// The probability or value of `output`. Its derivatives, times `weight`, are added to `slopes`.
fn of_row(kind: TargetKind, (own, output): (&[f32], usize), weight: f64, slopes: &mut [f32]) -> f64 {
    let chosen = f64::from(own[output]);
    match kind {
        TargetKind::Class => {
            let highest = own.iter().copied().fold(f32::MIN, f32::max);
            let shares = Vec::from_iter(own.iter().map(|logit| f64::from(logit - highest).exp()));
            let sum: f64 = shares.iter().sum();
            let chance = shares[output] / sum;
            for (class, (slope, share)) in slopes.iter_mut().zip(shares).enumerate() {
                *slope += (weight * chance * (f64::from(class == output) - share / sum)) as f32;
            }
            chance
        }
        TargetKind::Labels => {
            let chance = 1.0 / (1.0 + (-chosen).exp());
            slopes[output] += (weight * chance * (1.0 - chance)) as f32;
            chance
        }
        _ => {
            slopes[output] += weight as f32;
            chosen
        }
    }
}

impl Score<'_> {
    /// It, and its derivative in each of the outputs, which come row after row.
    pub fn of(&self, outputs: &[f32], width: usize) -> (f64, Vec<f32>) {
        let mut slopes = vec![0.0; outputs.len()];
        let mut add = |kind: TargetKind, [row, output]: [usize; 2], weight: f64| {
            weight
                * of_row(kind, (&outputs[row * width..][..width], output), weight, &mut slopes[row * width..][..width])
        };
        let (rows, targets) = match *self {
            Self::Of { kind, row, output } => return (add(kind, [row, output], 1.0), slopes),
            Self::Right { rows, targets } => (rows, targets),
        };
        let (kind, share, mut sum) = (targets.kind(), (rows.len() as f64).recip(), 0.0);
        for (at, &row) in rows.iter().enumerate() {
            sum += targets.class(at).filter(|&class| class < width).map_or(0.0, |class| add(kind, [row, class], share));
            let cells = targets.row(at).into_iter().flatten().take(width).enumerate();
            for (output, &truth) in cells.filter(|(_, truth)| !truth.is_nan()) {
                let is_too_low =
                    if kind == TargetKind::Labels { truth == 1.0 } else { outputs[row * width + output] < truth };
                let weight = if is_too_low { share } else { -share } / width as f64;
                sum += add(kind, [row, output], weight) - weight * f64::from(truth);
            }
        }
        (sum, slopes)
    }

    /// From a score to what a mask loses by it, and the derivative of that. The score goes from `bare` to `whole`.
    ///
    /// The loss is the distance from `whole`, for a probability in log-odds. The paper's cross-entropy would reward a mask
    /// for making the model surer than it is, and so drop edges that it does rest on.
    pub fn loss(&self, [bare, whole]: [f64; 2]) -> impl Fn(f64) -> [f64; 2] + use<> {
        const LEAST_CHANCE: f64 = 1e-12;
        let is_value = matches!(self, Self::Of { kind: TargetKind::Values, .. });
        let unit = (whole - bare).abs().max(1e-3 * whole.abs()).max(1e-30) / 4.0;
        let placed = move |score: f64| match is_value {
            true => [score / unit, unit.recip()],
            false => {
                let [yes, no] = [score, 1.0 - score].map(|chance| chance + LEAST_CHANCE);
                [(yes / no).ln(), (yes * no).recip()]
            }
        };
        move |score: f64| {
            let [place, slope] = placed(score);
            let distance = place - placed(whole)[0];
            [distance.hypot(1.0), slope * distance / distance.hypot(1.0)]
        }
    }
}
