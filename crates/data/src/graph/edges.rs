//! The edge table.

use std::path::Path;

use embergraph_error::Result;
use embergraph_store::Texts;

use crate::{
    columns::{
        column::Column,
        numbering::{Key, Numbering},
        split_names::{NO_PART, part_of},
        unencoded::Roles,
    },
    rows::{
        Batch, DESTINATIONS, Expected, Header, SOURCES, Table,
        numbers::{is_missing, is_spreadsheet_error, numbers},
        plain_name,
    },
};

const PARTS: [&str; 5] = ["the source", "the destination", "the weight", "the relation", "the split"];

#[derive(Default)]
pub(crate) struct EdgeList {
    pub ends: [Vec<u32>; 2],
    pub weights: Option<Vec<f32>>,
    /// The names, and each edge's position among them.
    pub relations: Option<(Texts, Vec<u32>)>,
    pub parts: Option<Vec<i32>>,
    pub notes: Vec<(String, String)>,
}

/// The columns of source and destination: those named, and else the first that have no other part.
fn end_columns(header: &Header, roles: &Roles, others: [Option<usize>; 3]) -> Result<[usize; 2]> {
    let given = [header.named(&roles.src)?, header.named(&roles.dst)?];
    let is_free = |&column: &usize| {
        !header.names[column].is_empty() && !others.iter().chain(&given).any(|&used| used == Some(column))
    };
    let mut free = (0..header.names.len()).filter(is_free);
    let [Some(src), Some(dst)] = given.map(|column| column.or_else(|| free.next())) else {
        let reason = "but needs a source and a destination, with commas, tabs, semicolons or spaces between them";
        return Err(header.error(format!("has the columns {:.40?}, {reason}", header.names)));
    };
    let called = |names: &[&str]| header.names.iter().position(|name| names.contains(&&*plain_name(name)));
    match (given, called(&SOURCES), called(&DESTINATIONS)) {
        ([None, None], Some(from), Some(to)) if [from, to] != [src, dst] && !is_end(header, src, dst) => {
            let [from, to, src, dst] = [from, to, src, dst].map(|column| &header.names[column]);
            let reason = format!("starts with the columns {src:?} and {dst:?}, but also has {from:?} and {to:?}");
            Err(header.error(format!("{reason}; name the ends with --src and --dst")))
        }
        _ => Ok([src, dst]),
    }
}

/// Whether both columns are called as ends are, in either order.
fn is_end(header: &Header, src: usize, dst: usize) -> bool {
    [src, dst]
        .iter()
        .all(|&column| SOURCES.iter().chain(&DESTINATIONS).any(|name| *name == plain_name(&header.names[column])))
}

fn weights_of(column: Column) -> Result<Vec<f32>> {
    let values = numbers(column.cells, None).map_err(|(row, reason)| column.error(row, reason))?;
    match values.iter().position(|value| value.is_nan()) {
        Some(row) => Err(column.error(row, "is no weight, but every edge needs one")),
        None => Ok(values.into_iter().map(|value| value as f32).collect()),
    }
}

