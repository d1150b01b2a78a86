//! A column of a database in the type that its cells have.

use chrono::{DateTime, Datelike, NaiveDate};
use embergraph_error::Result;
use embergraph_store::{Texts, Writer};
use serde::{Deserialize, Serialize};

use crate::{
    columns::{
        cells::{Kind, features_of},
        column::Column,
        numbering::Numbering,
        unencoded::Cells,
    },
    rows::{
        Values,
        dates::{self, DAY},
        numbers::{Mark, is_missing, is_missing_number, is_number},
        words::Words,
    },
};

const TIME_WORDS: &str = "date time timestamp datetime ts at created day dt epoch";

/// How a column spells its times.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Clock {
    /// Whether the day comes before the month, if that is known.
    Dates(Option<bool>),
    /// Counted from 1970, with this many in a second.
    Ticks(f64),
    /// `20241231`
    Digits,
    Years,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FieldKind {
    /// Perhaps with the sign of a currency or of per cent.
    Numbers(Option<char>),
    /// With the seconds after which what is dated so has surely happened: nearly a day, if none has a time of day.
    Times(Clock, Option<f64>),
    Categories,
    Words,
    Vectors(usize),
}

/// The distinct texts of a column, and each row's. The empty one is missing.
#[derive(Debug, Default)]
pub(crate) struct Coded(Texts, Vec<u32>);

impl Coded {
    fn of<'c>(cells: impl Iterator<Item = &'c str>) -> Self {
        let mut texts = Numbering::default();
        let codes = cells.map(|cell| texts.number(if is_missing(cell) { "" } else { cell })).collect();
        Self(texts.texts, codes)
    }

    pub fn code(&self, row: usize) -> Option<u32> {
        self.1.get(row).copied()
    }

    pub fn at(&self, row: usize) -> &str {
        self.code(row).map_or("", |code| self.0.at(code as usize))
    }
}

/// NaN is missing. The parts that its kind lacks are empty.
#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub kind: FieldKind,
    /// One list, or one for each place of vectors.
    pub numbers: Vec<Vec<f32>>,
    pub times: Vec<f64>,
    /// Among numbers, the cells that are none.
    pub words: Coded,
}

fn midnight(year: i32, month: u32, day: u32) -> Option<f64> {
    Some(NaiveDate::from_ymd_opt(year, month, day)?.and_hms_opt(0, 0, 0)?.and_utc().timestamp() as f64)
}

fn last_day_of_year(time: f64) -> Option<f64> {
    midnight(DateTime::from_timestamp(time as i64, 0).filter(|_| !time.is_nan())?.year(), 12, 31)
}

impl Clock {
    /// That of a column of dates, or of numbers if they are `expected` to be times or its name says so.
    pub fn of(column: Column, is_expected: bool) -> Option<Self> {
        if column.cells.are_times() {
            return Some(Self::Dates(column.cells.as_text().and_then(dates::order_of)));
        }
        let numbers =
            (is_expected || Words::of(column.name()).has(TIME_WORDS)).then(|| column.cells.numbers(None).ok())??;
        let mut filled = numbers.into_iter().filter(|number| !number.is_nan());
        let first = filled.next()?;
        let ticks =
            [1.0, 1e3, 1e6, 1e9].map(|per_second| (Self::Ticks(per_second), 1e8 * per_second..1e10 * per_second));
        let years = is_expected.then_some((Self::Years, 1800.0..2200.0));
        let mut all = ticks.into_iter().chain([(Self::Digits, 1800e4..2200e4)]).chain(years);
        let (clock, range) = all.find(|(_, range)| range.contains(&first))?;
        filled.all(|number| range.contains(&number) && clock.seconds(number).is_some()).then_some(clock)
    }

    fn seconds(self, number: f64) -> Option<f64> {
        let whole = number as u32;
        match self {
            Self::Ticks(per_second) => Some(number / per_second),
            Self::Digits => midnight((whole / 10_000) as i32, whole / 100 % 100, whole % 100),
            Self::Years => midnight(number as i32, 1, 1),
            Self::Dates(_) => None,
        }
    }

    /// Seconds since 1970.
    pub fn read(self, column: Column) -> Result<Vec<f64>> {
        let cells = column.cells;
        match self {
            Self::Dates(known) => column.placed(cells.times(known.or_else(|| dates::order_of(cells.as_text()?))), ""),
            _ if cells.are_times() => Self::Dates(None).read(column),
            _ => {
                let of_row = |(row, number): (usize, f64)| match number.is_nan() {
                    true => Ok(number),
                    false => self.seconds(number).ok_or_else(|| column.error(row, "is not a date")),
                };
                column.placed(cells.numbers(None), "")?.into_iter().enumerate().map(of_row).collect()
            }
        }
    }
}

/// The seconds in `1:26.572` or `01:34:50`.
fn duration(cell: &str) -> Option<f64> {
    let (first, rest) = cell.trim_start_matches('+').split_once(':')?;
    let sixtieths = |part: &str| part.parse::<f64>().ok().filter(|it| (0.0..60.0).contains(it));
    rest.split(':').try_fold(f64::from(first.parse::<u16>().ok()?), |sum, part| Some(60.0 * sum + sixtieths(part)?))
}

fn truth(cell: &str) -> Option<&'static str> {
    [("false", "0"), ("true", "1")].into_iter().find(|(word, _)| word.eq_ignore_ascii_case(cell)).map(|it| it.1)
}

