//! The edge table.

use std::borrow::Cow;

use embergraph_error::Result;
use embergraph_store::Texts;

use super::{edge_plan::EdgePlan, ids::Ids, sets};
use crate::{
    Tables,
    columns::{
        column::Column,
        numbering::{Key, Keys, Numbering},
        split_names::{NO_PART, part_of},
        unencoded::Roles,
    },
    rows::{
        Batch, Header, Table, Values,
        numbers::{is_missing_number, is_spreadsheet_error},
    },
};

#[derive(Default)]
pub(crate) struct EdgeList {
    pub ends: [Vec<u32>; 2],
    pub weights: Option<Vec<f32>>,
    /// The names, and each edge's position among them.
    pub relations: Option<(Texts, Vec<u32>)>,
    pub parts: Option<Vec<i32>>,
    pub notes: Vec<(String, String)>,
}

fn weights_of(column: Column) -> Result<Vec<f32>> {
    let values = column.placed(column.cells.numbers(None), "")?;
    match values.iter().position(|value| value.is_nan()) {
        Some(row) => Err(column.error(row, "is no weight, but every edge needs one")),
        None => Ok(values.into_iter().map(|value| value as f32).collect()),
    }
}

/// What each batch of the table is read with.
struct Reading<'r> {
    header: &'r Header,
    plan: &'r EdgePlan,
    /// Those of a batch, which starts with the ends.
    columns: Vec<usize>,
    /// Where the nodes come from, if the edges cannot add to them.
    closed: Option<&'r str>,
}

/// A batch of edges, whose ends are spelled as the names of nodes, and the nodes among its rows.
struct Prepared {
    keys: [Vec<Key>; 2],
    edges: Batch,
    lone: Option<Batch>,
}

impl Reading<'_> {
    fn column<'b>(&'b self, batch: &'b Batch, index: usize) -> Column<'b> {
        let place = self.columns.iter().position(|&used| used == index).unwrap_or(0);
        Column { header: self.header, index, lines: &batch.lines, cells: &batch.columns[place] }
    }

    fn keys(&self, batch: &mut Batch, end: usize, keys: &Keys, typed: &Ids) -> Result<Vec<Key>> {
        let column = self.column(batch, self.plan.ends[end]);
        if let (Values::Whole(numbers), None) = (column.cells, self.plan.end_types)
            && let Some(small) = numbers.iter().map(|number| Keys::of_small((*number)?)).collect()
        {
            return Ok(small);
        }
        let names = match self.plan.end_types {
            Some(types) => {
                let kinds = self.plan.type_column(end).map(|index| self.column(batch, index));
                Cow::Owned(types[end].names(column, kinds, typed)?)
            }
            None => column.cells.names(),
        };
        let found = Vec::from_iter(names.iter().map(|id| keys.of(id)));
        let texts = || (0..found.len()).filter(|&row| matches!(found[row], Key::Hash(_)));
        // Among numbers, NULL, #REF! or Total stands for no id. Among texts, NA may be Namibia.
        let are_numbers = self.closed.is_none() && 2 * texts().count() < found.len();
        let is_none = |id: &str| {
            id.is_empty()
                || are_numbers
                    && (is_missing_number(id) || is_spreadsheet_error(id) || id.eq_ignore_ascii_case("total"))
        };
        if let Some(row) = texts().find(|&row| is_none(names.at(row))) {
            return Err(column.error(row, "stands for no node, but an edge needs both its ends"));
        }
        if let Cow::Owned(names) = names {
            batch.columns[end] = Values::Text(names);
        }
        Ok(found)
    }

    fn prepare(&self, mut edges: Batch, keys: &Keys, typed: &Ids) -> Result<Prepared> {
        let mut lone = None;
        if self.header.form.is_some() {
            let (nodes, others): (Vec<_>, Vec<_>) =
                (0..edges.lines.len()).partition(|&row| edges.columns[1].text(row).is_empty());
            (lone, edges) = (Some(edges.rows(&nodes)), edges.rows(&others));
        }
        Ok(Prepared {
            keys: [self.keys(&mut edges, 0, keys, typed)?, self.keys(&mut edges, 1, keys, typed)?],
            edges,
            lone,
        })
    }

    fn node(&self, batch: &Batch, [end, row]: [usize; 2], key: Key, names: &mut Numbering) -> Result<u32> {
        let cells = &batch.columns[end];
        let id = cells.as_text().map_or_else(|| Cow::Owned(cells.text(row)), |texts| texts.at(row).into());
        let unknown = |source: &str| self.column(batch, self.plan.ends[end]).error(row, format!("is not {source}"));
        match self.closed {
            None => Ok(names.number_by(key, || &id)),
            Some(source) => names.find_by(key, || &id).ok_or_else(|| unknown(source)),
        }
    }

    fn add_ends(&self, prepared: &Prepared, ends: &mut [Vec<u32>; 2], names: &mut Numbering) -> Result<()> {
        let (Prepared { keys, edges, lone }, before) = (prepared, ends[0].len());
        ends.iter_mut().zip(keys).for_each(|(ends, keys)| ends.extend(names.find_small(keys)));
        let [sources, destinations] = ends.each_mut().map(|ends| &mut ends[before..]);
        for (row, (from, to)) in sources.iter_mut().zip(destinations).enumerate() {
            for (end, node) in [from, to].into_iter().enumerate().filter(|(_, node)| **node == Numbering::UNKNOWN) {
                *node = self.node(edges, [end, row], keys[end][row], names)?;
            }
        }
        if let Some(mut lone) = lone.clone().filter(|_| self.plan.end_types.is_none()) {
            for (row, key) in self.keys(&mut lone, 0, &names.keys, &Ids::default())?.into_iter().enumerate() {
                self.node(&lone, [0, row], key, names)?;
            }
        }
        Ok(())
    }
}

