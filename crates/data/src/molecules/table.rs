//! A dataset from a table with a column of SMILES.

use std::{path::PathBuf, sync::Arc};

use burn::tensor::Device;
use embergraph_error::Result;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::molecule::Molecule;
use crate::{
    Columns, Dataset, Encoding, GraphDataset, Metric, Split, Tables, TargetKind,
    columns::unencoded::{Contents, Roles},
    graph::{feature_columns::Read, graph_targets::GraphTargets},
    rows::{Expected, Table, numbers::is_missing, plain_name, words::Words},
};

/// The cells of a column that are tried as SMILES.
const TRIED_CELLS: usize = 50;

/// What the molecules of one part of a split have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SplitBy {
    /// Those of one Bemis-Murcko scaffold stay together, so the test is on new chemistry.
    Scaffold,
    /// Only the repeats of a molecule stay together.
    Random,
}

/// A table with a row for each molecule, in any format that [`Tables`] reads.
///
/// ```
/// use embergraph::{data::Molecules, prelude::*};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("assays.csv");
/// # std::fs::write(&path, "smiles,solubility,logp\nCCO,1.1,-0.3\nc1ccccc1,,2.1\nC1CCCCC1,-3.1,3.4\n").unwrap();
/// let data = Molecules::new(path).read(&Device::flex())?;
/// assert_eq!(data.class_names(), ["solubility", "logp"]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) for a file that the system refuses, and
/// [`Format`](embergraph_error::Error::Format) for one that is damaged, ambiguous or past a limit.
#[derive(Debug, Clone)]
#[must_use]
pub struct Molecules {
    /// Its path is that of the edges.
    tables: Tables,
    split_by: Option<SplitBy>,
}

/// An open table, and its columns of SMILES and of ids.
pub(super) struct Opened {
    pub table: Table,
    pub smiles: usize,
    pub id: Option<usize>,
}

/// The only one of `columns` of which most cells are SMILES. A word such as `No` is one by chance.
fn smiles_among(table: &Table, columns: impl Iterator<Item = usize>) -> Result<Option<usize>> {
    let sample = table.sample();
    let size = |column: usize| {
        // The only row of a file may have been taken for its header.
        let first = sample.lines.is_empty().then(|| &*table.header.names[column]);
        let cells = sample.columns.get(column)?.as_text()?.iter().chain(first);
        let cells = cells.filter(|cell| !is_missing(cell)).take(TRIED_CELLS);
        let sizes = Vec::from_iter(cells.map(|cell| Molecule::read(cell).map_or(0, |it| it.atoms().len())));
        sizes.iter().copied().max().filter(|_| 2 * sizes.iter().filter(|&&size| size > 0).count() > sizes.len())
    };
    let mut found = Vec::from_iter(columns.filter_map(|column| Some((column, size(column)?))));
    if found.iter().any(|&(_, largest)| largest > 2) {
        found.retain(|&(_, largest)| largest > 2);
    }
    match found[..] {
        [(one, _), (other, _), ..] => {
            let [one, other] = [one, other].map(|column| &table.header.names[column]);
            Err(table.header.error(format!("has SMILES in {one:?} and in {other:?}; choose with --smiles-column")))
        }
        _ => Ok(found.first().map(|(column, _)| *column)),
    }
}

/// Equal keys get one number.
fn numbered(keys: Vec<Vec<u64>>) -> Vec<u32> {
    let mut numbers = HashMap::new();
    let number = |key: Vec<u64>| {
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    };
    keys.into_iter().map(number).collect()
}

/// The held-out rows whose molecule is also one to train on.
fn repeats_across(split: &Split, molecules: &[u32]) -> usize {
    let trained = hashbrown::HashSet::<u32>::from_iter(split.train.iter().map(|&row| molecules[row]));
    split.val.iter().chain(&split.test).filter(|&&row| trained.contains(&molecules[row])).count()
}

