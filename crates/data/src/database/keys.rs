//! Finds keys from names and contents. `docs/databases.md` gives the rules.

use std::cell::OnceCell;

use hashbrown::HashSet;

use super::{index::Index, sources::Source};
use crate::rows::{
    Values,
    numbers::{is_missing, is_number},
    plain_name,
    words::Words,
};

/// The cells of a column that are looked up.
const SAMPLED_CELLS: usize = 2000;
/// The share of its values that a table must have, where names leave a doubt.
const CONTAINED: f64 = 0.9;
const ID_ENDINGS: [&str; 5] = ["uuid", "id", "key", "fk", "pk"];
const OTHER_ENDINGS: [&str; 6] = ["number", "code", "ref", "num", "no", "nr"];

/// How a column's name points to a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    /// `from_account`
    Tail,
    /// `account`, `account_no`
    Whole,
    /// `payer_account_id`
    TailOfId,
    /// `account_id`
    Id,
}

/// What one row of the table may be called.
fn singulars(table: &str) -> Vec<String> {
    let plain = plain_name(table);
    let bare = ["dim", "fact", "tbl"].iter().filter_map(|prefix| plain.strip_prefix(prefix)).chain([&*plain]);
    let endings = [("ies", "y"), ("es", ""), ("s", ""), ("people", "person"), ("", "")];
    let of_name =
        |name: &str| endings.map(|(plural, one)| name.strip_suffix(plural).map(|stem| format!("{stem}{one}")));
    bare.flat_map(of_name).flatten().filter(|name| !name.is_empty()).collect()
}

/// With the length of the part that names it, so that `order_item_id` is nearer to `order_items` than to `items`.
fn naming(column: &str, table: &str) -> Option<(Naming, usize)> {
    let plain = plain_name(column);
    let without = |endings: &[&str]| Vec::from_iter(endings.iter().filter_map(|it| plain.strip_suffix(it)));
    let ids = [without(&ID_ENDINGS), ["id", "fk"].iter().filter_map(|it| plain.strip_prefix(it)).collect()].concat();
    // A plural, such as `orders`, is a count.
    let others = [without(&OTHER_ENDINGS), Vec::from_iter(Some(&*plain).filter(|it| !it.ends_with('s')))].concat();
    let of_singular = |one: String| {
        let has = |stems: &[&str], is_whole: bool| {
            stems.iter().any(|stem| if is_whole { *stem == one } else { one.len() > 2 && stem.ends_with(&one) })
        };
        let found = [
            (Naming::Id, has(&ids, true)),
            (Naming::TailOfId, has(&ids, false)),
            (Naming::Whole, has(&others, true)),
            (Naming::Tail, has(&others, false)),
        ];
        found.into_iter().find(|(_, holds)| *holds).map(|(naming, _)| (naming, one.len()))
    };
    singulars(table).into_iter().filter_map(of_singular).max()
}

/// Distinct filled cells from all over a column. There are none for what cannot be a key.
fn sampled(cells: &Values) -> Vec<String> {
    let rows = Vec::from_iter((0..cells.len()).step_by(cells.len().div_ceil(SAMPLED_CELLS).max(1)));
    let some = cells.reordered(&rows);
    let names = some.names();
    let filled = HashSet::<&str>::from_iter(names.iter().filter(|cell| !is_missing(cell)));
    let has_fractions = some.are_numbers() && filled.iter().any(|cell| cell.contains(['.', ',']));
    match has_fractions || some.are_times() || some.are_lists() {
        true => Vec::new(),
        false => filled.into_iter().map(String::from).collect(),
    }
}

fn is_unique(cells: &Values) -> bool {
    !sampled(cells).is_empty() && Index::of(cells.names().iter().filter(|cell| !is_missing(cell))).len() == cells.len()
}

