//! A table of features for the sources alone, or for the destinations.

use embergraph_error::Result;

use super::{
    edge_list::EdgeList,
    edge_plan::EdgePlan,
    ids::{Ids, qualified},
    nodes::Nodes,
    profile::Profile,
};
use crate::{
    Columns, Tables,
    columns::{
        numbering::Numbering,
        unencoded::{Attached, Roles, RowsOf},
    },
    rows::{Header, Table},
};

fn the_one([first, second]: [bool; 2]) -> Option<usize> {
    (first != second).then_some(usize::from(second))
}

/// The end that a table of nodes is for, if the ends are two sets and it has the name or the ids of only one.
fn only_side(tables: &Tables, nodes: &Table, edges: &mut Table) -> Option<usize> {
    if let Some(encoding) = &tables.encoding {
        return the_one(RowsOf::SIDES.map(|side| encoding.of_table(side).is_some()));
    }
    let roles = &tables.roles;
    let has_label = roles.label.is_some() || roles.edge_label.is_none() && nodes.header.position("label").is_some();
    if has_label || roles.node_type.is_some() || tables.features.is_some() || tables.has_first_rules {
        return None;
    }
    let plan = EdgePlan::new(tables, &mut tables.roles(), edges, None).ok().filter(|plan| plan.sets.is_some())?;
    let (sample, columns) = (edges.sample(), Profile::of_free(&nodes.header, &nodes.sample(), &[]));
    let ends = plan.ends.map(|end| Profile::of(&edges.header, &sample, end));
    let is_listed =
        |end: &Profile| columns.iter().any(|ids| ids.is_distinct() && end.share(|id| ids.values.contains(id)) == 1.0);
    let are_listed = ends.each_ref().map(is_listed);
    if are_listed == [true; 2] && ends[0].overlap(&ends[1]) == 0.0 {
        return None;
    }
    // A sample of a longer table cannot show that it lacks an end.
    let is_whole = columns.first().is_some_and(|ids| ids.rows < Table::SAMPLED_ROWS);
    let has_names = plan.ends.map(|end| nodes.header.position(&edges.header.names[end]).is_some());
    the_one(has_names).or(the_one(are_listed).filter(|_| is_whole))
}

/// `tables`, with a table of nodes that is for one side taken as that side's.
pub(crate) fn settled(tables: &Tables, edges: &mut Table) -> Result<Tables> {
    let mut tables = tables.clone();
    if let Some(path) = &tables.nodes
        && let Some(end) = only_side(&tables, &Nodes::open(path, &tables, &tables.roles)?, edges)
    {
        tables.sides[end] = tables.nodes.take();
    }
    if tables.sides.iter().any(Option::is_some) {
        tables.bipartite = Some(true);
    }
    Ok(tables)
}

/// Gives the set `name` a node for each of `listed` that it lacks, and returns the node of each.
fn join(ids: &mut Ids, ends: &mut [Vec<u32>; 2], name: &str, listed: &[String], earlier: &mut [Attached]) -> Vec<u32> {
    let kind = ids.types.iter().position(|(own, _)| own == name).expect("both sets are types");
    let end = ids.types[..=kind].iter().map(|(_, count)| count).sum::<usize>();
    let (old, mut names) = (std::mem::take(&mut ids.names).texts, Numbering::default());
    old.iter().take(end).for_each(|name| _ = names.number(name));
    let nodes = listed.iter().map(|name| names.number(name)).collect();
    let added = names.len() - end;
    old.iter().skip(end).for_each(|name| _ = names.number(name));
    let later = ends.iter_mut().chain(earlier.iter_mut().map(|table| &mut table.nodes)).flatten();
    later.filter(|node| **node as usize >= end).for_each(|node| *node += added as u32);
    (ids.names, ids.types[kind].1) = (names, ids.types[kind].1 + added);
    nodes
}

/// Reads the table of each side that has one. The edges were read as two sets, with `type:id` as names.
pub(crate) fn read(
    (tables, roles): (&Tables, &Roles),
    (opened, headers): ([Option<Table>; 2], &[Header]),
    edges: &mut EdgeList,
    ids: &mut Ids,
) -> Result<Vec<Attached>> {
    let mut attached = Vec::new();
    for (end, table) in opened.into_iter().enumerate().filter_map(|(end, table)| Some((end, table?))) {
        let (rows_of, chosen) = (RowsOf::SIDES[end], roles.chosen.as_ref());
        let names = chosen.and_then(|it| Some((&it.sets.as_ref()?[end], &it.ends.as_ref()?[end])));
        let trained = tables.encoding.as_ref().map(|encoding| encoding.of_table(rows_of).cloned());
        let Some((set, column)) = names.filter(|_| !matches!(trained, Some(None))) else {
            return Err(table
                .header
                .error(format!("cannot be used, as the model was trained without {}", rows_of.flag())));
        };
        let mut own = tables.for_table(&table.header, trained.flatten(), headers);
        let named = [tables.roles.id.as_ref(), Some(column)].into_iter().flatten();
        let id = named.into_iter().find(|name| table.header.position(name).is_some()).cloned();
        (own.roles, own.end_types, own.skips_node_label) = (Roles { id, ..Roles::default() }, [None, None], true);
        let (mut own_roles, prefix) = (own.roles(), qualified(set, ""));
        let met = || edges.ends[end].iter().filter_map(|&node| ids.names.texts.at(node as usize).strip_prefix(&prefix));
        // An id column is the one that two columns of edges point to.
        let nodes = Nodes::read(table, &own, &mut own_roles, &[(); 2].map(|()| Profile::of_ids(met())))?;
        if !met().any(|id| nodes.ids.has(id)) {
            let reason =
                format!("has none of the ids in the edges' column {column:?}; name its column of ids with --id");
            return Err(embergraph_error::Error::format(tables.sides[end].as_ref().unwrap_or(&tables.edges), reason));
        }
        let listed = Vec::from_iter(nodes.ids.names.texts.iter().map(|id| qualified(set, id)));
        let joined = join(ids, &mut edges.ends, set, &listed, &mut attached);
        edges.notes.extend(nodes.notes.into_iter().map(|(name, note)| (name, format!("in the set {set:?}, {note}"))));
        let columns = Columns::of_cells(own_roles, nodes.cells);
        attached.push(Attached { rows_of, columns, rows: joined.len(), nodes: joined });
    }
    Ok(attached)
}
