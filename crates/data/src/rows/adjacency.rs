//! Adjacency matrices and adjacency lists, as tables of edges.

use std::path::Path;

use embergraph_error::{Error, Result};
use embergraph_store::Texts;
use hashbrown::HashSet;

use super::{
    Batch, Header,
    delimited::Start,
    dialect::{Dialect, Row, most_common},
    numbers::{Mark, is_number},
    spelling::canonical_id,
};

const SAMPLED_ROWS: usize = 256;
const TITLE_ROWS: usize = 20;

type Rows = [Vec<String>];

#[derive(Clone, Copy)]
enum Form {
    List,
    /// `header` is the number of cells before the nodes' names in a first row. With `has_labels`, each row
    /// starts with its node.
    Matrix {
        size: usize,
        header: Option<usize>,
        has_labels: bool,
    },
}

/// The source, destination and weight of each edge. A node is a row without a destination.
#[derive(Default)]
struct Edges {
    lines: Vec<u64>,
    columns: [Texts; 3],
}

impl Edges {
    fn push(&mut self, row: &Row, cells: [&str; 3]) {
        self.lines.push(row.line + 1);
        self.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
    }
}

fn value(cell: &str) -> Option<f64> {
    match cell {
        "0" | "" | "False" | "FALSE" | "false" => Some(0.0),
        "True" | "TRUE" | "true" => Some(1.0),
        _ => Mark::Point.parse(cell).or_else(|| Mark::Comma.parse(cell)),
    }
}

/// Nothing names the rows, so the numbers must tell: all 0 or 1, symmetric, or with one value on the diagonal.
fn is_bare_matrix(rows: &Rows, size: usize, is_whole: bool) -> bool {
    let is_square = if is_whole { rows.len() == size } else { rows.len() <= size };
    let numbers = |row: &Vec<String>| row.iter().map(|cell| value(cell)).collect::<Option<Vec<f64>>>();
    if size < 3 || rows.len() < 2 || !is_square || rows.iter().any(|row| row.len() != size) {
        return false;
    }
    rows.iter().map(numbers).collect::<Option<Vec<_>>>().is_some_and(|rows| {
        let mut places = (0..rows.len()).flat_map(|row| (0..row).map(move |column| (row, column)));
        rows.iter().flatten().all(|&number| number == 0.0 || number == 1.0)
            || (0..rows.len()).all(|at| rows[at][at] == 0.0)
            || size > 3 && places.all(|(row, column)| rows[row][column] == rows[column][row])
    })
}

fn matrix_form(rows: &Rows, is_whole: bool) -> Option<Form> {
    let (first, below) = rows.split_first()?;
    let width = below.first()?.len();
    // R writes no cell above the rows' names.
    let names = if first.len() + 1 == width { &first[..] } else { &first[1..] };
    let known = HashSet::<_>::from_iter(names.iter().map(|name| canonical_id(name)));
    let is_row = |row: &Vec<String>| {
        row.len() == width
            && known.contains(&canonical_id(&row[0]))
            && row[1..].iter().all(|cell| value(cell).is_some())
    };
    let has_corner = names.len() == first.len() || !is_number(&first[0]);
    if width > 2 && known.len() + 1 == width && has_corner && below.len() < width && below.iter().all(is_row) {
        return Some(Form::Matrix { size: names.len(), header: Some(first.len() - names.len()), has_labels: true });
    }
    let has_header = !is_bare_matrix(rows, width, is_whole);
    let are_names = || width > 3 && first.len() == width && HashSet::<_>::from_iter(first).len() == width;
    (!has_header || are_names() && is_bare_matrix(below, width, is_whole)).then_some(Form::Matrix {
        size: width,
        header: has_header.then_some(0),
        has_labels: false,
    })
}

/// Each node starts one row, and the rows have many lengths. A table with a few faults has not.
fn is_list(rows: &Rows) -> bool {
    let lengths = Vec::from_iter(rows.iter().map(|row| row.iter().filter(|cell| !cell.is_empty()).count()));
    let is_ragged = most_common(rows.iter().map(Vec::len)).is_some_and(|(_, count)| 4 * count <= 3 * rows.len());
    let starts = HashSet::<_>::from_iter(rows.iter().map(|row| &row[0]));
    let is_id = |cell: &String| !cell.contains(' ') && value(cell).is_none_or(|number| number.fract() == 0.0);
    is_ragged
        && rows.len() > 3
        && HashSet::<_>::from_iter(lengths).len() > 2
        && starts.len() == rows.len()
        && rows.iter().flatten().all(is_id)
}

