//! The files of the Open Graph Benchmark: tables of numbers without headers, in gzip or not.

use std::{
    fs::File,
    io::{BufReader, read_to_string},
    path::PathBuf,
};

use embergraph_error::{Error, Result};

use crate::{
    bytes::{folder::Folder, limits::Unpacking},
    columns::numeric::check_finite,
    rows::{Batch, Expected, Table, numbers::is_missing},
};

pub(super) fn file_of(folder: &Folder, stem: &str) -> Result<PathBuf> {
    let plain = format!("{stem}.csv");
    folder.file(&if folder.has(&plain) { plain } else { format!("{plain}.gz") })
}

pub(super) struct Numbers<T> {
    pub path: PathBuf,
    pub width: usize,
    pub values: Vec<T>,
}

impl<T: Send> Numbers<T> {
    fn read(path: PathBuf, expected: &str, parse: impl Fn(&str) -> Option<T> + Sync) -> Result<Self> {
        let table = Table::open(&path, &Expected { header: Some(false), ..Expected::default() })?;
        let (header, mut values) = (table.header.clone(), Vec::new());
        if header.titles > 0 {
            return Err(header.error(format!("starts with a row that is not {expected}; these files have no header")));
        }
        let row_major = |Batch { lines, columns, .. }: Batch| {
            let columns = Vec::from_iter(columns.iter().map(|cells| cells.names()));
            let cells = (0..lines.len()).flat_map(|row| (0..columns.len()).map(move |column| (row, column)));
            let value = |(row, column): (usize, usize)| {
                let cell = columns[column].at(row);
                parse(cell).ok_or_else(|| header.cell_error(lines[row], column, cell, format!("is not {expected}")))
            };
            cells.map(value).collect::<Result<Vec<T>>>()
        };
        table.read(&Vec::from_iter(0..header.names.len()), row_major, |more| {
            values.extend(more);
            Ok(())
        })?;
        Ok(Self { path, width: header.names.len(), values })
    }

    pub fn with_shape(self, rows: Option<usize>, width: Option<usize>) -> Result<Self> {
        let found = [self.values.len() / self.width.max(1), self.width];
        match [rows.unwrap_or(found[0]), width.unwrap_or(found[1])] {
            needed if needed == found => Ok(self),
            needed => Err(Error::format(&self.path, format!("has {found:?} rows and columns, but needs {needed:?}"))),
        }
    }
}

pub(super) fn ids(path: PathBuf, below: usize, width: usize) -> Result<Numbers<u32>> {
    let parse = |cell: &str| cell.parse().ok().filter(|&id: &u32| (id as usize) < below);
    Numbers::read(path, &format!("a whole number from 0 and below {below}"), parse)?.with_shape(None, Some(width))
}

/// `None` without that file.
pub(super) fn features(raw: &Folder, stem: &str, rows: usize) -> Result<Option<Numbers<f32>>> {
    let path = file_of(raw, stem)?;
    let read = || Numbers::read(path.clone(), "a number", |cell| cell.parse().ok())?.with_shape(Some(rows), None);
    let found = (path.exists() && rows > 0).then(read).transpose()?;
    found.iter().try_for_each(|found| check_finite(&path, &found.values, found.width))?;
    Ok(found)
}

/// Unlike in a table, a row that is blank counts: its labels are unknown.
pub(super) fn labels(path: PathBuf, rows: usize) -> Result<Numbers<f64>> {
    let file = BufReader::new(File::open(&path).map_err(Error::read(&path))?);
    let is_packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let text = if is_packed { read_to_string(Unpacking::gzip(file)) } else { read_to_string(file) };
    let text = text.map_err(Error::read(&path))?;
    let mut lines = Vec::from_iter((1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim_end)));
    while lines.len() > rows && lines.pop_if(|(_, line)| line.is_empty()).is_some() {}
    if lines.len() > rows {
        lines.retain(|(_, line)| !line.is_empty());
    }
    let cells = |line| str::split(line, [',', ';', '\t']).map(|cell| cell.trim().trim_matches('"'));
    let width = lines.iter().find(|(_, line)| !line.is_empty()).map_or(1, |(_, line)| cells(line).count());
    let mut values = Vec::new();
    for (number, line) in lines {
        let refused = |reason: String| Error::format(&path, format!("line {number}: {reason}"));
        // A blank row grows as wide as the others.
        if !line.is_empty() && cells(line).count() != width || values.len() > text.len().max(1 << 20) * 16 {
            return Err(refused(format!("has {} labels, but the first row has {width}", cells(line).count())));
        }
        for cell in cells(line).chain(std::iter::repeat("")).take(width) {
            let value = if is_missing(cell) { Ok(f64::NAN) } else { cell.parse() };
            values.push(value.map_err(|_| refused(format!("{cell:?} is not a number")))?);
        }
    }
    Numbers { path, width, values }.with_shape(Some(rows), None)
}
