//! Reading Matrix Market text.

use std::{collections::HashSet, io::BufRead, path::Path};

use embergraph_error::{Error, Result};

use super::{
    Entries,
    market::{BANNER, FIELDS, LAYOUTS, SYMMETRIES},
};
use crate::{MarketField, MarketLayout, MatrixMarket};

const LINE_LIMIT: usize = 1 << 20;
/// The banner is among this many first lines.
const TITLE_LIMIT: usize = 100;

struct Lines<'a, R> {
    path: &'a Path,
    source: R,
    bytes: Vec<u8>,
    number: usize,
}

fn fields(line: &str) -> impl Iterator<Item = &str> + Clone {
    line.split([' ', '\t', ',', ';', '\u{a0}', '\u{feff}']).filter(|field| !field.is_empty())
}

impl<R: BufRead> Lines<'_, R> {
    fn error(&self, reason: impl std::fmt::Display) -> Error {
        Error::format(self.path, format!("line {}: {reason}", self.number))
    }

    fn buffered(&mut self) -> Result<&[u8]> {
        self.source.fill_buf().map_err(Error::read(self.path))
    }

    /// Reads a line, and returns whether there was one. A lone carriage return ends one too.
    fn advance(&mut self) -> Result<bool> {
        self.bytes.clear();
        self.number += 1;
        loop {
            let buffer = self.source.fill_buf().map_err(Error::read(self.path))?;
            let length = buffer.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(buffer.len());
            let end = buffer.get(length).copied();
            self.bytes.extend_from_slice(&buffer[..length]);
            self.source.consume(length + usize::from(end.is_some()));
            if self.bytes.len() > LINE_LIMIT {
                return Err(self.error(format!("is longer than {LINE_LIMIT} bytes")));
            }
            if end == Some(b'\r') && self.buffered()?.starts_with(b"\n") {
                self.source.consume(1);
            }
            if end.is_some() || length == 0 {
                return Ok(end.is_some() || !self.bytes.is_empty());
            }
        }
    }

    fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// The next line that is neither blank nor a comment, which must be `count` numbers.
    fn numbers(&mut self, count: usize) -> Result<Option<[f64; 3]>> {
        while self.advance()? {
            let text = self.text();
            let (mut numbers, mut found) = ([1.0; 3], 0);
            for field in fields(&text).take_while(|field| !field.starts_with(['%', '#'])) {
                let unreadable = || self.error(format!("{:?} is not a number that f64 holds", shortened(field)));
                numbers[found.min(2)] = number(field).ok_or_else(unreadable)?;
                found += 1;
            }
            match found {
                0 => {}
                _ if found == count => return Ok(Some(numbers)),
                _ => {
                    return Err(
                        self.error(format!("has {found} numbers, but needs {count}; the decimal mark is a point"))
                    );
                }
            }
        }
        Ok(None)
    }

    fn whole(&self, what: &str, number: f64, range: std::ops::RangeInclusive<usize>) -> Result<usize> {
        match number as usize {
            whole if whole as f64 == number && range.contains(&whole) => Ok(whole),
            _ => Err(self.error(format!(
                "{what} is {number}, but must be a whole number from {} to {}",
                range.start(),
                range.end()
            ))),
        }
    }

    fn choice<T: Copy>(&self, what: &str, word: Option<&str>, choices: &[(T, &str)]) -> Result<T> {
        let word = word.unwrap_or_default();
        choices.iter().find(|(_, name)| name.eq_ignore_ascii_case(word)).map(|&(choice, _)| choice).ok_or_else(|| {
            let names = Vec::from_iter(choices.iter().map(|&(_, name)| name)).join(", ");
            self.error(format!("the {what} is {:?}, but must be one of {names}", shortened(word)))
        })
    }

    fn banner(&mut self) -> Result<MatrixMarket> {
        while self.number < TITLE_LIMIT && self.advance()? {
            let text = self.text();
            let mut words = fields(&text);
            // Some writers leave out one of the percent signs.
            let is_banner = |word: &str| [BANNER, &BANNER[1..]].iter().any(|banner| banner.eq_ignore_ascii_case(word));
            if !words.next().is_some_and(is_banner) {
                continue;
            }
            if words.clone().any(|word| word.eq_ignore_ascii_case("complex")) {
                return Err(self.error("the values are complex, for which Burn has no dtype"));
            }
            self.choice("object", words.next(), &[((), "matrix")])?;
            return Ok(MatrixMarket {
                layout: self.choice("format", words.next(), &LAYOUTS)?,
                field: self.choice("field", words.next(), &FIELDS)?,
                symmetry: self.choice("symmetry", words.next(), &SYMMETRIES)?,
            });
        }
        let reason =
            format!("has no {BANNER} line in UTF-8 at its start, and is no SciPy .npz or MATLAB 5 file either");
        Err(Error::format(self.path, reason))
    }
}

