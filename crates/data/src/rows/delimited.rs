//! A text table, read in blocks that are parsed on all threads.

use std::{io::Read, path::Path};

use embergraph_error::{Error, Result};
use embergraph_store::Texts;

use super::{Batch, Expected, Header, dialect::Row, heading::Heading};

/// The start of a file that its form is told from.
const SAMPLE_BYTES: usize = 1 << 20;
/// A block and its cells stay in a core's own cache.
const BLOCK_BYTES: usize = 1 << 17;
const ROW_LIMIT: usize = 64 << 20;

pub(super) type Source = Box<dyn Read + Send + Sync>;

/// A text whose first lines have been read.
pub(super) struct Start {
    source: Source,
    /// What has been read and not yet handed out.
    pending: Vec<u8>,
    is_drained: bool,
}

pub(super) struct Blocks {
    text: Start,
    /// The line that what is pending starts on.
    line: u64,
    pub heading: Heading,
}

/// Whole rows, and the line that they start on.
pub(super) struct Block(Vec<u8>, u64);

fn not_utf8(path: &Path, line: u64) -> Error {
    Error::format(path, format!("line {line} is not UTF-8 text; save the table as CSV in UTF-8"))
}

/// Returns whether the source has ended.
fn read_more(source: &mut dyn Read, bytes: &mut Vec<u8>, least: usize, path: &Path) -> Result<bool> {
    // A row that does not end doubles the block, so it is searched few times.
    let wanted = least.max(bytes.len());
    bytes.reserve(wanted);
    Ok(source.take(wanted as u64).read_to_end(bytes).map_err(Error::read(path))? < wanted)
}

impl Start {
    /// Reads until there is a row.
    pub fn new(path: &Path, source: Source) -> Result<Self> {
        let mut start = Self { source, pending: Vec::new(), is_drained: false };
        loop {
            start.is_drained = read_more(&mut start.source, &mut start.pending, SAMPLE_BYTES, path)?;
            let valid = start.valid();
            if valid.len() + if start.is_drained { 0 } else { 3 } < start.pending.len() {
                return Err(not_utf8(path, 1 + valid.matches('\n').count().max(valid.matches('\r').count()) as u64));
            }
            // A very wide table needs some rows too.
            let has_enough = start.is_drained || start.lines().split(['\r', '\n']).nth(8).is_some();
            match Expected::default().heading(start.lines()) {
                Some(_) if has_enough || start.pending.len() >= ROW_LIMIT => return Ok(start),
                None if start.is_drained && valid.contains('"') => {
                    return Err(Error::format(path, "has no rows, or a quotation mark that is not closed"));
                }
                None if start.is_drained => return Err(Error::format(path, "has no rows")),
                None if start.pending.len() >= ROW_LIMIT => {
                    return Err(Error::format(path, format!("has no whole row in its first {ROW_LIMIT} bytes")));
                }
                _ => {}
            }
        }
    }

