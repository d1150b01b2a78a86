//! Which column of a node table holds the ids. `docs/tables.md` states the rules.

use embergraph_error::Result;

use super::profile::{Profile, TELLING_ROWS, narrow};
use crate::rows::{Batch, Header};

/// The column that has a usual name for ids.
fn by_name(header: &Header) -> Result<Option<usize>> {
    ["id", "node_id", "node"].into_iter().find_map(|name| header.find(name).transpose()).transpose()
}

/// As version 1 of the encodings chose it.
pub(super) fn by_position(header: &Header) -> Result<usize> {
    Ok(by_name(header)?.unwrap_or(0))
}

/// `edges` are the columns of the edge table. With `has_types`, ids may repeat.
pub(super) fn choose(
    (header, sample): (&Header, &Batch),
    taken: &[usize],
    edges: &[Profile],
    has_types: bool,
) -> Result<usize> {
    // Both ends must be among the ids, so the second best column of the edges counts.
    let coverage = |ids: &Profile| {
        let ends = edges.iter().filter(|end| end.may_be_ids && !end.words.is_attribute());
        let mut shares = Vec::from_iter(ends.map(|end| end.share(|id| ids.values.contains(id))));
        shares.sort_by(|a, b| b.total_cmp(a));
        shares.get(1).copied().unwrap_or(0.0)
    };
    let mut free = Profile::of_free(header, sample, taken);
    // pandas leaves the name of its index empty, and the index may be the ids.
    if header.names[0].is_empty() {
        free.insert(0, Profile::of(header, sample, 0));
    }
    let may_be_ids = |it: &&Profile| it.may_be_ids && (has_types || 10 * it.values.len() >= 9 * it.rows);
    let mut fitting = Vec::from_iter(free.iter().filter(may_be_ids).map(|it| (it, coverage(it))));
    let best = fitting.iter().map(|it| it.1).fold(0.0, f64::max);
    fitting.retain(|it| best >= 0.5 && it.1 >= 0.9 * best);
    let mut fitting = Vec::from_iter(fitting.into_iter().map(|it| it.0));
    let named = by_name(header)?;
    let is_beaten = |named: usize| best >= 0.9 && coverage(&Profile::of(header, sample, named)) < 0.5;
    if let Some(named) = named.filter(|&named| !is_beaten(named)) {
        return Ok(named);
    }
    let is_told = fitting.len() > 1;
    if fitting.is_empty() {
        fitting.extend(&free);
        narrow(&mut fitting, |it| it.may_be_ids);
    }
    narrow(&mut fitting, |it| !header.names[it.column].is_empty() && !it.words.is_of_rows());
    narrow(&mut fitting, |it| it.names_things() && (has_types || it.is_distinct()));
    let differ = |one: &Profile, two: &Profile| {
        let [one, two] = [one, two].map(|it| sample.columns[it.column].names());
        !one.iter().eq(two.iter())
    };
    match fitting[..] {
        [one, two, ..] if is_told && one.rows >= TELLING_ROWS && differ(one, two) => {
            let [one, two] = [one, two].map(|it| &header.names[it.column]);
            Err(header.error(format!("may have its ids in the column {one:?} or {two:?}; name one with --id")))
        }
        _ => Ok(fitting.first().map_or(0, |first| first.column)),
    }
}
