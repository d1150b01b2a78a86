//! The edge table.

use std::path::Path;

use embergraph_error::Result;

use super::{
    edge_batches::Reading,
    edge_columns::EdgeColumns,
    edge_list::EdgeList,
    edge_plan::{EdgePlan, expected},
    feature_columns::Read,
    ids::Ids,
    sets,
};
use crate::{
    Tables,
    columns::{
        numbering::Numbering,
        split_names::{NO_PART, TRAINING_OR_VALIDATION, part_of},
        unencoded::Roles,
    },
    rows::{Batch, Header, Table, Values},
};

/// The rows so far, of one file or two.
#[derive(Default)]
struct Gathered {
    list: EdgeList,
    relations: Numbering,
    kinds: Vec<u32>,
    parts: Vec<i32>,
    /// The columns that are read whole.
    whole: Batch,
}

impl Gathered {
    /// `whole` are this table's columns for [`Self::whole`], whose lines get the bits of `mark`. Returns the first line.
    fn add(
        &mut self,
        (table, plan): (Table, &EdgePlan),
        (whole, mark): (&[usize], u64),
        ids: &mut Ids,
        closed: Option<&str>,
    ) -> Result<Option<u64>> {
        let (header, mut names, mut first_line) = (table.header.clone(), std::mem::take(&mut ids.names), None);
        let (mut columns, keys) = (Vec::from_iter(plan.parts(&header)?.iter().map(|part| part.0)), names.keys.clone());
        columns.extend(Vec::from_iter(whole.iter().filter(|column| !columns.contains(column))));
        let reading = Reading { header: &header, plan, columns, closed };
        self.whole.columns.resize(whole.len(), Values::default());
        table.read(
            &reading.columns,
            |batch| reading.prepare(batch, &keys, ids),
            |prepared| {
                reading.add_ends(&prepared, &mut self.list.ends, &mut names)?;
                let mut batch = prepared.edges;
                first_line = first_line.or(batch.lines.first().copied());
                self.whole.comments.append(&mut batch.comments);
                if let Some(column) = plan.relation.map(|index| reading.column(&batch, index)) {
                    let cells = column.cells.names();
                    if let Some(row) = cells.iter().position(str::is_empty) {
                        return Err(column.error(row, "is empty, but an edge needs a relation"));
                    }
                    self.kinds.extend(cells.iter().map(|name| self.relations.number(name)));
                }
                if let Some(column) = plan.split.map(|index| reading.column(&batch, index)) {
                    for (row, cell) in column.cells.names().iter().enumerate() {
                        self.parts.push(part_of(cell).ok_or_else(|| column.error(row, NO_PART))?);
                    }
                }
                for (all, &index) in self.whole.columns.iter_mut().zip(whole) {
                    all.append(std::mem::take(&mut batch.columns[reading.place(index)]));
                }
                self.whole.lines.extend(batch.lines.iter().filter(|_| !whole.is_empty()).map(|line| line | mark));
                Ok(())
            },
        )?;
        ids.names = names;
        Ok(first_line)
    }

    /// Adds the rows of the test. Its columns have the names or the numbers of the `first` table's. Returns its header.
    fn add_test(
        &mut self,
        path: &Path,
        (tables, mut roles): (&Tables, Roles),
        (first, plan, whole): (&Header, &EdgePlan, &[usize]),
        (ids, closed): (&mut Ids, Option<&str>),
    ) -> Result<Header> {
        let tables = Tables { bipartite: Some(plan.sets.is_some()), ..tables.clone() };
        let mut table = Table::open(path, &expected(&tables, &roles, None))?;
        let plan = EdgePlan::new(&tables, &mut roles, &mut table, closed.map(|_| &*ids))?;
        let (header, before) = (table.header.clone(), self.list.ends[0].len());
        let whole: Vec<usize> = whole.iter().map(|&index| header.column(&first.names[index])).collect::<Result<_>>()?;
        let first_line = self.add((table, &plan), (&whole, Header::CONTINUED), ids, closed)?;
        self.list.check_first_row(&header, (before, first_line), &ids.names)?;
        self.parts = vec![TRAINING_OR_VALIDATION; before];
        self.parts.resize(self.list.ends[0].len(), 2);
        Ok(header)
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
        let (mut header, mut all) = (table.header.clone(), Gathered::default());
        let (columns, parts) = (EdgeColumns::new(tables, roles, &header, &plan)?, plan.parts(&header)?);
        let used = columns.used();
        let first_line = all.add((table, &plan), (&used, 0), ids, closed)?;
        if first_line.is_some() || tables.encoding.is_none() || closed.is_none() {
            all.list.check_first_row(&header, (0, first_line), &ids.names)?;
        }
        let file_note = header.note(&all.whole.comments);
        if let Some(path) = &tables.test_edges {
            let test = all.add_test(path, (tables, roles.clone()), (&header, &plan, &used), (ids, closed))?;
            header.continued = Some(test.into());
        }
        let Gathered { mut list, relations, kinds, parts: split, whole } = all;
        list.parts = (plan.split.is_some() || tables.test_edges.is_some()).then_some(split);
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
        let read = Read { header, used, all: whole };
        columns.fill(&mut list, &read, roles, &mut notes)?;
        list.notes = file_note.into_iter().chain(read.header.names.into_iter().zip(notes)).collect();
        Ok(list)
    }

    /// Refuses a file without rows, or whose first may be a header: one whose ids occur nowhere else.
    fn check_first_row(&self, header: &Header, (row, line): (usize, Option<u64>), names: &Numbering) -> Result<()> {
        let line = line.ok_or_else(|| header.error("has no edges below its header"))?;
        let first = self.ends.each_ref().map(|nodes| nodes[row]);
        let mut others = self.ends.iter().flat_map(|nodes| nodes[..row].iter().chain(&nodes[row + 1..]));
        if !header.is_doubtful || others.any(|id| first.contains(id)) {
            return Ok(());
        }
        let [from, to] = first.map(|node| names.texts.at(node as usize));
        let reason = format!("{from:?} and {to:?} may be a header or an edge; add --header or --no-header");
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
                let chosen = roles.chosen.get_or_insert_default();
                // A side's table may list ids that the other side has.
                chosen.is_qualified |= tables.sides.iter().any(Option::is_some);
                sets::separate(ids, &mut self.ends, sets, chosen);
            }
            (Some(_), _) => {
                if let Some(node) = sets::on_both_sides(&self.ends, ids.names.len()) {
                    let ([from, to], id) = (plan.ends.map(|column| &header.names[column]), ids.names.texts.at(node));
                    let advice = "give each kind its table in --src-nodes and --dst-nodes, or its rows in --nodes with \
                                  --node-type; for one kind, add --no-bipartite";
                    return Err(header.error(format!("has the node {id:?} in both {from:?} and {to:?}; {advice}")));
                }
            }
            (None, Some(name)) if !is_listed => ids.types = vec![(name.clone(), ids.names.len())],
            _ => {}
        }
        Ok(())
    }
}
