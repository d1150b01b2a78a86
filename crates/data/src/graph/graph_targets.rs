//! The targets and the split in a table with a row for each graph.

use embergraph_error::Result;

use super::{
    feature_columns::{Read, are_values},
    nodes::split_in,
};
use crate::{
    Split, Tables, TargetKind, Targets,
    columns::{
        cells::{Kind, uselessness},
        labels::labels_of,
        unencoded::Roles,
    },
    rows::{Header, numbers::Mark},
};

/// A single column with more whole numbers than this holds values.
const MOST_GRADES: usize = 10;

pub(crate) struct GraphTargets {
    pub targets: Targets,
    /// Those of the classes, or else of the columns.
    pub class_names: Vec<String>,
    pub split: Option<Split>,
}

/// The columns of a list with commas, where a name may have some too.
fn listed(header: &Header, list: &str) -> Result<Vec<usize>> {
    let (parts, mut columns) = (Vec::from_iter(list.split(',')), Vec::new());
    let mut rest = &parts[..];
    while !rest.is_empty() {
        let is_a_name = |&count: &usize| header.position(&rest[..count].join(",")).is_some();
        let (name, later) = rest.split_at((2..=rest.len().min(8)).rfind(is_a_name).unwrap_or(1));
        let column = header.column(name.join(",").trim())?;
        if columns.contains(&column) {
            return Err(header.error(format!("has the column {:?}, which --label names twice", header.names[column])));
        }
        columns.push(column);
        rest = later;
    }
    Ok(columns)
}

impl Read {
    fn usual_mark(&self, columns: &[usize]) -> Option<Mark> {
        self.decimal_mark(&Vec::from_iter(columns.iter().map(|&column| (column, Kind::Numbers))), None)
    }

    /// Those of `free` with numbers that say something, or else one that is called `label`.
    fn likely_targets(&self, free: &[usize], notes: &mut [String]) -> Result<Vec<usize>> {
        let (usual, mut found) = (self.usual_mark(free), Vec::new());
        for column in free.iter().map(|&index| self.column(index)).filter(|column| !column.name().is_empty()) {
            let numbers = column.cells.numbers(usual);
            if numbers.is_ok() || column.cells.are_numbers() {
                let advice = "; mend it, name the column in --ignore, or name the targets with --label";
                match uselessness(column.name(), &column.placed(numbers, advice)?) {
                    Some(reason) => notes[column.index] = format!("left out: {reason}"),
                    None => found.push(column.index),
                }
            } else {
                notes[column.index] = "not used: most of its cells are no numbers".into();
            }
        }
        Ok(if found.is_empty() {
            self.header.position("label").into_iter().filter(|it| free.contains(it)).collect()
        } else {
            found
        })
    }

    /// Labels if all cells are 0 or 1, unless they `are_values`, and else values.
    fn dense_targets(&self, columns: &[usize], are_values: bool, notes: &mut [String]) -> Result<Targets> {
        let (usual, rows) = (self.usual_mark(&self.used), self.all.lines.len());
        let numbers = |&index: &usize| self.column(index).placed(self.column(index).cells.numbers(usual), "");
        let numbers = columns.iter().map(numbers).collect::<Result<Vec<_>>>()?;
        let are_labels = !are_values && numbers.iter().flatten().all(|&it| it.is_nan() || it == 0.0 || it == 1.0);
        let (kind, what) = if are_labels { (TargetKind::Labels, "yes or no") } else { (TargetKind::Values, "values") };
        for (&index, own) in columns.iter().zip(&numbers) {
            notes[index] = match own.iter().filter(|number| number.is_nan()).count() {
                0 => format!("a target: {what}"),
                unknown => format!("a target: {what}; {unknown} of {rows} rows have none"),
            };
        }
        let values = (0..rows).flat_map(|row| numbers.iter().map(move |own| own[row] as f32)).collect();
        Targets::dense(kind, columns.len(), values).map_err(|cause| self.header.error(cause))
    }

    /// Whether it holds texts, or a few whole numbers that are not just 0 and 1.
    fn holds_classes(&self, index: usize) -> bool {
        let cells = self.column(index).cells;
        let Ok(mut numbers) = cells.numbers(self.usual_mark(&self.used)) else { return !cells.are_numbers() };
        numbers.retain(|number| !number.is_nan());
        numbers.sort_unstable_by(f64::total_cmp);
        numbers.dedup();
        numbers.len() <= MOST_GRADES
            && numbers.iter().all(|number| number.fract() == 0.0)
            && numbers.iter().any(|number| ![0.0, 1.0].contains(number))
    }
}

impl GraphTargets {
    /// `read` is a whole table, of which the columns `taken` have other parts. Settles in `roles` what is chosen.
    pub fn read(
        (read, taken): (&Read, &[usize]),
        tables: &Tables,
        roles: &mut Roles,
        notes: &mut [String],
    ) -> Result<Self> {
        let (header, wanted) = (&read.header, tables.roles());
        let stored = wanted.split.as_ref().and_then(|name| header.position(name));
        let split = header.named(&tables.roles.split)?.or(stored);
        let ignored = tables.ignored.iter().map(|name| header.column(name)).collect::<Result<Vec<_>>>()?;
        ignored.iter().for_each(|&index| notes[index] = "ignored".into());
        let is_free = |index: &usize| !taken.contains(index) && !ignored.contains(index) && split != Some(*index);
        let columns = match (&tables.roles.label, &tables.encoding) {
            (Some(list), _) => listed(header, list)?,
            (_, Some(encoding)) => {
                let found = encoding.target_names().iter().map(|name| header.position(name).filter(is_free));
                found.collect::<Option<_>>().unwrap_or_default()
            }
            _ => read.likely_targets(&Vec::from_iter(read.used.iter().copied().filter(is_free)), notes)?,
        };
        if let Some(&index) = columns.iter().find(|index| !is_free(index)) {
            return Err(
                header.error(format!("has the column {:?} both as a target and as another part", header.names[index]))
            );
        }
        let only = if let [only] = columns[..] { Some(only) } else { None };
        if let Some(name) = tables.categorical.iter().find(|name| only.is_none() || header.position(name) != only) {
            return Err(header.error(format!("has no single target {name:?} that --categorical could make classes")));
        }
        are_values(tables, &wanted, header, only)?;
        let has_classes =
            |&only: &usize| !wanted.regression && (!tables.categorical.is_empty() || read.holds_classes(only));
        roles.targets = columns.iter().map(|&index| header.names[index].clone()).collect();
        let (targets, class_names) = match only.filter(has_classes) {
            _ if columns.is_empty() => (Targets::unknown(read.all.lines.len()), Vec::new()),
            Some(only) => {
                let labels = labels_of(read.column(only), Some(false), None, true)?;
                notes[only] = labels.note;
                (labels.targets, labels.class_names)
            }
            None => (read.dense_targets(&columns, wanted.regression, notes)?, roles.targets.clone()),
        };
        (roles.regression, roles.split) =
            (targets.kind() == TargetKind::Values, split.map(|it| header.names[it].clone()));
        let given =
            split.filter(|_| !columns.is_empty()).map(|index| split_in(read.column(index), &targets)).transpose()?;
        if let Some((index, Split { train, val, test })) = split.zip(given.as_ref()) {
            notes[index] = format!("the split: {} train, {} val, {} test", train.len(), val.len(), test.len());
        }
        Ok(Self { targets, class_names, split: given })
    }
}
