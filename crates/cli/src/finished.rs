//! One run of `embergraph train` after its end.

use embergraph::train::{Epoch, Fate, Metric, Network, Race, Trained};

use crate::text::{label, rival};

/// The epochs of a run, and its steps since this process started it.
#[derive(Default)]
pub struct History {
    pub epochs: Vec<Epoch>,
    /// Whether a later network has begun.
    pub is_whole: bool,
    pub steps: u64,
    pub steps_per_epoch: usize,
    pub bytes_sent: u64,
}

pub struct Finished<M = Network> {
    pub trained: Trained<M>,
    /// In a race, the epochs are the winner's.
    pub history: History,
    pub race: Option<Race>,
}

pub fn fate_in_words(fate: Fate) -> &'static str {
    match fate {
        Fate::Chosen => "chosen",
        Fate::Finished => "finished",
        Fate::Dropped => "dropped early",
        Fate::Diverged => "diverged",
        _ => "left out",
    }
}

impl<M> Finished<M> {
    pub fn features_alone(&self, metric: Metric) -> Option<f64> {
        self.race.as_ref()?.features_alone.as_ref()?.get(metric)
    }

    /// Half the width of the test score's interval.
    pub fn margin(&self, metric: Metric) -> Option<f64> {
        self.trained.baseline.interval(metric, &self.trained.test).map(|[low, high]| (high - low) / 2.0)
    }

    /// What the graph added in this run, if it was a race.
    pub fn gain_in_words(&self) -> Option<String> {
        let (Trained { test, baseline, leading_metric: metric, .. }, _) = (&self.trained, self.race.as_ref()?);
        let scores = [test.get(*metric)?, baseline.metrics.get(*metric)?];
        Some(gain_in_words(*metric, scores, self.features_alone(*metric), self.margin(*metric)?, rival(baseline)))
    }
}

/// From the scores of the model, of its `rival` and of the features `alone`. A gain within `margin` may be chance.
pub fn gain_in_words(metric: Metric, [own, usual]: [f64; 2], alone: Option<f64>, margin: f64, rival: &str) -> String {
    let (name, over) = (label(metric), |other: f64| if metric.is_error() { other - own } else { own - other });
    let against = |whom: &str, other: f64| match over(other) {
        loss @ ..0.0 => format!("a loss of {:.3} against {whom} ({other:.3})", -loss),
        gain => format!("a gain of {gain:.3} over {whom} ({other:.3})"),
    };
    let beyond = against(&format!("always giving {rival}"), usual);
    match alone {
        None => format!("no network ran on features alone; the test {name} of {own:.3} is {beyond}"),
        Some(alone) => {
            let verdict =
                if over(alone) > margin { "the graph helps" } else { "the graph adds nothing that the test can show" };
            format!("{verdict}: the test {name} of {own:.3} is {}, and {beyond}", against("the features alone", alone))
        }
    }
}
