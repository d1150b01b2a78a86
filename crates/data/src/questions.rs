//! Files that name nodes of a dataset of links: pairs to score, and the ends to find links for.

use std::{ops::Range, path::Path};

use embergraph_error::Result;
use embergraph_store::Texts;
use hashbrown::HashMap;

use crate::{
    Dataset, LinkDataset, LinkLists, canonical_id,
    columns::column::Column,
    folded,
    rows::{Batch, Expected, Header, Table, Values, plain_name, words::Words},
};

/// One end of a link and its type, to find the other end for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Question {
    /// The end that is given.
    pub node: usize,
    /// The link's type.
    pub relation: usize,
    /// Whether `node` is the destination.
    pub asks_for_sources: bool,
}

impl Question {
    /// `(source, relation, ?)`
    pub fn from_source(source: usize, relation: usize) -> Self {
        Self { node: source, relation, asks_for_sources: false }
    }

    /// `(?, relation, destination)`
    pub fn to_destination(relation: usize, destination: usize) -> Self {
        Self { node: destination, relation, asks_for_sources: true }
    }
}

const RELATIONS: [&str; 5] = ["relation", "predicate", "rel", "type", "r"];
const TITLE_ROWS: usize = 20;

/// The nodes that each of some ids can mean.
struct Meanings(HashMap<String, Vec<usize>>);

impl Meanings {
    fn of<'i>(data: &LinkDataset, ids: impl Iterator<Item = &'i str>) -> Result<Self> {
        let (mut found, names) = (HashMap::from_iter(ids.map(|id| (id.to_string(), Vec::new()))), data.end_names());
        for node in 0..data.num_nodes()? {
            let (full, (_, bare)) = (names.full(node), names.typed(node));
            for id in [Some(&full), Some(&bare).filter(|bare| **bare != full)].into_iter().flatten() {
                found.get_mut(&**id).into_iter().for_each(|nodes| nodes.push(node));
            }
        }
        Ok(Self(found))
    }

    fn nodes(&self, id: &str) -> &[usize] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }
}

/// The rows of a file, with the columns of the source, the relation and the destination.
struct Asked<'d> {
    header: Header,
    rows: Batch,
    parts: [Option<usize>; 3],
    meanings: Meanings,
    relations: Vec<String>,
    ranges: &'d [[Range<usize>; 2]],
}

/// The lines of a text, if most of them are ids. Those may hold spaces, which would separate the cells of a table.
fn list_of_ids(data: &LinkDataset, path: &Path) -> Result<Option<(Header, Batch)>> {
    let Ok(text) = std::fs::read_to_string(path) else { return Ok(None) };
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let id = |line: &str| canonical_id(line.trim().trim_end_matches([',', ';']).trim_matches('"')).into_owned();
    let (lines, ids): (Vec<u64>, Vec<String>) = (1..).zip(lines.map(id)).filter(|(_, id)| !id.is_empty()).unzip();
    let meanings = Meanings::of(data, ids.iter().map(String::as_str))?;
    let known = ids.iter().filter(|id| !meanings.nodes(id).is_empty()).count();
    let mut header = Header::new(path, vec!["1".into()], "line");
    header.has_names = false;
    Ok((known > 0 && 3 * known >= ids.len()).then(|| (header, Batch::of_texts(lines, vec![Texts::from_iter(ids)]))))
}

/// Whether a column with this name is the source, the relation or the destination.
fn part_named(data: &LinkDataset, name: &str) -> Option<usize> {
    let (roles, plain) = (data.columns.roles(), plain_name(name));
    let [src, dst] = roles.chosen.and_then(|chosen| chosen.ends).map_or([None, None], |ends| ends.map(Some));
    let is_own = |own: &Option<String>| {
        own.as_deref().is_some_and(|own| plain_name(own) == plain && own.parse::<usize>().is_err())
    };
    let usual = Words::of(name)
        .end()
        .filter(|_| !name.contains(char::is_numeric) && name.split(' ').count() <= 2)
        .map(|end| 2 * end);
    [src, roles.relation, dst].iter().position(is_own).or(usual).or(RELATIONS.contains(&&*plain).then_some(1))
}