/// The column that names the rows of the table at `own`.
pub(super) fn primary_key(sources: &[Source], own: usize) -> Option<usize> {
    let Source { name, read, references, .. } = &sources[own];
    let (names, others) = (&read.header.names, || sources.iter().filter(|other| other.name != *name));
    let find = |fits: &dyn Fn(usize) -> bool| (0..names.len()).find(|&column| fits(column));
    let named = |column: usize| naming(&names[column], name).map(|it| it.0);
    let is_unique = |column: usize| is_unique(read.column(column).cells);
    let is_foreign = |column: usize| {
        references.contains_key(&names[column])
            || others().any(|other| naming(&names[column], &other.name).is_some_and(|it| it.0 > Naming::Tail))
    };
    // Of tables with the same unique column, the longest has the key and the others refer to it.
    let is_of_longer = |column: usize| {
        let rank = |source: &Source| (source.read.all.lines.len(), std::cmp::Reverse(source.name.clone()));
        others().filter(|other| rank(other) > rank(&sources[own])).any(|other| {
            other.read.header.position(&names[column]).is_some_and(|at| self::is_unique(other.read.column(at).cells))
        })
    };
    let is_shared = |column: usize| others().any(|other| other.read.header.position(&names[column]).is_some());
    let may_be_key = |column: usize| {
        let is_text = || !read.column(column).cells.are_numbers();
        let looks_so = Words::of(&names[column]).has_id() || column == 0 && (is_shared(column) || is_text());
        looks_so && !names[column].is_empty() && !is_foreign(column) && is_unique(column) && !is_of_longer(column)
    };
    find(&|column| named(column) == Some(Naming::Id) && is_shared(column))
        .or_else(|| find(&|column| ID_ENDINGS.contains(&&*plain_name(&names[column]))))
        .or_else(|| find(&|column| named(column) == Some(Naming::Id)))
        .or_else(|| find(&|column| named(column) == Some(Naming::Whole) && is_unique(column)))
        .or_else(|| find(&may_be_key))
}

/// A table that columns may refer to.
pub(super) struct Keyed<'k> {
    pub table: &'k str,
    pub key: &'k str,
    pub is_numbered: bool,
    pub make_index: Box<dyn Fn() -> Index + 'k>,
    pub index: OnceCell<Index>,
}

impl Keyed<'_> {
    pub fn index(&self) -> &Index {
        self.index.get_or_init(&self.make_index)
    }

    fn contains(&self, cells: &[String]) -> bool {
        let found = cells.iter().filter(|cell| self.index().find(cell).is_some()).count();
        found > 0 && found as f64 >= CONTAINED * cells.len() as f64
    }

    /// Small numbers are among the keys of any table, but a reference to it reaches to its last rows, which are sorted.
    fn is_spanned_by(&self, cells: &[String]) -> bool {
        let last = cells.iter().filter_map(|cell| self.index().find(cell)).max().map_or(0.0, f64::from);
        let expected = self.index().len() as f64 * cells.len() as f64 / (cells.len() + 1) as f64;
        !self.is_numbered || last + 1.0 >= 0.8 * expected
    }
}

pub(super) fn are_numbered<'k>(keys: impl Iterator<Item = &'k str>) -> bool {
    keys.take(100).any(is_number)
}

/// The tables that a column of the table `own` may refer to. `is_known` to refer to one, it gets any that may be it.
pub(super) fn referred(
    (name, cells): (&str, &Values),
    tables: &[Option<Keyed>],
    own: Option<usize>,
    is_known: bool,
) -> Vec<usize> {
    let (words, cells) = (Words::of(name), sampled(cells));
    let all = || tables.iter().enumerate().filter_map(|(at, table)| Some((at, table.as_ref()?)));
    let by_name = |(at, table): (usize, &Keyed)| {
        let key = plain_name(table.key);
        let is_alike = Some(at) != own && key == plain_name(name) && !ID_ENDINGS.contains(&&*key);
        let alike = is_alike.then_some((if words.has_id() { Naming::Id } else { Naming::Whole }, 0));
        let found = naming(name, table.table).max(alike)?;
        let holds = match found.0 {
            Naming::Id | Naming::Whole if Some(at) == own => false,
            Naming::Id => true,
            Naming::TailOfId | Naming::Whole => table.contains(&cells),
            Naming::Tail => table.contains(&cells) && table.is_spanned_by(&cells),
        };
        holds.then_some((found, at))
    };
    let named = Vec::from_iter(all().filter_map(by_name));
    if let Some(best) = named.iter().map(|it| it.0).max() {
        return named.into_iter().filter(|it| it.0 == best).map(|it| it.1).collect();
    }
    let is_role = words.is_somebody() || words.has_id() && words.is_peer();
    let may_be_number = is_known || is_role || words.has_id() && !words.is_attribute() && !words.is_only_id();
    let fits = |(at, table): &(usize, &Keyed)| {
        (may_be_number || !table.is_numbered) && (Some(*at) != own || words.is_peer()) && table.contains(&cells)
    };
    let containing = Vec::from_iter(all().filter(fits));
    if let Some(own) = own.filter(|own| containing.iter().any(|(at, _)| at == own)) {
        return vec![own];
    }
    let spanned = Vec::from_iter(containing.iter().filter(|(_, table)| table.is_spanned_by(&cells)).map(|it| it.0));
    match spanned.is_empty() && (is_known || is_role && words.has_id()) {
        true => containing.into_iter().map(|it| it.0).collect(),
        false => spanned,
    }
}
