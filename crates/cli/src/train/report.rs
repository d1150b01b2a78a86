//! What `embergraph train` prints about its runs.

use std::collections::BTreeMap;

use embergraph::train::{Baseline, Entrant, Epoch, Fate, Metric, Metrics, Verdict};
use serde_json::{Value, json};

use crate::{
    designs::{Described, design_json},
    finished::{Finished, gain_in_words},
    text::{aligned, label, rival},
};

#[derive(Default)]
pub struct Report {
    runs: Vec<Value>,
    /// A metric's value in each run that defines it.
    tests: BTreeMap<Metric, Vec<f64>>,
    /// The same for the baseline.
    baselines: BTreeMap<Metric, Vec<f64>>,
    /// The same for the best network of a race that ignores the graph.
    alone: BTreeMap<Metric, Vec<f64>>,
    /// The last run's.
    intervals: BTreeMap<Metric, [f64; 2]>,
    /// The test's for each named target.
    targets: Vec<(String, BTreeMap<Metric, Vec<f64>>)>,
    was_race: bool,
    /// Whether no two runs have tested the same row.
    are_folds: bool,
    /// The first run's leading metric and baseline, and the best verdict on any run.
    judged: Option<(Metric, Baseline, Option<Verdict>)>,
    milliseconds: Vec<f64>,
    /// With sampling, those in an epoch, and the mean bytes that this rank sent for one.
    batches: Option<(usize, u64)>,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn entrant_json(entrant: &Entrant) -> Value {
    let mut object = Value::from(design_json(&entrant.design));
    (object["fate"], object["epochs_run"]) = (json!(entrant.fate), entrant.epochs.len().into());
    for (metric, value) in entrant.best().into_iter().flat_map(|best| best.validation.iter()) {
        object[format!("val_{metric}")] = value.into();
    }
    object
}

fn gather(all: &mut BTreeMap<Metric, Vec<f64>>, metrics: &Metrics) {
    metrics.iter().for_each(|(metric, value)| all.entry(metric).or_default().push(value));
}

impl Report {
    pub fn new(are_folds: bool) -> Self {
        Self { are_folds, ..Self::default() }
    }

    /// Returns the run's lines of text.
    pub fn add_run(&mut self, Finished { trained, history, race }: &Finished<impl Described>) -> String {
        let (seed, epochs) = (trained.model.run_seed(), &history.epochs);
        if trained.model.is_sampled() && history.steps > 0 {
            self.batches = Some((history.steps_per_epoch, history.bytes_sent / history.steps));
        }
        self.milliseconds.extend(epochs.iter().map(|epoch| epoch.duration.as_secs_f64() * 1e3));
        let (Epoch { number, criterion: (metric, value), validation, .. }, test) = (&trained.best, &trained.test);
        let mut run = json!({
            "seed": seed,
            "best_epoch": number,
            "train_loss": Vec::from_iter(epochs.iter().map(|epoch| epoch.train_loss)),
            "weights_sha256": trained.weights_sha256(),
            "networks": trained.model.networks(),
        });
        let mut add = |part: &str, metrics: &Metrics| {
            metrics.iter().for_each(|(metric, value)| run[format!("{part}_{metric}")] = value.into());
        };
        add("val", validation);
        add("test", test);
        add("baseline", &trained.baseline.metrics);
        let alone = race.as_ref().and_then(|race| race.features_alone.clone()).unwrap_or_default();
        add("features_alone", &alone);
        self.intervals =
            test.iter().filter_map(|(metric, _)| Some((metric, trained.baseline.interval(metric, test)?))).collect();
        self.intervals.iter().for_each(|(metric, ends)| run[format!("test_{metric}_interval")] = json!(ends));
        if let Some(race) = race {
            (run["race"], run["work_seconds"]) =
                (race.entrants.iter().map(entrant_json).collect(), race.work.as_secs_f64().into());
        }
        self.runs.push(run);
        self.was_race = race.is_some();
        gather(&mut self.tests, test);
        gather(&mut self.baselines, &trained.baseline.metrics);
        gather(&mut self.alone, &alone);
        let (leading, _, best) = self.judged.get_or_insert((trained.leading_metric, trained.baseline.clone(), None));
        *best = test.get(*leading).and_then(|score| trained.baseline.verdict(*leading, score)).max(*best);
        let (name, tested) = (label(*metric), test.get(*metric));
        let tested = tested.map(|value| format!(", test {name} {value:.3}")).unwrap_or_default();
        let raced =
            race.as_ref().map(|race| race.entrants.iter().filter(|entrant| entrant.fate != Fate::LeftOut).count());
        let choice = raced.map(|count| format!("\n  of {count} candidates, it chose {}", trained.model.described()));
        format!("seed {seed}: best epoch {number}, validation {name} {value:.3}{tested}{}", choice.unwrap_or_default())
    }

    /// Adds to the last run.
    pub fn add_targets(&mut self, names: &[String], tests: &[Metrics]) {
        self.targets.resize_with(tests.len(), Default::default);
        for (((name, all), own), metrics) in self.targets.iter_mut().zip(names).zip(tests) {
            name.clone_from(own);
            gather(all, metrics);
            let figures = metrics.iter().map(|(metric, value)| (format!("test_{metric}"), value));
            self.runs.last_mut().expect("a run was added")["targets"][own] = Value::from_iter(figures);
        }
    }

