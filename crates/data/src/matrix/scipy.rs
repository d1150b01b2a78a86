//! What `scipy.sparse.save_npz` writes: a zip archive with the arrays of one of five formats.

use std::{io::Read, path::Path};

use embergraph_error::{Error, Result};

use super::{Entries, entries::expand_offsets};
use crate::bytes::archive::Archive;

/// More than the member with the format's name has.
const FORMAT_BYTES: u64 = 1024;

/// The arrays of one matrix, whose names start with `prefix`.
struct Parts<'p, 'a> {
    archive: &'p mut Archive<'a>,
    prefix: &'p str,
}

impl Parts<'_, '_> {
    fn error(&self, reason: impl std::fmt::Display) -> Error {
        match self.prefix {
            "" => self.archive.error(reason),
            prefix => self.archive.error(format!("the matrix {prefix}* {reason}")),
        }
    }

    fn integers(&mut self, name: &str) -> Result<Vec<i64>> {
        self.archive.integers(&format!("{}{name}", self.prefix))
    }

    fn shape(&mut self) -> Result<[usize; 2]> {
        match self.integers("shape")?[..] {
            [rows @ 0..=0xffff_ffff, cols @ 0..=0xffff_ffff] => Ok([rows as usize, cols as usize]),
            ref other => {
                let shown = &other[..other.len().min(8)];
                Err(self.error(format!("has the shape {shown:?}, but needs two lengths up to {}", u32::MAX)))
            }
        }
    }

    /// The shape of the values, and the values with the last axis running fastest.
    fn data<const RANK: usize>(&mut self) -> Result<([usize; RANK], Vec<f64>)> {
        self.archive.with_array(&format!("{}data", self.prefix), |array| match array.shape[..].try_into() {
            Ok(shape) => Ok((shape, array.row_major(|value| value)?)),
            Err(_) => Err(array.error(format!("has shape {:?}, but needs {RANK} axes", array.shape))),
        })
    }

    fn by_rows(&mut self, shape: [usize; 2]) -> Result<Entries> {
        self.data().and_then(|([count], values)| self.compressed(shape, [count, 1, 1], values))
    }

    /// The three letters after the header, whether they are bytes or wide characters.
    fn format(&mut self) -> Result<String> {
        let (path, mut bytes) = (self.archive.path, Vec::new());
        self.archive.member("format")?.0.take(FORMAT_BYTES).read_to_end(&mut bytes).map_err(Error::read(path))?;
        let name = bytes.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        Ok(String::from_utf8_lossy(name).replace('\0', ""))
    }

    fn coordinates(&mut self, shape: [usize; 2]) -> Result<Entries> {
        Ok(Entries { shape, rows: self.integers("row")?, cols: self.integers("col")?, values: self.data::<1>()?.1 })
    }

    /// CSR of `count` blocks with the sides `block`.
    fn compressed(
        &mut self,
        shape: [usize; 2],
        [count, height, width]: [usize; 3],
        values: Vec<f64>,
    ) -> Result<Entries> {
        if height == 0 || width == 0 || !shape[0].is_multiple_of(height) || !shape[1].is_multiple_of(width) {
            return Err(
                self.error(format!("has blocks of {height} by {width}, which do not divide the shape {shape:?}"))
            );
        }
        let (offsets, indices) = (self.integers("indptr")?, self.integers("indices")?);
        let lines = expand_offsets(&offsets, shape[0] / height, count.min(indices.len()))
            .map_err(|reason| self.error(reason))?;
        let mut entries = Entries { shape, ..Entries::default() };
        for ((line, index), block) in lines.into_iter().zip(indices).zip(values.chunks(height.saturating_mul(width))) {
            let (top, left) = (line * height as i64, index.saturating_mul(width as i64));
            for (at, &value) in block.iter().enumerate() {
                entries.push(top + (at / width) as i64, left.saturating_add((at % width) as i64), value);
            }
        }
        Ok(entries)
    }

    /// Diagonals are padded with zeros, so those are not entries.
    fn diagonals(&mut self, shape: [usize; 2]) -> Result<Entries> {
        let (offsets, ([count, length], values)) = (self.integers("offsets")?, self.data::<2>()?);
        if offsets.len() != count {
            return Err(self.error(format!("has {} offsets for {count} diagonals", offsets.len())));
        }
        let mut entries = Entries { shape, ..Entries::default() };
        for (offset, diagonal) in offsets.into_iter().zip(values.chunks(length.max(1))) {
            for (col, &value) in (0..shape[1] as i64).zip(diagonal) {
                let row = col.saturating_sub(offset);
                if value != 0.0 && (0..shape[0] as i64).contains(&row) {
                    entries.push(row, col, value);
                }
            }
        }
        Ok(entries)
    }
}

/// A CSR matrix among other arrays. Its rows are in range, and its columns unchecked.
pub(crate) fn read_csr(archive: &mut Archive, prefix: &str) -> Result<Entries> {
    let mut parts = Parts { archive, prefix };
    parts.shape().and_then(|shape| parts.by_rows(shape))
}

pub(crate) fn read(path: &Path) -> Result<Entries> {
    let mut parts = Parts { archive: &mut Archive::open(path, "a sparse matrix from SciPy's save_npz")?, prefix: "" };
    let (format, shape) = (parts.format()?, parts.shape()?);
    match format.as_str() {
        "csr" => parts.by_rows(shape),
        "csc" => parts.by_rows([shape[1], shape[0]]).map(Entries::transposed),
        "bsr" => parts.data().and_then(|(blocks, values)| parts.compressed(shape, blocks, values)),
        "coo" => parts.coordinates(shape),
        "dia" => parts.diagonals(shape),
        _ => Err(parts.error(format!("has the format {format:?}, but must be csr, csc, coo, bsr or dia"))),
    }
}
