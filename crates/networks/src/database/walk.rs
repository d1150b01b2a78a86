//! The rows that questions reach along each path, as they stood at each question's time.

use std::{collections::HashMap, sync::OnceLock};

use embergraph_data::{DAY, DatabaseDataset, NO_ROW};
use embergraph_kernels::cached;
use embergraph_sampling::{Rule, TemporalStrategy, Timeline, key_of};
use embergraph_train::Random;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

/// The spans over which rows are counted, and by which ages are measured.
pub(super) const SPANS: [f64; 7] =
    [DAY / 12.0, 2.0 * DAY, 8.0 * DAY, 32.0 * DAY, 128.0 * DAY, 512.0 * DAY, 4096.0 * DAY];
/// One for each span, and one for all time.
pub(super) const COUNTS: usize = SPANS.len() + 1;

/// The last step of a path.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    /// The position of the path that it goes on from.
    pub parent: usize,
    pub reference: usize,
    /// With one it leads to that many of the rows that refer to a row, and else to the row that is referred to.
    pub fanout: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Draw {
    pub seed: u64,
    /// The chance that a row which was chosen is left out after all.
    pub dropout: f64,
}

/// The rows at the end of one path, question after question.
#[derive(Debug, Default)]
pub(super) struct Reached {
    pub rows: Vec<u32>,
    pub questions: Vec<u32>,
    /// Edges from positions among `rows` to those among the parent's. Those into one are together, the latest first.
    pub sources: Vec<u32>,
    pub owners: Vec<u32>,
    /// For each row of the parent, how many refer to it, whether or not they were taken.
    pub counts: Vec<[u32; COUNTS]>,
}

pub(super) struct Walker<'d> {
    pub data: &'d DatabaseDataset,
    strategy: TemporalStrategy,
    timelines: Vec<OnceLock<Timeline>>,
}

impl<'d> Walker<'d> {
    pub fn new(data: &'d DatabaseDataset, strategy: TemporalStrategy) -> Self {
        Self { data, strategy, timelines: data.database.references().iter().map(|_| OnceLock::new()).collect() }
    }

    /// The table at the end of the path that has `step`, or of the one without any.
    pub fn table_of(&self, step: Option<Step>) -> usize {
        step.map_or(self.data.entity, |step| {
            let reference = &self.data.database.references()[step.reference];
            if step.fanout.is_some() { reference.from } else { reference.to }
        })
    }

    fn timeline(&self, position: usize) -> &Timeline {
        let (tables, reference) = (self.data.database.tables(), &self.data.database.references()[position]);
        let times = tables[reference.from].times.as_deref();
        let dated = |row: usize| (row as u32, times.map_or(f64::NEG_INFINITY, |times| times[row]));
        cached(&self.timelines[position], || Timeline::new(tables[reference.to].rows, &reference.rows, dated))
    }

    pub fn start(&self, questions: &[usize]) -> Reached {
        let rows = questions.iter().map(|&question| self.data.rows[question]).collect();
        Reached { rows, questions: (0..questions.len() as u32).collect(), ..Reached::default() }
    }

    /// No draw depends on the number of a row, which rows of the future could change.
    pub fn step(&self, from: &Reached, step: Step, questions: &[usize], draw: Draw) -> Reached {
        let (database, mut next) = (&self.data.database, Reached::default());
        let (reference, mut places, mut chosen) = (&database.references()[step.reference], HashMap::new(), Vec::new());
        let mut random = Random::seed_from_u64(key_of(key_of(draw.seed, step.parent), step.reference));
        let mut first = 0;
        for (owner, (&row, &question)) in (0u32..).zip(from.rows.iter().zip(&from.questions)) {
            if from.questions[first as usize] != question {
                first = owner;
                places.clear();
            }
            let time = self.data.times[questions[question as usize]];
            let mut add = |row: u32| {
                next.rows.push(row);
                next.questions.push(question);
                next.rows.len() as u32 - 1
            };
            let Some(fanout) = step.fanout else {
                let other = reference.rows.get(row as usize).copied().filter(|&other| other != NO_ROW);
                if let Some(other) =
                    other.filter(|&it| database.tables()[reference.to].is_known_before(it as usize, time))
                {
                    next.sources.push(*places.entry(other).or_insert_with(|| add(other)));
                    next.owners.push(owner);
                }
                continue;
            };
            let timeline = self.timeline(step.reference);
            let seen = if row == NO_ROW { &[] } else { timeline.before(row, time) };
            let since = |span: &f64| seen.len() - seen.partition_point(|edge| edge.time < time - span);
            next.counts.push(std::array::from_fn(|at| SPANS.get(at).map_or(seen.len(), since) as u32));
            let rule = Rule::new(fanout, key_of(draw.seed, time.to_bits() as usize), [step.parent, step.reference]);
            timeline.choose(seen.len(), (&rule, self.strategy), owner - first, &mut chosen);
            chosen.retain(|_| draw.dropout == 0.0 || !random.random_bool(draw.dropout));
            next.sources.extend(chosen.iter().map(|&at| add(seen[at as usize].source)));
            next.owners.resize(next.sources.len(), owner);
        }
        next
    }

    /// For the path without a step, and then for that of each of `steps`.
    pub fn walk(&self, steps: &[Step], questions: &[usize], draw: Draw) -> Vec<Reached> {
        let mut all = vec![self.start(questions)];
        steps.iter().for_each(|&step| all.push(self.step(&all[step.parent], step, questions, draw)));
        all
    }
}
