//! The rounds of a race. Each has as many epochs as all before it, and a smaller field.
//!
//! All is decided from the epochs up to the end of the round, since a resumed candidate may be further.

use std::time::Duration;

use embergraph_error::{Error, Result};
use embergraph_train::{Baseline, Epoch, Event, Run, merit};

use super::{
    cost::Load,
    entrant::{Entrant, Fate, best_of},
};
use crate::{
    Network, Recipe,
    job::{AnyTask, Job},
};

const FIRST_ROUND: usize = 25;
/// A sampled epoch has many steps.
const FIRST_SAMPLED_ROUND: usize = 3;
/// The most that go on after each round, and after all later ones, besides those that ignore the graph.
const FIELD: [usize; 4] = [usize::MAX, 8, 6, 4];
const USUAL_SECONDS: f64 = 150.0;
const USUAL_ROUNDS: f64 = 12.0;
/// With Adam's state, those of all candidates together take under 3 GB.
const MOST_PARAMETERS: usize = 1 << 27;

/// A candidate that was not dropped.
pub(super) struct Runner<'j> {
    pub place: usize,
    pub best: Epoch,
    pub network: Network,
    pub task: AnyTask<'j>,
}

struct Lane<'j> {
    place: usize,
    run: Run<Network>,
    task: AnyTask<'j>,
    /// Of an epoch.
    seconds: f64,
}

pub(super) struct Field<'j> {
    entrants: Vec<Entrant>,
    lanes: Vec<Lane<'j>>,
    first_round: usize,
    budget: f64,
    is_bounded: bool,
    spent: f64,
    /// For the validation rows.
    baseline: Baseline,
}

/// The best criterion among `epochs`, of which more is better.
fn standing(epochs: &[Epoch]) -> f64 {
    best_of(epochs).map_or(f64::MIN, |best| merit(best).0)
}

/// The standard error of an epoch's criterion.
pub(super) fn noise(epoch: &Epoch, baseline: &Baseline) -> f64 {
    baseline.interval(epoch.criterion.0, &epoch.validation).map_or(0.0, |[low, high]| (high - low) / 4.0)
}

impl<'j> Field<'j> {
    pub fn new(candidates: &[Recipe], time: Option<Duration>, job: &'j Job) -> Result<Self> {
        let first = &candidates[0];
        let (load, first_round) = (
            Load::of(&job.data, first.training.seed)?,
            if first.fanouts.is_some() { FIRST_SAMPLED_ROUND } else { FIRST_ROUND },
        );
        let usual = USUAL_SECONDS.max(USUAL_ROUNDS * first_round as f64 * load.seconds(&job.config(first)?));
        let (budget, race) = (time.map_or(usual, |time| time.as_secs_f64()), format!("{time:?}"));
        let (mut lanes, mut opening, mut parameters) = (Vec::new(), 0.0, 0);
        for (place, recipe) in candidates.iter().enumerate() {
            recipe.training.check()?;
            let Ok(config) = job.config(recipe) else { continue };
            let (seconds, own) = (load.seconds(&config), config.least_parameters());
            let fits = opening + first_round as f64 * seconds <= budget / 3.0 && parameters + own <= MOST_PARAMETERS;
            // Without the second, nothing could be said of what the graph adds.
            if !fits && place > 0 && !(place == 1 && config.design.ignores_the_graph()) {
                continue;
            }
            (opening, parameters) = (opening + first_round as f64 * seconds, parameters + own);
            let network = job.network(config);
            let (task, checkpoint) =
                (job.task(recipe, &network)?, job.checkpoint(recipe, &network, Some((place, race.clone())))?);
            lanes.push(Lane { place, run: Run::new(network, &*task, &recipe.training, checkpoint)?, task, seconds });
        }
        let targets = job.data.targets().expect("a race has targets");
        Ok(Self {
            entrants: candidates
                .iter()
                .map(|it| Entrant { design: it.design(), epochs: Vec::new(), fate: Fate::LeftOut })
                .collect(),
            lanes,
            first_round: ((first_round as f64 * budget / opening / 3.0) as usize).clamp(1, first_round),
            budget,
            is_bounded: time.is_some(),
            spent: 0.0,
            baseline: Baseline::of(&targets.select(&job.data.split(first.training.seed).val)?),
        })
    }

    fn epochs(&self, lane: &Lane) -> &[Epoch] {
        &self.entrants[lane.place].epochs
    }

    fn is_over(&self, lane: &Lane) -> bool {
        lane.run.is_over() && lane.run.epochs().len() == self.epochs(lane).len()
    }

