//! `embergraph train --tables`

use embergraph::{
    data::DatabaseFiles,
    train::{DatabaseRecipe, HeldOutPredictions, save_question_split},
};
use serde_json::json;

use super::{Arguments, Task, report::Report};
use crate::{
    database::{database_json, drawing},
    designs::Described,
    flags::first_given,
    output::{Outcome, print},
    page,
    text::{note_lines, shown, warning_line},
};

impl Arguments {
    pub(super) fn train_on_database(&self, files: &DatabaseFiles) -> Outcome {
        let flags = [
            ("that --task", !matches!(self.task, None | Some(Task::Node))),
            ("--directed", self.directed),
            ("--folds", self.folds.is_some()),
        ];
        if let Some(flag) = first_given(flags).or(self.settings.flag_for_graphs()) {
            Err(format!("{flag} is not for a database"))?;
        }
        self.check()?;
        let (device, data, is_json) = (self.computing.start()?, files.read()?, self.computing.running.json);
        let mut recipe = self.settings.applied_to_database(DatabaseRecipe::new(&data)).with_device(&device);
        recipe = recipe.with_checkpoint(self.files.checkpoint.clone()).with_resume(self.files.resume);
        let warnings = [data.database.warnings(), &recipe.leaks(&data)?].concat();
        if !is_json {
            let warned = warnings.iter().map(|warning| warning_line(warning)).collect();
            print([drawing(&data.database), note_lines(data.notes.clone()), warned].concat().join("\n"))?;
        }

        let (mut object, mut advice) = (database_json(&data.database, Some(&data)), Vec::new());
        let (mut report, mut held_out) = (Report::new(false), HeldOutPredictions::default());
        for run in 1..=self.runs {
            recipe.training.seed = self.seed.wrapping_add(u64::from(run - 1));
            let progress = self.progress(run, true, true)?;
            let finished =
                progress.follow(recipe.training.epochs, |on_event| recipe.train_with_events(&data, on_event))?;
            let model = &finished.trained.model;
            if run == 1 {
                object["settings"] = self.settings_json(&finished, json!({"task": "database"}));
                object["paths"] = model.paths().into();
                advice.push(shown(&format!("the model is {}", model.described())));
                self.files.save.iter().try_for_each(|path| model.save(path))?;
                let write =
                    |path| page::database::write_training(path, &data, &finished, (&object["settings"], &warnings));
                self.files.report.as_deref().map(write).transpose()?;
            }
            if self.files.saves_predictions() {
                held_out.add(&model.predict(&data)?)?;
            }
            let lines = report.add_run(&finished);
            if !is_json {
                print(lines)?;
            }
        }
        self.files.save_split.iter().try_for_each(|path| save_question_split(path, &data))?;
        self.files.save_predictions.iter().try_for_each(|path| held_out.save(path))?;
        self.conclude(report, object, [warnings, advice], true)
    }
}
