//! `embergraph predict` with a model for links.

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use embergraph::{data::Dataset, train::Network};
use serde_json::{Value, json};

use crate::flags::first_given;
use crate::output::{Outcome, to_standard_output};

/// What is written if nothing is asked.
const USUAL_COUNT: u32 = 10;

#[derive(Args)]
#[command(next_help_heading = "Links")]
pub struct Asking {
    /// Write the best K links that each source does not have yet [default: 10]
    #[arg(long, value_name = "K", value_parser = value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Only for these sources; for triples, rows of head, relation and tail with ? for the end to find
    #[arg(long = "for", value_name = "FILE")]
    questions: Option<PathBuf>,
    /// Score the links of this table instead
    #[arg(long, value_name = "FILE", conflicts_with_all = ["top", "questions"])]
    pairs: Option<PathBuf>,
}

impl Asking {
    pub fn file(&self) -> Option<&PathBuf> {
        self.questions.as_ref().or(self.pairs.as_ref())
    }

    /// One that was given.
    pub fn flag(&self) -> Option<&'static str> {
        let flags =
            [("--top", self.top.is_some()), ("--for", self.questions.is_some()), ("--pairs", self.pairs.is_some())];
        first_given(flags)
    }

    /// Writes to `out` or else to standard output. Returns what it wrote as JSON and in words.
    pub fn answer(&self, network: Network, data: Dataset, out: Option<&Path>) -> Outcome<(Value, String)> {
        let (answers, mut rows) = (network.into_answers(&data)?, 0);
        drop(data);
        if let Some(path) = &self.pairs {
            let links = answers.data().read_pairs(path)?;
            match out {
                Some(path) => rows = answers.save_scores(path, &links)?,
                None => to_standard_output(|out| answers.write_scores(out, &links).map(|count| rows = count))?,
            }
            return Ok((json!({"rows": rows}), format!("{rows} scores")));
        }
        let questions = match &self.questions {
            Some(path) => answers.data().read_questions(path)?,
            None => answers.data().all_questions()?,
        };
        let (count, asked) = (self.top.unwrap_or(USUAL_COUNT) as usize, questions.len());
        match out {
            Some(path) => rows = answers.save_top(path, &questions, count)?,
            None => to_standard_output(|out| answers.write_top(out, &questions, count).map(|count| rows = count))?,
        }
        Ok((
            json!({"rows": rows, "questions": asked, "top": count}),
            format!("{rows} links, the best {count} for each of {asked},"),
        ))
    }
}