    /// Takes it to the epoch `end`, if it and the time last that long.
    fn advanced(&mut self, mut lane: Lane<'j>, end: usize, on_event: &mut dyn FnMut(usize, Event)) -> Result<Lane<'j>> {
        while self.epochs(&lane).len() < end && !self.is_over(&lane) {
            let (done, place) = (self.epochs(&lane).len(), lane.place);
            if self.is_bounded && done > 0 && self.spent + lane.seconds > self.budget {
                break;
            }
            self.spent += lane.seconds;
            match lane.run.epochs().get(done) {
                Some(epoch) => on_event(place, Event::Epoch(epoch)),
                None => lane.run = lane.run.advanced(&*lane.task, &mut |event| on_event(place, event))?,
            }
            self.entrants[place].epochs.push(lane.run.epochs()[done].clone());
        }
        Ok(lane)
    }

    /// Where it would stand if the next round gained what the last did.
    fn outlook(&self, lane: &Lane) -> f64 {
        let epochs = self.epochs(lane);
        2.0 * standing(epochs) - standing(&epochs[..epochs.len().div_ceil(2)])
    }

    /// Drops those that are clearly behind after `round`, which ended at the epoch `end`, or for which there is no room
    /// in the next. Returns whether any has yet to run.
    fn thin(&mut self, round: usize, end: usize) -> bool {
        let mut lanes = std::mem::take(&mut self.lanes);
        lanes.sort_by(|a, b| standing(self.epochs(b)).total_cmp(&standing(self.epochs(a))));
        let Some(leader) = lanes.first().and_then(|lane| best_of(self.epochs(lane))) else { return false };
        let bar = merit(leader).0 - 3.0 * noise(leader, &self.baseline);
        // The leader comes first, and then those that show what the features give alone.
        let first = lanes[0].place;
        let ranks = Vec::from_iter(self.entrants.iter().map(|it| if it.design.ignores_the_graph() { 1 } else { 2 }));
        let rank = |lane: &Lane| if lane.place == first { 0 } else { ranks[lane.place] };
        lanes.sort_by(|a, b| rank(a).cmp(&rank(b)).then(self.outlook(b).total_cmp(&self.outlook(a))));

        let (mut room, mut places) = ((self.budget - self.spent) / 2.0, FIELD[round.min(FIELD.len() - 1)]);
        for lane in lanes {
            // A network under weight decay may take the first round to start at all.
            let is_hopeful = round == 0 || self.outlook(&lane) >= bar;
            let cost = lane.seconds * end as f64;
            if self.is_over(&lane) {
                self.lanes.push(lane);
            } else if rank(&lane) < 2 || is_hopeful && places > 0 && cost <= room {
                (room, places) = (room - cost, places - usize::from(rank(&lane) != 1));
                self.lanes.push(lane);
            } else {
                self.entrants[lane.place].fate = Fate::Dropped;
            }
        }
        let can_run =
            |lane: &Lane| !self.is_over(lane) && (!self.is_bounded || self.spent + lane.seconds <= self.budget);
        self.lanes.iter().any(can_run)
    }

    /// Returns all candidates, those that reached the end, and the work.
    pub fn run(mut self, on_event: &mut dyn FnMut(usize, Event)) -> Result<(Vec<Entrant>, Vec<Runner<'j>>, Duration)> {
        let (mut end, mut failure) = (self.first_round, None);
        for round in 0.. {
            for lane in std::mem::take(&mut self.lanes) {
                let place = lane.place;
                match self.advanced(lane, end, on_event) {
                    Ok(lane) => self.lanes.push(lane),
                    Err(error @ (Error::Diverged { .. } | Error::NotFinite { .. })) => {
                        (self.entrants[place].fate, failure) = (Fate::Diverged, failure.or(Some(error)));
                    }
                    Err(error) => return Err(error),
                }
            }
            if !self.thin(round, end) {
                break;
            }
            end = end.saturating_mul(2);
        }
        if let Some(error) = failure.filter(|_| self.lanes.is_empty()) {
            return Err(error);
        }
        self.lanes.sort_by_key(|lane| lane.place);
        self.lanes.iter().for_each(|lane| self.entrants[lane.place].fate = Fate::Finished);
        let runner = |Lane { place, run, task, .. }| {
            let (best, network) = Run::into_best(run);
            Runner { place, best, network, task }
        };
        Ok((self.entrants, self.lanes.into_iter().map(runner).collect(), Duration::from_secs_f64(self.spent)))
    }
}
