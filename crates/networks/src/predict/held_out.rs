//! The splits of some runs and their predictions for the held-out rows, as files for other tools.

use std::path::Path;

use embergraph_data::{Dataset, Names, Split, TargetKind};
use embergraph_error::{Error, Result};

use super::csv_file::{Rows, as_text};
use crate::Predictions;

const PARTS: [&str; 3] = ["train", "val", "test"];

/// Writes the [keys](Dataset::keys) of each node, graph, edge or link of `data`, and the column `split`, which says `train`,
/// `val`, `test` or nothing. Several splits have `split_1` and so on. The formats are those of [`Predictions::save`].
///
/// # Errors
/// [`Write`](Error::Write) for a file that the system refuses, and [`IdOutOfRange`](Error::IdOutOfRange) for a row that
/// is not there.
pub fn save_splits(path: impl AsRef<Path>, data: &Dataset, splits: &[Split]) -> Result<()> {
    let keys = data.keys();
    let rows = data.targets().map_or(keys[0].1.len(), |targets| targets.num_rows());
    write_splits(path.as_ref(), keys.iter().map(|(name, ids)| (*name, ids)).collect(), rows, splits)
}

pub(crate) fn write_splits(path: &Path, keys: Vec<(&str, &Names)>, rows: usize, splits: &[Split]) -> Result<()> {
    let mut columns = vec![vec![None; rows]; splits.len()];
    for (column, Split { train, val, test, .. }) in columns.iter_mut().zip(splits) {
        for (part, chosen) in (0u8..).zip([train, val, test]) {
            embergraph_kernels::checked_ids("row", chosen, rows)?
                .into_iter()
                .for_each(|row| column[row as usize] = Some(part));
        }
    }
    let name = |run: usize| if splits.len() == 1 { "split".into() } else { format!("split_{run}") };
    let cells = |row: usize| columns.iter().map(|it| it[row].map_or("", |part| PARTS[part as usize]).into()).collect();
    let table = Rows { header: (1..=splits.len()).map(name).collect(), keys, count: rows, cells: Box::new(cells) };
    table.save(path, Predictions::FORMATS)
}

/// The predictions of some runs for their validation and test rows.
///
/// # Errors
/// [`Write`](Error::Write) for a file that the system refuses.
#[derive(Debug, Clone, Default)]
pub struct HeldOutPredictions {
    header: Vec<String>,
    keys: Vec<(String, Vec<String>)>,
    rows: Vec<Vec<String>>,
    runs: usize,
}

impl HeldOutPredictions {
    /// Adds the next run, from its predictions for the data that it was trained on. Others are
    /// [`Unsuited`](Error::Unsuited).
    pub fn add(&mut self, predictions: &Predictions) -> Result<()> {
        let other = || Error::unsuited("the data", "new to the model", "that of its training, which has a split");
        let (split, truth) = predictions.split().zip(predictions.truth.as_ref()).ok_or_else(other)?;
        let table = predictions.table();
        let truths = match truth.kind() == TargetKind::Class || truth.width() == 1 {
            true => vec!["truth".into()],
            false => predictions.class_names.iter().map(|name| format!("truth_{name}")).collect(),
        };
        let header = [vec!["run".into(), "split".into()], truths, table.header].concat();
        if self.runs > 0 && header != self.header {
            return Err(Error::mismatch(
                "the columns of two runs",
                format!("{:?}", self.header),
                format!("{header:?}"),
            ));
        }
        (self.header, self.runs) = (header, self.runs + 1);
        self.keys.resize(table.keys.len(), Default::default());
        for ((name, all), (own, ids)) in self.keys.iter_mut().zip(&table.keys) {
            *name = own.to_string();
            all.extend(split.val.iter().chain(&split.test).map(|&row| ids.or_number(row)));
        }
        for (part, rows) in [(PARTS[1], &split.val), (PARTS[2], &split.test)] {
            for &row in rows {
                let class = truth.class(row).and_then(|class| predictions.class_names.get(class).cloned()).map(as_text);
                let number = |value: &f32| if value.is_nan() { String::new() } else { value.to_string() };
                let truths = class.into_iter().chain(truth.row(row).into_iter().flatten().map(number));
                self.rows.push(
                    [self.runs.to_string(), part.into()].into_iter().chain(truths).chain((table.cells)(row)).collect(),
                );
            }
        }
        Ok(())
    }

    /// Writes the columns `id` or the ends, `run` from 1, `split`, `truth` or `truth_0` and so on, and then those of
    /// [`Predictions::save`], in its formats.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let names = Vec::from_iter(self.keys.iter().map(|(name, ids)| (&**name, Names::from_iter(ids))));
        let (keys, cells) =
            (names.iter().map(|(name, ids)| (*name, ids)).collect(), Box::new(|row: usize| self.rows[row].clone()));
        Rows { header: self.header.clone(), keys, count: self.rows.len(), cells }
            .save(path.as_ref(), Predictions::FORMATS)
    }
}
