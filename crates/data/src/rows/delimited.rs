//! A text table, read in blocks that are parsed on all threads.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use embergraph_error::{Error, Result};

use super::{Batch, Expected, Header, dialect::Row, heading::Heading};
use crate::bytes::limits::Unpacking;

/// The start of a file that its form is told from.
const SAMPLE_BYTES: usize = 1 << 20;
/// A block and its cells stay in a core's own cache.
const BLOCK_BYTES: usize = 1 << 17;
const ROW_LIMIT: usize = 64 << 20;

pub(super) struct Blocks {
    source: Box<dyn Read + Send + Sync>,
    /// What has been read and not yet handed out.
    pending: Vec<u8>,
    /// The line that `pending` starts on.
    line: u64,
    is_drained: bool,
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

impl Blocks {
    pub fn open(path: &Path, mut file: BufReader<File>, expected: &Expected) -> Result<Self> {
        let mut source: Box<dyn Read + Send + Sync> = match file.fill_buf().map_err(Error::read(path))? {
            [0x1f, 0x8b, ..] => Box::new(Unpacking::gzip(file)),
            _ => Box::new(file),
        };
        let mut pending = Vec::new();
        loop {
            let is_drained = read_more(&mut source, &mut pending, SAMPLE_BYTES, path)?;
            let chunk = pending.utf8_chunks().next();
            let valid = chunk.as_ref().map_or("", |chunk| chunk.valid());
            if valid.len() + if is_drained { 0 } else { 3 } < pending.len() {
                return Err(not_utf8(path, 1 + valid.matches('\n').count().max(valid.matches('\r').count()) as u64));
            }
            let lines = if is_drained { valid } else { &valid[..valid.rfind(['\r', '\n']).unwrap_or(0)] };
            let text = lines.trim_start_matches('\u{feff}');
            match expected.heading(text) {
                Some(heading) => {
                    let start = lines.len() - text.len() + heading.offset;
                    let line = 1 + heading.dialect.count_lines(pending.drain(..start).as_slice());
                    return Ok(Self { source, pending, line, is_drained, heading });
                }
                None if is_drained && text.contains('"') => {
                    return Err(Error::format(path, "has no rows, or a quotation mark that is not closed"));
                }
                None if is_drained => return Err(Error::format(path, "has no rows")),
                None if pending.len() >= ROW_LIMIT => {
                    return Err(Error::format(path, format!("has no whole row in its first {ROW_LIMIT} bytes")));
                }
                None => {}
            }
        }
    }

    pub fn next(&mut self, path: &Path) -> Result<Option<Block>> {
        let dialect = self.heading.dialect;
        let length = loop {
            self.is_drained = self.is_drained || read_more(&mut self.source, &mut self.pending, BLOCK_BYTES, path)?;
            match if self.is_drained { self.pending.len() } else { dialect.complete_length(&self.pending) } {
                0 if self.is_drained => return Ok(None),
                0 if self.pending.len() >= ROW_LIMIT => {
                    let reason = format!("a row has over {ROW_LIMIT} bytes, or a quotation mark that is not closed");
                    return Err(Error::format(path, format!("line {} or the next: {reason}", self.line)));
                }
                0 => {}
                length => break length,
            }
        };
        let rest = self.pending.split_off(length);
        let block = Block(std::mem::replace(&mut self.pending, rest), self.line);
        self.line += memchr::memchr_iter(dialect.newline, &block.0).count() as u64;
        Ok(Some(block))
    }
}

/// For a row of another width than the table's: whether it only has empty cells to spare, or else is a comment.
fn fits(row: &Row, names: &[String]) -> std::result::Result<bool, String> {
    let (found, width) = (row.cells().len(), names.len());
    match (names.get(found), row.cells().enumerate().skip(width).find(|(_, cell)| !cell.is_empty())) {
        (None, None) => Ok(true),
        _ if row.starts_with_mark() => Ok(false),
        (Some(name), _) => {
            Err(format!("has {found} of {width} cells; column {name:?} is missing after {:.40?}", row.cell(found - 1)))
        }
        (_, Some((at, cell))) => {
            Err(format!("has {found} cells, but the table has {width} columns; column {} is {cell:.40?}", at + 1))
        }
    }
}

impl Block {
    /// The cells of `columns`.
    pub fn parse(self, heading: &Heading, header: &Header, columns: &[usize]) -> Result<Batch> {
        let (Self(bytes, first_line), Heading { dialect, names, has_header, .. }) = (self, heading);
        let text = str::from_utf8(&bytes)
            .map_err(|cause| not_utf8(&header.path, first_line + dialect.count_lines(&bytes[..cause.valid_up_to()])))?;
        let (mut batch, width) = (Batch::new(columns.len()), names.len());
        // Files that were joined have it more than once.
        let is_header = |row: &Row| *has_header && row.cell(0) == names[0] && row.cells().take(width).eq(names);
        let outcome = dialect.for_each_row(text, |row| {
            if is_header(&row) || row.cells().len() != width && !fits(&row, names)? {
                return Ok(true);
            }
            batch.columns.iter_mut().zip(columns).for_each(|(cells, &column)| cells.push(row.cell(column)));
            batch.lines.push(first_line + row.line);
            Ok(true)
        });
        outcome.map_err(|(line, reason)| header.error(format!("line {}: {reason}", first_line + line)))?;
        Ok(batch)
    }
}
