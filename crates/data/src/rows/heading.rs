//! Tells titles, the header and the first row of data apart.

use super::{
    dates::is_date,
    dialect::{Dialect, Shape, most_common},
    numbers::{is_missing, is_number},
    words::{Words, plain_name},
};

const SAMPLED_ROWS: usize = 200;
const SAMPLED_COLUMNS: usize = 64;
/// The most rows above a header.
const TITLE_ROWS: usize = 20;

/// What is known of a table before it is read.
#[derive(Default)]
pub(crate) struct Expected<'e> {
    /// Whether it has a header.
    pub header: Option<bool>,
    /// Names of its columns.
    pub names: Vec<&'e str>,
    /// Whether the first two cells of a row are ids of nodes.
    pub has_edges: bool,
    /// Whether the file may be an adjacency list or matrix, which has no columns to name.
    pub may_be_graph: bool,
    pub is_node: Option<&'e dyn Fn(&str) -> bool>,
}

/// Where the data of a table starts, and what its columns are called.
pub(super) struct Heading {
    pub dialect: Dialect,
    /// Without a header, the columns' numbers from 1.
    pub names: Vec<String>,
    pub has_header: bool,
    /// Whether the first row was taken for data with nothing to show that it is.
    pub is_doubtful: bool,
    pub offset: usize,
    /// The rows above it, apart from comments.
    pub titles: usize,
}

struct Sampled {
    offset: usize,
    /// Without the empty ones at the end.
    cells: Vec<String>,
    /// With them.
    width: usize,
}

/// Whether a cell is what no header holds.
fn is_figure(cell: &str) -> bool {
    is_number(cell) || is_date(cell)
}

impl Sampled {
    fn starts_with_number(&self) -> bool {
        is_figure(&self.cells[0])
    }

    fn has_name(&self, name: &str) -> bool {
        self.cells.iter().any(|cell| plain_name(cell) == name)
    }

    /// A title such as "From Oslo, to Lima" has those words too, but says different things with them.
    fn names_both_ends(&self) -> bool {
        let names = Vec::from_iter(self.cells.iter().take(SAMPLED_COLUMNS).map(|cell| Words::of(cell)));
        let at = |end: usize| names.iter().filter(move |name| name.end() == Some(end));
        let has_digit = |cell: &String| cell.bytes().any(|byte| byte.is_ascii_digit());
        at(0).any(|source| at(1).any(|destination| source.subject() == destination.subject()))
            && !self.cells.iter().take(2).all(has_digit)
    }
}

fn sample(dialect: Dialect, text: &str) -> Vec<Sampled> {
    let mut rows = Vec::new();
    // A fault only ends the sample here. It is reported when the rows are read.
    let _ = dialect.for_each_row(text, |row| {
        let mut cells = Vec::from_iter(row.cells().map(String::from));
        let width = cells.len();
        while cells.pop_if(|last| last.is_empty()).is_some() {}
        rows.extend((!cells.is_empty()).then_some(Sampled { offset: row.offset, cells, width }));
        Ok(rows.len() < SAMPLED_ROWS)
    });
    rows
}

/// Whether the rows start with numbers, once titles and a header are behind.
fn has_numeric_ids(rows: &[Sampled]) -> bool {
    let unmarked = rows.iter().filter(|row| !row.cells[0].starts_with(['#', '%']));
    let mut body =
        unmarked.enumerate().skip_while(|(at, row)| *at < TITLE_ROWS && !row.starts_with_number()).peekable();
    body.peek().is_some() && body.map(|(_, row)| if row.starts_with_number() { 1 } else { -9 }).sum::<i32>() > 0
}

fn shape_of(rows: &[Sampled], text: &str, separator: u8) -> Option<Shape> {
    let (full, _) = most_common(rows.iter().rev().map(|row| row.width))?;
    let rows = Vec::from_iter(rows.iter().filter(|row| row.width == full));
    let is_numeric = |&column: &usize| {
        let cells = rows.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !is_missing(cell));
        // The header is among the rows.
        cells.map(|cell| if is_number(cell) { 1 } else { -1 }).sum::<i32>() >= 0
    };
    let width = rows.iter().map(|row| row.cells.len()).max()?;
    let last = text[rows.last()?.offset..].split(['\r', '\n']).next()?;
    Some(Shape {
        width,
        numeric: (0..width.min(SAMPLED_COLUMNS)).filter(is_numeric).map(|column| 1 << column).sum(),
        is_padded: last.contains(&format!("{} ", char::from(separator))),
    })
}

/// The names in a comment right above the data, as SNAP's edge lists have them.
fn commented_names(above: &str, separator: u8, width: usize) -> Option<Vec<String>> {
    let comment = above.trim_end().rsplit(['\r', '\n']).next()?.strip_prefix(['#', '%'])?;
    let names = comment.split(char::from(separator)).map(str::trim).filter(|name| !name.is_empty());
    Some(Vec::from_iter(names.map(String::from))).filter(|names| names.len() == width)
}

