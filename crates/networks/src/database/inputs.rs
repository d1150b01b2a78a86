//! What the network reads for a batch of questions: the features of rows, and those that depend on a question's time.

use embergraph_data::{Cycle, DatabaseEncoding, NO_ROW, RowEncoder, fit_encoding};
use embergraph_error::Result;
use embergraph_kernels::Topology;
use embergraph_sampling::TemporalStrategy;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    paths::spread,
    walk::{COUNTS, Draw, Reached, SPANS, Step, Walker},
};

/// The questions whose rows the statistics are taken from, and those for the features of time.
const FITTED_QUESTIONS: [usize; 2] = [8192, 1024];
/// A feature of time that varies less is not scaled up any further.
const LEAST_DEVIATION: f32 = 0.1;
/// Counts grow with the years, beyond all that training saw.
const LARGEST: f32 = 5.0;

/// What was measured on the training questions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Plan {
    pub encoding: DatabaseEncoding,
    pub steps: Vec<Step>,
    pub strategy: TemporalStrategy,
    /// The table at the end of each path.
    pub tables: Vec<usize>,
    /// For each path, the features of time that vary: the position, the mean and the deviation.
    pub scales: Vec<Vec<(usize, f32, f32)>>,
    /// Those of the questions' times.
    pub cycles: Vec<Cycle>,
}

/// The distinct rows of one table in a batch.
pub(super) struct TableInput {
    /// From features to rows.
    pub entries: Topology,
    pub values: Vec<f32>,
}

pub(super) struct PathInput {
    pub reached: Reached,
    /// Each row's place in its [`TableInput`].
    pub places: Vec<u32>,
    /// The features of time and a 1, row after row.
    pub timed: Vec<f32>,
    /// To the rows of the parent.
    pub edges: Option<Topology>,
    pub has_times: bool,
}

pub(super) struct Inputs {
    pub tables: Vec<TableInput>,
    pub paths: Vec<PathInput>,
}

/// What a feature of time tells of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum About {
    Question,
    Age,
    /// The column at this position of its table's encoder.
    Date(usize),
    /// The rows of the table at this position.
    Count(usize),
}

/// Makes the inputs for one dataset.
pub(super) struct Feeder<'d> {
    pub walker: &'d Walker<'d>,
    pub plan: &'d Plan,
    pub encoders: Vec<RowEncoder<'d>>,
}

/// For each table, the distinct rows that any path reached, ascending.
fn distinct_rows(reached: &[Reached], tables: &[usize], count: usize) -> Vec<Vec<u32>> {
    let of_table = |table: usize| {
        let own = reached.iter().zip(tables).filter(|(_, own)| **own == table);
        let mut rows = Vec::from_iter(own.flat_map(|(path, _)| &path.rows).copied());
        rows.sort_unstable();
        rows.dedup();
        rows
    };
    (0..count).into_par_iter().map(of_table).collect()
}

impl Plan {
    pub fn fit(walker: &Walker, (steps, strategy): (Vec<Step>, TemporalStrategy), training: &[usize]) -> Result<Self> {
        let (data, [many, few]) = (walker.data, FITTED_QUESTIONS.map(|most| spread(training, most)));
        let tables =
            Vec::from_iter([None].into_iter().chain(steps.iter().copied().map(Some)).map(|it| walker.table_of(it)));
        let mut rows =
            distinct_rows(&walker.walk(&steps, &many, Draw::default()), &tables, data.database.tables().len());
        rows[data.entity].retain(|&row| row != NO_ROW);
        let times = Vec::from_iter(training.iter().map(|&question| data.times[question]));
        let encoding = fit_encoding(data, &rows, times.iter().copied().fold(f64::MIN, f64::max));
        let cycles = Cycle::all_of(&times);
        let mut plan = Self { encoding, steps, strategy, tables, scales: Vec::new(), cycles };
        let feeder = Feeder::new(walker, &plan)?;
        let reached = feeder.walker.walk(&plan.steps, &few, Draw::default());
        let scales = |path: usize| {
            let mut columns = vec![Vec::new(); feeder.abouts(path).len()];
            feeder.timed(path, &reached, &few, |row| columns.iter_mut().zip(row).for_each(|(all, &it)| all.push(it)));
            let scale = |(at, values): (usize, Vec<f32>)| {
                let mean = |of: &dyn Fn(f32) -> f32| {
                    (values.iter().map(|&it| f64::from(of(it))).sum::<f64>() / values.len() as f64) as f32
                };
                let (middle, varies) = (mean(&|it| it), values.iter().any(|&it| it != values[0]));
                varies.then(|| (at, middle, mean(&|it| (it - middle).powi(2)).sqrt().max(LEAST_DEVIATION)))
            };
            columns.into_iter().enumerate().filter_map(scale).collect()
        };
        plan.scales = (0..reached.len()).into_par_iter().map(scales).collect();
        Ok(plan)
    }

    /// The paths that go on from `path`, with their last steps.
    pub fn children(&self, path: usize) -> impl Iterator<Item = (usize, Step)> {
        (1..).zip(self.steps.iter().copied()).filter(move |(_, step)| step.parent == path)
    }
}