impl EdgeList {
    /// With `closed`, which says where `ids` come from, an id that is not among them is an error. Settles in `roles`
    /// what is chosen.
    pub fn read(
        mut table: Table,
        tables: &Tables,
        roles: &mut Roles,
        ids: &mut Ids,
        closed: Option<&str>,
    ) -> Result<Self> {
        let plan = EdgePlan::new(tables, roles, &mut table, closed.map(|_| &*ids))?;
        let (header, mut names, mut list) = (table.header.clone(), std::mem::take(&mut ids.names), Self::default());
        let (parts, keys) = (plan.parts(&header)?, names.keys.clone());
        let reading =
            Reading { header: &header, plan: &plan, columns: parts.iter().map(|part| part.0).collect(), closed };
        let (mut weights, mut lines, mut comments, mut first_line) = (Values::default(), Vec::new(), Vec::new(), None);
        let (mut relations, mut kinds, mut splits) = (Numbering::default(), Vec::new(), Vec::new());
        table.read(
            &reading.columns,
            |batch| reading.prepare(batch, &keys, ids),
            |prepared| {
                reading.add_ends(&prepared, &mut list.ends, &mut names)?;
                let mut batch = prepared.edges;
                first_line = first_line.or(batch.lines.first().copied());
                comments.append(&mut batch.comments);
                if let Some(column) = plan.relation.map(|index| reading.column(&batch, index)) {
                    let cells = column.cells.names();
                    if let Some(row) = cells.iter().position(str::is_empty) {
                        return Err(column.error(row, "is empty, but an edge needs a relation"));
                    }
                    kinds.extend(cells.iter().map(|name| relations.number(name)));
                }
                if let Some(column) = plan.split.map(|index| reading.column(&batch, index)) {
                    for (row, cell) in column.cells.names().iter().enumerate() {
                        splits.push(part_of(cell).ok_or_else(|| column.error(row, NO_PART))?);
                    }
                }
                if plan.weight.is_some() {
                    weights.append(batch.columns.swap_remove(2));
                    lines.extend(batch.lines);
                }
                Ok(())
            },
        )?;
        ids.names = names;
        match first_line {
            Some(line) => list.check_first_row(&header, line, &ids.names)?,
            None if tables.encoding.is_some() && closed.is_some() => {}
            None => return Err(header.error("has no edges below its header")),
        }
        let weights = plan.weight.map(|index| Column { header: &header, index, lines: &lines, cells: &weights });
        (list.weights, list.parts) = (weights.map(weights_of).transpose()?, plan.split.map(|_| splits));
        list.relations = plan.relation.map(|_| match roles.chosen {
            None => (relations.texts, kinds),
            Some(_) => {
                let (names, places) = relations.merged(&kinds);
                (names, kinds.into_iter().map(|kind| places[kind as usize]).collect())
            }
        });
        list.settle_sets(tables, (&header, &plan), roles, ids)?;
        let mut notes = vec![String::from("not used on the edges"); header.names.len()];
        parts.iter().for_each(|&(column, part)| notes[column] = format!("{part} of an edge"));
        for (column, set) in plan.ends.into_iter().zip(plan.sets.iter().flatten()).filter(|_| closed.is_none()) {
            notes[column] += &format!(", in the set {set:?}");
        }
        list.notes = header.note(&comments).into_iter().chain(header.names.iter().cloned().zip(notes)).collect();
        Ok(list)
    }

    /// Refuses a first row that may be a header: one whose ids occur nowhere else.
    fn check_first_row(&self, header: &Header, line: u64, names: &Numbering) -> Result<()> {
        let [sources, destinations] = &self.ends;
        let first = [sources[0], destinations[0]];
        if !header.is_doubtful || sources[1..].iter().chain(&destinations[1..]).any(|id| first.contains(id)) {
            return Ok(());
        }
        let [from, to] = first.map(|node| names.texts.at(node as usize));
        let reason = format!("{from:.40?} and {to:.40?} may be a header or an edge; add --header or --no-header");
        Err(header.error(format!("{}: {reason}", header.place(line))))
    }

    /// Keeps two sets of ids apart, or refuses them where another file lists the nodes as one set.
    fn settle_sets(
        &mut self,
        tables: &Tables,
        (header, plan): (&Header, &EdgePlan),
        roles: &mut Roles,
        ids: &mut Ids,
    ) -> Result<()> {
        let is_listed = tables.nodes.is_some() || tables.features.is_some();
        let named = tables.end_types.iter().flatten().next();
        if named.is_some() && is_listed && ids.types.is_empty() {
            return Err(header.error("has ends with types, but its nodes have none; add --node-type"));
        }
        match (&plan.sets, named) {
            (Some(sets), _) if !is_listed => {
                sets::separate(ids, &mut self.ends, sets, roles.chosen.get_or_insert_default());
            }
            (Some(_), _) => {
                if let Some(node) = sets::on_both_sides(&self.ends, ids.names.len()) {
                    let ([from, to], id) = (plan.ends.map(|column| &header.names[column]), ids.names.texts.at(node));
                    let advice =
                        "give each kind its rows in --nodes, with --node-type; for one kind, add --no-bipartite";
                    return Err(
                        header.error(format!("has the node {id:.60?} in both {from:.40?} and {to:.40?}; {advice}"))
                    );
                }
            }
            (None, Some(name)) if !is_listed => ids.types = vec![(name.clone(), ids.names.len())],
            _ => {}
        }
        Ok(())
    }
}