impl EdgeList {
    /// With `closed`, which says where `ids` come from, an id that is not among them is an error.
    pub fn read(
        path: &Path,
        has_header: Option<bool>,
        roles: &Roles,
        ids: &mut Numbering,
        closed: Option<&str>,
    ) -> Result<Self> {
        let names = [&roles.src, &roles.dst, &roles.weight, &roles.relation].into_iter().flatten().map(String::as_str);
        let is_node: &dyn Fn(&str) -> bool = &|id| ids.find(id).is_some();
        let expected =
            Expected { header: has_header, names: names.collect(), has_edges: true, is_node: closed.map(|_| is_node) };
        let table = Table::open(path, &expected)?;
        let header = table.header.clone();
        let split = roles.split.as_deref().map_or(Ok(None), |name| header.find(name))?;
        let others @ [weight, relation, _] = [header.named(&roles.weight)?, header.named(&roles.relation)?, split];
        let [src, dst] = end_columns(&header, roles, others)?;
        let (mut list, mut notes) = (Self::default(), vec![None; header.names.len()]);
        let parts = [Some(src), Some(dst), weight, relation, split];
        for (column, part) in parts.into_iter().zip(PARTS).filter_map(|(column, part)| Some((column?, part))) {
            if let Some(other) = notes[column].replace(part) {
                return Err(header.error(format!("column {:?} is both {other} and {part}", header.names[column])));
            }
        }
        let columns = Vec::from_iter(parts.into_iter().flatten());
        let place = |column: usize| columns.iter().position(|&used| used == column).unwrap_or(0);

        let keys = ids.keys.clone();
        let prepare = |batch: Batch| {
            let keys_of = |index: usize| -> Result<Vec<Key>> {
                let column =
                    Column { header: &header, index, lines: &batch.lines, cells: &batch.columns[place(index)] };
                let found = Vec::from_iter(column.cells.iter().map(|id| keys.of(id)));
                let texts = || (0..found.len()).filter(|&row| matches!(found[row], Key::Hash(_)));
                // Among numbers, NULL or #REF! stands for no id. Among texts, NA may be Namibia.
                let are_numbers = closed.is_none() && 2 * texts().count() < found.len();
                let is_none = |id: &str| id.is_empty() || are_numbers && (is_missing(id) || is_spreadsheet_error(id));
                match texts().find(|&row| is_none(column.cells.at(row))) {
                    Some(row) => Err(column.error(row, "stands for no node, but an edge needs both its ends")),
                    None => Ok(found),
                }
            };
            Ok(([keys_of(src)?, keys_of(dst)?], batch))
        };
        let (mut weights, mut lines, mut first_line) = (Texts::default(), Vec::new(), None);
        let (mut relations, mut kinds, mut splits) = (Numbering::default(), Vec::new(), Vec::new());
        table.read(&columns, prepare, |(keys, batch)| {
            let column = |index: usize| Column {
                header: &header,
                index,
                lines: &batch.lines,
                cells: &batch.columns[place(index)],
            };
            first_line = first_line.or(batch.lines.first().copied());
            let before = list.ends[0].len();
            list.ends.iter_mut().zip(&keys).for_each(|(ends, keys)| ends.extend(ids.find_small(keys)));
            let [sources, destinations] = list.ends.each_mut().map(|ends| &mut ends[before..]);
            for (row, (from, to)) in sources.iter_mut().zip(destinations).enumerate() {
                for (end, node) in [from, to].into_iter().enumerate().filter(|(_, node)| **node == Numbering::UNKNOWN) {
                    let (key, id) = (keys[end][row], || batch.columns[end].at(row));
                    let unknown = |source: &str| column(columns[end]).error(row, format!("is not {source}"));
                    *node = match closed {
                        None => ids.number_by(key, id),
                        Some(source) => ids.find_by(key, id).ok_or_else(|| unknown(source))?,
                    };
                }
            }
            if let Some(index) = weight {
                weights.append(column(index).cells);
                lines.extend(&batch.lines);
            }
            if let Some(column) = relation.map(column) {
                if let Some(row) = column.cells.iter().position(str::is_empty) {
                    return Err(column.error(row, "is empty, but an edge needs a relation"));
                }
                kinds.extend(column.cells.iter().map(|name| relations.number(name)));
            }
            if let Some(column) = split.map(column) {
                for (row, cell) in column.cells.iter().enumerate() {
                    splits.push(part_of(cell).ok_or_else(|| column.error(row, NO_PART))?);
                }
            }
            Ok(())
        })?;

        let [sources, destinations] = &list.ends;
        let Some(first_line) = first_line else { return Err(header.error("has no edges below its header")) };
        let recurs = |id: &u32| [sources[0], destinations[0]].contains(id);
        if header.is_doubtful && !sources[1..].iter().chain(&destinations[1..]).any(recurs) {
            let [from, to] = [sources[0], destinations[0]].map(|node| ids.texts.at(node as usize));
            let reason = format!("{from:.40?} and {to:.40?} may be a header or an edge; add --header or --no-header");
            return Err(header.error(format!("{}: {reason}", header.place(first_line))));
        }
        list.weights = weight
            .map(|index| weights_of(Column { header: &header, index, lines: &lines, cells: &weights }))
            .transpose()?;
        (list.relations, list.parts) = (relation.map(|_| (relations.texts, kinds)), split.map(|_| splits));
        let note =
            |note: Option<&str>| note.map_or("not used on the edges".into(), |part| format!("{part} of an edge"));
        list.notes = header.names.iter().cloned().zip(notes.into_iter().map(note)).collect();
        Ok(list)
    }
}
