//! A column's cells, in the type that its file gives them or that its text parses into.

use std::{borrow::Cow, fmt::Write};

use embergraph_store::Texts;

use super::{
    dates,
    numbers::{self, Mark, TOO_LARGE, is_missing},
    spelling::{EXACT_FLOATS, canonical_ids},
};

/// A row, and what is wrong with its cell.
pub(crate) type Parsed<T> = Result<T, (usize, &'static str)>;

/// A list of numbers for each row. An empty one is missing.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lists {
    pub numbers: Vec<f64>,
    pub ends: Vec<usize>,
}

/// The parts of `[1, 2]`, `{1,2}`, `1;2` or `1 2`.
fn list_parts(cell: &str) -> impl Iterator<Item = &str> {
    let inner = cell.trim_start_matches(['[', '(', '{']).trim_end_matches([']', ')', '}']);
    inner.split([',', ';', '|', ' ', '\t', '\r', '\n']).filter(|part| !part.is_empty())
}

impl Lists {
    pub fn at(&self, row: usize) -> &[f64] {
        &self.numbers[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    fn push(&mut self, list: &[f64]) {
        self.numbers.extend(list);
        self.ends.push(self.numbers.len());
    }

    fn parse(cells: &Texts) -> Parsed<Self> {
        let mut lists = Self::default();
        for (row, cell) in cells.iter().enumerate() {
            for part in list_parts(cell).filter(|_| !is_missing(cell)) {
                lists.numbers.push(part.parse().map_err(|_| (row, "is not a list of numbers"))?);
            }
            lists.ends.push(lists.numbers.len());
        }
        Ok(lists)
    }
}

/// NaN and `None` are missing.
#[derive(Debug, Clone)]
pub(crate) enum Values {
    Text(Texts),
    Whole(Vec<Option<i128>>),
    Real(Vec<f64>),
    /// Seconds since 1970.
    Time(Vec<f64>),
    Lists(Lists),
}

impl Default for Values {
    fn default() -> Self {
        Self::Text(Texts::default())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Text(cells) => cells.len(),
            Self::Whole(cells) => cells.len(),
            Self::Real(cells) | Self::Time(cells) => cells.len(),
            Self::Lists(lists) => lists.ends.len(),
        }
    }

    /// Adds the next rows of the same column, which have the same type.
    pub fn append(&mut self, more: Self) {
        match (self, more) {
            (Self::Text(cells), Self::Text(more)) => cells.append(&more),
            (Self::Whole(cells), Self::Whole(more)) => cells.extend(more),
            (Self::Real(cells), Self::Real(more)) | (Self::Time(cells), Self::Time(more)) => cells.extend(more),
            (Self::Lists(lists), Self::Lists(more)) => (0..more.ends.len()).for_each(|row| lists.push(more.at(row))),
            (empty, first) => *empty = first,
        }
    }

    pub fn reordered(&self, rows: &[usize]) -> Self {
        let pick = |cells: &[f64]| rows.iter().map(|&row| cells[row]).collect();
        match self {
            Self::Text(cells) => Self::Text(rows.iter().map(|&row| cells.at(row)).collect()),
            Self::Whole(cells) => Self::Whole(rows.iter().map(|&row| cells[row]).collect()),
            Self::Real(cells) => Self::Real(pick(cells)),
            Self::Time(cells) => Self::Time(pick(cells)),
            Self::Lists(lists) => {
                let mut moved = Lists::default();
                rows.iter().for_each(|&row| moved.push(lists.at(row)));
                Self::Lists(moved)
            }
        }
    }

    fn print(&self, row: usize, text: &mut String) {
        // Writing to a string cannot fail.
        let _ = match self {
            Self::Text(cells) => text.write_str(cells.at(row)),
            Self::Whole(cells) => cells[row].map_or(Ok(()), |number| write!(text, "{number}")),
            Self::Real(cells) | Self::Time(cells) if cells[row].is_nan() => Ok(()),
            Self::Real(cells) => match cells[row] {
                number if number.fract() == 0.0 && number.abs() < EXACT_FLOATS => write!(text, "{}", number as i64),
                number if f64::from(number as f32) == number => write!(text, "{}", number as f32),
                number => write!(text, "{number}"),
            },
            Self::Time(cells) => text.write_str(&dates::printed(cells[row])),
            Self::Lists(lists) => write!(text, "{:?}", lists.at(row)),
        };
    }

    pub fn text(&self, row: usize) -> String {
        let mut text = String::new();
        self.print(row, &mut text);
        text
    }

    /// The cells as ids or categories: text, with one spelling for each. A missing one is empty.
    pub fn names(&self) -> Cow<'_, Texts> {
        if let Self::Text(cells) = self {
            return canonical_ids(Cow::Borrowed(cells));
        }
        let mut texts = Texts::default();
        for row in 0..self.len() {
            self.print(row, &mut texts.joined);
            texts.ends.push(texts.joined.len() as u64);
        }
        Cow::Owned(texts)
    }

