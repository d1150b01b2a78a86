//! What the name and the first cells of a column say of it.

use hashbrown::HashSet;

use crate::rows::{
    Batch, Header,
    numbers::{Mark, is_missing, is_number},
    spelling::EXACT_FLOATS,
    words::Words,
};

/// Ids are looked for in this many columns, and in the last.
const PROFILED_COLUMNS: usize = 64;
/// In fewer rows, columns share their values by chance.
pub(super) const TELLING_ROWS: usize = 20;

pub(crate) struct Profile {
    pub column: usize,
    pub words: Words,
    pub rows: usize,
    pub values: HashSet<String>,
    /// Whether it is mostly filled, and holds no fractions, dates or lists.
    pub may_be_ids: bool,
    pub is_numeric: bool,
}

impl Profile {
    pub fn of(header: &Header, sample: &Batch, column: usize) -> Self {
        let empty = Default::default();
        let cells = sample.columns.get(column).unwrap_or(&empty);
        let (names, is_numeric) = (cells.names(), cells.are_numbers());
        let filled = Vec::from_iter(names.iter().filter(|cell| !is_missing(cell)));
        let mark = Mark::of(&names).unwrap_or(Mark::Point);
        let is_fraction = |cell: &&str| mark.parse(cell).is_some_and(|it| it.fract() != 0.0 && it.abs() < EXACT_FLOATS);
        let has_fractions = is_numeric && filled.iter().any(is_fraction);
        Self {
            column,
            words: Words::of(if header.has_names { &header.names[column] } else { "" }),
            rows: cells.len(),
            may_be_ids: 2 * filled.len() >= cells.len() && !has_fractions && !cells.are_times() && !cells.are_lists(),
            values: filled.into_iter().map(String::from).collect(),
            is_numeric,
        }
    }

    /// Of the first ids of an end that was read.
    pub fn of_ids<'i>(ids: impl Iterator<Item = &'i str>) -> Self {
        let values: HashSet<String> = ids.take(1 << 14).map(String::from).collect();
        Self { column: 0, words: Words::of(""), rows: values.len(), values, may_be_ids: true, is_numeric: false }
    }

    /// Of the columns with a name that are not `taken`.
    pub fn of_free(header: &Header, sample: &Batch, taken: &[usize]) -> Vec<Self> {
        let is_free = |column: &usize| !header.names[*column].is_empty() && !taken.contains(column);
        let free = Vec::from_iter((0..header.names.len()).filter(is_free));
        let is_telling = |column: usize| {
            let words = Words::of(&header.names[column]);
            words.end().is_some() || words.has_id()
        };
        let (first, others) = free.split_at(free.len().min(PROFILED_COLUMNS));
        let later = others.iter().filter(|&column| Some(column) == free.last() || is_telling(*column));
        first.iter().chain(later.take(PROFILED_COLUMNS)).map(|&column| Self::of(header, sample, column)).collect()
    }

    pub fn is_distinct(&self) -> bool {
        self.values.len() == self.rows
    }

    /// Whether it holds a handful of values, each many times.
    pub fn has_few_values(&self) -> bool {
        self.rows >= TELLING_ROWS && self.values.len() <= 10 && 5 * self.values.len() <= self.rows
    }

    /// Whether its name says that it holds ids, or things of some kind.
    pub fn names_things(&self) -> bool {
        self.words.has_id() || self.words.noun().is_some()
    }

    /// Whether it bounds a span of time: its name may, and it holds years or seconds since 1970.
    pub fn bounds_time(&self) -> bool {
        let is_time = |cell: &String| cell.parse().is_ok_and(|it: u64| matches!(it, 1800..=2200 | 100_000_000..));
        self.words.may_be_time() && self.is_numeric && self.values.iter().all(|cell| is_time(cell) || !is_number(cell))
    }

    /// The share of its values for which `is_known` holds.
    pub fn share(&self, is_known: impl Fn(&str) -> bool) -> f64 {
        self.values.iter().filter(|value| is_known(value)).count() as f64 / self.values.len().max(1) as f64
    }

    /// The share of the values of either column that are in both.
    pub fn overlap(&self, other: &Self) -> f64 {
        let both = self.values.intersection(&other.values).count();
        both as f64 / (self.values.len() + other.values.len() - both).max(1) as f64
    }
}

/// Keeps the `candidates` that pass `test`, if any does. Returns whether one does.
pub(super) fn narrow<T>(candidates: &mut Vec<T>, test: impl Fn(&T) -> bool) -> bool {
    let any = candidates.iter().any(&test);
    candidates.retain(|candidate| !any || test(candidate));
    any
}
