//! Chooses a network by a race on the validation data.

mod average;
mod candidates;
mod cost;
mod entrant;
mod race;

use std::time::Duration;

use embergraph_data::Dataset;
use embergraph_error::Result;
use embergraph_train::{Event, Metrics, Trained, check_rules, merit};

pub use self::entrant::{Entrant, Fate};
use self::{
    average::averaged,
    race::{Field, Runner},
};
use crate::{
    ExtraInput, Network, Recipe,
    finish::{finished, validate_average},
    job::Job,
};

/// Recipes that race each other on the validation data. Weak ones are dropped early, and the best few are averaged.
///
/// ```
/// use embergraph::{data::Dataset, prelude::*, train::{Auto, Metric}};
///
/// let data = Dataset::Nodes(NodeDataset::karate_club(&Device::flex()));
/// let race = Auto::new(&data)?.with_time(Some(std::time::Duration::from_secs(1))).train(&data, |_, _| {})?;
/// race.trained.model.designs().for_each(|design| println!("{design}"));
/// assert!(race.trained.test.get(Metric::Accuracy) > race.features_alone.and_then(|it| it.get(Metric::Accuracy)));
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// Those of the first [`Recipe`]. Another that does not suit the data is left out, and a loss that is no longer finite
/// is an error only if all have one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Auto {
    /// Up to 64, in the order in which a short time admits them. They have one seed, metric, precision, device and
    /// checkpoint, and all have fan-outs or none.
    pub candidates: Vec<Recipe>,
    /// The most time for all epochs together. It is counted as their estimated work on two cores, and never by a clock,
    /// so a seed gives the same bits on a busy machine. Without it, the field is thinned to fit about 150 seconds or
    /// 300 epochs of the first candidate, whichever is more, and the leader runs to its end.
    pub time: Option<Duration>,
}

/// The outcome of [`Auto::train`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Race {
    /// Its best epoch is the winner's, with the validation metrics of the average.
    pub trained: Trained<Network>,
    /// One for each candidate.
    pub entrants: Vec<Entrant>,
    /// The position of the one that leads the average: the best, unless one that ignores the graph is as good.
    pub winner: usize,
    /// The test metrics of the network that is best on the validation data among those that ignore the graph.
    pub features_alone: Option<Metrics>,
    /// What it spent, as [`Auto::time`] counts it.
    pub work: Duration,
}

impl Auto {
    /// The candidates that suit the kind and the size of `data`, which has targets for nodes, edges or graphs.
    pub fn new(data: &Dataset) -> Result<Self> {
        Ok(Self { candidates: candidates::for_data(data)?, time: None }.with_each(std::convert::identity))
    }

    /// Sets [`Self::time`].
    #[must_use]
    pub fn with_time(self, time: Option<Duration>) -> Self {
        Self { time, ..self }
    }

    /// With `change` applied to each candidate. Of those that are then the same, the first is kept.
    #[must_use]
    pub fn with_each(self, change: impl FnMut(Recipe) -> Recipe) -> Self {
        let mut candidates: Vec<Recipe> = Vec::new();
        for recipe in self.candidates.into_iter().map(change) {
            if !candidates.contains(&recipe) {
                candidates.push(recipe);
            }
        }
        Self { candidates, ..self }
    }

    /// With this seed for all candidates.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        self.with_each(|recipe| Recipe { training: recipe.training.with_seed(seed), ..recipe })
    }

    /// With the candidates that can train on [samples](Recipe::with_fanouts). They are not averaged.
    #[must_use]
    pub fn with_fanouts(mut self, fanouts: impl IntoIterator<Item = usize>) -> Self {
        let fanouts = Vec::from_iter(fanouts);
        self.candidates.retain(|recipe| recipe.architecture.takes_samples() && recipe.training.consistency == 0.0);
        self.with_each(|mut recipe| {
            recipe.inputs.retain(|&input| input == ExtraInput::Labels);
            recipe.with_fanouts(fanouts.clone())
        })
    }

    fn check(&self) -> Result<()> {
        let shared = |it: &Recipe| {
            let place = (it.device.clone(), it.checkpoint.clone(), it.resume);
            (it.training.seed, it.training.metric, it.precision, it.fanouts.is_some(), place)
        };
        let (count, are_alike) =
            (self.candidates.len(), self.candidates.windows(2).all(|pair| shared(&pair[0]) == shared(&pair[1])));
        check_rules(&[
            ("the number of candidates", &count, "from 1 to 64", (1..=64).contains(&count)),
            (
                "a candidate",
                &"unlike the first",
                "alike in seed, metric, precision, device, checkpoint and sampling",
                are_alike,
            ),
            (
                "a candidate",
                &"an ensemble",
                "one network, since a race makes its own average",
                self.candidates.iter().all(|it| it.ensemble == 1),
            ),
            ("the time", &0, "above 0", self.time != Some(Duration::ZERO)),
        ])
    }

    /// Runs the race. `on_event` gets a candidate's position, and what it tells. The test data chooses nothing.
    ///
    /// One seed gives the same network at every thread count, and whether or not the race was stopped and resumed.
    pub fn train(&self, data: &Dataset, mut on_event: impl FnMut(usize, Event)) -> Result<Race> {
        self.check()?;
        let job = Job::new(data, &self.candidates)?;
        let given = (&self.candidates[0].training, job.known.as_ref().ok_or_else(candidates::not_for_links)?);
        let (mut entrants, mut finishers, work) = Field::new(&self.candidates, self.time, &job)?.run(&mut on_event)?;
        finishers.sort_by(|a, b| merit(&b.best).partial_cmp(&merit(&a.best)).expect("losses are finite"));

        let alone = finishers.iter().find(|runner| entrants[runner.place].design.ignores_the_graph());
        let tested = |it: &Runner| finished((it.best.clone(), it.network.clone()), &*it.task, given);
        let features_alone = alone.map(tested).transpose()?.map(|trained| trained.test);

        let (chosen, network) = averaged(&finishers)?;
        chosen.iter().for_each(|runner| entrants[runner.place].fate = Fate::Chosen);
        // The others do not look at the labels that its task shows.
        let takes_labels = |runner: &&&Runner| entrants[runner.place].design.takes(ExtraInput::Labels);
        let (task, mut best) = (&*chosen.iter().find(takes_labels).unwrap_or(&chosen[0]).task, chosen[0].best.clone());
        if chosen.len() > 1 {
            validate_average(&mut best, &network, task)?;
        }
        let mut trained = finished((best, network), task, given)?;
        job.remember_labels(&mut trained.model)?;
        Ok(Race { trained, winner: chosen[0].place, entrants, features_alone, work })
    }
}
