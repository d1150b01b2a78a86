//! Which two columns of an edge table are the ends. `docs/tables.md` states the rules.

use embergraph_error::{Error, Result};

use super::profile::{Profile, TELLING_ROWS, narrow};
use crate::rows::{Batch, Header};

type Pair<'p> = [&'p Profile; 2];

fn columns(pair: &Pair) -> [usize; 2] {
    pair.map(|end| end.column)
}

fn both(test: impl Fn(&Profile) -> bool) -> impl Fn(&Pair) -> bool {
    move |pair| pair.iter().all(|end| test(end))
}

fn question(header: &Header, pairs: &[Pair]) -> Error {
    let reading = |pair: &Pair| columns(pair).map(|column| format!("{:?}", header.names[column])).join(" and ");
    let readings = Vec::from_iter(pairs.iter().take(3).map(reading)).join(", or ");
    header.error(format!("may have its ends in the columns {readings}; name them with --src and --dst"))
}

fn too_few(header: &Header) -> Error {
    let reason = "but needs a source and a destination, with commas, tabs, semicolons or spaces between them";
    header.error(format!("has the columns {:?}, {reason}", &header.names[..header.names.len().min(50)]))
}

fn are_opposite([one, two]: &Pair) -> bool {
    let is_end = |end: &Profile| end.words.end().is_some() && !end.words.is_attribute() && !end.bounds_time();
    is_end(one) && is_end(two) && one.words.end() != two.words.end()
}

fn have_one_subject([one, two]: &Pair) -> bool {
    one.words.subject() == two.words.subject()
}

/// Narrows to the pairs whose names say that they are the ends. Returns whether there are any.
fn by_names(pairs: &mut Vec<Pair>) -> bool {
    if narrow(pairs, |pair| are_opposite(pair) && have_one_subject(pair)) {
        narrow(pairs, both(|end| end.words.subject().is_empty() || end.words.has_id()));
        return true;
    }
    narrow(pairs, both(|end| !end.words.is_attribute() && !end.bounds_time()));
    narrow(pairs, both(|end| !(end.words.is_of_rows() || end.words.is_only_id() && end.is_distinct() && end.rows > 2)));
    narrow(pairs, are_opposite) || narrow(pairs, |pair| pair[0].words.is_twin_of(&pair[1].words))
}

/// The pair that the contents and the kinds of name agree on, and else the first.
fn by_contents<'p>(header: &Header, pairs: &[Pair<'p>]) -> Result<Pair<'p>> {
    let only = |test: &dyn Fn(&Pair) -> bool| match Vec::from_iter(pairs.iter().filter(|pair| test(pair)))[..] {
        [pair] => Some(*pair),
        _ => None,
    };
    let (first, is_telling) = (pairs[0], pairs[0][0].rows >= TELLING_ROWS);
    let has_many = both(|end| !end.has_few_values());
    let are_texts = both(|end| !end.is_numeric && !end.has_few_values());
    let shares = |pair: &Pair| has_many(pair) && (is_telling || are_texts(pair));
    let mut alike =
        Vec::from_iter(pairs.iter().filter(|pair| shares(pair)).map(|pair| (pair[0].overlap(pair[1]), *pair)));
    alike.sort_by(|a, b| b.0.total_cmp(&a.0));
    let most = alike.first().map_or(0.0, |best| best.0);
    let alike = Vec::from_iter(alike.into_iter().filter(|it| most >= 0.2 && 2.0 * it.0 > most).map(|it| it.1));
    let is_first = |pair: &Pair| columns(pair) == columns(&first);
    let mut votes = Vec::from_iter([only(&both(Profile::names_things)), only(&are_texts)].into_iter().flatten());
    // The first column may be of the rows, as an order's number or a time is.
    let may_be_of_rows = first[0].is_distinct() && first[0].rows > 2;
    match alike[..] {
        [pair] if is_first(&pair) || are_texts(&pair) => votes.push(pair),
        // Measures share their numbers too, so that alone only raises a doubt.
        [best, ..]
            if votes.is_empty()
                && (header.has_names || !is_first(&best) && (may_be_of_rows || first[0].overlap(first[1]) == 0.0)) =>
        {
            votes.push(first);
            votes.extend(&alike);
        }
        _ => {}
    }
    let lacks_first = |pair: &&Pair| pair[0].column != first[0].column && both(Profile::names_things)(pair);
    if let Some(&rival) = pairs.iter().find(lacks_first).filter(|_| may_be_of_rows && votes.iter().all(is_first)) {
        votes.extend([first, rival]);
    }
    votes.sort_by_key(columns);
    votes.dedup_by_key(|pair| columns(pair));
    let is_flag = |end: &Profile| end.rows >= 5 && end.values.len() <= 2;
    match votes[..] {
        [pair] => Ok(pair),
        [] if header.names.len() <= 4 || !is_flag(first[1]) => Ok(first),
        [] => Err(question(header, pairs)),
        _ => Err(question(header, &votes)),
    }
}