    fn valid(&self) -> &str {
        self.pending.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    /// The whole lines so far, without a byte-order mark.
    pub fn lines(&self) -> &str {
        let valid = self.valid();
        let lines = if self.is_drained { valid } else { &valid[..valid.rfind(['\r', '\n']).unwrap_or(0)] };
        lines.trim_start_matches('\u{feff}')
    }

    pub fn is_whole(&self) -> bool {
        self.is_drained
    }

    /// Reads the rest, after which [`Self::lines`] are all.
    pub fn drain(&mut self, path: &Path) -> Result<()> {
        self.source.read_to_end(&mut self.pending).map_err(Error::read(path))?;
        self.is_drained = true;
        match self.valid() {
            valid if valid.len() < self.pending.len() => Err(not_utf8(path, 1 + valid.matches('\n').count() as u64)),
            _ => Ok(()),
        }
    }

    pub fn heading(&self, path: &Path, expected: &Expected) -> Result<Heading> {
        expected.heading(self.lines()).ok_or_else(|| Error::format(path, "has no rows"))
    }

    /// The first rows, up to a fault, which is reported when they are read.
    pub fn sample(&self, heading: &Heading, most_rows: usize) -> Batch {
        let width = heading.names.len();
        let (mut lines, mut columns) = (Vec::new(), vec![Texts::default(); width]);
        let _ = heading.dialect.for_each_row(&self.lines()[heading.offset..], |row| {
            if row.cells().len() >= width && !heading.is_repeated_by(&row) {
                columns.iter_mut().zip(row.cells()).for_each(|(cells, cell)| cells.push(cell));
                lines.push(row.line);
            }
            Ok(lines.len() < most_rows)
        });
        Batch::of_texts(lines, columns)
    }

    pub fn into_blocks(mut self, heading: Heading) -> Blocks {
        let marks = self.valid().len() - self.valid().trim_start_matches('\u{feff}').len();
        let line = 1 + heading.dialect.count_lines(self.pending.drain(..marks + heading.offset).as_slice());
        Blocks { text: self, line, heading }
    }
}

impl Blocks {
    pub fn next(&mut self, path: &Path) -> Result<Option<Block>> {
        let (dialect, Start { source, pending, is_drained }) = (self.heading.dialect, &mut self.text);
        let length = loop {
            *is_drained = *is_drained || read_more(source, pending, BLOCK_BYTES, path)?;
            match if *is_drained { pending.len() } else { dialect.complete_length(pending) } {
                0 if *is_drained => return Ok(None),
                0 if pending.len() >= ROW_LIMIT => {
                    let reason = format!("a row has over {ROW_LIMIT} bytes, or a quotation mark that is not closed");
                    return Err(Error::format(path, format!("line {} or the next: {reason}", self.line)));
                }
                0 => {}
                length => break length,
            }
        };
        let rest = pending.split_off(length);
        let block = Block(std::mem::replace(pending, rest), self.line);
        self.line += memchr::memchr_iter(dialect.newline, &block.0).count() as u64;
        Ok(Some(block))
    }
}

impl Heading {
    /// Files that were joined have their header more than once.
    #[inline]
    fn is_repeated_by(&self, row: &Row) -> bool {
        self.has_header && row.cell(0) == self.names[0] && row.cells().take(self.names.len()).eq(&self.names)
    }
}

/// For a row of another width than the table's: whether it only has empty cells to spare, or else is a comment.
fn fits(row: &Row, names: &[String]) -> std::result::Result<bool, String> {
    let (found, width) = (row.cells().len(), names.len());
    match (names.get(found), row.cells().enumerate().skip(width).find(|(_, cell)| !cell.is_empty())) {
        (None, None) => Ok(true),
        _ if row.starts_with_mark() => Ok(false),
        (Some(name), _) => {
            Err(format!("has {found} of {width} cells; column {name:?} is missing after {:?}", row.cell(found - 1)))
        }
        (_, Some((at, cell))) => {
            Err(format!("has {found} cells, but the table has {width} columns; column {} is {cell:?}", at + 1))
        }
    }
}

impl Block {
    /// The cells of `columns`.
    pub fn parse(self, heading: &Heading, header: &Header, columns: &[usize]) -> Result<Batch> {
        let (Self(bytes, first_line), Heading { dialect, names, .. }) = (self, heading);
        let text = str::from_utf8(&bytes)
            .map_err(|cause| not_utf8(&header.path, first_line + dialect.count_lines(&bytes[..cause.valid_up_to()])))?;
        let (mut lines, mut short, mut cells) = (Vec::new(), Vec::new(), vec![Texts::default(); columns.len()]);
        // The lines that rows take up, kept only where there may be comments.
        let (has_marks, mut spans) = (memchr::memchr2(b'#', b'%', &bytes).is_some(), Vec::new());
        let outcome = dialect.for_each_row(text, |row| {
            let is_header = heading.is_repeated_by(&row);
            // A last line without an end may have been cut off within a cell.
            let is_short = header.allows_short_rows
                && (2..names.len()).contains(&row.cells().len())
                && !row.starts_with_mark()
                && text[row.offset..].contains(['\r', '\n']);
            short.extend(is_short.then_some(first_line + row.line));
            if !is_header && !is_short && row.cells().len() != names.len() && !fits(&row, names)? {
                return Ok(true);
            }
            if has_marks {
                spans.extend(
                    row.line..=row.line + row.cells().map(|cell| dialect.count_lines(cell.as_bytes())).sum::<u64>(),
                );
            }
            if !is_header {
                let cell = |column: usize| if column < row.cells().len() { row.cell(column) } else { "" };
                cells.iter_mut().zip(columns).for_each(|(cells, &column)| cells.push(cell(column)));
                lines.push(first_line + row.line);
            }
            Ok(true)
        });
        outcome.map_err(|(line, reason)| header.error(format!("line {}: {reason}", first_line + line)))?;
        let all_lines = (0..).zip(text.split(char::from(dialect.newline))).take_while(|_| has_marks);
        let comments =
            all_lines.filter(|(line, text)| text.starts_with(['#', '%']) && spans.binary_search(line).is_err());
        Ok(Batch {
            comments: comments.map(|(line, _)| first_line + line).collect(),
            short,
            ..Batch::of_texts(lines, cells)
        })
    }
}
