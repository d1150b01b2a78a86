//! Which columns of a table become features, and their cells.

use embergraph_error::Result;
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use crate::{
    Cycle, Encoding, Tables,
    columns::{
        cells::{Features, Kind, features_of},
        column::Column,
        rule::Rule,
        unencoded::{Cells, Roles, part_name},
    },
    rows::{
        Batch, Header, Table,
        numbers::{Mark, are_numbers},
        plain_name,
    },
};

/// A column of a trained encoding: its name, its kind, and the names of its rules.
type Trained<'e> = (&'e str, Kind, Vec<String>);

fn trained_columns(encoding: &Encoding) -> Vec<Trained<'_>> {
    let roles = &encoding.roles;
    let vectors: HashMap<String, _> = roles.vectors.iter().map(|vector| (part_name(vector.0, 0), vector)).collect();
    let (mut columns, mut rules) = (Vec::new(), &encoding.columns[..]);
    while let [(name, rule), ..] = rules {
        let (name, kind, count) = match (rule, vectors.get(name), roles.dates.get(name)) {
            (Rule::OneHot(_), ..) => (name, Kind::Categories, 1),
            (Rule::Text(_), ..) => (name, Kind::Texts, 1),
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

/// Those that are named to be left out, apart from those of a trained encoding.
pub(crate) fn ignored_columns(tables: &Tables, header: &Header) -> Result<HashSet<usize>> {
    let trained = tables.encoding.as_ref().map(trained_columns);
    let is_trained = |name: &str| trained.iter().flatten().any(|column| plain_name(column.0) == plain_name(name));
    let ignored = tables.ignored.iter().filter(|name| !header.nested.contains(name) && !is_trained(name));
    ignored.map(|name| header.column(name)).collect()
}

fn categorical(tables: &Tables, header: &Header) -> Result<HashSet<usize>> {
    tables.categorical.iter().map(|name| header.column(name)).collect()
}

/// Whether the labels are values, unless their cells are to tell.
pub(crate) fn are_values(
    tables: &Tables,
    roles: &Roles,
    header: &Header,
    label: Option<usize>,
) -> Result<Option<bool>> {
    let forced = categorical(tables, header)?;
    let are_classes = label.is_some_and(|label| forced.contains(&label));
    if are_classes && roles.regression {
        return Err(header.error("has a label that --categorical makes classes, and --regression values"));
    }
    Ok((roles.regression || are_classes || tables.encoding.is_some()).then_some(roles.regression))
}

/// The columns of a trained encoding, or else all that are not `taken` or `ignored`. That of `types` is categories.
/// Settles in `roles` and `ignored` which of a trained encoding count as empty.
pub(crate) fn kinds(
    tables: &Tables,
    roles: &mut Roles,
    header: &Header,
    (taken, types): (&[usize], Option<usize>),
    ignored: &mut HashSet<usize>,
) -> Result<Vec<(usize, Kind)>> {
    let Some(encoding) = &tables.encoding else {
        let (forced, open) =
            (categorical(tables, header)?, if tables.has_first_rules { Kind::Plain } else { Kind::Unknown });
        let is_free =
            |column: &usize| !taken.contains(column) && !ignored.contains(column) && !header.names[*column].is_empty();
        let is_forced = |column: usize| forced.contains(&column) || types == Some(column);
        let kind = |column: usize| (column, if is_forced(column) { Kind::Categories } else { open });
        return Ok((0..header.names.len()).filter(is_free).map(kind).collect());
    };
    let mut kinds = Vec::new();
    for (name, kind, rules) in trained_columns(encoding) {
        match tables.ignored.iter().any(|ignored| plain_name(ignored) == plain_name(name)) {
            true => {
                roles.ignored.extend(rules);
                ignored.extend(header.position(name));
            }
            false => kinds.push((header.column(name)?, kind)),
        }
    }
    Ok(kinds)
}

/// The columns `used` of a table, which are in order.
pub(crate) struct Read {
    pub header: Header,
    pub used: Vec<usize>,
    pub all: Batch,
}

impl Read {
    pub fn whole(table: Table) -> Result<Self> {
        let (header, used) = (table.header.clone(), Vec::from_iter(0..table.header.names.len()));
        Ok(Self { all: table.collect(&used)?, header, used })
    }

    pub fn column(&self, index: usize) -> Column<'_> {
        let cells = &self.all.columns[self.used.partition_point(|&other| other < index)];
        Column { header: &self.header, index, lines: &self.all.lines, cells }
    }

    /// That of the first column that shows one.
    pub fn decimal_mark(&self, kinds: &[(usize, Kind)], label: Option<usize>) -> Option<Mark> {
        let measured = kinds.iter().filter(|(_, kind)| *kind != Kind::Categories).map(|(index, _)| *index);
        let mut measured = measured.chain(label).filter_map(|index| self.column(index).cells.as_text());
        measured.find_map(|cells| Mark::of(cells).filter(|_| are_numbers(cells)))
    }

    /// Settles in `roles` how they are read, and writes their `notes`.
    pub fn features(
        &self,
        (kinds, usual): (&[(usize, Kind)], Option<Mark>),
        roles: &mut Roles,
        notes: &mut [String],
    ) -> Result<Vec<(String, Cells)>> {
        let found: Vec<_> =
            kinds.par_iter().map(|&(index, kind)| features_of(self.column(index), kind, usual)).collect();
        let mut all = Vec::new();
        for (&(index, _), found) in kinds.iter().zip(found) {
            let (Features { kind, cells, note }, name) = (found?, &self.header.names[index]);
            if !cells.is_empty() {
                // An encoding finds its columns by their names.
                self.header.find(name)?;
                if let (Kind::Dates(_), [(_, Cells::Numbers(times))]) = (kind, &cells[..]) {
                    let cycles = Cycle::all_of(&Vec::from_iter(times.iter().copied().filter(|time| !time.is_nan())));
                    roles.calendars.extend((!cycles.is_empty()).then(|| (name.clone(), cycles)));
                }
                match kind {
                    Kind::Dates(is_day_first) => drop(roles.dates.insert(name.clone(), is_day_first)),
                    Kind::Amounts(unit) => drop(roles.units.insert(name.clone(), unit)),
                    Kind::Vectors(length) => drop(roles.vectors.insert(name.clone(), length)),
                    Kind::Texts => roles.texts.push(name.clone()),
                    _ => {}
                }
            }
            all.extend(cells);
            notes[index] = note;
        }
        let mut seen = HashSet::new();
        if let Some((name, _)) = all.iter().find(|(name, _)| !seen.insert(name.clone())) {
            return Err(self.header.error(format!("has a column {name:?}, and vectors with a part of that name")));
        }
        Ok(all)
    }
}
