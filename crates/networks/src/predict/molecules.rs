//! Predictions for a table of SMILES of any length.

use std::{
    io::{self, Write},
    path::Path,
};

use burn::module::Module;
use embergraph_data::{Molecule, Molecules, SmilesRow, SmilesRows};
use embergraph_error::{Error, Result};
use embergraph_train::ModelInput;
use rayon::prelude::*;

use super::csv_file::{as_text, save_streamed, write_records};
use crate::{Network, Predictions};

/// A batch's rows then stay in the cache of the core that computes it.
const ATOMS_AT_ONCE: usize = 2048;
const ROWS_FOR_A_THREAD: usize = 256;
const ROWS_AT_ONCE: usize = 1 << 13;

/// Writes what a network predicts for each row of a table of SMILES, while it reads them.
///
/// The columns are `id` if the table has ids, `smiles`, those of [`Predictions::write_csv`], and `error`. A row whose
/// SMILES cannot be read has empty predictions, and its line and the reason as its error.
///
/// # Errors
/// Those of [`Molecules`], and [`Write`](Error::Write) for a file that the system refuses.
#[allow(missing_debug_implementations, reason = "its rows hold a closure")]
pub struct Screening {
    network: Network,
    rows: SmilesRows,
}

impl Network {
    /// For a network that was trained on molecules. Another is [`Unsuited`](Error::Unsuited).
    pub fn screen(&self, table: &Molecules) -> Result<Screening> {
        if !self.encoding().is_of_molecules() {
            return Err(Error::unsuited("the model", "for other data", "one that was trained on SMILES"));
        }
        Ok(Screening { network: self.valid(), rows: table.clone().with_encoding(self.encoding().clone()).rows()? })
    }

    fn on_molecules(&self, molecules: &[&Molecule]) -> Result<Predictions> {
        self.on_batch(&ModelInput::of_batch(Molecule::batch(molecules.iter().copied(), &self.device())?)?)
    }

    /// For each of `rows` its cells, or why it has none.
    fn cells_for(&self, rows: &[SmilesRow]) -> Result<Vec<Result<Vec<String>, String>>> {
        let parsed = Vec::from_iter(rows.iter().map(SmilesRow::molecule));
        let (molecules, mut atoms, mut cells) = (Vec::from_iter(parsed.iter().flatten()), 0, Vec::new());
        let batches = molecules.split_inclusive(|molecule| {
            atoms = atoms % ATOMS_AT_ONCE + molecule.atoms().len();
            atoms >= ATOMS_AT_ONCE
        });
        for batch in batches {
            let predictions = self.on_molecules(batch)?;
            let (table, outputs) = (predictions.table(), predictions.outputs.chunks(predictions.width));
            cells.extend(outputs.enumerate().map(|(row, own)| match own.iter().all(|value| value.is_finite()) {
                true => Ok((table.cells)(row)),
                false => Err("the model's output is not finite".into()),
            }));
        }
        let mut cells = cells.into_iter();
        Ok(parsed.into_iter().map(|molecule| molecule.and_then(|_| cells.next().expect("each has a row"))).collect())
    }
}

impl Screening {
    fn write(self, out: &mut dyn Write, delimiter: u8) -> io::Result<[usize; 2]> {
        let (Self { network, rows }, mut counts) = (self, [0; 2]);
        let (names, unit) = (network.predictions_from(Vec::new(), true).table().header, rows.unit());
        let record = |id: Option<String>, smiles: String, cells: Vec<String>, error: String| {
            Vec::from_iter(id.into_iter().chain([smiles]).map(as_text).chain(cells).chain([error]))
        };
        let header = record(rows.has_ids().then(|| "id".into()), "smiles".into(), names.clone(), "error".into());
        write_records(out, delimiter, [header].into_iter())?;
        let text_for = |rows: &[SmilesRow]| {
            let (found, mut text) = (network.cells_for(rows).map_err(io::Error::other)?, Vec::new());
            let failed = found.iter().filter(|cells| cells.is_err()).count();
            let records =
                rows.iter().cloned().zip(found).map(|(SmilesRow { line, id, smiles, .. }, cells)| match cells {
                    Ok(cells) => record(id, smiles, cells, String::new()),
                    Err(reason) => {
                        record(id, smiles, vec![String::new(); names.len()], format!("{unit} {line}: {reason}"))
                    }
                });
            write_records(&mut text, delimiter, records).map(|()| (text, failed))
        };
        for run in rows {
            for part in run.map_err(io::Error::other)?.chunks(ROWS_AT_ONCE) {
                counts[0] += part.len();
                for written in Vec::from_par_iter(part.par_chunks(ROWS_FOR_A_THREAD).map(text_for)) {
                    let (text, failed) = written?;
                    counts[1] += failed;
                    out.write_all(&text)?;
                }
            }
        }
        out.flush().map(|()| counts)
    }

    /// Returns the number of rows, and of those among them that have an error.
    pub fn write_csv(self, mut out: impl Write) -> io::Result<[usize; 2]> {
        self.write(&mut out, b',')
    }

    /// [`Self::write_csv`] to a file of one of [`Predictions::FORMATS`]. A failure leaves an earlier file as it was.
    pub fn save(self, path: impl AsRef<Path>) -> Result<[usize; 2]> {
        save_streamed(path.as_ref(), Predictions::FORMATS, |file, delimiter| self.write(file, delimiter))
    }
}
