//! The entries that a reader found.

use std::path::PathBuf;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_sparse::SparseMatrix;

use crate::columns::sparse::{check_shape, features_of};

/// What a reader found. The ids have yet to be checked against the shape.
#[derive(Default)]
pub(crate) struct Entries {
    pub shape: [usize; 2],
    pub rows: Vec<i64>,
    pub cols: Vec<i64>,
    pub values: Vec<f64>,
}

impl Entries {
    pub fn push(&mut self, row: i64, col: i64, value: f64) {
        self.rows.push(row);
        self.cols.push(col);
        self.values.push(value);
    }

    /// Features, with repeated entries summed. An error has the path that
    /// `path_of` gives for `shape`, `indices` or `data`.
    pub fn into_features(self, path_of: impl Fn(&str) -> PathBuf, device: &Device) -> Result<SparseMatrix> {
        let Self { shape: shape @ [height, width], rows, cols, values } = self;
        let path = &path_of("shape");
        if shape.contains(&0) {
            return Err(Error::format(path, format!("has shape {shape:?}, but [nodes, features] is needed")));
        }
        check_shape(path, shape, values.len())?;
        let mut entries = Vec::with_capacity(values.len());
        for ((row, col), value) in rows.into_iter().zip(cols).zip(values) {
            if !(0..height as i64).contains(&row) || !(0..width as i64).contains(&col) {
                return Err(Error::format(
                    &path_of("indices"),
                    format!("has an entry in row {row}, column {col}, but its shape is {shape:?}"),
                ));
            }
            entries.push((row as u32, col as u32, value as f32));
        }
        features_of(&path_of("data"), shape, entries, device)
    }

    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], rows: self.cols, cols: self.rows, values: self.values }
    }
}

/// The row of each of `entries`, from the offsets of `lines` rows. The error says what is wrong with those.
pub(super) fn expand_offsets(offsets: &[i64], lines: usize, entries: usize) -> std::result::Result<Vec<i64>, String> {
    if offsets.len().checked_sub(1) != Some(lines) {
        return Err(format!("has {} offsets for {lines} rows or columns", offsets.len()));
    }
    if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        return Err(format!(
            "has offsets that decrease from {} to {} at position {}",
            offsets[at],
            offsets[at + 1],
            at + 1
        ));
    }
    if offsets[0] != 0 || offsets[lines] as u64 > entries as u64 {
        return Err(format!(
            "has offsets from {} to {}, but holds the entries from 0 to {entries}",
            offsets[0], offsets[lines]
        ));
    }
    Ok((0..).zip(offsets.windows(2)).flat_map(|(line, pair)| (pair[0]..pair[1]).map(move |_| line)).collect())
}
