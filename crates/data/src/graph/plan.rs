//! Which part each column of a node table plays.

use embergraph_error::Result;
use hashbrown::{HashMap, HashSet};

use super::{id_column, profile::Profile};
use crate::{
    Encoding, Tables,
    columns::{
        cells::Kind,
        rule::Rule,
        unencoded::{Roles, part_name},
    },
    rows::{Header, Table, plain_name},
};

/// Positions of columns.
pub(crate) struct Plan {
    pub id: usize,
    pub label: Option<usize>,
    /// Whether the labels are values, unless their cells are to tell.
    pub are_values: Option<bool>,
    pub node_type: Option<usize>,
    pub split: Option<usize>,
    pub ignored: HashSet<usize>,
    pub kinds: Vec<(usize, Kind)>,
}

/// A column of a trained encoding: its name, its kind, and the names of its rules.
type Trained<'e> = (&'e str, Kind, Vec<String>);

fn trained_columns(encoding: &Encoding) -> Vec<Trained<'_>> {
    let roles = &encoding.roles;
    let vectors: HashMap<String, _> = roles.vectors.iter().map(|vector| (part_name(vector.0, 0), vector)).collect();
    let (mut columns, mut rules) = (Vec::new(), &encoding.columns[..]);
    while let [(name, rule), ..] = rules {
        let (name, kind, count) = match (rule, vectors.get(name), roles.dates.get(name)) {
            (Rule::OneHot(_), ..) => (name, Kind::Categories, 1),
            (_, Some(&(name, &length)), _) => (name, Kind::Vectors(length), length.clamp(1, rules.len())),
            (_, _, Some(&is_day_first)) => (name, Kind::Dates(is_day_first), 1),
            (&Rule::Number { mean, .. }, ..) if mean > 1e15 && roles.chosen.is_none() => (name, Kind::Nanoseconds, 1),
            _ => (name, roles.units.get(name).map_or(Kind::Numbers, |&unit| Kind::Amounts(unit)), 1),
        };
        columns.push((&**name, kind, rules[..count].iter().map(|(name, _)| name.clone()).collect()));
        rules = &rules[count..];
    }
    columns
}

fn label_column(tables: &Tables, roles: &Roles, header: &Header) -> Result<Option<usize>> {
    match (&tables.roles.label, &tables.encoding) {
        (Some(name), Some(trained)) if trained.roles.label.as_deref().map(plain_name) == Some(plain_name(name)) => {
            header.find(name)
        }
        (Some(name), _) => header.column(name).map(Some),
        (None, Some(_)) => roles.label.as_deref().map_or(Ok(None), |name| header.find(name)),
        (None, None) => header.find("label"),
    }
}

impl Plan {
    /// `edges` are the columns of the edge table. Settles in `roles` which of a trained encoding are ignored.
    pub fn new(tables: &Tables, roles: &mut Roles, table: &Table, edges: &[Profile]) -> Result<Self> {
        let header = &table.header;
        let split = roles.split.as_deref().map_or(Ok(None), |name| header.find(name))?;
        let (label, node_type) = (label_column(tables, roles, header)?, header.named(&roles.node_type)?);
        let trained = tables.encoding.as_ref().map(trained_columns);
        let is_ignored = |name: &str| tables.ignored.iter().any(|ignored| plain_name(ignored) == plain_name(name));
        let is_trained = |name: &str| trained.iter().flatten().any(|column| plain_name(column.0) == plain_name(name));
        let ignored = tables.ignored.iter().filter(|name| !header.nested.contains(name) && !is_trained(name));
        let mut ignored: HashSet<usize> = ignored.map(|name| header.column(name)).collect::<Result<_>>()?;
        let named_label = label.filter(|_| roles.label.is_some());
        let earlier = roles.chosen.as_ref().and_then(|chosen| header.position(chosen.id.as_ref()?));
        let id = match header.named(&roles.id)?.or(earlier) {
            Some(id) => id,
            None if roles.chosen.is_none() => id_column::by_position(header)?,
            None => {
                let taken = Vec::from_iter([named_label, node_type, split].into_iter().flatten());
                id_column::choose((header, &table.sample()), &taken, edges, node_type.is_some())?
            }
        };
        let label = named_label.or(label.filter(|label| *label != id && !ignored.contains(label)));
        let parts = [(Some(id), "id"), (label, "label"), (split, "split"), (node_type, "node type")];
        for (at, (column, part)) in parts.iter().enumerate() {
            if let (Some(column), Some((_, other))) = (column, parts[..at].iter().find(|other| other.0 == *column)) {
                return Err(
                    header.error(format!("column {:?} is both the {other} and the {part}", header.names[*column]))
                );
            }
        }
        let forced: HashSet<usize> =
            tables.categorical.iter().map(|name| header.column(name)).collect::<Result<_>>()?;
        let are_classes = label.is_some_and(|label| forced.contains(&label));
        if are_classes && roles.regression {
            return Err(header.error("has a label that --categorical makes classes, and --regression values"));
        }
        let are_values = (roles.regression || are_classes || trained.is_some()).then_some(roles.regression);
        let mut kinds = Vec::new();
        for (name, kind, rules) in trained.iter().flatten() {
            match is_ignored(name) {
                true => {
                    roles.ignored.extend_from_slice(rules);
                    ignored.extend(header.position(name));
                }
                false => kinds.push((header.column(name)?, *kind)),
            }
        }
        if trained.is_none() {
            let is_free = |&column: &usize| {
                ![Some(id), label, split].contains(&Some(column))
                    && !ignored.contains(&column)
                    && !header.names[column].is_empty()
            };
            let open = if tables.has_first_rules { Kind::Plain } else { Kind::Unknown };
            let is_forced = |column: usize| forced.contains(&column) || node_type == Some(column);
            let kind = |column: usize| (column, if is_forced(column) { Kind::Categories } else { open });
            kinds.extend((0..header.names.len()).filter(is_free).map(kind));
        }
        Ok(Self { id, label, are_values, node_type, split, ignored, kinds })
    }

    pub fn used(&self) -> Vec<usize> {
        let roles = [Some(self.id), self.label, self.node_type, self.split].into_iter().flatten();
        let mut used = Vec::from_iter(roles.chain(self.kinds.iter().map(|(column, _)| *column)));
        used.sort_unstable();
        used.dedup();
        used
    }
}
