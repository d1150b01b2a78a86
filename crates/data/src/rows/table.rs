//! A file of rows and named columns: delimited text, in gzip or not, or Parquet.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use embergraph_error::{Error, Result};
use rayon::prelude::*;

#[cfg(feature = "parquet")]
use super::parquet;
use super::{Batch, Expected, Header, delimited::Blocks};

#[allow(clippy::large_enum_variant, reason = "a program holds one or two")]
enum Body {
    Text(Blocks),
    #[cfg(feature = "parquet")]
    Parquet(parquet::RowGroups),
}

pub(crate) struct Table {
    pub header: Header,
    body: Body,
}

impl Table {
    /// The contents tell the format.
    pub fn open(path: &Path, expected: &Expected) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(Error::read(path))?);
        let header = Header { path: path.into(), names: vec![], nested: vec![], is_doubtful: false, unit: "line" };
        match file.fill_buf().map_err(Error::read(path))? {
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => {
                let groups = parquet::RowGroups::open(path, file.into_inner())?;
                let header = Header { names: groups.names(), nested: groups.nested(), unit: "row", ..header };
                Ok(Self { header, body: Body::Parquet(groups) })
            }
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Err(header.error("is Parquet, which needs the feature parquet")),
            [b'P', b'K', 3, 4, ..] => Err(header.error("is a workbook or another zip file; save the table as CSV")),
            _ => {
                let blocks = Blocks::open(path, file, expected)?;
                let (names, is_doubtful) = (blocks.heading.names.clone(), blocks.heading.is_doubtful);
                Ok(Self { header: Header { names, is_doubtful, ..header }, body: Body::Text(blocks) })
            }
        }
    }

    /// Passes batches of `columns`, which differ, to `prepare` on any thread, and the results to `take` in order.
    pub fn read<T: Send>(
        self,
        columns: &[usize],
        prepare: impl Fn(Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let (Self { header, mut body }, at_once) = (self, 4 * rayon::current_num_threads());
        let mut next_round = || -> Result<Vec<Result<T>>> {
            match &mut body {
                Body::Text(blocks) => {
                    let round = std::iter::from_fn(|| blocks.next(&header.path).transpose()).take(at_once);
                    let round = round.collect::<Result<Vec<_>>>()?.into_par_iter();
                    Ok(round.map(|block| prepare(block.parse(&blocks.heading, &header, columns)?)).collect())
                }
                #[cfg(feature = "parquet")]
                Body::Parquet(groups) => {
                    let round = std::iter::from_fn(|| groups.next(&header.path, columns).transpose()).take(at_once);
                    Ok(round.collect::<Result<Vec<_>>>()?.into_par_iter().map(&prepare).collect())
                }
            }
        };
        let mut round = next_round()?;
        while !round.is_empty() {
            let (taken, next) =
                rayon::join(|| round.into_iter().try_for_each(|prepared| take(prepared?)), &mut next_round);
            round = taken.and(next)?;
        }
        Ok(())
    }

    /// All rows of `columns`, which differ.
    pub fn collect(self, columns: &[usize]) -> Result<Batch> {
        let mut all = Batch::new(columns.len());
        self.read(columns, Ok, |batch| {
            all.lines.extend(batch.lines);
            all.columns.iter_mut().zip(&batch.columns).for_each(|(cells, more)| cells.append(more));
            Ok(())
        })?;
        Ok(all)
    }
}