    pub fn as_text(&self) -> Option<&Texts> {
        if let Self::Text(cells) = self { Some(cells) } else { None }
    }

    pub fn are_numbers(&self) -> bool {
        self.as_text().map_or(matches!(self, Self::Whole(_) | Self::Real(_)), numbers::are_numbers)
    }

    /// The sign of a currency or of per cent, if it makes the cells numbers to take it out.
    pub fn unit(&self) -> Option<char> {
        let first = self.as_text()?.iter().find(|cell| !is_missing(cell))?;
        first.chars().find(|&sign| "$€£¥₹%".contains(sign)).filter(|&unit| self.without(unit).are_numbers())
    }

    pub fn without(&self, unit: char) -> Self {
        let bare = |cell: &str| cell.replacen(unit, "", 1).trim().to_owned();
        self.as_text().map_or_else(|| self.clone(), |cells| Self::Text(cells.iter().map(bare).collect()))
    }

    pub fn are_times(&self) -> bool {
        self.as_text().map_or(matches!(self, Self::Time(_)), dates::are_dates)
    }

    /// Text is lists if its first filled cells are numbers in brackets, or as many numbers each with a fraction
    /// among them. Telephone numbers are neither.
    pub fn are_lists(&self) -> bool {
        let Self::Text(cells) = self else { return matches!(self, Self::Lists(_)) };
        let first = Vec::from_iter(cells.iter().filter(|cell| !is_missing(cell)).take(20));
        let length =
            |cell: &str| list_parts(cell).try_fold(0, |count, part| part.parse::<f64>().ok().map(|_| count + 1));
        let is_bare = |cell: &&str| length(cell) > Some(1) && !numbers::is_number(cell);
        let is_short = |cell: &&str| list_parts(cell).all(|part| part.len() == 1);
        !first.is_empty()
            && (first.iter().all(|cell| cell.starts_with(['[', '{']) && length(cell).is_some())
                || first.iter().all(is_bare)
                    && (first.iter().any(|cell| cell.contains('.')) || first.iter().all(is_short)))
    }

    /// `usual` is the decimal mark of the file's other columns. `true` and `false` are 1 and 0.
    pub fn numbers(&self, usual: Option<Mark>) -> Parsed<Vec<f64>> {
        match self {
            Self::Text(cells) => numbers::numbers(cells, usual),
            Self::Whole(cells) => Ok(cells.iter().map(|cell| cell.map_or(f64::NAN, |number| number as f64)).collect()),
            Self::Real(cells) => match cells.iter().position(|&number| (number as f32).is_infinite()) {
                Some(row) => Err((row, TOO_LARGE)),
                None => Ok(cells.clone()),
            },
            Self::Time(_) | Self::Lists(_) => self.all_missing("is not a number"),
        }
    }

    pub fn times(&self, is_day_first: Option<bool>) -> Parsed<Vec<f64>> {
        match self {
            Self::Text(cells) => dates::times(cells, is_day_first),
            Self::Time(seconds) => Ok(seconds.clone()),
            _ => self.all_missing("is not a date"),
        }
    }

    pub fn lists(&self) -> Parsed<Cow<'_, Lists>> {
        match self {
            Self::Lists(lists) => Ok(Cow::Borrowed(lists)),
            _ => Lists::parse(&self.names()).map(Cow::Owned),
        }
    }

    fn all_missing(&self, otherwise: &'static str) -> Parsed<Vec<f64>> {
        let filled = (0..self.len()).find(|&row| !self.text(row).is_empty());
        filled.map_or_else(|| Ok(vec![f64::NAN; self.len()]), |row| Err((row, otherwise)))
    }
}