/// How near `time` is on each of the scales, and where in the calendar it lies. All are 0 unless it is known `now`.
fn push_time(features: &mut Vec<f32>, time: Option<f64>, now: f64, cycles: &[Cycle]) {
    let Some(time) = time else { return features.resize(features.len() + 1 + SPANS.len() + 2 * cycles.len(), 0.0) };
    features.push(1.0);
    features.extend(SPANS.map(|span| (span / (span + (now - time).max(0.0))) as f32));
    features.extend(cycles.iter().flat_map(|cycle| cycle.features(time)));
}

impl<'d> Feeder<'d> {
    pub fn new(walker: &'d Walker<'d>, plan: &'d Plan) -> Result<Self> {
        Ok(Self { encoders: RowEncoder::all(&plan.encoding, walker.data)?, walker, plan })
    }

    /// One for each feature of time of `path`, whether or not it varies.
    pub fn abouts(&self, path: usize) -> Vec<About> {
        let (plan, encoder) = (self.plan, &self.encoders[self.plan.tables[path]]);
        let width = |cycles: &[Cycle]| 1 + SPANS.len() + 2 * cycles.len();
        let counted = plan.children(path).filter(|(_, step)| step.fanout.is_some());
        let parts = [(About::Age, width(encoder.cycles))]
            .into_iter()
            .chain(encoder.dates().map(|(column, _, cycles)| (About::Date(column), width(cycles))))
            .chain(counted.map(|(child, _)| (About::Count(plan.tables[child]), COUNTS)))
            .chain((path == 0).then_some((About::Question, 2 * plan.cycles.len())));
        parts.flat_map(|(about, width)| std::iter::repeat_n(about, width)).collect()
    }

    /// Passes those features of each row of `path` to `take`.
    fn timed(&self, path: usize, reached: &[Reached], questions: &[usize], mut take: impl FnMut(&[f32])) {
        let (plan, data, mut features) = (self.plan, self.walker.data, Vec::new());
        let (encoder, times) = (&self.encoders[plan.tables[path]], &data.database.tables()[plan.tables[path]].times);
        let counts =
            plan.children(path).filter(|(_, step)| step.fanout.is_some()).map(|(child, _)| &reached[child].counts);
        let (counts, dates) = (Vec::from_iter(counts), Vec::from_iter(encoder.dates()));
        for (at, (&row, &question)) in reached[path].rows.iter().zip(&reached[path].questions).enumerate() {
            let now = data.times[questions[question as usize]];
            features.clear();
            push_time(
                &mut features,
                times.as_ref().and_then(|times| times.get(row as usize).copied()),
                now,
                encoder.cycles,
            );
            for (_, times, cycles) in &dates {
                push_time(&mut features, times.get(row as usize).copied().filter(|&time| time < now), now, cycles);
            }
            features.extend(counts.iter().flat_map(|counts| counts[at]).map(|count| (count as f32).ln_1p()));
            features.extend(plan.cycles.iter().filter(|_| path == 0).flat_map(|cycle| cycle.features(now)));
            take(&features);
        }
    }

    fn table_input(&self, table: usize, rows: &[u32]) -> Result<TableInput> {
        let encoder = &self.encoders[table];
        let of_chunk = |(chunk, rows): (usize, &[u32])| {
            let (mut features, mut places, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for (place, &row) in (256 * chunk as u32..).zip(rows).filter(|(_, row)| **row != NO_ROW) {
                encoder.encode(row as usize, |feature, value| {
                    features.push(feature as u32);
                    values.push(value);
                });
                places.resize(features.len(), place);
            }
            (features, places, values)
        };
        let chunks: Vec<_> = rows.par_chunks(256).enumerate().map(of_chunk).collect();
        let width = encoder.columns().map(|(_, width)| width).sum();
        let entries =
            Topology::new(width, rows.len(), chunks.iter().flat_map(|it| &it.0), chunks.iter().flat_map(|it| &it.1))?;
        Ok(TableInput { entries, values: chunks.iter().flat_map(|it| &it.2).copied().collect() })
    }

    pub fn inputs(&self, questions: &[usize], draw: Draw) -> Result<Inputs> {
        let (plan, reached) = (self.plan, self.walker.walk(&self.plan.steps, questions, draw));
        let rows = distinct_rows(&reached, &plan.tables, self.encoders.len());
        let tables =
            rows.par_iter().enumerate().map(|(table, rows)| self.table_input(table, rows)).collect::<Result<_>>()?;
        let of_path = |(path, own): (usize, &Reached)| {
            let (scales, table) = (&plan.scales[path], plan.tables[path]);
            let mut timed = Vec::with_capacity(own.rows.len() * (scales.len() + 1));
            self.timed(path, &reached, questions, |row| {
                timed.extend(
                    scales.iter().map(|&(at, mean, scale)| ((row[at] - mean) / scale).clamp(-LARGEST, LARGEST)),
                );
                timed.push(1.0);
            });
            let edges =
                |step: &Step| Topology::new(own.rows.len(), reached[step.parent].rows.len(), &own.sources, &own.owners);
            Ok(PathInput {
                reached: Reached::default(),
                places: own.rows.iter().map(|row| rows[table].partition_point(|other| other < row) as u32).collect(),
                timed,
                edges: path.checked_sub(1).map(|at| edges(&plan.steps[at])).transpose()?,
                has_times: self.walker.data.database.tables()[table].times.is_some(),
            })
        };
        let mut paths: Vec<PathInput> = reached.par_iter().enumerate().map(of_path).collect::<Result<_>>()?;
        paths.iter_mut().zip(reached).for_each(|(path, reached)| path.reached = reached);
        Ok(Inputs { tables, paths })
    }
}
