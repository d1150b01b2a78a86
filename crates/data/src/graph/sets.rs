//! Edges from one set of nodes to another, whose ids may repeat.

use embergraph_error::Result;
use embergraph_store::Texts;

use super::{
    ids::{Ids, qualified},
    profile::Profile,
};
use crate::{
    Tables,
    columns::{column::Column, numbering::Numbering, unencoded::Chosen},
    rows::{Header, plain_name, words::Words},
};

/// The names of the two sets, if `ends` hold different kinds of node. `has_ids` says that another file lists the nodes.
pub(super) fn of_ends(
    tables: &Tables,
    header: &Header,
    ends: &[Profile; 2],
    has_ids: bool,
) -> Result<Option<[String; 2]>> {
    let ([one, two], given) = (ends, &tables.end_types);
    let are_named_apart = given.iter().any(Option::is_some).then(|| given[0] != given[1]);
    if tables.bipartite.zip(are_named_apart).is_some_and(|(one, other)| one != other) {
        return Err(header.error("cannot be one set of nodes and two; see --bipartite, --src-type and --dst-type"));
    }
    let trained =
        tables.encoding.as_ref().map(|encoding| encoding.roles.chosen.as_ref().and_then(|it| it.sets.clone()));
    let trained = trained.or(tables.has_first_rules.then_some(None));
    let are_two = match (tables.bipartite.or(are_named_apart), trained, one.words.differs_in_kind(&two.words)) {
        (Some(false), ..) => false,
        (None, Some(sets), _) => return Ok(sets),
        (_, Some(Some(sets)), _) if are_named_apart.is_none() => return Ok(Some(sets)),
        (Some(true), ..) => true,
        // Numbers repeat across kinds by chance, and texts do not.
        (None, None, Some(true)) if one.is_numeric || one.overlap(two) < 0.2 => true,
        (None, None, differs) if differs == Some(true) || differs.is_none() && !has_ids && may_be_two(ends) => {
            let [one, two] = ends.each_ref().map(|end| &header.names[end.column]);
            let reason = "which may be the same nodes or not; add --bipartite or --no-bipartite";
            return Err(header.error(format!("has some of the same ids in {one:?} and {two:?}, {reason}")));
        }
        _ => false,
    };
    let found = ends.each_ref().map(|end| end.words.noun().map_or_else(|| end.words.subject().join("_"), String::from));
    let are_telling =
        found[0] != found[1] && !found.iter().any(|name| name.is_empty() || given.contains(&Some(name.clone())));
    let [from, to] = if are_telling { found } else { ["source", "destination"].map(String::from) };
    Ok(are_two.then(|| [given[0].clone().unwrap_or(from), given[1].clone().unwrap_or(to)]))
}

fn may_be_two(ends @ [one, two]: &[Profile; 2]) -> bool {
    ends.iter().all(|end| end.is_numeric && end.names_things()) && one.overlap(two) > 0.0
}

/// For each of `count` nodes, whether it is a source and whether it is a destination.
fn sides(ends: &[Vec<u32>; 2], count: usize) -> Vec<[bool; 2]> {
    let mut sides = vec![[false; 2]; count];
    (0..2).for_each(|end| ends[end].iter().for_each(|&node| sides[node as usize][end] = true));
    sides
}

/// A node that is both a source and a destination.
pub(super) fn on_both_sides(ends: &[Vec<u32>; 2], count: usize) -> Option<usize> {
    sides(ends, count).iter().position(|&sides| sides == [true; 2])
}

/// Makes the sources nodes of one type, and the destinations nodes of the other.
pub(super) fn separate(ids: &mut Ids, ends: &mut [Vec<u32>; 2], sets: &[String; 2], chosen: &mut Chosen) {
    let (sides, shared) = (sides(ends, ids.names.len()), std::mem::take(&mut ids.names).texts);
    chosen.is_qualified |= sides.contains(&[true; 2]);
    let mut names = Texts::default();
    for end in if sets[0] < sets[1] { [0, 1] } else { [1, 0] } {
        let (mut renumbered, before) = (vec![Numbering::UNKNOWN; sides.len()], names.len());
        // A node without edges counts as a source.
        for (node, _) in sides.iter().enumerate().filter(|(_, is)| is[end] || end == 0 && !is[1]) {
            renumbered[node] = names.len() as u32;
            match chosen.is_qualified {
                true => names.push(&qualified(&sets[end], shared.at(node))),
                false => names.push(shared.at(node)),
            }
        }
        ends[end].iter_mut().for_each(|node| *node = renumbered[*node as usize]);
        ids.types.push((sets[end].clone(), names.len() - before));
    }
    names.iter().for_each(|name| _ = ids.names.number(name));
}

/// Where the type of an edge's end comes from, when ids repeat across the types of a node table.
#[derive(Clone, Copy)]
pub(super) enum EndType {
    /// Its position among the types.
    Always(usize),
    InColumn(usize),
    /// The id has to be of only one type.
    OfId,
}

fn find_type(types: &[(String, usize)], name: &str) -> Option<usize> {
    let singular = |name: &str| plain_name(name).trim_end_matches('s').to_owned();
    let exact = types.iter().position(|(known, _)| known == name);
    exact.or_else(|| types.iter().position(|(known, _)| singular(known) == singular(name)))
}

impl EndType {
    /// For the source if `end` is 0, and else the destination. `named` is the type that the user gives it.
    pub fn of(header: &Header, (end, column): (usize, usize), named: Option<&str>, ids: &Ids) -> Result<Self> {
        if let Some(name) = named {
            let types = Vec::from_iter(ids.types.iter().map(|(name, _)| name));
            let unknown = || header.error(format!("has ends of the type {name:?}, but the nodes' types are {types:?}"));
            return find_type(&ids.types, name).map(Self::Always).ok_or_else(unknown);
        }
        let is_of_types = |name: &String| {
            let words = Words::of(name);
            words.is_type() && words.end() == Some(end)
        };
        let in_name = || Words::of(&header.names[column]).subject().iter().find_map(|word| find_type(&ids.types, word));
        let in_column = header.names.iter().position(is_of_types).filter(|&found| found != column);
        Ok(in_column.map(Self::InColumn).or_else(|| in_name().map(Self::Always)).unwrap_or(Self::OfId))
    }

    /// The names of the nodes in `ends`. `types` is the column that `InColumn` gives.
    pub fn names(self, ends: Column, types: Option<Column>, ids: &Ids) -> Result<Texts> {
        let (cells, kinds) = (ends.cells.names(), types.map(|types| (types, types.cells.names())));
        let name = |(row, id): (usize, &str)| {
            let kind = match (self, &kinds, &ids.bare) {
                (Self::Always(kind), ..) => kind,
                (_, Some((types, kinds)), _) => find_type(&ids.types, kinds.at(row))
                    .ok_or_else(|| types.error(row, "is none of the nodes' types"))?,
                (.., bare) => match bare.as_ref().and_then(|(bare, only)| Some(only[bare.find(id)? as usize])) {
                    Some(None) => {
                        return Err(ends.error(row, "is an id in several types; add --src-type and --dst-type"));
                    }
                    // An id of no type is reported when it is looked up.
                    known => known.flatten().unwrap_or(0),
                },
            };
            Ok(qualified(&ids.types[kind].0, id))
        };
        cells.iter().enumerate().map(name).collect()
    }
}