/// The columns of source and destination. Those that are not `given` are none of `taken`.
pub(super) fn choose(
    (header, sample): (&Header, &Batch),
    given: [Option<usize>; 2],
    taken: &[usize],
    is_node: Option<&dyn Fn(&str) -> bool>,
) -> Result<[usize; 2]> {
    let fixed = match given {
        [Some(src), Some(dst)] => return Ok([src, dst]),
        [src, dst] => src.or(dst).map(|column| Profile::of(header, sample, column)),
    };
    let taken = Vec::from_iter(taken.iter().chain(given.iter().flatten()).copied());
    let free = Profile::of_free(header, sample, &taken);
    let mut pairs: Vec<Pair> = match &fixed {
        Some(fixed) => free.iter().map(|other| [fixed, other]).collect(),
        None => free.iter().zip(1..).flat_map(|(one, next)| free[next..].iter().map(move |two| [one, two])).collect(),
    };
    if pairs.is_empty() {
        return Err(too_few(header));
    }
    // A column that is called an end stays in the running, so that a fault in it is reported.
    let is_called_end =
        |end: &Profile| end.words.end().is_some() && !end.words.may_be_time() && end.words.subject().is_empty();
    narrow(&mut pairs, both(|end| end.may_be_ids || is_called_end(end) && end.is_numeric));
    if let Some(is_node) = is_node {
        let known = Vec::from_iter(free.iter().chain(&fixed).filter(|it| it.share(is_node) >= 0.5).map(|it| it.column));
        narrow(&mut pairs, both(|end| known.contains(&end.column) || is_called_end(end) && !end.has_few_values()));
    }
    let rivals = Vec::from_iter(pairs.iter().copied().filter(both(|end| end.names_things() && !end.has_few_values())));
    let pair @ [one, two] = match (header.has_names && by_names(&mut pairs), &pairs[..]) {
        // A `source` of web or app and a `target` of 0 or 1 are no ends.
        (true, &[pair]) if !rivals.is_empty() && both(Profile::has_few_values)(&pair) => {
            return Err(question(header, &[pair, rivals[0]]));
        }
        (_, &[pair]) => pair,
        (true, _) => return Err(question(header, &pairs)),
        (false, _) => by_contents(header, &pairs)?,
    };
    let is_reversed = match given {
        [None, None] => matches!([one, two].map(|end| end.words.end()), [Some(1), None | Some(0)] | [None, Some(0)]),
        [src, _] => src.is_none(),
    };
    Ok(columns(&if is_reversed { [two, one] } else { pair }))
}

/// As version 1 of the encodings chose them: the first columns that have no other part.
pub(super) fn by_position(header: &Header, given: [Option<usize>; 2], taken: &[usize]) -> Result<[usize; 2]> {
    let is_free = |column: &usize| {
        !header.names[*column].is_empty() && !taken.contains(column) && !given.contains(&Some(*column))
    };
    let mut free = (0..header.names.len()).filter(is_free);
    match given.map(|column| column.or_else(|| free.next())) {
        [Some(src), Some(dst)] => Ok([src, dst]),
        _ => Err(too_few(header)),
    }
}
