//! The page of `train --report`.

use std::path::Path;

use embergraph::data::{Dataset, Stats};
use maud::{Markup, html};
use serde_json::Value;

use super::{
    choices,
    frame::{figure, write_page},
    mistakes, panels,
};
use crate::{
    designs::Described,
    finished::Finished,
    output::Outcome,
    summary::Summary,
    text::{label, rival},
};

pub(super) fn scores<M>(run: &Finished<M>) -> Markup {
    let (trained, has_rival) = (&run.trained, run.race.as_ref().is_some_and(|race| race.features_alone.is_some()));
    html! {
        table.numbers {
            tr {
                td {} th { "validation" } th { "test" } th { "95% interval" }
                @if has_rival { th { "features alone" } }
                th { (rival(&trained.baseline)) }
            }
            @for (metric, value) in trained.test.iter() {
                tr {
                    th { (label(metric)) }
                    td { (figure(trained.best.validation.get(metric))) }
                    td { (figure(Some(value))) }
                    td { @if let Some([low, high]) = trained.baseline.interval(metric, &trained.test) { (format!("{low:.3} to {high:.3}")) } }
                    @if has_rival { td { (figure(run.features_alone(metric))) } }
                    td { (figure(trained.baseline.metrics.get(metric))) }
                }
            }
        }
    }
}

pub fn write(path: &Path, data: &Dataset, run: &Finished, settings: &Value) -> Outcome {
    let (summary, stats, epochs) = (Summary::of(data)?, Stats::of(data)?, &run.history.epochs);
    let (model, best) = (&run.trained.model, &run.trained.best);
    let predictions = data.targets().map(|_| model.predict(data)).transpose()?;
    let (embeddings, columns) = (model.embed(data)?, data.targets().map(|_| model.rank_columns(data)).transpose()?);
    let body = html! {
        p {
            (summary) ". The model is " (model.described()) ". With seed " (model.seed()) ", "
            (if run.race.is_some() { "the winner" } else { "it" }) " is that of epoch " (best.number) " of " (epochs.len()) "."
        }
        @if let Some(words) = run.gain_in_words() { p.sentence { (words) "." } }
        (scores(run))
        @for warning in stats.warnings(summary.features) { p.warning { (warning) } }
        main {
            @if let Some(race) = &run.race { (choices::race(race)) }
            (panels::curves(epochs, best))
            @if let (Some(predictions), Some(targets)) = (&predictions, data.targets()) {
                (panels::errors(predictions, targets))
                (mistakes::all(predictions, targets.kind()))
            }
            @if let Some(columns) = columns.filter(|columns| !columns.is_empty()) { (choices::columns(&columns)) }
            (panels::degrees(&stats.degrees[0]))
            (panels::map(&embeddings, data.targets(), &stats.classes))
            @if data.columns().are_from_tables() { (choices::notes(data.columns().notes())) }
            (choices::settings(settings, model))
        }
    };
    write_page(path, "Training report", body)
}