fn number(field: &str) -> Option<f64> {
    // Fortran writes a D for the exponent.
    let number: f64 = field.parse().or_else(|_| field.replace(['d', 'D'], "e").parse()).ok()?;
    let overflowed = number.is_infinite() && field.contains(|letter: char| letter.is_ascii_digit());
    (!overflowed).then_some(number)
}

fn shortened(word: &str) -> String {
    word.chars().take(40).collect()
}

/// Adds the other triangle. An entry that is listed in both would count twice.
fn mirror(path: &Path, entries: &mut Entries, sign: f64) -> Result<()> {
    let cells = || entries.rows.iter().copied().zip(entries.cols.iter().copied());
    let above: HashSet<(i64, i64)> = cells().filter(|(row, col)| row < col).collect();
    if let Some((row, col)) = cells().find(|&(row, col)| above.contains(&(col, row))) {
        let (row, col) = (row + 1, col + 1);
        let reason =
            format!("lists both ({row}, {col}) and ({col}, {row}); list one triangle, or call the matrix general");
        return Err(Error::format(path, reason));
    }
    for at in 0..entries.values.len() {
        if entries.rows[at] != entries.cols[at] {
            entries.push(entries.cols[at], entries.rows[at], sign * entries.values[at]);
        }
    }
    Ok(())
}

pub(super) fn read(path: &Path, source: impl BufRead) -> Result<Entries> {
    let mut lines = Lines { path, source, bytes: Vec::new(), number: 0 };
    let variant = lines.banner()?;
    let is_array = variant.layout == MarketLayout::Array;
    let sizes =
        lines.numbers(if is_array { 2 } else { 3 })?.ok_or_else(|| Error::format(path, "ends before its sizes"))?;
    let size = |what: &str, at: usize| lines.whole(what, sizes[at], 0..=u32::MAX as usize);
    let shape @ [rows, cols] = [size("the number of rows", 0)?, size("the number of columns", 1)?];
    variant.check(shape).map_err(|reason| lines.error(reason))?;
    let promised = match (is_array, variant.symmetry.mirror_sign()) {
        (false, _) => size("the number of entries", 2)?,
        (true, None) => rows * cols,
        (true, Some(sign)) => rows * rows.saturating_sub(1) / 2 + if sign > 0.0 { rows } else { 0 },
    };

    let (mut entries, mut cells) = (Entries { shape, ..Entries::default() }, variant.cells(shape));
    let per_line = if is_array { 1 } else { 2 + usize::from(variant.field != MarketField::Pattern) };
    for found in 0..promised {
        let short = || Error::format(path, format!("ends after {found} entries, but its header promises {promised}"));
        let numbers = lines.numbers(per_line)?.ok_or_else(short)?;
        let ([row, col], value) = match is_array {
            true => (cells.next().expect("there is a cell for each promised value"), numbers[0]),
            false => {
                let cell =
                    [lines.whole("the row", numbers[0], 1..=rows)?, lines.whole("the column", numbers[1], 1..=cols)?];
                (cell.map(|from_one| from_one - 1), numbers[2])
            }
        };
        if variant.field == MarketField::Integer && value.fract() != 0.0 {
            return Err(lines.error(format!("{value} is not a whole number, but the header says integer")));
        }
        if !is_array || value != 0.0 {
            entries.push(row as i64, col as i64, value);
        }
    }
    if lines.numbers(per_line)?.is_some() {
        return Err(lines.error(format!("is one more than the {promised} entries that the header promises")));
    }
    if let Some(sign) = variant.symmetry.mirror_sign() {
        mirror(path, &mut entries, sign)?;
    }
    Ok(entries)
}
