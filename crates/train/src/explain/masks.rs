//! The descent on GNNExplainer's loss. It lacks the paper's term for entropy, which among few elements holds useless ones
//! at 1.

use embergraph_error::Result;

const STEPS: i32 = 100;
const RATE: f64 = 0.15;
/// What keeping one edge or feature costs.
const SIZE_COST: f64 = 0.02;
/// The share of both moments that a step keeps. The second must forget the noise of the first steps.
const MEMORY: f64 = 0.9;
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
            let (slope, [first, second]) = (slope + SIZE_COST * mask[at] * (1.0 - mask[at]), &mut moments[at]);
            *first += (1.0 - MEMORY) * (slope - *first);
            *second += (1.0 - MEMORY) * (slope * slope - *second);
            logits[at] -= RATE * *first / ((1.0 - MEMORY.powi(step)) * *second + 1e-20).sqrt();
        }
    }
    Ok(logits.into_iter().map(sigmoid).collect())
}