impl Molecules {
    /// The table at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { tables: Tables::new(path), split_by: None }
    }

    fn with(self, change: impl FnOnce(Tables) -> Tables) -> Self {
        Self { tables: change(self.tables), ..self }
    }

    /// The column of SMILES. By default its name or its contents tell.
    pub fn with_smiles_column(mut self, column: impl Into<String>) -> Self {
        self.tables.roles.smiles = Some(column.into());
        self
    }

    /// The column that names the molecules. The default is the first whose name says so, and else the SMILES.
    pub fn with_id(self, column: impl Into<String>) -> Self {
        self.with(|tables| tables.with_id(column))
    }

    /// The columns to predict, with commas between them. The default is every other column of numbers.
    pub fn with_label(self, columns: impl Into<String>) -> Self {
        self.with(|tables| tables.with_label(columns))
    }

    /// A column of `train`, `val` and `test`.
    pub fn with_split(self, column: impl Into<String>) -> Self {
        self.with(|tables| tables.with_split(column))
    }

    /// How each run draws its split where no column gives one. The default is by scaffold.
    pub fn with_split_by(self, split_by: SplitBy) -> Self {
        Self { split_by: Some(split_by), ..self }
    }

    /// Whether labels that are whole numbers are values to predict, and not classes.
    pub fn with_regression(self, regression: bool) -> Self {
        self.with(|tables| tables.with_regression(regression))
    }

    /// Columns that are no targets.
    pub fn with_ignored(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|tables| tables.with_ignored(columns))
    }

    /// The label, if it is classes although it holds numbers.
    pub fn with_categorical(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|tables| tables.with_categorical(columns))
    }

    /// Reads the table for a model that has `encoding`: its targets may be absent.
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        self.with(|tables| tables.with_encoding(encoding))
    }

    fn smiles_in(&self, table: &Table) -> Result<usize> {
        let (header, trained) = (&table.header, self.tables.encoding.as_ref().and_then(|it| it.roles.smiles.as_ref()));
        let all = || 0..header.names.len();
        let named = Vec::from_iter(all().filter(|&column| plain_name(&header.names[column]).contains("smiles")));
        let usual = trained.filter(|_| header.has_names).and_then(|name| header.position(name));
        let found = match (header.named(&self.tables.roles.smiles)?.or(usual).or(header.position("smiles")), &named[..])
        {
            (Some(column), _) | (_, &[column]) => Some(column),
            _ => smiles_among(table, all())?,
        };
        found.ok_or_else(|| header.error("has no column of SMILES; name it with --smiles-column"))
    }

    pub(super) fn open(&self) -> Result<Opened> {
        let (Tables { edges: path, roles, .. }, usual) = (&self.tables, "smiles");
        let expected = Expected { names: vec![roles.smiles.as_deref().unwrap_or(usual)], ..Expected::default() };
        let mut table = Table::open(path, &expected)?;
        let smiles = self.smiles_in(&table)?;
        if Molecule::read(&table.header.names[smiles]).is_ok() {
            table.expect(&Expected { header: Some(false), ..expected })?;
        }
        let is_id = |&column: &usize| {
            let name = &table.header.names[column];
            column != smiles && (Words::of(name).has_id() || plain_name(name).ends_with("name"))
        };
        let id = table.header.named(&roles.id)?.or((0..table.header.names.len()).find(is_id));
        Ok(Opened { table, smiles, id })
    }

    /// Reads the table into a [`Dataset::Graphs`]. A blank cell is a label that is not known. A row whose SMILES cannot
    /// be read is [left out](GraphDataset::left_out).
    pub fn read(&self, device: &Device) -> Result<Dataset> {
        let Opened { table, smiles, id } = self.open()?;
        let mut read = Read::whole(table)?;
        if self.tables.roles.split.is_some() && self.split_by.is_some() {
            return Err(read.header.error("cannot have --split with --split-by"));
        }
        let (column, count) = (read.column(smiles), read.all.lines.len());
        let parsed = Vec::from_par_iter((0..count).into_par_iter().map(|row| Molecule::read(&column.cells.text(row))));
        let (mut rows, mut molecules, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (row, outcome) in parsed.into_iter().enumerate() {
            match outcome {
                Ok(molecule) => (rows.push(row), molecules.push(molecule)).0,
                Err(reason) => left_out.push(column.error(row, format!("is no SMILES: {reason}"))),
            }
        }
        if rows.is_empty() {
            return Err(left_out
                .into_iter()
                .next()
                .unwrap_or_else(|| read.header.error("has no rows below its header")));
        }
        read.all = read.all.rows(&rows);
        let mut notes = vec![String::from("not used"); read.header.names.len()];
        let mut roles = Roles { smiles: Some(read.header.names[smiles].clone()), ..Roles::default() };
        id.into_iter().for_each(|id| notes[id] = "the id".into());
        let taken = Vec::from_iter(id.into_iter().chain([smiles]));
        let GraphTargets { targets, class_names, split } =
            GraphTargets::read((&read, &taken), &self.tables, &mut roles, &mut notes)?;
        let by_scaffold = split.is_none() && self.split_by != Some(SplitBy::Random);
        let key = if by_scaffold { Molecule::scaffold_key } else { Molecule::key };
        let groups = numbered(molecules.par_iter().map(key).collect());
        let distinct = groups.iter().max().map_or(0, |last| last + 1);
        notes[smiles] = match &split {
            Some(split) => {
                format!("the molecules; {} held-out rows repeat one to train on", repeats_across(split, &groups))
            }
            None if by_scaffold => format!("the molecules, split by their {distinct} scaffolds"),
            None => format!("the molecules, of which {distinct} differ, split at random"),
        };
        let graphs = molecules.par_iter().map(|molecule| molecule.to_graph(device)).collect::<Result<_>>()?;
        let atoms = molecules.iter().flat_map(Molecule::atoms);
        let notes =
            read.header.note(&read.all.comments).into_iter().chain(read.header.names.iter().cloned().zip(notes));
        Ok(Dataset::Graphs(GraphDataset {
            metric: (targets.kind() == TargetKind::Values).then_some(Metric::Rmse),
            directed: false,
            class_names,
            names: read.column(id.unwrap_or(smiles)).cells.names().into_owned().into(),
            node_names: atoms.map(|atom| format!("{}{}", atom.symbol, atom.position + 1)).collect(),
            groups,
            left_out: left_out.iter().map(ToString::to_string).collect(),
            columns: Columns(Some(Arc::new(Contents { roles, notes: notes.collect(), ..Contents::default() }))),
            ..GraphDataset::new(graphs, targets).with_splits(split)
        }))
    }
}
