//! What `scipy.sparse.save_npz` writes: a zip archive with the arrays of one of five formats.

use std::{
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use zip::ZipArchive;

use super::{Entries, expand_offsets};
use crate::{DataError, error::Result, npy_array::Array};

/// More than the member with the format's name has.
const FORMAT_BYTES: u64 = 1024;

struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<BufReader<File>>,
}

impl Archive<'_> {
    fn error(&self, reason: impl ToString) -> DataError {
        DataError::format(self.path, reason)
    }

    fn member(&mut self, name: &str) -> Result<(impl Read + '_, u64)> {
        let missing = |cause| {
            DataError::format(self.path, format!("is not a sparse matrix from SciPy's save_npz: {name}: {cause}"))
        };
        let member = self.zip.by_name(name).map_err(missing)?;
        let length = member.size();
        Ok((member, length))
    }

    /// Reads a member to its end, where its checksum is tested.
    fn with_array<T>(&mut self, name: &str, read: impl FnOnce(Array<&mut dyn Read>) -> Result<T>) -> Result<T> {
        let name = format!("{name}.npy");
        let path = self.path.join(&name);
        let (mut member, length) = self.member(&name)?;
        let found = read(Array::new(path.clone(), &mut member as &mut dyn Read, length)?)?;
        member.read(&mut [0]).map(|_| found).map_err(DataError::io(&path))
    }

    fn integers(&mut self, name: &str) -> Result<Vec<i64>> {
        self.with_array(name, |array| array.integers())
    }

    /// The shape of the values, and the values with the last axis running fastest.
    fn data<const RANK: usize>(&mut self) -> Result<([usize; RANK], Vec<f64>)> {
        self.with_array("data", |array| {
            let Ok(shape) = <[usize; RANK]>::try_from(&array.shape[..]) else {
                return Err(array.error(format!("has shape {:?}, but needs {RANK} axes", array.shape)));
            };
            let (order, values) = (array.file.order(), array.map(|value| value)?);
            if order == npyz::Order::C {
                return Ok((shape, values));
            }
            let reversed = |at: usize| {
                shape.iter().rev().fold((at, 0), |(rest, from), &axis| (rest / axis, from * axis + rest % axis)).1
            };
            Ok((shape, (0..values.len()).map(|at| values[reversed(at)]).collect()))
        })
    }

    /// The three letters after the header, whether they are bytes or wide characters.
    fn format(&mut self) -> Result<String> {
        let (path, mut bytes) = (self.path, Vec::new());
        self.member("format.npy")?.0.take(FORMAT_BYTES).read_to_end(&mut bytes).map_err(DataError::io(path))?;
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
        for ((line, index), block) in lines.into_iter().zip(indices).zip(values.chunks(height * width)) {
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

pub(super) fn read(path: &Path, file: BufReader<File>) -> Result<Entries> {
    let zip = ZipArchive::new(file).map_err(|cause| DataError::format(path, cause))?;
    let mut archive = Archive { path, zip };
    let format = archive.format()?;
    let shape = match archive.integers("shape")?[..] {
        [rows @ 0..=0xffff_ffff, cols @ 0..=0xffff_ffff] => [rows as usize, cols as usize],
        ref other => {
            let shown = &other[..other.len().min(8)];
            return Err(archive.error(format!("has the shape {shown:?}, but needs two lengths up to {}", u32::MAX)));
        }
    };
    let mut by_rows =
        |shape| archive.data().and_then(|([count], values)| archive.compressed(shape, [count, 1, 1], values));
    match format.as_str() {
        "csr" => by_rows(shape),
        "csc" => by_rows([shape[1], shape[0]]).map(Entries::transposed),
        "bsr" => archive.data().and_then(|(blocks, values)| archive.compressed(shape, blocks, values)),
        "coo" => archive.coordinates(shape),
        "dia" => archive.diagonals(shape),
        _ => Err(archive.error(format!("has the format {format:?}, but must be csr, csc, coo, bsr or dia"))),
    }
}
