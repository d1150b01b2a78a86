//! The rows of delimited text.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use csv::{ByteRecord, ReaderBuilder};

use super::numbers::{is_missing_number, is_number, is_spreadsheet_error};

const SEPARATORS: [u8; 4] = *b"\t;,|";
const SAMPLED_ROWS: usize = 200;

/// A line, counted from the start of the text that was given, and what is wrong there.
pub(crate) type Fault = (u64, String);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Dialect {
    pub separator: u8,
    /// The byte that lines are counted by.
    pub(super) newline: u8,
    has_comments: bool,
    /// Whether `#` and `%` start a comment without a space after them. Else they may start an id.
    pub(super) has_tight_comments: bool,
    pub(super) shape: Option<Shape>,
}

/// What the table's rows are like. A line that starts as a comment does, but is like them, is a row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub width: usize,
    /// A bit for each of the first columns that holds numbers.
    pub numeric: u64,
    /// Whether a space follows the separator, as it does in a sentence.
    pub is_padded: bool,
}

impl Shape {
    #[cold]
    fn fits(self, line: &str, separator: u8) -> bool {
        let is_sentence =
            !self.is_padded && !line.contains('"') && line.contains(&format!("{} ", char::from(separator)));
        if separator == b' ' || is_sentence || line.matches('"').count() % 2 == 1 {
            return false;
        }
        let mut reader = ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(line.as_bytes());
        let Some(Ok(record)) = reader.records().next() else { return false };
        let cells = Vec::from_iter(record.iter().map(str::trim));
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
        let is_numeric = |column: usize| column < 64 && self.numeric >> column & 1 == 1;
        let suits = |column: usize| !is_numeric(column) || is_number(cells[column]) || is_missing_number(cells[column]);
        let is_struck_out = is_numeric(0) && is_number(cells[0].trim_start_matches(['#', '%', ' ']));
        cells.len() >= self.width && (1..self.width).contains(&filled) && !is_struck_out && (1..self.width).all(suits)
    }
}

pub(crate) struct Row<'r> {
    /// From 0.
    pub line: u64,
    /// Where it starts in the text.
    pub offset: usize,
    text: &'r str,
    /// Where each cell is in `text`.
    cells: &'r [Range<usize>],
}

impl<'r> Row<'r> {
    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &'r str> + use<'r> {
        let text = self.text;
        self.cells.iter().map(move |cell| &text[cell.clone()])
    }

    #[inline]
    pub fn cell(&self, column: usize) -> &'r str {
        &self.text[self.cells[column].clone()]
    }

    pub fn starts_with_mark(&self) -> bool {
        matches!(self.text.as_bytes().get(self.cells[0].start), Some(b'#' | b'%'))
    }
}

/// The most frequent of `values` and its count; among equals, the one that comes first.
pub(super) fn most_common(values: impl IntoIterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    for (position, value) in values.into_iter().enumerate() {
        counts.entry(value).or_insert((0, Reverse(position))).0 += 1;
    }
    counts.into_iter().max_by_key(|entry| entry.1).map(|(value, (count, _))| (value, count))
}

impl Dialect {
    /// Takes the separator under which most rows have one width. Without one, it is the space.
    pub(crate) fn of(text: &str) -> Self {
        let newline = if text.contains('\n') { b'\n' } else { b'\r' };
        let with =
            |separator: u8| Self { separator, newline, has_comments: true, has_tight_comments: false, shape: None };
        let agreement = |&separator: &u8| {
            let (mut widths, mut split_numbers) = (Vec::new(), 0);
            // A fault only ends the sample here. It is reported when the table is read.
            let _ = with(separator).for_each_row(text, |row| {
                if !row.starts_with_mark() || widths.is_empty() {
                    widths.push(row.cells().len());
                    // The commas of `1 2 0,5` are decimal marks.
                    let words = Vec::from_iter(row.cells().take(1).flat_map(str::split_whitespace));
                    split_numbers += usize::from(words.len() > 2 && words.last().copied().is_some_and(is_number));
                }
                Ok(widths.len() < SAMPLED_ROWS)
            });
            let (_, count) = most_common(widths.iter().copied().filter(|&width| width > 1))?;
            let is_split = 2 * widths.iter().filter(|&&width| width > 1).count() >= widths.len();
            (is_split && (separator != b',' || split_numbers < count)).then_some((separator, count))
        };
        let best = SEPARATORS.iter().filter_map(agreement).min_by_key(|&(_, count)| Reverse(count));
        with(best.map_or(b' ', |(separator, _)| separator))
    }

    /// For a reader that tells comments from data itself.
    pub(crate) fn without_comments(self) -> Self {
        Self { has_comments: false, ..self }
    }

    pub(super) fn count_lines(self, text: &[u8]) -> u64 {
        text.iter().filter(|&&byte| byte == self.newline).count() as u64
    }

