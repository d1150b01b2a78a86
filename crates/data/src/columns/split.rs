use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use crate::Targets;

/// The ids of nodes, graphs or links in three parts.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// Those to learn from.
    pub train: Vec<usize>,
    /// Those to choose a model on.
    pub val: Vec<usize>,
    /// Those to report on.
    pub test: Vec<usize>,
}

impl Split {
    /// A split from its parts.
    pub fn new(train: Vec<usize>, val: Vec<usize>, test: Vec<usize>) -> Self {
        Self { train, val, test }
    }

    /// Draws a fifth of `ids` for validation and a fifth for the test, both rounded. Each part is sorted.
    pub fn random(ids: impl IntoIterator<Item = usize>, seed: u64) -> Self {
        let mut train: Vec<usize> = ids.into_iter().collect();
        train.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let fifth = (train.len() + 2) / 5;
        let [mut val, mut test] = [(); 2].map(|()| train.split_off(train.len() - fifth));
        [&mut train, &mut val, &mut test].into_iter().for_each(|part| part.sort_unstable());
        Self { train, val, test }
    }

    /// Consecutive seeds take the `given` splits in turn.
    pub(crate) fn among(given: &[Self], seed: u64) -> Option<Self> {
        seed.checked_rem(given.len() as u64).map(|turn| given[turn as usize].clone())
    }

    pub(crate) fn of_rows(given: &[Self], targets: &Targets, seed: u64) -> Self {
        let known = (0..targets.num_rows()).filter(|&row| targets.is_known(row));
        Self::among(given, seed).unwrap_or_else(|| Self::random(known, seed))
    }
}
