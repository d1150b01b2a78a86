//! The files that a training writes.

use std::path::PathBuf;

use clap::Args;
use embergraph::{
    data::{Dataset, OutputGuard, Split},
    train::{HeldOutPredictions, Predictions, save_splits},
};
use serde_json::Value;

use crate::{finished::Finished, output::Outcome, page};

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct Files {
    /// Store the first run's model, for predict, embed and explain
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Write each run's split, with a row for each node, edge, link or graph
    #[arg(long, value_name = "FILE.csv")]
    pub save_split: Option<PathBuf>,
    /// Write each run's predictions for its validation and test rows, beside the truth
    #[arg(long, value_name = "FILE.csv")]
    pub save_predictions: Option<PathBuf>,
    /// Write a page about the first run: the race, curves, errors, columns and embeddings
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Keep files in this folder that the run can go on from
    #[arg(long, value_name = "DIR")]
    pub checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint, if there is one yet
    #[arg(long, requires = "checkpoint")]
    pub resume: bool,
}

/// What the runs so far have for the files that are about all of them.
#[derive(Default)]
pub struct Gathered {
    splits: Vec<Split>,
    held_out: HeldOutPredictions,
}

impl Files {
    pub fn saves_predictions(&self) -> bool {
        self.save_predictions.is_some()
    }

    #[cfg(feature = "mpi")]
    pub fn flag_for_whole_graphs(&self) -> Option<&'static str> {
        let flags = [
            ("--report", &self.report),
            ("--save-split", &self.save_split),
            ("--save-predictions", &self.save_predictions),
        ];
        flags.into_iter().find_map(|(flag, path)| path.as_ref().map(|_| flag))
    }

    pub fn check(&self, mut guard: OutputGuard) -> Outcome {
        if let Some(folder) = &self.checkpoint {
            guard.claim_folder(folder)?;
            // The outputs may go into it.
            std::fs::create_dir_all(folder).map_err(|cause| format!("cannot write {folder:?}: {cause}"))?;
        }
        self.save.iter().try_for_each(|path| guard.claim(path, &[]))?;
        self.save_split
            .iter()
            .chain(&self.save_predictions)
            .try_for_each(|path| guard.claim(path, Predictions::FORMATS))?;
        Ok(self.report.iter().try_for_each(|path| guard.claim(path, page::FORMATS))?)
    }

    pub fn write_first(&self, run: &Finished, data: Option<&Dataset>, settings: &Value) -> Outcome {
        self.save.iter().try_for_each(|path| run.trained.model.save(path))?;
        self.report.iter().zip(data).try_for_each(|(path, data)| page::training::write(path, data, run, settings))
    }

    pub fn gather(&self, gathered: &mut Gathered, run: &Finished, data: &Dataset) -> Outcome {
        gathered.splits.extend(self.save_split.as_ref().map(|_| data.split(run.trained.model.seed())));
        if self.save_predictions.is_some() {
            gathered.held_out.add(&run.trained.model.predict(data)?)?;
        }
        Ok(())
    }

    pub fn write_gathered(&self, gathered: &Gathered, data: &Dataset) -> Outcome {
        self.save_split.iter().try_for_each(|path| save_splits(path, data, &gathered.splits))?;
        Ok(self.save_predictions.iter().try_for_each(|path| gathered.held_out.save(path))?)
    }
}
