//! Writing Matrix Market text.

use std::{
    collections::HashMap,
    io,
    io::{BufWriter, Write},
    path::Path,
};

use burn::tensor::DType;
use embergraph_error::{Error, Result};
use embergraph_sparse::SparseMatrix;
use embergraph_store::write_whole;
use embergraph_tensor::DynTensor;
use flate2::{Compression, write::GzEncoder};

use super::market::{BANNER, FIELDS, LAYOUTS, SYMMETRIES};
use crate::{MarketField, MarketLayout, MatrixMarket, Symmetry};

/// A row and a column from 0, and the value there.
type Entry = ([usize; 2], f64);

fn entries_of(matrix: &SparseMatrix) -> Vec<Entry> {
    let ((rows, cols), values) = (matrix.coo(), DynTensor::from(matrix.values()).into_data());
    let cells = rows.iter().zip(cols).map(|(&row, &col)| [row as usize, col as usize]);
    if rows.is_empty() { Vec::new() } else { cells.zip(values.iter()).collect() }
}

impl MatrixMarket {
    /// Writes `matrix`, in gzip if `path` ends in `.gz`. Values read back exactly. With an array or a
    /// symmetry, repeated entries are summed.
    ///
    /// A matrix without the symmetry, or with fractions for `Integer`, is refused. The file appears
    /// by a rename, so a failure leaves an earlier one as it was.
    pub fn write(&self, path: impl AsRef<Path>, matrix: &SparseMatrix) -> Result<()> {
        let path = path.as_ref();
        let as_given = self.layout == MarketLayout::Coordinate && self.symmetry == Symmetry::General;
        let matrix = if as_given { matrix.clone() } else { matrix.coalesce()? };
        let listed = self.listed(matrix.shape(), entries_of(&matrix)).map_err(|reason| Error::format(path, reason))?;
        write_whole(path, |file| {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
                return self.print(file, &matrix, listed);
            }
            let mut encoder = GzEncoder::new(file, Compression::default());
            self.print(&mut encoder, &matrix, listed)?;
            encoder.finish().map(drop)
        })
    }

    /// The entries that the file lists, or why the matrix does not fit this variant.
    fn listed(&self, shape: [usize; 2], mut entries: Vec<Entry>) -> Result<Vec<Entry>, String> {
        self.check(shape)?;
        if self.layout == MarketLayout::Array && shape[0].saturating_mul(shape[1]) > u32::MAX as usize {
            return Err(format!("an array of {shape:?} has more than {} values", u32::MAX));
        }
        if self.field == MarketField::Pattern {
            entries.iter_mut().for_each(|(_, value)| *value = 1.0);
        }
        if let Some(([row, col], value)) =
            entries.iter().find(|(_, value)| self.field == MarketField::Integer && value.fract() != 0.0)
        {
            return Err(format!("the value at ({row}, {col}) is {value}, which is not a whole number"));
        }
        let Some(sign) = self.symmetry.mirror_sign() else { return Ok(entries) };
        let by_cell: HashMap<[usize; 2], f64> = entries.iter().copied().collect();
        for &([row, col], value) in &entries {
            let mirrored = by_cell.get(&[col, row]).copied().unwrap_or(0.0);
            if mirrored != sign * value && !(mirrored.is_nan() && value.is_nan()) {
                let name = SYMMETRIES[self.symmetry as usize].1;
                return Err(format!(
                    "the matrix is not {name}: it has {value} at ({row}, {col}) and {mirrored} at ({col}, {row})"
                ));
            }
        }
        entries.retain(|&([row, col], _)| row > col || (row == col && sign > 0.0));
        Ok(entries)
    }

    fn print(&self, out: &mut dyn Write, matrix: &SparseMatrix, entries: Vec<Entry>) -> io::Result<()> {
        let (mut out, shape @ [rows, cols]) = (BufWriter::new(out), matrix.shape());
        let words =
            [LAYOUTS[self.layout as usize].1, FIELDS[self.field as usize].1, SYMMETRIES[self.symmetry as usize].1];
        writeln!(out, "{BANNER} matrix {}", words.join(" "))?;
        let is_double = matrix.values().dtype() == DType::F64;
        let finish_line = |out: &mut dyn Write, before: &str, value: f64| match self.field {
            MarketField::Pattern => writeln!(out),
            MarketField::Integer => writeln!(out, "{before}{value:.0}"),
            MarketField::Real if is_double => writeln!(out, "{before}{value:?}"),
            MarketField::Real => writeln!(out, "{before}{:?}", value as f32),
        };
        if self.layout == MarketLayout::Array {
            writeln!(out, "{rows} {cols}")?;
            let by_cell: HashMap<[usize; 2], f64> = entries.into_iter().collect();
            self.cells(shape)
                .try_for_each(|cell| finish_line(&mut out, "", by_cell.get(&cell).copied().unwrap_or(0.0)))?;
        } else {
            writeln!(out, "{rows} {cols} {}", entries.len())?;
            for ([row, col], value) in entries {
                write!(out, "{} {}", row + 1, col + 1)?;
                finish_line(&mut out, " ", value)?;
            }
        }
        out.flush()
    }
}
