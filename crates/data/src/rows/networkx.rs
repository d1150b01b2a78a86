//! NetworkX's edge lists, whose lines end in a Python dictionary: `0 2 {'weight': 2}`.

use std::path::Path;

use embergraph_error::{Error, Result};
use embergraph_store::Texts;

use super::{Batch, Header, delimited::Start};

/// The most keys that become columns.
const KEY_LIMIT: usize = 256;
/// The rows of a title that may stand above the edges.
const TITLE_ROWS: usize = 20;

/// Splits at each `mark` that is outside quotation marks and brackets.
fn split_outside(text: &str, mark: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote, mut is_escaped) = (0usize, None, false);
    text.split(move |letter: char| {
        match (std::mem::take(&mut is_escaped), quote, letter) {
            (true, ..) => {}
            (_, Some(_), '\\') => is_escaped = true,
            (_, Some(open), _) if open == letter => quote = None,
            (_, None, '\'' | '"') => quote = Some(letter),
            (_, None, '(' | '[' | '{') => depth += 1,
            (_, None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => return letter == mark && depth == 0 && quote.is_none(),
        }
        false
    })
}

/// A Python value as a cell. NumPy writes its numbers as `np.float64(0.5)`.
fn bare(value: &str) -> &str {
    let value = value.trim();
    let inner = value.strip_prefix("np.").and_then(|rest| rest.split_once('(')?.1.strip_suffix(')'));
    inner.unwrap_or(value).trim_matches(['\'', '"'])
}

/// The two ends, and what is between the braces.
fn parts_of(line: &str) -> Option<([&str; 2], &str)> {
    let (ends, data) = line.trim_end().strip_suffix('}')?.split_once('{')?;
    let separator = ends.chars().next_back().filter(|last| " \t,;|".contains(*last))?;
    let ends = Vec::from_iter(ends.split(separator).map(str::trim).filter(|end| !end.is_empty()));
    Some((ends.try_into().ok()?, data)).filter(|_| data.is_empty() || data.starts_with('\''))
}

fn filled_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = (1..).zip(text.split(if text.contains('\n') { '\n' } else { '\r' }));
    lines.filter(|(_, line)| !line.trim().is_empty() && (!line.starts_with('#') || parts_of(line).is_some()))
}

/// The edges with a column for each key, if the text is such a list.
pub(super) fn edge_list(path: &Path, start: &mut Start) -> Result<Option<(Header, Batch)>> {
    let first = filled_lines(start.lines()).take(TITLE_ROWS).position(|(_, line)| parts_of(line).is_some());
    // Under a header, or beside other rows, a dictionary is a cell like any other.
    let is_row = |(_, line): (u64, &str)| line.contains([',', '\t', ';', '|']) || line.split_whitespace().count() == 3;
    let Some(titles) = first.filter(|&titles| !filled_lines(start.lines()).take(titles).any(is_row)) else {
        return Ok(None);
    };
    start.drain(path)?;
    let mut names = vec![String::from("source"), "target".into()];
    let (mut lines, mut columns) = (Vec::new(), vec![Texts::default(); 2]);
    // NetworkX counts an edge without a weight as 1.
    let absent = |name: &str| if name == "weight" { "1" } else { "" };
    for (line, text) in filled_lines(start.lines()).skip(titles) {
        let refused = |reason: &str| Error::format(path, format!("line {line}: {text:?} {reason}"));
        let (ends, data) =
            parts_of(text).ok_or_else(|| refused("is not two ids and a dictionary, as the lines above"))?;
        columns.iter_mut().zip(ends).for_each(|(cells, end)| cells.push(end));
        for entry in split_outside(data, ',').filter(|entry| !entry.trim().is_empty()) {
            let key = split_outside(entry, ':').next().unwrap_or(entry);
            let value = entry.get(key.len() + 1..).ok_or_else(|| refused("has a key without a value"))?;
            let column = 2 + names[2..].iter().take_while(|name| *name != bare(key)).count();
            if column == names.len() {
                if column == 2 + KEY_LIMIT {
                    return Err(refused(&format!("has a key past the limit of {KEY_LIMIT}")));
                }
                names.push(bare(key).into());
                columns.push(lines.iter().map(|_| absent(bare(key))).collect());
            }
            if columns[column].len() > lines.len() {
                return Err(refused("has a key twice"));
            }
            columns[column].push(bare(value));
        }
        lines.push(line);
        let short = columns.iter_mut().zip(&names).filter(|(cells, _)| cells.len() < lines.len());
        short.for_each(|(cells, name)| cells.push(absent(name)));
    }
    let mut header = Header::new(path, names, "line");
    (header.form, header.titles) = (Some("NetworkX's edge list"), titles);
    Ok(Some((header, Batch::of_texts(lines, columns))))
}
