//! The descent on GNNExplainer's loss.

use embergraph_error::Result;

const STEPS: i32 = 100;
const RATE: f64 = 0.15;
/// What keeping one edge or feature costs, as in the paper's code.
const SIZE_COST: f64 = 0.005;
/// What a mask pays for the mean entropy of its elements, so that they go to 0 or 1.
const ENTROPY_COST: f64 = 0.1;
const FIRST_LOGIT: f64 = 2.0;

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// `count` numbers from 0 to 1, by Adam. `slopes` gives for such numbers the loss's derivatives in their logits.
pub(super) fn learned(count: usize, mut slopes: impl FnMut(&[f64]) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    let (mut logits, mut moments) = (vec![FIRST_LOGIT; count], vec![[0.0; 2]; count]);
    for step in (1..=STEPS).filter(|_| count > 0) {
        let mask = Vec::from_iter(logits.iter().copied().map(sigmoid));
        for (at, slope) in slopes(&mask)?.into_iter().enumerate() {
            let costs = SIZE_COST - ENTROPY_COST * logits[at] / count as f64;
            let (slope, [first, second]) = (slope + costs * mask[at] * (1.0 - mask[at]), &mut moments[at]);
            (*first, *second) = (0.9 * *first + 0.1 * slope, 0.999 * *second + 0.001 * slope * slope);
            let size = (*second / (1.0 - 0.999_f64.powi(step))).sqrt() + 1e-8;
            logits[at] -= RATE * *first / (1.0 - 0.9_f64.powi(step)) / size;
        }
    }
    Ok(logits.into_iter().map(sigmoid).collect())
}