/// The form, and the number of rows above the graph.
fn form_of(path: &Path, text: &str, dialect: Dialect, is_whole: bool) -> Option<(Form, usize)> {
    let mut rows = Vec::new();
    // A fault only ends the sample here. It is reported when the rows are read.
    let _ = dialect.for_each_row(text, |row| {
        rows.push(Vec::from_iter(row.cells().map(String::from)));
        Ok(rows.len() < SAMPLED_ROWS)
    });
    let is_whole = is_whole && rows.len() < SAMPLED_ROWS;
    while rows.iter().all(|row| row.len() > 1 && row.last().is_some_and(String::is_empty)) && !rows.is_empty() {
        rows.iter_mut().for_each(|row| row.truncate(row.len() - 1));
    }
    let is_named_list = path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(".adjlist"));
    let is_worded = |row: &&Vec<String>| row.iter().any(|cell| value(cell).is_none());
    let worded = rows.iter().take(TITLE_ROWS).take_while(is_worded).count();
    let mut tops = 0..=worded.min(rows.len().checked_sub(1)?);
    let matrix = tops.find_map(|top| Some((matrix_form(&rows[top..], is_whole)?, top))).filter(|_| !is_named_list);
    // Words above nothing but numbers are a title.
    let titles = if worded < rows.len() / 2 && !rows[worded..].iter().any(|row| is_worded(&row)) { worded } else { 0 };
    // NetworkX starts its lists with the command that wrote them and the time.
    let is_signed = text.lines().nth(1).is_some_and(|line| line.starts_with("# GMT "));
    let is_list = is_named_list || is_signed || (dialect.separator == b' ' || titles == 0) && is_list(&rows[titles..]);
    matrix.or(is_list.then_some((Form::List, titles)))
}

fn read_matrix(row: &Row, names: &[String], own: Option<usize>, edges: &mut Edges) -> Result<(), String> {
    let cells = Vec::from_iter(row.cells().skip(usize::from(own.is_none())));
    if cells.len() < names.len() || cells[names.len()..].iter().any(|cell| !cell.is_empty()) {
        return Err(format!("has {} numbers, but the adjacency matrix has {} columns", cells.len(), names.len()));
    }
    let source = own.and_then(|own| names.get(own)).map_or(row.cell(0), String::as_str);
    for (cell, name) in cells.into_iter().zip(names) {
        match value(cell) {
            None => return Err(format!("column {name:?}: {cell:?} is not a number")),
            Some(0.0) => {}
            Some(_) => edges.push(row, [source, name, cell]),
        }
    }
    Ok(())
}

/// The edges, if the text is an adjacency matrix or list.
pub(super) fn edges(path: &Path, start: &mut Start) -> Result<Option<(Header, Batch)>> {
    let mut dialect = Dialect::of(start.lines());
    dialect.has_tight_comments = start.lines().starts_with('#');
    let Some((form, titles)) = form_of(path, start.lines(), dialect, start.is_whole()) else { return Ok(None) };
    start.drain(path)?;
    let (mut edges, mut names, mut seen, mut visited) = (Edges::default(), Vec::<String>::new(), HashSet::new(), 0);
    let outcome = dialect.for_each_row(start.lines(), |row| {
        let filled = || row.cells().filter(|cell| !cell.is_empty());
        visited += 1;
        match form {
            _ if visited <= titles => {}
            Form::List if filled().any(|cell| cell.starts_with('{')) => {
                return Err("is of a multiline adjacency list; write an edge list instead".into());
            }
            Form::List => {
                edges.push(&row, [row.cell(0), "", ""]);
                filled().skip(1).for_each(|neighbour| edges.push(&row, [row.cell(0), neighbour, ""]));
            }
            Form::Matrix { size, header, has_labels } => {
                if visited == titles + 1 {
                    names = match header {
                        Some(corner) => row.cells().skip(corner).take(size).map(String::from).collect(),
                        None => (0..size).map(|node| node.to_string()).collect(),
                    };
                    names.iter().for_each(|name| edges.push(&row, [name, "", ""]));
                    if header.is_some() {
                        return Ok(true);
                    }
                }
                read_matrix(&row, &names, (!has_labels).then_some(seen.len()), &mut edges)?;
                if !seen.insert(if has_labels {
                    canonical_id(row.cell(0)).into_owned()
                } else {
                    seen.len().to_string()
                }) {
                    return Err(format!("{:?} starts a second row of the adjacency matrix", row.cell(0)));
                }
            }
        }
        Ok(true)
    });
    outcome.map_err(|(line, reason)| Error::format(path, format!("line {}: {reason}", line + 1)))?;
    let (what, width) = match form {
        Form::List => ("an adjacency list", 2),
        Form::Matrix { header, has_labels, .. } => {
            let has_all = !has_labels || names.iter().all(|name| seen.contains(&*canonical_id(name)));
            let doubt = match seen.len() {
                rows if rows != names.len() || !has_all => {
                    "looks like an adjacency matrix, but its rows are not its columns"
                }
                3 if header.is_none() => {
                    "may be an adjacency matrix or three edges; label the matrix's rows and columns"
                }
                _ => "",
            };
            if !doubt.is_empty() {
                return Err(Error::format(path, format!("{doubt}. For a table of edges, give --src and --dst")));
            }
            ("an adjacency matrix, from each row to its columns", 3)
        }
    };
    let mut header =
        Header::new(path, ["source", "target", "weight"][..width].iter().map(|&name| name.into()).collect(), "line");
    (header.form, header.titles) = (Some(what), titles);
    Ok(Some((header, Batch::of_texts(edges.lines, edges.columns.into_iter().take(width).collect()))))
}
