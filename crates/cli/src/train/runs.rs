//! The runs of a training, one for each seed or fold.

use embergraph::{data::Dataset, train::Verdict};
use serde_json::{Value, json};

use super::{Arguments, files::Gathered, progress::Progress, report::Report};
use crate::{
    designs::{Described, flags_of, merged},
    finished::Finished,
    output::{NoGain, Outcome, print},
    text::{column_json, warning_line},
};

/// The fewest test rows on which a model can fail.
const JUDGED_ROWS: usize = 20;

impl Arguments {
    /// All that decides the runs apart from the data. In a race, the network's are those of the first run's winner.
    pub fn settings_json(&self, first: &Finished<impl Described>, own: Value) -> Value {
        let mut network = Value::from(first.trained.model.networks().swap_remove(0));
        if first.race.is_some() {
            network["winner"] = std::mem::replace(&mut network["model"], "auto".into());
        }
        let others = json!({
            "seed": self.seed, "runs": self.num_runs(), "device": self.computing.device.to_string(),
            "version": env!("CARGO_PKG_VERSION"), "metric": first.trained.best.criterion.0,
        });
        merged([network, own, others]).into()
    }

    pub fn progress(&self, run: u32, is_sampled: bool, reports: bool) -> Outcome<Progress> {
        let prefix = format!("{} {run}/{}", if self.folds.is_some() { "fold" } else { "run" }, self.num_runs());
        Progress::new(is_sampled, prefix, reports, !self.computing.running.json)
    }

    /// What a race needs, besides the other flags that were given, to end the same.
    fn flags_to_repeat(&self) -> String {
        let time = self
            .settings
            .time
            .map(|time| format!(" --time {}", humantime::format_duration(time).to_string().replace(' ', "")));
        format!("--model auto{} --seed {}", time.unwrap_or_default(), self.seed)
    }

    /// Calls `train` for each seed. Only a process that `reports` prints and saves.
    pub fn train_runs(
        &self,
        (data, warnings): (Option<&Dataset>, Vec<String>),
        reports: bool,
        train: impl Fn(u64, Progress) -> embergraph::Result<Finished>,
    ) -> Outcome {
        let (mut report, mut gathered, json) =
            (Report::new(self.folds.is_some()), Gathered::default(), self.computing.running.json);
        let (mut object, mut advice) = (json!({}), Vec::new());
        for run in 1..=self.num_runs() {
            let progress = self.progress(run, self.settings.fanout.is_some(), reports)?;
            let finished = train(self.seed.wrapping_add(u64::from(run - 1)), progress)?;
            if run == 1 {
                let model = &finished.trained.model;
                let own = json!({
                    "task": model.task(), "directed": model.is_directed(), "precision": model.precision(), "folds": self.folds,
                    "ensemble": self.settings.ensemble.unwrap_or(1), "time": self.settings.time.map(|time| time.as_secs_f64()),
                });
                object["settings"] = self.settings_json(&finished, own);
                if let Some(race) = &finished.race {
                    let (repeat, alone) = (self.flags_to_repeat(), flags_of(&race.entrants[race.winner].design));
                    advice.push(format!("to repeat this, pass the same data and flags with: {repeat}"));
                    advice.push(format!("to train only the winner: {alone}"));
                    (object["repeat"], object["winner_flags"]) = (repeat.into(), alone.into());
                }
            }
            if run == 1 && reports {
                self.files.write_first(&finished, data, &object["settings"])?;
            }
            data.iter().try_for_each(|data| self.files.gather(&mut gathered, &finished, data))?;
            let lines = report.add_run(&finished);
            let model = &finished.trained.model;
            if let (Some(data), names @ [_, ..]) = (data, model.encoding().target_names()) {
                report.add_targets(names, &model.predict(data)?.metrics_by_target(data.split(model.seed()).test));
            }
            if reports && !json {
                print(lines)?;
            }
        }
        data.iter().try_for_each(|data| self.files.write_gathered(&gathered, data))?;
        object["columns"] = data.map_or_else(|| json!([]), column_json);
        if let Some(Dataset::Graphs(data)) = data.filter(|data| data.columns().are_of_molecules()) {
            object["left_out"] = data.left_out.clone().into();
        }
        // Links have no labels to be wrong about.
        if reports {
            self.conclude(report, object, [warnings, advice], !matches!(data, Some(Dataset::Links(_))))
        } else {
            Ok(())
        }
    }

    /// Prints the result of all runs, and fails if that is of no use.
    pub fn conclude(
        &self,
        report: Report,
        mut object: Value,
        [mut warnings, mut advice]: [Vec<String>; 2],
        may_fail: bool,
    ) -> Outcome {
        let doubt = report.doubt();
        // A run of a given length is a trial, and a few rows decide nothing.
        let is_judged = may_fail && self.settings.epochs.is_none();
        let failure = doubt
            .clone()
            .filter(|(verdict, rows, _)| is_judged && *verdict == Verdict::NoBetter && *rows >= JUDGED_ROWS);
        warnings.extend(doubt.clone().map(|(.., words)| words));
        if self.computing.running.json {
            object["warnings"] = warnings.into();
            print(report.into_json(object))?;
        } else {
            advice.extend(doubt.filter(|_| failure.is_none()).map(|(.., words)| warning_line(&words)));
            advice.push(report.into_text(self.computing.device));
            print(advice.join("\n"))?;
        }
        failure.map_or(Ok(()), |(.., words)| Err(NoGain(words).into()))
    }
}
