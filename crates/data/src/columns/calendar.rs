//! Where in the year, the week and the day a time lies.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::rows::dates::DAY;

/// With fewer times, a place in the calendar would only tell them apart.
const LEAST_TIMES: usize = 20;

/// A period of the calendar, which gives two features.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names tell")]
pub enum Cycle {
    Year,
    Week,
    Day,
}

impl Cycle {
    /// Those that `times` go through at least once, and not always at the same point.
    pub fn all_of(times: &[f64]) -> Vec<Self> {
        let span = times.iter().copied().fold(f64::MIN, f64::max) - times.iter().copied().fold(f64::MAX, f64::min);
        let tells = |cycle: &Self| {
            span >= cycle.seconds() && times.iter().any(|time| (time - times[0]) % cycle.seconds() != 0.0)
        };
        [Self::Year, Self::Week, Self::Day].into_iter().filter(|it| times.len() >= LEAST_TIMES && tells(it)).collect()
    }

    fn seconds(self) -> f64 {
        DAY * [365.2425, 7.0, 1.0][self as usize]
    }

    /// The point on a circle.
    pub fn features(self, time: f64) -> [f32; 2] {
        ((TAU * (time / self.seconds()).rem_euclid(1.0)) as f32).sin_cos().into()
    }
}
