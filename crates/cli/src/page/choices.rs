//! The sections on what was chosen, and what it relies on.

use embergraph::train::{Entrant, Fate, Race};
use maud::{Markup, html};
use serde_json::Value;

use super::{
    chart::{COLOURS, GREY, Series},
    frame::{bars, figure, plot, section},
};
use crate::{
    designs::{Described, plain},
    finished::fate_in_words,
    text::{KNOWN_LABELS, label},
};

const RANKED_COLUMNS: usize = 20;

pub fn race(race: &Race) -> Markup {
    let metric = race.trained.best.criterion.0;
    let mut colours = COLOURS.into_iter();
    let curve = |(at, entrant): (usize, &Entrant)| {
        let better = if metric.is_error() { f64::min } else { f64::max };
        let so_far = entrant.epochs.iter().scan(f64::NAN, |best, epoch| {
            *best = better(*best, epoch.criterion.1);
            Some(([epoch.number as f64, *best], None))
        });
        let colour = (entrant.fate == Fate::Chosen).then(|| colours.next()).flatten();
        let name = colour.map(|_| format!("{}: {}", at + 1, entrant.design.architecture.name())).unwrap_or_default();
        let points = so_far.step_by(entrant.epochs.len().div_ceil(500).max(1)).collect();
        Series { name, colour: colour.unwrap_or(GREY), is_line: true, points }
    };
    let mut curves = Vec::from_iter(race.entrants.iter().enumerate().map(curve));
    curves.sort_by_key(|series| series.colour != GREY);
    let table = html! {
        table #race {
            tr { td {} th { "candidate" } th { (label(metric)) } th { "epochs" } td {} }
            @for (at, entrant) in race.entrants.iter().enumerate() {
                tr.chosen[entrant.fate == Fate::Chosen] {
                    td { (at + 1) }
                    td { (entrant.design) }
                    td { (figure(entrant.best().map(|best| best.criterion.1))) }
                    td { (entrant.epochs.len()) }
                    td { (fate_in_words(entrant.fate)) }
                }
            }
        }
    };
    html! {
        (section("The race", "Each candidate's best score on the validation data. The test data chose nothing.", table))
        (plot("The race by epoch", "The best validation score so far. Those that were not chosen are grey.", ["epoch", &label(metric)], &curves))
    }
}

pub fn columns(ranked: &[(Option<String>, f64)]) -> Markup {
    let row = |(name, gain): &(Option<String>, f64)| (name.clone().unwrap_or_else(|| KNOWN_LABELS.into()), *gain, None);
    let caption = "What each adds to the probability of the right answer, or takes from the error, on validation rows.";
    section("Columns that matter", caption, bars(&Vec::from_iter(ranked.iter().take(RANKED_COLUMNS).map(row))))
}

/// What was done with each column.
pub fn notes<T: AsRef<str>>(notes: impl IntoIterator<Item = (T, T)>) -> Markup {
    html! { section { h2 { "Columns" } table { @for (name, note) in notes { tr { th { (name.as_ref()) } td { (note.as_ref()) } } } } } }
}

/// Those of the command, and beside the first network's those of the others.
pub fn settings(all: &Value, model: &impl Described) -> Markup {
    let networks = model.networks();
    let own =
        all.as_object().into_iter().flatten().filter(|(key, _)| *key == "metric" || !networks[0].contains_key(*key));
    let table = html! {
        table #settings {
            @for key in networks[0].keys().filter(|key| *key != "metric") {
                tr { th { (key.replace('_', " ")) } @for network in &networks { td { (network.get(key).map(plain).unwrap_or_default()) } } }
            }
            @for (key, value) in own { tr { th { (key) } td colspan=(networks.len()) { (plain(value)) } } }
        }
    };
    section("Settings", "A column for each network in the model. An empty cell is not set.", table)
}