fn is_measure(cell: &str) -> bool {
    is_number(cell) || duration(cell).is_some() || truth(cell).is_some()
}

/// Cells that are no numbers become words, as `R` for retired does among the places in a race.
fn numbers_and_words(column: Column, usual: Option<Mark>) -> Result<(Vec<f64>, Coded)> {
    let (numbers, Some(cells)) = (column.cells.numbers(usual), column.cells.as_text()) else {
        return Ok((column.placed(column.cells.numbers(usual), "")?, Coded::default()));
    };
    if let Ok(numbers) = numbers {
        return Ok((numbers, Coded::default()));
    }
    let plain =
        Values::Text(cells.iter().map(|cell| truth(cell).unwrap_or(if is_number(cell) { cell } else { "" })).collect());
    let mut numbers = column.placed(plain.numbers(usual), "")?;
    numbers.iter_mut().zip(cells.iter()).for_each(|(number, cell)| *number = duration(cell).unwrap_or(*number));
    Ok((
        numbers,
        Coded::of(cells.iter().map(|cell| if is_measure(cell) || is_missing_number(cell) { "" } else { cell })),
    ))
}

impl FieldKind {
    pub fn of(column: Column) -> Self {
        let cells = column.cells;
        let are_measures = |cells: &Texts| {
            let filled = cells.iter().filter(|cell| !is_missing_number(cell));
            filled.map(|cell| if is_measure(cell) { 1 } else { -1 }).sum::<i64>() >= 0
        };
        match Clock::of(column, false) {
            Some(clock) => Self::Times(clock, None),
            None if Words::of(column.name()).has_id() => Self::Categories,
            None if cells.are_numbers() || cells.as_text().is_some_and(are_measures) => Self::Numbers(None),
            None if cells.are_lists() => Self::Vectors(0),
            None => cells.unit().map_or(Self::Words, |unit| Self::Numbers(Some(unit))),
        }
    }
}

impl Field {
    /// A length of 0 for vectors, and no delay for times, are told from the cells. `usual` is the table's decimal mark.
    pub fn read(column: Column, kind: FieldKind, usual: Option<Mark>) -> Result<Self> {
        let narrowed = |numbers: Vec<f64>| Vec::from_iter(numbers.iter().map(|&number| number as f32));
        let (name, words) = (column.name().into(), Coded::default());
        let mut field = Self { name, kind, numbers: Vec::new(), times: Vec::new(), words };
        match kind {
            FieldKind::Numbers(unit) => {
                let bare = unit.map(|unit| column.cells.without(unit));
                let (numbers, words) =
                    numbers_and_words(Column { cells: bare.as_ref().unwrap_or(column.cells), ..column }, usual)?;
                (field.numbers, field.words) = (vec![narrowed(numbers)], words);
            }
            FieldKind::Times(clock, delay) => {
                field.times = clock.read(column)?;
                if clock == Clock::Years {
                    field.times.iter_mut().for_each(|time| *time = last_day_of_year(*time).unwrap_or(f64::NAN));
                }
                let are_days = || field.times.iter().all(|time| time.is_nan() || time % DAY == 0.0);
                let found = delay.unwrap_or_else(|| if are_days() { DAY - 0.5 } else { 0.0 });
                field.times.iter_mut().for_each(|time| *time += found);
                field.kind = FieldKind::Times(clock, Some(found));
            }
            FieldKind::Categories | FieldKind::Words => field.words = Coded::of(column.cells.names().iter()),
            FieldKind::Vectors(length) => {
                let parts = features_of(column, if length > 0 { Kind::Vectors(length) } else { Kind::Unknown }, usual)?;
                let numbers =
                    |(_, cells)| if let Cells::Numbers(numbers) = cells { Some(narrowed(numbers)) } else { None };
                field.numbers = parts.cells.into_iter().filter_map(numbers).collect();
                field.kind = FieldKind::Vectors(field.numbers.len());
            }
        }
        Ok(field)
    }

    /// For a checksum.
    pub fn add_to<'f>(&'f self, writer: &mut Writer<'f>, name: &str) {
        self.numbers.iter().enumerate().for_each(|(at, numbers)| writer.slice(format!("{name}.{at}"), numbers));
        writer.slice(format!("{name}.times"), &self.times);
        writer.slice(format!("{name}.texts"), self.words.0.joined.as_bytes());
        writer.slice(format!("{name}.codes"), &self.words.1);
    }

    /// Among numbers, how many cells are none, and the first such row.
    pub fn strays(&self) -> Option<(usize, usize)> {
        let mut rows = (0..self.numbers.first()?.len()).filter(|&row| !self.words.at(row).is_empty());
        rows.next().map(|first| (1 + rows.count(), first))
    }

    /// What becomes of it, in words.
    pub fn note(&self) -> String {
        match self.kind {
            FieldKind::Numbers(_) => match self.strays() {
                Some((count, row)) => {
                    format!("numbers, and categories such as {:?} in {count} cells", self.words.at(row))
                }
                None if self.numbers[0].iter().all(|it| it.is_nan()) => "left out: it is empty".into(),
                None => "numbers".into(),
            },
            FieldKind::Times(..) => "dates, as ages and calendar features".into(),
            FieldKind::Categories => "categories".into(),
            FieldKind::Words => "categories or texts, as hashed cells, words and trigrams".into(),
            FieldKind::Vectors(0) => "left out: it holds lists of different lengths".into(),
            FieldKind::Vectors(length) => format!("vectors of {length} numbers"),
        }
    }
}