    #[inline]
    fn is_comment(self, text: &str) -> bool {
        let Some(b'#' | b'%') = text.as_bytes().first().filter(|_| self.has_comments) else { return false };
        let line = text.split(['\r', '\n']).next().unwrap_or(text);
        let first_cell = line.split(char::from(self.separator)).next().unwrap_or(line);
        let is_marked = line[1..].chars().next().is_none_or(|next| next.is_whitespace() || matches!(next, '#' | '%'))
            || self.has_tight_comments && !is_spreadsheet_error(first_cell);
        is_marked && !self.shape.is_some_and(|shape| shape.fits(line, self.separator))
    }

    /// Notes where a cell is, without the spaces around it.
    #[inline]
    fn add_cell(self, cells: &mut Vec<Range<usize>>, bytes: &[u8], Range { start, end }: Range<usize>) {
        let start = end - bytes[start..end].trim_ascii_start().len();
        let end = start + bytes[start..end].trim_ascii_end().len();
        if start < end || self.separator != b' ' {
            cells.push(start..end);
        }
    }

    /// Calls `visit` with each row that is neither empty nor a comment, until it returns `false`.
    #[inline]
    pub(crate) fn for_each_row(
        self,
        text: &str,
        mut visit: impl FnMut(Row) -> Result<bool, String>,
    ) -> Result<(), Fault> {
        let visit = |row: Row| match (row.cells.iter().all(Range::is_empty), row.line) {
            (true, _) => Ok(true),
            (false, line) => visit(row).map_err(|reason| (line, reason)),
        };
        if text.contains('"') { self.parse_rows(text, visit) } else { self.split_rows(text, visit) }
    }

    /// Without quotation marks there is nothing to parse, and splitting takes a fraction of the time.
    #[inline]
    fn split_rows(self, text: &str, mut visit: impl FnMut(Row) -> Result<bool, Fault>) -> Result<(), Fault> {
        let (bytes, mut cells, mut line, mut offset, mut start) = (text.as_bytes(), Vec::new(), 0, 0, 0);
        for end in memchr::memchr3_iter(self.separator, b'\n', b'\r', bytes).chain([bytes.len()]) {
            self.add_cell(&mut cells, bytes, start..end);
            start = end + 1;
            if bytes.get(end) != Some(&self.separator) {
                if !self.is_comment(&text[offset..end]) && !visit(Row { line, offset, text, cells: &cells })? {
                    break;
                }
                cells.clear();
                (line, offset) = (line + u64::from(bytes.get(end) == Some(&self.newline)), start);
            }
        }
        Ok(())
    }

    fn parse_rows(self, text: &str, mut visit: impl FnMut(Row) -> Result<bool, Fault>) -> Result<(), Fault> {
        let mut cells = Vec::new();
        let (bytes, mut record, mut line, mut counted) = (text.as_bytes(), ByteRecord::new(), 0, 0);
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.separator);
        let (mut base, mut reader) = (0, builder.from_reader(bytes));
        loop {
            let before = base + reader.position().byte() as usize;
            let offset = before + bytes[before..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += self.count_lines(&bytes[std::mem::replace(&mut counted, offset)..offset]);
            if self.is_comment(&text[offset..]) {
                let end = memchr::memchr2(b'\r', b'\n', &bytes[offset..]).map_or(bytes.len(), |length| offset + length);
                // A quotation mark in a comment opens nothing, so the parser must not see it.
                if bytes[offset..end].contains(&b'"') {
                    (base, reader) = (end, builder.from_reader(&bytes[end..]));
                } else {
                    reader.read_byte_record(&mut record).map_err(|cause| (line, cause.to_string()))?;
                }
                if end == bytes.len() {
                    return Ok(());
                }
                continue;
            }
            if !reader.read_byte_record(&mut record).map_err(|cause| (line, cause.to_string()))? {
                return Ok(());
            }
            let raw = &text[offset..base + reader.position().byte() as usize];
            let joined = str::from_utf8(record.as_slice()).map_err(|cause| (line, cause.to_string()))?;
            let is_quoted = |cell: &[u8]| {
                let cell = String::from_utf8_lossy(cell);
                !cell.contains(['\r', '\n']) || raw.contains(&format!("\"{}\"", cell.replace('"', "\"\"")))
            };
            if joined.bytes().any(|byte| matches!(byte, b'\r' | b'\n')) && !record.iter().all(is_quoted) {
                return Err((line, "a quotation mark is not closed".into()));
            }
            cells.clear();
            (0..record.len())
                .filter_map(|cell| record.range(cell))
                .for_each(|cell| self.add_cell(&mut cells, joined.as_bytes(), cell));
            if !visit(Row { line, offset, text: joined, cells: &cells })? {
                return Ok(());
            }
        }
    }

    /// The length of the rows in `bytes` that are surely complete.
    pub(super) fn complete_length(self, bytes: &[u8]) -> usize {
        let lines = &bytes[..memchr::memrchr(self.newline, bytes).map_or(0, |last| last + 1)];
        // Text that is not UTF-8 goes on as it is, to the error that names its line.
        let Some(Ok(text)) = memchr::memchr(b'"', lines).map(|_| str::from_utf8(lines)) else { return lines.len() };
        let mut last = 0;
        let outcome = self.for_each_row(text, |row| {
            last = row.offset;
            Ok(true)
        });
        if outcome.is_ok() { lines.len() } else { last }
    }
}
