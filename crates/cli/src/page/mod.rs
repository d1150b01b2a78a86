//! The page of `train --report`. It has no scripts and loads nothing, and maud escapes all text.

mod chart;
mod panels;
mod projection;

use std::path::Path;

use embergraph::{
    data::{Dataset, Stats, write_whole},
    train::{Epoch, Network, Recipe, Trained},
};
use maud::{DOCTYPE, PreEscaped, html};

use crate::{
    output::Outcome,
    summary::Summary,
    text::{label, rival},
};

pub fn write(path: &Path, data: &Dataset, recipe: &Recipe, trained: &Trained<Network>, epochs: &[Epoch]) -> Outcome {
    let (summary, stats, best) = (Summary::of(data)?, Stats::of(data)?, &trained.best);
    let predictions = data.targets().map(|_| trained.model.predict(data)).transpose()?;
    let embeddings = trained.model.embed(data)?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Embergraph training report" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Training report" }
                p {
                    (summary) ". " (format!("{:?}", recipe.architecture).to_uppercase()) " of depth " (recipe.layers) " and width "
                    (recipe.hidden) ", seed " (recipe.training.seed) ". The model is that of epoch " (best.number) " of " (epochs.len()) "."
                }
                table.numbers {
                    tr { td {} th { "validation" } th { "test" } th { (rival(&trained.baseline)) } }
                    @for (metric, value) in trained.test.iter() {
                        tr {
                            th { (label(metric)) }
                            td { (best.validation.get(metric).map(|value| format!("{value:.3}")).unwrap_or_default()) }
                            td { (format!("{value:.3}")) }
                            td { (trained.baseline.metrics.get(metric).map(|value| format!("{value:.3}")).unwrap_or_default()) }
                        }
                    }
                }
                @for warning in stats.warnings(summary.features) { p.warning { (warning) } }
                main {
                    (panels::curves(epochs, best))
                    @if let (Some(predictions), Some(targets)) = (&predictions, data.targets()) { (panels::errors(predictions, targets)) }
                    (panels::degrees(&stats.degrees[0]))
                    (panels::map(&embeddings, data.targets(), &stats.classes))
                    @if data.columns().are_from_tables() {
                        section {
                            h2 { "Columns" }
                            table { @for (name, note) in data.columns().notes() { tr { th { (name) } td { (note) } } } }
                        }
                    }
                }
            }
        }
    };
    Ok(write_whole(path, |file| file.write_all(page.0.as_bytes()))?)
}
