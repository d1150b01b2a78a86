//! The rows of delimited text.

use std::{cmp::Reverse, collections::BTreeMap};

use csv::{ByteRecord, ReaderBuilder};

use super::numbers::is_number;

const SEPARATORS: [u8; 4] = *b"\t;,|";
const SAMPLED_ROWS: usize = 200;

/// A line, counted from the start of the text that was given, and what is wrong there.
pub(super) type Fault = (u64, String);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Dialect {
    pub separator: u8,
    /// The byte that lines are counted by.
    pub(super) newline: u8,
    /// Whether `#` and `%` start a comment without a space after them. Else they may start an id.
    pub(super) has_tight_comments: bool,
}

pub(super) struct Row<'r> {
    /// From 0.
    pub line: u64,
    /// Where it starts in the text.
    pub offset: usize,
    record: &'r ByteRecord,
    text: &'r str,
    is_spaced: bool,
}

impl<'r> Row<'r> {
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &'r str> + '_ {
        let cell = |index: usize| self.record.range(index).map(|range| self.text[range].trim_ascii());
        (0..self.record.len()).filter_map(cell).filter(|cell| !(self.is_spaced && cell.is_empty()))
    }

    pub fn starts_with_mark(&self) -> bool {
        self.text.starts_with(['#', '%'])
    }
}

/// A spreadsheet's errors, such as `#REF!`, start with `#` too.
pub(crate) fn is_spreadsheet_error(cell: &str) -> bool {
    cell == "#N/A" || cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(char::is_lowercase)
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
        let with = |separator: u8| Self { separator, newline, has_tight_comments: false };
        let agreement = |&separator: &u8| {
            let (mut widths, mut split_numbers) = (Vec::new(), 0);
            // A fault only ends the sample here. It is reported when the table is read.
            let _ = with(separator).for_each_row(text, |row| {
                if !row.starts_with_mark() || widths.is_empty() {
                    widths.push(row.cells().count());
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

    pub(super) fn count_lines(self, text: &[u8]) -> u64 {
        text.iter().filter(|&&byte| byte == self.newline).count() as u64
    }

    fn is_comment(self, line: &str) -> bool {
        let Some(rest) = line.strip_prefix(['#', '%']) else { return false };
        let first_cell = line.split([char::from(self.separator), '\r', '\n']).next().unwrap_or(line);
        rest.chars().next().is_none_or(|next| next.is_whitespace() || matches!(next, '#' | '%'))
            || self.has_tight_comments && !is_spreadsheet_error(first_cell)
    }

    /// Calls `visit` with each row that is neither empty nor a comment, until it returns `false`.
    #[inline]
    pub(super) fn for_each_row(
        self,
        text: &str,
        mut visit: impl FnMut(Row) -> Result<bool, String>,
    ) -> Result<(), Fault> {
        let (bytes, mut record, mut line, mut counted) = (text.as_bytes(), ByteRecord::new(), 0, 0);
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.separator);
        let (mut base, mut reader) = (0, builder.from_reader(bytes));
        loop {
            let before = base + reader.position().byte() as usize;
            let offset = before + bytes[before..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += self.count_lines(&bytes[std::mem::replace(&mut counted, offset)..offset]);
            if matches!(bytes.get(offset), Some(b'#' | b'%')) && self.is_comment(&text[offset..]) {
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
            let row = Row { line, offset, record: &record, text: joined, is_spaced: self.separator == b' ' };
            let is_quoted = |cell: &[u8]| {
                let cell = String::from_utf8_lossy(cell);
                !cell.contains(['\r', '\n']) || raw.contains(&format!("\"{}\"", cell.replace('"', "\"\"")))
            };
            if joined.bytes().any(|byte| matches!(byte, b'\r' | b'\n')) && !record.iter().all(is_quoted) {
                return Err((line, "a quotation mark is not closed".into()));
            }
            if !joined.trim_ascii().is_empty() && !visit(row).map_err(|reason| (line, reason))? {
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
