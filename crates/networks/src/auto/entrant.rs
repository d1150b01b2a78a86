//! A candidate after the race.

use embergraph_train::{Epoch, merit};

use crate::Design;

/// What became of a candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    /// It is in the model.
    Chosen,
    /// It ran until its epochs, its patience or the time ended.
    Finished,
    /// It was stopped, because it was behind.
    Dropped,
    /// Its loss was no longer finite.
    Diverged,
    /// It did not fit the time, the memory or the data.
    LeftOut,
}

/// A candidate, and how far it came.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entrant {
    /// Its settings.
    pub design: Design,
    /// Those that it ran.
    pub epochs: Vec<Epoch>,
    /// How it ended.
    pub fate: Fate,
}

pub(super) fn best_of(epochs: &[Epoch]) -> Option<&Epoch> {
    epochs.iter().reduce(|best, epoch| if merit(epoch) > merit(best) { epoch } else { best })
}

impl Entrant {
    /// The epoch that it would keep.
    pub fn best(&self) -> Option<&Epoch> {
        best_of(&self.epochs)
    }
}
