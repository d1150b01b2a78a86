//! From a key to its row.

use embergraph_store::Texts;
use rayon::prelude::*;

use crate::{columns::numbering::Numbering, rows::numbers::is_missing};

/// The row of a key that is empty, or that no row has.
pub const NO_ROW: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Index {
    numbers: Numbering,
    rows: Vec<u32>,
    /// The first row whose key an earlier one has.
    pub repeat: Option<usize>,
}

impl Index {
    pub fn of<'k>(keys: impl Iterator<Item = &'k str>) -> Self {
        let mut index = Self::default();
        for (row, key) in keys.enumerate().filter(|(_, key)| !key.is_empty()) {
            match index.numbers.number(key) as usize == index.rows.len() {
                true => index.rows.push(row as u32),
                false => index.repeat = index.repeat.or(Some(row).filter(|_| !is_missing(key))),
            }
        }
        index
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn find(&self, key: &str) -> Option<u32> {
        self.numbers.find(key).map(|number| self.rows[number as usize])
    }

    /// The row of each cell, and the positions of the filled ones that have none.
    pub fn rows_of(&self, cells: &Texts) -> (Vec<u32>, Vec<usize>) {
        let row = |at: usize| self.find(cells.at(at)).unwrap_or(NO_ROW);
        let rows: Vec<u32> = (0..cells.len()).into_par_iter().with_min_len(4096).map(row).collect();
        let dangling = (0..rows.len()).filter(|&at| rows[at] == NO_ROW && !is_missing(cells.at(at))).collect();
        (rows, dangling)
    }
}
