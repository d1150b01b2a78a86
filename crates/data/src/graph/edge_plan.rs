//! Which part each column of an edge table plays.

use embergraph_error::Result;

use super::{
    ends,
    ids::Ids,
    profile::Profile,
    sets::{self, EndType},
};
use crate::{
    Tables,
    columns::unencoded::Roles,
    rows::{Expected, Header, Table},
};

const PARTS: [&str; 9] = [
    "the source",
    "the destination",
    "the weight",
    "the relation",
    "the split",
    "the source's type",
    "the destination's type",
    "the time",
    "the label",
];

/// Positions of columns.
pub(super) struct EdgePlan {
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    pub relation: Option<usize>,
    pub split: Option<usize>,
    pub time: Option<usize>,
    pub label: Option<usize>,
    /// Only where the names of nodes have their types in them.
    pub end_types: Option<[EndType; 2]>,
    pub sets: Option<[String; 2]>,
}

pub(crate) fn expected<'e>(
    tables: &'e Tables,
    roles: &'e Roles,
    is_node: Option<&'e dyn Fn(&str) -> bool>,
) -> Expected<'e> {
    let own = &tables.roles;
    let names = [&roles.src, &roles.dst, &roles.weight, &roles.relation, &own.time, &own.edge_label];
    let names = names.into_iter().flatten().map(String::as_str);
    let may_be_graph =
        roles.src.is_none() && roles.dst.is_none() && roles.relation.is_none() && tables.header.is_none();
    Expected { header: tables.header, names: names.collect(), has_edges: true, may_be_graph, is_node }
}

impl EdgePlan {
    /// `known` are all the nodes, if they are listed elsewhere. Settles in `roles` what is chosen.
    pub fn new(tables: &Tables, roles: &mut Roles, table: &mut Table, known: Option<&Ids>) -> Result<Self> {
        let is_node = known.map(|ids| move |id: &str| ids.has(id));
        let is_node = is_node.as_ref().map(|is_node| is_node as &dyn Fn(&str) -> bool);
        table.expect(&expected(tables, roles, is_node))?;
        let (header, sample) = (&table.header, table.sample());
        let split = roles.split.as_deref().map_or(Ok(None), |name| header.find(name))?;
        let [weight, relation] = [header.named(&roles.weight)?, header.named(&roles.relation)?];
        let given = [header.named(&roles.src)?, header.named(&roles.dst)?];
        // Data for a trained model may lack them.
        let optional = |name: &Option<String>, is_needed: bool| match name {
            Some(name) if !is_needed => header.find(name),
            _ => header.named(name),
        };
        let time = optional(&roles.time, tables.roles.time.is_some())?;
        let label = optional(&roles.edge_label, tables.encoding.is_none())?;
        let taken = Vec::from_iter([weight, relation, split, time, label].into_iter().flatten());
        let earlier = roles.chosen.as_ref().and_then(|chosen| chosen.ends.as_ref());
        let ends = match earlier.map(|names| names.each_ref().map(|name| header.position(name))) {
            Some([Some(src), Some(dst)]) if given == [None; 2] => [src, dst],
            _ if roles.chosen.is_none() => ends::by_position(header, given, &taken)?,
            _ => ends::choose((header, &sample), given, &taken, is_node)?,
        };
        let profiles = ends.map(|column| Profile::of(header, &sample, column));
        let sets = sets::of_ends(tables, header, &profiles, known.is_some() || tables.features.is_some())?;
        let of_end = |ids: &Ids, end: usize| {
            let trained = roles.chosen.as_ref().and_then(|chosen| chosen.end_types[end].as_deref());
            EndType::of(header, (end, ends[end]), tables.end_types[end].as_deref().or(trained), ids)
        };
        let typed = known.filter(|ids| ids.bare.is_some());
        let end_types =
            typed.map(|ids| Ok::<_, embergraph_error::Error>([of_end(ids, 0)?, of_end(ids, 1)?])).transpose()?;
        if let Some(chosen) = &mut roles.chosen {
            (chosen.ends, chosen.sets) = (Some(ends.map(|column| header.names[column].clone())), sets.clone());
            chosen.end_types = [0, 1].map(|end| tables.end_types[end].clone().or(chosen.end_types[end].take()));
        }
        Ok(Self { ends, weight, relation, split, time, label, end_types, sets })
    }

    pub fn type_column(&self, end: usize) -> Option<usize> {
        if let EndType::InColumn(column) = self.end_types?[end] { Some(column) } else { None }
    }

    /// The column of each part that has one, the ends first.
    pub fn parts(&self, header: &Header) -> Result<Vec<(usize, &'static str)>> {
        let [src, dst] = self.ends.map(Some);
        let [of_src, of_dst] = [0, 1].map(|end| self.type_column(end));
        let columns = [src, dst, self.weight, self.relation, self.split, of_src, of_dst, self.time, self.label];
        let parts = Vec::from_iter(columns.into_iter().zip(PARTS).filter_map(|(column, part)| Some((column?, part))));
        for (at, &(column, part)) in parts.iter().enumerate() {
            if let Some((_, other)) = parts[..at].iter().find(|other| other.0 == column) {
                return Err(header.error(format!("column {:?} is both {other} and {part}", header.names[column])));
            }
        }
        Ok(parts)
    }
}
