//! Which column says when a row became known, and the times that rows take from those that they refer to.

use super::{Reference, fields::Field, index::NO_ROW};
use crate::rows::words::Words;

const BIRTHS: &str = "birth birthday birthdate dateofbirth dob born";
/// What is overwritten as time passes.
const REVISIONS: &str = "last latest updated modified lastupdate";
const ENDS: &str = "end ended closed deleted cancel canceled cancelled cancellation churn churned expiry expires \
    expired expiration due death died next until left";
const BEGINNINGS: &str = "created creation signup joined registered registration opened placed purchase";
const ANY_TIME: &str = "date time timestamp datetime ts at on dt day event";
/// The share of rows in which a column must be filled to give them their time, where there is a choice.
const FILLED: f64 = 0.9;

/// Whether a column of dates tells what came after its row.
pub(super) fn is_revised(name: &str) -> bool {
    Words::of(name).has(REVISIONS)
}

/// Whether its name says nothing but that it holds times.
pub(super) fn is_named_as_time(name: &str) -> bool {
    let words = Words::of(name);
    matches!(words.subject()[..], ["day" | "week" | "month" | "period" | "time" | "ts"])
        || words.has("date timestamp datetime") && !words.has(BIRTHS) && !words.has_id()
}

pub(super) fn is_of_years(name: &str) -> bool {
    matches!(Words::of(name).subject()[..], ["year" | "season"])
}

/// The share that is known, and their mean.
fn filled(times: impl ExactSizeIterator<Item = f64>) -> (f64, f64) {
    let all = times.len().max(1) as f64;
    let (count, sum) =
        times.filter(|time| !time.is_nan()).fold((0.0, 0.0), |(count, sum), time| (count + 1.0, sum + time));
    (count / all, sum / count)
}

/// The one among `fields` that dates its rows. Rows that nothing refers to are `events`, which any date will do for.
pub(super) fn own_time(fields: &[&Field], are_events: bool) -> Option<usize> {
    let ranked = |(at, field): (usize, &&Field)| {
        let (words, (share, mean)) = (Words::of(&field.name), filled(field.times.iter().copied()));
        let is_apt = share >= FILLED && !words.has(ENDS) && !words.has(REVISIONS);
        let is_plain = words.subject().iter().all(|word| ANY_TIME.split(' ').any(|known| known == *word));
        let rank = (!is_apt, !is_plain && !words.has(BEGINNINGS));
        (share > 0.0 && !words.has(BIRTHS) && (is_apt || are_events)).then_some((rank, mean, at))
    };
    let earliest = fields.iter().enumerate().filter_map(ranked).min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    earliest.map(|(.., at)| at)
}

/// The time of the row that each row refers to.
pub(super) fn through<'t>(reference: &'t Reference, times: &'t [f64]) -> impl ExactSizeIterator<Item = f64> + 't {
    reference.rows.iter().map(|&row| if row == NO_ROW { f64::NAN } else { times[row as usize] })
}

/// The positions of those of some references, each with its table's times, that date the rows: first the one that is
/// filled and the latest.
pub(super) fn dating(references: &[(&Reference, &[f64])]) -> Vec<usize> {
    let found = Vec::from_iter(references.iter().map(|(reference, times)| filled(through(reference, times))));
    let mut order = Vec::from_iter((0..found.len()).filter(|&at| found[at].0 > 0.0));
    order.sort_by(|&a, &b| (found[b].0 >= 0.5).cmp(&(found[a].0 >= 0.5)).then(found[b].1.total_cmp(&found[a].1)));
    order
}

/// Makes each of `times` no earlier than that of the row that it refers to. A row that should be there and is not could
/// be of any time, so its own is then unknown.
pub(super) fn delay(times: &mut [f64], reference: &Reference, theirs: &[f64]) {
    for ((time, other), &row) in times.iter_mut().zip(through(reference, theirs)).zip(&reference.rows) {
        *time = if time.is_nan() || other.is_nan() && row != NO_ROW { f64::NAN } else { time.max(other) };
    }
    reference.dangling.iter().for_each(|&row| times[row] = f64::NAN);
}