impl Expected<'_> {
    fn is_named_by(&self, row: &Sampled) -> bool {
        let mut names = self.names.iter().filter(|name| !is_number(name)).peekable();
        let has_usual_names = match self.has_edges {
            true => row.names_both_ends(),
            false => {
                self.names.is_empty()
                    && Words::of(&row.cells[0]).is_only_id()
                    && !row.cells[0].contains(char::is_numeric)
            }
        };
        has_usual_names || names.peek().is_some() && names.all(|name| row.has_name(&plain_name(name)))
    }

    /// Whether `first` is a header, if the rows below it tell.
    fn is_header(&self, first: &Sampled, below: &[Sampled]) -> Option<bool> {
        let is_numeric = |column: usize| {
            let mut cells = below.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_empty());
            cells.clone().next().is_some() && cells.all(|cell| is_figure(cell))
        };
        let ids = &first.cells[..first.cells.len().min(if self.has_edges { 2 } else { 1 })];
        // pandas leaves the name of its index empty.
        if ids[0].is_empty() && first.cells.len() > ids.len() {
            return Some(true);
        }
        if ids.iter().any(|id| is_figure(id) || self.is_node.is_some_and(|is_node| is_node(id))) {
            return Some(false);
        }
        let heads_numbers =
            |(column, cell): (usize, &String)| !is_missing(cell) && !is_figure(cell) && is_numeric(column);
        if !self.has_edges || self.is_node.is_some() || first.cells.iter().enumerate().any(heads_numbers) {
            return Some(true);
        }
        if first.cells.iter().any(|cell| is_figure(cell)) {
            return Some(false);
        }
        let has_digit = |id: &String| id.bytes().any(|byte| byte.is_ascii_digit());
        let all_have_digits = !below.is_empty() && below.iter().all(|row| row.cells.iter().take(2).all(has_digit));
        let is_numbered_pair = matches!(ids, [one, two] if one.strip_suffix('1').is_some_and(|stem| {
            two.strip_suffix('2') == Some(stem) && below.iter().all(|row| !row.cells[0].starts_with(stem))
        }));
        (all_have_digits || is_numbered_pair).then(|| is_numbered_pair || !ids.iter().any(has_digit))
    }

    /// The first row that is no title, and whether it is a header if that can be told.
    fn first_row(&self, rows: &[Sampled], is_spaced: bool) -> (usize, Option<bool>) {
        let width = most_common(rows.iter().rev().map(|row| row.width)).map_or(0, |(width, _)| width);
        let is_full = |row: &Sampled| row.width == width && row.cells.len() >= width.min(2);
        let is_edge = |row: &Sampled| {
            let recurs = |id: &String| {
                rows.iter().any(|other| other.cells != row.cells && other.cells.iter().take(2).any(|end| end == id))
            };
            let is_id = |id: &String| !id.is_empty() && self.is_node.map_or_else(|| recurs(id), |is_node| is_node(id));
            self.has_edges && is_full(row) && row.cells.iter().take(2).any(is_id)
        };
        let top =
            &rows[..rows.iter().take(TITLE_ROWS).take_while(|row| !row.starts_with_number() && !is_edge(row)).count()];
        let named = |at: &usize| self.header != Some(false) && rows.get(*at).is_some_and(|row| self.is_named_by(row));
        // A header may have a word that is also an id.
        let mut candidates = (0..=top.len()).filter(named);
        if let Some(at) = candidates.clone().find(|&at| is_full(&rows[at])).or_else(|| candidates.next()) {
            return (at, Some(true));
        }
        let is_title = |row: &Sampled| {
            is_spaced || row.cells.iter().any(|cell| cell.contains([' ', ':', '='])) || row.cells.len() == 1
        };
        // Above numbers, the header is the first full row of bare words, and else the last of any words.
        let has_only_words = |row: &Sampled| is_full(row) && !row.cells.iter().any(|cell| is_figure(cell));
        let bare = top.iter().position(|row| has_only_words(row) && !is_title(row));
        let above_numbers = bare.or_else(|| top.iter().rposition(has_only_words)).filter(|_| has_numeric_ids(rows));
        let at = above_numbers.or_else(|| top.iter().position(is_full)).unwrap_or(top.len().min(rows.len() - 1));
        let is_header = self.header.or_else(|| self.is_header(&rows[at], &rows[at + 1..]));
        // A row of bare words that is merely too short or too long is a fault, and no title.
        match rows[..at].iter().position(|row| !is_title(row)) {
            Some(faulty) if is_header != Some(true) => (faulty, Some(self.header.unwrap_or(true))),
            _ => (at, is_header),
        }
    }

    /// From the start of a table. `None` if that has no rows.
    pub(super) fn heading(&self, text: &str) -> Option<Heading> {
        let mut dialect = Dialect::of(text);
        let unmarked = sample(dialect, text);
        dialect.has_tight_comments = has_numeric_ids(&unmarked);
        dialect.shape = shape_of(&unmarked, text, dialect.separator);
        let rows = sample(dialect, text);
        let (at, is_header) = (!rows.is_empty()).then(|| self.first_row(&rows, dialect.separator == b' '))?;
        let Sampled { offset, ref cells, width } = rows[at];
        let (has_header, is_doubtful) = (is_header == Some(true), is_header.is_none());
        let filled = rows[at..].iter().filter(|row| row.width == width).map(|row| row.cells.len()).max().unwrap_or(0);
        let names = match has_header {
            true => cells.clone(),
            false => commented_names(&text[..offset], dialect.separator, filled)
                .unwrap_or_else(|| (1..=filled).map(|number| number.to_string()).collect()),
        };
        // Below a single name, a space is part of the cell.
        if has_header && names.len() == 1 && dialect.separator == b' ' && !self.has_edges {
            dialect.separator = b'\t';
        }
        Some(Heading { dialect, names, has_header, is_doubtful, offset, titles: at })
    }
}