impl<'d> Asked<'d> {
    fn read(data: &LinkDataset, path: &Path, ranges: &'d [[Range<usize>; 2]]) -> Result<Self> {
        let (mut header, mut rows) = match list_of_ids(data, path)? {
            Some(list) => list,
            None => {
                let table = Table::open(path, &Expected { header: Some(false), ..Expected::default() })?;
                let (header, all) = (table.header.clone(), Vec::from_iter(0..table.header.names.len()));
                (header, table.collect(&all)?)
            }
        };
        let cells = Vec::from_iter(rows.columns.iter().map(|cells| cells.names().into_owned()));
        let meanings = Meanings::of(data, cells.iter().flat_map(Texts::iter))?;
        let cells_of = |row: usize| cells.iter().map(move |column| column.at(row));
        let is_name = |cell: &str| {
            let words = Words::of(cell);
            let is_of_nodes = words.is_only_id() || words.noun().is_some() && words.subject().len() == 1;
            part_named(data, cell).is_some() || is_of_nodes && !cell.contains(char::is_numeric)
        };
        let mut above = (0..rows.lines.len().min(TITLE_ROWS))
            .take_while(|&row| cells_of(row).all(|id| meanings.nodes(id).is_empty()));
        if let Some(row) = above.find(|&row| !header.has_names && cells_of(row).any(is_name)) {
            (header.names, header.has_names) = (cells_of(row).map(String::from).collect(), true);
            rows = rows.rows(&Vec::from_iter(row + 1..rows.lines.len()));
        }
        if rows.lines.is_empty() {
            return Err(header.error("has no rows"));
        }
        let relations = Dataset::Links(data.clone()).relation_names();
        let named =
            |part: usize| header.names.iter().position(|name| header.has_names && part_named(data, name) == Some(part));
        let mut parts = [0, 1, 2].map(named);
        let needed = Vec::from_iter((0..3).filter(|&part| part != 1 || relations.len() > 1));
        // Columns that no name explains are taken in order, but only where there are no others.
        let free = Vec::from_iter(
            (0..header.names.len()).filter(|&at| !parts.contains(&Some(at)) && !header.names[at].is_empty()),
        );
        if parts == [None; 3] || header.names.len() == needed.len() {
            let open = Vec::from_iter(needed.into_iter().filter(|&part| parts[part].is_none()));
            open.into_iter().zip(free).for_each(|(part, column)| parts[part] = Some(column));
        }
        rows.columns = rows.columns.iter().map(|cells| Values::Text(cells.names().into_owned())).collect();
        Ok(Self { header, rows, parts, meanings, relations, ranges })
    }

    /// The cell of a part, unless it is open.
    fn cell(&self, row: usize, part: usize) -> Option<(Column<'_>, &str)> {
        let index = self.parts[part]?;
        let column = Column { header: &self.header, index, lines: &self.rows.lines, cells: &self.rows.columns[index] };
        Some((column, column.cells.as_text()?.at(row))).filter(|(_, cell)| !["", "?"].contains(cell))
    }

    fn relation(&self, row: usize) -> Result<Option<usize>> {
        let Some((column, cell)) = self.cell(row, 1).filter(|_| self.relations.len() > 1) else {
            return Ok((self.relations.len() == 1).then_some(0));
        };
        let is_alike = |name: &str| {
            [Some(name), name.split(':').nth(1)].into_iter().flatten().any(|it| folded(it) == folded(cell))
        };
        let alike = Vec::from_iter((0..self.relations.len()).filter(|&at| is_alike(&self.relations[at])));
        match (self.relations.iter().position(|name| name == cell), &alike[..]) {
            (Some(kind), _) | (None, &[kind]) => Ok(Some(kind)),
            _ => Err(column
                .error(row, format!("is none of the relations {:?}", &self.relations[..self.relations.len().min(50)]))),
        }
    }

