//! The runs of a training, one for each seed or fold.

use embergraph::{data::Dataset, train::Verdict};
use serde_json::{Value, json};

use super::{Arguments, files::Gathered, progress::Progress, report::Report};
use crate::{
    designs::{design_json, flags_of},
    finished::Finished,
    output::{NoGain, Outcome, print},
    text::{column_json, warning_line},
};

/// The fewest test rows on which a model can fail.
const JUDGED_ROWS: usize = 20;

impl Arguments {
    /// All that decides the runs apart from the data. In a race, the network's are those of the first run's winner.
    fn settings_json(&self, first: &Finished) -> Value {
        let model = &first.trained.model;
        let mut all = Value::from(model.designs().next().map(design_json).unwrap_or_default());
        if first.race.is_some() {
            all["winner"] = std::mem::replace(&mut all["model"], "auto".into());
        }
        let others = json!({
            "task": model.task(), "directed": model.is_directed(), "precision": model.precision(), "seed": self.seed,
            "ensemble": self.settings.ensemble.unwrap_or(1), "runs": self.num_runs(), "folds": self.folds, "time": self.settings.time.map(|time| time.as_secs_f64()),
            "device": self.computing.device.to_string(), "version": env!("CARGO_PKG_VERSION"),
        });
        others.as_object().into_iter().flatten().for_each(|(key, value)| all[key] = value.clone());
        all["metric"] = json!(first.trained.best.criterion.0);
        all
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
        (data, mut warnings): (Option<&Dataset>, Vec<String>),
        reports: bool,
        train: impl Fn(u64, Progress) -> embergraph::Result<Finished>,
    ) -> Outcome {
        let (mut report, mut gathered, json) =
            (Report::new(self.folds.is_some()), Gathered::default(), self.computing.running.json);
        let (mut object, mut advice) = (json!({}), Vec::new());
        for run in 1..=self.num_runs() {
            let prefix = format!("{} {run}/{}", if self.folds.is_some() { "fold" } else { "run" }, self.num_runs());
            let progress = Progress::new(self.settings.fanout.is_some(), prefix, reports, !json)?;
            let finished = train(self.seed.wrapping_add(u64::from(run - 1)), progress)?;
            if run == 1 {
                object["settings"] = self.settings_json(&finished);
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
        let doubt = report.doubt();
        // A run of a given length is a trial, a few rows decide nothing, and links have no labels to be wrong about.
        let is_judged = self.settings.epochs.is_none() && !matches!(data, Some(Dataset::Links(_)));
        let failure = doubt
            .clone()
            .filter(|(verdict, rows, _)| is_judged && *verdict == Verdict::NoBetter && *rows >= JUDGED_ROWS);
        warnings.extend(doubt.clone().map(|(.., words)| words));
        if !reports {
            return Ok(());
        }
        if json {
            (object["columns"], object["warnings"]) = (data.map_or_else(|| json!([]), column_json), warnings.into());
            if let Some(Dataset::Graphs(data)) = data.filter(|data| data.columns().are_of_molecules()) {
                object["left_out"] = data.left_out.clone().into();
            }
            print(report.into_json(object))?;
        } else {
            advice.extend(doubt.filter(|_| failure.is_none()).map(|(.., words)| warning_line(&words)));
            advice.push(report.into_text(self.computing.device));
            print(advice.join("\n"))?;
        }
        failure.map_or(Ok(()), |(.., words)| Err(NoGain(words).into()))
    }
}
