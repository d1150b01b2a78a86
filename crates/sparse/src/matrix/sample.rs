//! Drawing entries from rows or columns.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, checked_count, mixed};
use rand::{
    SeedableRng,
    distr::{Distribution, weighted::WeightedIndex},
    rngs::Xoshiro256PlusPlus,
    seq::IndexedRandom,
};
use rayon::prelude::*;

use super::Per;
use crate::{Indices, SparseMatrix, indices::read_list};

/// The settings of [`SparseMatrix::sample`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct SampleOptions {
    fanout: usize,
    seed: u64,
    replace: bool,
    bias: bool,
}

impl SampleOptions {
    /// `fanout` different entries of each row or column, or all where it has fewer. Each is equally likely.
    pub fn new(fanout: usize, seed: u64) -> Self {
        Self { fanout, seed, replace: false, bias: false }
    }

    /// Whether an entry can be drawn again. A row or column with any entry then gives `fanout`.
    pub fn with_replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Whether the chances follow the values, which must be finite and at least 0. A 0 is never drawn.
    pub fn with_bias(self, bias: bool) -> Self {
        Self { bias, ..self }
    }

    fn draw(&self, entries: &[u32], chances: Option<&[f64]>, random: &mut Xoshiro256PlusPlus) -> Vec<u32> {
        const CHECKED: &str = "the chances are finite and above 0";
        let Some(chances) = chances else {
            return match self.replace {
                true => entries.choose_iter(random).into_iter().flatten().take(self.fanout).copied().collect(),
                false => entries.sample(random, self.fanout).copied().collect(),
            };
        };
        // As shares of the largest, they have a finite sum.
        let largest = entries.iter().map(|&entry| chances[entry as usize]).fold(0.0, f64::max);
        let chance = |entry: &u32| chances[*entry as usize] / largest;
        let possible = Vec::from_iter(entries.iter().copied().filter(|entry| chance(entry) > 0.0));
        if self.replace && !possible.is_empty() {
            let index = WeightedIndex::new(possible.iter().map(chance)).expect(CHECKED);
            return index.sample_iter(random).take(self.fanout).map(|at| possible[at]).collect();
        }
        possible.sample_weighted(random, self.fanout.min(possible.len()), chance).expect(CHECKED).copied().collect()
    }
}

impl SparseMatrix {
    /// The matrix of the rows or columns `ids`, in that order, with some of the entries of each. One that is named twice
    /// is drawn twice. The seed alone decides, and gradients reach the drawn values.
    pub fn sample(&self, per: Per, ids: impl Indices, options: SampleOptions) -> Result<Self> {
        let (matrix, line) = self.with_rows_as(per)?;
        let ids = read_list(line, ids, Some(matrix.shape()[0]))?;
        if options.replace {
            checked_count("entries", ids.len().saturating_mul(options.fanout))?;
        }
        let chances: Option<Vec<f64>> = options.bias.then(|| self.dyn_values().into_data().iter().collect());
        if let Some((entry, bad)) =
            chances.iter().flatten().enumerate().find(|(_, it)| !(it.is_finite() && **it >= 0.0))
        {
            return Err(Error::unsuited(
                "a value to draw by",
                format!("{bad} in entry {entry}"),
                "finite and at least 0",
            ));
        }
        let topology = matrix.topology();
        let draw = |(position, &id): (usize, &u32)| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(mixed(options.seed) ^ position as u64);
            let mut drawn =
                options.draw(topology.edges_at(Endpoint::Dst, id as usize), chances.as_deref(), &mut random);
            drawn.sort_unstable();
            drawn
        };
        let drawn: Vec<Vec<u32>> = ids.par_iter().enumerate().map(draw).collect();
        Ok(matrix.of_rows(drawn.iter().map(Vec::as_slice))?.with_rows_as(per)?.0)
    }
}
