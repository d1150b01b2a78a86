//! Piecewise-linear bins, after Gorishniy, Rubachev and Babenko, "On Embeddings for Numerical Features", 2022.

use burn::tensor::{Tensor, TensorData};
use embergraph_error::Result;
use embergraph_kernels::ops;
use embergraph_train::{ModelInput, rows_of, to_host};
use serde::{Deserialize, Serialize};

const MOST_BINS: usize = 16;
pub(crate) const MOST_FEATURES: usize = 128;
const SAMPLED_ROWS: usize = 1 << 16;

/// For each bin, its feature and its two ends.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Bins(Vec<(usize, [f32; 2])>);

impl Bins {
    /// None for no features, or too many.
    pub fn of(input: &ModelInput) -> Result<Self> {
        let (rows, width) = (input.features.dims()[0], input.num_features());
        if rows == 0 || !(1..=MOST_FEATURES).contains(&width) {
            return Ok(Self::default());
        }
        let chosen = Vec::from_iter((0..rows).step_by(rows.div_ceil(SAMPLED_ROWS)));
        let sample = to_host(match &input.sparse_features {
            Some(matrix) => matrix.select_rows(&chosen)?.to_dense()?,
            None => rows_of(&input.features, chosen)?,
        });
        let of_feature = |feature: usize| {
            let mut sorted = Vec::from_iter(sample.iter().copied().skip(feature).step_by(width));
            sorted.sort_unstable_by(f32::total_cmp);
            let mut ends = Vec::from_iter((0..=MOST_BINS).map(|bin| sorted[bin * (sorted.len() - 1) / MOST_BINS]));
            // In a narrower bin, rounding would decide the place.
            ends.dedup_by(|high, low| *high - *low <= 1e-5 * high.abs().max(low.abs()).max(1e-25));
            Vec::from_iter(ends.windows(2).map(|ends| (feature, [ends[0], ends[1]])))
        };
        Ok(Self((0..width).flat_map(of_feature).collect()))
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// Whether some feature has more than a few values.
    pub fn cut_numbers(&self) -> bool {
        self.0.chunk_by(|a, b| a.0 == b.0).any(|bins| bins.len() >= MOST_BINS / 4)
    }

    pub fn fit_features(&self, features: usize) -> bool {
        features <= MOST_FEATURES
            && (1..=features * MOST_BINS).contains(&self.width())
            && self.0.iter().all(|(feature, [low, high])| *feature < features && low < high)
    }

    /// For each bin: -1 below it, 1 above it, and a straight line between.
    pub fn apply(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        let ([rows, features], width, options) = (x.dims(), self.width(), (&x.device(), x.dtype()));
        let (mut slopes, mut starts) = (vec![0.0; features * width], Vec::new());
        for (bin, &(feature, [low, high])) in self.0.iter().enumerate() {
            slopes[feature * width + bin] = 2.0 / (high - low);
            starts.push(-(high + low) / (high - low));
        }
        let slopes = Tensor::from_data(TensorData::new(slopes, [features, width]), options);
        let starts = Tensor::from_data(TensorData::new(starts, [width]), options);
        let lines = ops::linear(x.into(), slopes, Some(starts), None)?;
        Ok(if rows == 0 { lines } else { lines.clamp(-1.0, 1.0) })
    }
}