    /// The node at one `end` of a link of the type `kind`, unless that is open.
    fn node(&self, row: usize, end: usize, kind: usize) -> Result<Option<usize>> {
        let Some((column, id)) = self.cell(row, 2 * end) else { return Ok(None) };
        match Vec::from_iter(self.meanings.nodes(id).iter().filter(|node| self.ranges[kind][end].contains(node)))[..] {
            [&node] => Ok(Some(node)),
            [] => Err(column.error(
                row,
                format!(
                    "is no {} in the data; a new one needs a link or a row of features there",
                    ["source", "destination"][end]
                ),
            )),
            _ => Err(column.error(row, "is an id in several types; write it as type:id")),
        }
    }

    fn error(&self, row: usize, reason: &str) -> embergraph_error::Error {
        self.header.error(format!("{}: {reason}", self.header.place(self.rows.lines[row])))
    }
}

impl LinkDataset {
    /// Reads a table of links between its nodes, as source, type and destination. The columns are named as in the data, or
    /// `source`, `relation` and `destination`, or they are in that order. With one type of link there is no relation.
    ///
    /// # Errors
    /// [`Format`](embergraph_error::Error::Format), with the line, for an id or a relation that it does not have.
    pub fn read_pairs(&self, path: impl AsRef<Path>) -> Result<Vec<[usize; 3]>> {
        let ranges = self.end_ranges()?;
        let asked = Asked::read(self, path.as_ref(), &ranges)?;
        let pair = |row: usize| {
            let kind =
                asked.relation(row)?.ok_or_else(|| asked.error(row, "needs a source, a relation and a destination"))?;
            let ends = asked.node(row, 0, kind)?.zip(asked.node(row, 1, kind)?);
            ends.map(|(src, dst)| [src, kind, dst]).ok_or_else(|| asked.error(row, "needs a source and a destination"))
        };
        (0..asked.rows.lines.len()).map(pair).collect()
    }

    /// Reads a list or a column of sources. With several types of link, a row is as in [`Self::read_pairs`], with `?` or
    /// nothing for one end. A source alone asks for each relation that it can have.
    ///
    /// # Errors
    /// As that does.
    pub fn read_questions(&self, path: impl AsRef<Path>) -> Result<Vec<Question>> {
        let ranges = self.end_ranges()?;
        let (mut asked, mut questions) = (Asked::read(self, path.as_ref(), &ranges)?, Vec::new());
        if ranges.len() == 1 {
            let only = (asked.header.names.len() == 1).then_some(0);
            asked.parts = [asked.parts[0].or(only).or(asked.header.position("id")), None, None];
        }
        for row in 0..asked.rows.lines.len() {
            let kinds = asked.relation(row)?.map_or(0..ranges.len(), |kind| kind..kind + 1);
            let of_kind = |kind: usize| match (asked.node(row, 0, kind)?, asked.node(row, 1, kind)?) {
                (Some(source), None) => Ok(Question::from_source(source, kind)),
                (None, Some(destination)) => Ok(Question::to_destination(kind, destination)),
                (None, None) => Err(asked.error(row, "names no source")),
                _ => Err(asked.error(row, "has both ends; write ? for the one to find")),
            };
            let mut found = Vec::from_iter(kinds.map(of_kind));
            if found.iter().any(Result::is_ok) {
                found.retain(Result::is_ok);
            }
            questions.extend(found.into_iter().collect::<Result<Vec<_>>>()?);
        }
        Ok(questions)
    }

    /// One for each node that can be a source. With several types of link, one for each source and type that occur.
    pub fn all_questions(&self) -> Result<Vec<Question>> {
        if let [[sources, _]] = &self.end_ranges()?[..] {
            return Ok(sources.clone().map(|source| Question::from_source(source, 0)).collect());
        }
        let mut all = Vec::from_iter(self.links.triples().map(|[source, kind, _]| Question::from_source(source, kind)));
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }
}