    fn target_lines(&self) -> Vec<String> {
        let line = |(name, all): &(String, BTreeMap<Metric, Vec<f64>>)| {
            let figures = self
                .summary()
                .into_iter()
                .filter_map(|(metric, ..)| Some(format!("{} {:.3}", label(metric), mean(all.get(&metric)?))));
            (format!("target {name:?}"), Vec::from_iter(figures).join(", "))
        };
        aligned(self.targets.iter().filter(|_| self.targets.len() > 1).map(line))
    }

    /// What the graph added in the mean of the races.
    fn gain(&self) -> Option<String> {
        let (metric, baseline, _) = self.judged.as_ref().filter(|_| self.was_race)?;
        let [own, usual, alone] =
            [&self.tests, &self.baselines, &self.alone].map(|all| all.get(metric).map(|it| mean(it)));
        let [low, high] = self.intervals.get(metric)?;
        let samples = if self.are_folds { self.runs.len() as f64 } else { 1.0 };
        Some(gain_in_words(*metric, [own?, usual?], alone, (high - low) / 2.0 / samples.sqrt(), rival(baseline)))
    }

    /// Each test metric with its mean and its deviation, the leading one first.
    fn summary(&self) -> Vec<(Metric, f64, f64)> {
        let mut all = Vec::from_iter(self.tests.iter().map(|(&metric, values)| {
            let squares = Vec::from_iter(values.iter().map(|value| (value - mean(values)).powi(2)));
            (metric, mean(values), mean(&squares).sqrt())
        }));
        all.sort_by_key(|(metric, ..)| self.judged.as_ref().is_none_or(|(leading, ..)| leading != metric));
        all
    }

    /// Unless some run is clearly better than the baseline: the best verdict, the rows that it rests on, and it in words.
    pub fn doubt(&self) -> Option<(Verdict, usize, String)> {
        let (metric, baseline, verdict) = self.judged.as_ref()?;
        let (verdict, rival) = (verdict.filter(|verdict| *verdict != Verdict::Better)?, rival(baseline));
        let [own, theirs] = [&self.tests, &self.baselines].map(|scores| mean(&scores[metric]));
        let standing = if verdict == Verdict::NoBetter { "no better than" } else { "no more than noise better than" };
        let figures = format!("its test {} is {own:.3} against {theirs:.3}", label(*metric));
        Some((verdict, baseline.rows, format!("the model is {standing} {rival}: {figures}")))
    }

    fn epoch_ms(&mut self) -> f64 {
        self.milliseconds.sort_by(f64::total_cmp);
        self.milliseconds[self.milliseconds.len() / 2]
    }

    pub fn into_text(mut self, device: impl std::fmt::Display) -> String {
        let figure = |(metric, mean, deviation): (Metric, f64, f64)| match self.intervals.get(&metric) {
            Some([low, high]) if self.runs.len() == 1 => {
                format!("{} {mean:.3} (95%: {low:.3} to {high:.3})", label(metric))
            }
            _ => format!("{} {mean:.3} ± {deviation:.3}", label(metric)),
        };
        let figures = Vec::from_iter(self.summary().into_iter().map(figure)).join(", ");
        let of_baseline = |(metric, ..): (Metric, f64, f64)| {
            Some(format!("{} {:.3}", label(metric), mean(self.baselines.get(&metric)?)))
        };
        let theirs = Vec::from_iter(self.summary().into_iter().filter_map(of_baseline)).join(", ");
        let rival = self.judged.as_ref().map_or("", |(_, baseline, _)| rival(baseline));
        let mut text = String::from_iter(self.target_lines().into_iter().chain(self.gain()).map(|line| line + "\n"));
        text +=
            &format!("baseline, {rival}: {theirs}\ntest {figures}, {:.2} ms per epoch on {device}", self.epoch_ms());
        if let Some((count, _)) = self.batches {
            text += &format!(", {:.1} batches per second", 1e3 * count as f64 / self.epoch_ms());
        }
        text
    }

    /// Adds its keys to `object`.
    pub fn into_json(mut self, mut object: Value) -> String {
        for (metric, mean, deviation) in self.summary() {
            (object[format!("test_{metric}_mean")], object[format!("test_{metric}_std")]) =
                (mean.into(), deviation.into());
        }
        for (metric, ends) in self.intervals.iter().filter(|_| self.runs.len() == 1) {
            object[format!("test_{metric}_interval")] = json!(ends);
        }
        for (part, all) in [("baseline", &self.baselines), ("features_alone", &self.alone)] {
            all.iter().for_each(|(metric, values)| object[format!("{part}_{metric}")] = mean(values).into());
        }
        for (name, all) in &self.targets {
            object["targets"][name] =
                all.iter().map(|(metric, values)| (format!("test_{metric}_mean"), mean(values))).collect();
        }
        self.judged.iter().for_each(|(metric, ..)| object["metric"] = json!(metric));
        object["epoch_ms"] = self.epoch_ms().into();
        if let Some((count, bytes)) = self.batches {
            object["batches_per_second"] = (1e3 * count as f64 / self.epoch_ms()).into();
            object["bytes_sent_per_batch"] = bytes.into();
        }
        object["weights_sha256"] = self.runs[0]["weights_sha256"].clone();
        object["runs"] = self.runs.into();
        object.to_string()
    }
}
