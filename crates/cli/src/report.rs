//! What `embergraph train` prints about its runs.

use std::collections::BTreeMap;

use embergraph::train::{Baseline, Epoch, Metric, Metrics, Network, Recipe, Trained, Verdict};
use serde_json::{Map, Value, json};

use crate::{
    progress::History,
    text::{label, rival},
};

#[derive(Default)]
pub struct Report {
    runs: Vec<Value>,
    /// A metric's value in each run that defines it.
    tests: BTreeMap<Metric, Vec<f64>>,
    /// The same for the baseline.
    baselines: BTreeMap<Metric, Vec<f64>>,
    /// The first run's leading metric and baseline, and the best verdict on any run.
    judged: Option<(Metric, Baseline, Option<Verdict>)>,
    milliseconds: Vec<f64>,
    /// With sampling, those in an epoch, and the mean bytes that this rank sent for one.
    batches: Option<(usize, u64)>,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Report {
    /// Returns the run's line of text.
    pub fn add_run(&mut self, recipe: &Recipe, trained: &Trained<Network>, history: &History) -> String {
        let (seed, epochs) = (recipe.training.seed, &history.epochs);
        if recipe.fanouts.is_some() && history.steps > 0 {
            self.batches = Some((history.steps_per_epoch, history.bytes_sent / history.steps));
        }
        self.milliseconds.extend(epochs.iter().map(|epoch| epoch.duration.as_secs_f64() * 1e3));
        let (Epoch { number, criterion: (metric, value), validation, .. }, test) = (&trained.best, &trained.test);
        let mut run = json!({
            "seed": seed,
            "best_epoch": number,
            "train_loss": Vec::from_iter(epochs.iter().map(|epoch| epoch.train_loss)),
            "weights_sha256": trained.weights_sha256(),
        });
        let mut add = |part: &str, metrics: &Metrics| {
            metrics.iter().for_each(|(metric, value)| run[format!("{part}_{metric}")] = value.into());
        };
        add("val", validation);
        add("test", test);
        add("baseline", &trained.baseline.metrics);
        self.runs.push(run);
        test.iter().for_each(|(metric, value)| self.tests.entry(metric).or_default().push(value));
        trained
            .baseline
            .metrics
            .iter()
            .for_each(|(metric, value)| self.baselines.entry(metric).or_default().push(value));
        let (leading, _, best) = self.judged.get_or_insert((trained.leading_metric, trained.baseline.clone(), None));
        *best = test.get(*leading).and_then(|score| trained.baseline.verdict(*leading, score)).max(*best);
        let (name, tested) = (label(*metric), test.get(*metric));
        let tested = tested.map(|value| format!(", test {name} {value:.3}")).unwrap_or_default();
        format!("seed {seed}: best epoch {number}, validation {name} {value:.3}{tested}")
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
        let figure =
            |(metric, mean, deviation): (Metric, f64, f64)| format!("{} {mean:.3} ± {deviation:.3}", label(metric));
        let figures = Vec::from_iter(self.summary().into_iter().map(figure)).join(", ");
        let of_baseline = |(metric, ..): (Metric, f64, f64)| {
            Some(format!("{} {:.3}", label(metric), mean(self.baselines.get(&metric)?)))
        };
        let theirs = Vec::from_iter(self.summary().into_iter().filter_map(of_baseline)).join(", ");
        let rival = self.judged.as_ref().map_or("", |(_, baseline, _)| rival(baseline));
        let mut text =
            format!("baseline, {rival}: {theirs}\ntest {figures}, {:.2} ms per epoch on {device}", self.epoch_ms());
        if let Some((count, _)) = self.batches {
            text += &format!(", {:.1} batches per second", 1e3 * count as f64 / self.epoch_ms());
        }
        text
    }

    pub fn into_json(mut self, columns: Value, warnings: Vec<String>) -> String {
        let mut object = Map::new();
        for (metric, mean, deviation) in self.summary() {
            object.insert(format!("test_{metric}_mean"), mean.into());
            object.insert(format!("test_{metric}_std"), deviation.into());
        }
        object
            .extend(self.baselines.iter().map(|(metric, values)| (format!("baseline_{metric}"), mean(values).into())));
        object.extend(self.judged.iter().map(|(metric, ..)| ("metric".into(), metric.to_string().into())));
        object.insert("warnings".into(), warnings.into());
        object.insert("epoch_ms".into(), self.epoch_ms().into());
        if let Some((count, bytes)) = self.batches {
            object.insert("batches_per_second".into(), (1e3 * count as f64 / self.epoch_ms()).into());
            object.insert("bytes_sent_per_batch".into(), bytes.into());
        }
        object.insert("weights_sha256".into(), self.runs[0]["weights_sha256"].clone());
        object.insert("columns".into(), columns);
        object.insert("runs".into(), self.runs.into());
        Value::from(object).to_string()
    }
}
