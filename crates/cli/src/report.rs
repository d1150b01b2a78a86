//! What `embergraph train` prints about its runs.

use std::collections::BTreeMap;

use embergraph::train::{Epoch, Metric, Metrics, Network, Recipe, Trained};
use serde_json::{Map, Value, json};

use crate::{progress::History, text::label};

#[derive(Default)]
pub struct Report {
    runs: Vec<Value>,
    /// A metric's value in each run that defines it.
    tests: BTreeMap<Metric, Vec<f64>>,
    milliseconds: Vec<f64>,
    /// With sampling, those in an epoch, and the mean bytes that this rank sent for one.
    batches: Option<(usize, u64)>,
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
        self.runs.push(run);
        test.iter().for_each(|(metric, value)| self.tests.entry(metric).or_default().push(value));
        let (name, tested) = (label(*metric), test.get(*metric));
        let tested = tested.map(|value| format!(", test {name} {value:.3}")).unwrap_or_default();
        format!("seed {seed}: best epoch {number}, validation {name} {value:.3}{tested}")
    }

    /// Each test metric with its mean and its deviation.
    fn summary(&self) -> impl Iterator<Item = (Metric, f64, f64)> + '_ {
        self.tests.iter().map(|(&metric, values)| {
            let (count, sum) = (values.len() as f64, values.iter().sum::<f64>());
            let squares: f64 = values.iter().map(|value| (value - sum / count).powi(2)).sum();
            (metric, sum / count, (squares / count).sqrt())
        })
    }

    fn epoch_ms(&mut self) -> f64 {
        self.milliseconds.sort_by(f64::total_cmp);
        self.milliseconds[self.milliseconds.len() / 2]
    }

    pub fn into_text(mut self, device: impl std::fmt::Display) -> String {
        let figure =
            |(metric, mean, deviation): (Metric, f64, f64)| format!("{} {mean:.3} ± {deviation:.3}", label(metric));
        let figures = Vec::from_iter(self.summary().map(figure)).join(", ");
        let mut text = format!("test {figures}, {:.2} ms per epoch on {device}", self.epoch_ms());
        if let Some((count, _)) = self.batches {
            text += &format!(", {:.1} batches per second", 1e3 * count as f64 / self.epoch_ms());
        }
        text
    }

    pub fn into_json(mut self, columns: Value) -> String {
        let mut object = Map::new();
        for (metric, mean, deviation) in self.summary() {
            object.insert(format!("test_{metric}_mean"), mean.into());
            object.insert(format!("test_{metric}_std"), deviation.into());
        }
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
