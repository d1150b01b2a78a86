//! A file of rows and named columns, in any of the formats.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use embergraph_error::{Error, Result};
use rayon::prelude::*;

#[cfg(feature = "parquet")]
use super::parquet;
use super::{
    Batch, Expected, Header, adjacency,
    delimited::{Source, Start},
    heading::Heading,
    networkx,
};
use crate::bytes::limits::Unpacking;

#[allow(clippy::large_enum_variant, reason = "a program holds one or two")]
enum Body {
    Text(Start, Heading),
    /// All rows of all columns.
    Read(Batch),
    #[cfg(feature = "parquet")]
    Parquet(parquet::RowGroups),
}

pub(crate) struct Table {
    pub header: Header,
    body: Body,
}

fn header_of(path: &Path, heading: &Heading, unit: &'static str) -> Header {
    let mut header = Header::new(path, heading.names.clone(), unit);
    header.has_names = heading.has_header || heading.names[0] != "1";
    (header.is_doubtful, header.titles) = (heading.is_doubtful, heading.titles);
    header
}

impl Table {
    /// The rows that the parts of columns are told from.
    pub const SAMPLED_ROWS: usize = 1 << 14;

    /// The contents tell the format.
    pub fn open(path: &Path, expected: &Expected) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(Error::read(path))?);
        let (source, unit): (Source, _) = match file.fill_buf().map_err(Error::read(path))? {
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => {
                let groups = parquet::RowGroups::open(path, file.into_inner())?;
                let mut header = Header::new(path, groups.names(), "row");
                header.nested = groups.nested();
                return Ok(Self { header, body: Body::Parquet(groups) });
            }
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => {
                return Err(Error::format(path, "is Parquet, which needs the feature parquet"));
            }
            #[cfg(feature = "xlsx")]
            [b'P', b'K', 3, 4, ..] => {
                (Box::new(std::io::Cursor::new(super::workbook::sheet(path, file, expected.has_edges)?)), "row")
            }
            #[cfg(not(feature = "xlsx"))]
            [b'P', b'K', 3, 4, ..] => return Err(Error::format(path, "is a workbook, which needs the feature xlsx")),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(Error::format(path, "is an old or encrypted workbook; save it as .xlsx or CSV"));
            }
            [0x1f, 0x8b, ..] => (Box::new(Unpacking::gzip(file)), "line"),
            _ => (Box::new(file), "line"),
        };
        let mut start = Start::new(path, source)?;
        if expected.has_edges {
            let mut found = networkx::edge_list(path, &mut start)?;
            if found.is_none() && expected.may_be_graph {
                found = adjacency::edges(path, &mut start)?;
            }
            if let Some((header, rows)) = found {
                return Ok(Self { header, body: Body::Read(rows) });
            }
        }
        let heading = start.heading(path, expected)?;
        Ok(Self { header: header_of(path, &heading, unit), body: Body::Text(start, heading) })
    }

    /// Looks for the header again, now that more is known.
    pub fn expect(&mut self, expected: &Expected) -> Result<()> {
        if let Body::Text(start, heading) = &mut self.body {
            *heading = start.heading(&self.header.path, expected)?;
            self.header = header_of(&self.header.path, heading, self.header.unit);
        }
        Ok(())
    }

    /// The first rows of all columns. One that cannot be read has none.
    pub fn sample(&self) -> Batch {
        match &self.body {
            Body::Text(start, heading) => start.sample(heading, Self::SAMPLED_ROWS),
            Body::Read(all) => all.rows(&Vec::from_iter(0..all.lines.len().min(Self::SAMPLED_ROWS))),
            #[cfg(feature = "parquet")]
            Body::Parquet(groups) => groups.sample(Self::SAMPLED_ROWS),
        }
    }

    /// Passes batches of `columns`, which differ, to `prepare` on any thread, and the results to `take` in order.
    pub fn read<T: Send>(
        self,
        columns: &[usize],
        prepare: impl Fn(Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let (Self { header, body }, at_once) = (self, 4 * rayon::current_num_threads());
        let mut in_rounds = |next_round: &mut (dyn FnMut() -> Result<Vec<Result<T>>> + Send)| {
            let mut round = next_round()?;
            while !round.is_empty() {
                let (taken, next) =
                    rayon::join(|| round.into_iter().try_for_each(|prepared| take(prepared?)), &mut *next_round);
                round = taken.and(next)?;
            }
            Ok(())
        };
        match body {
            Body::Text(start, heading) => {
                let mut blocks = start.into_blocks(heading);
                in_rounds(&mut || {
                    let round = std::iter::from_fn(|| blocks.next(&header.path).transpose()).take(at_once);
                    let round = round.collect::<Result<Vec<_>>>()?.into_par_iter();
                    Ok(round.map(|block| prepare(block.parse(&blocks.heading, &header, columns)?)).collect())
                })
            }
            Body::Read(mut all) => {
                all.columns = columns.iter().map(|&column| std::mem::take(&mut all.columns[column])).collect();
                take(prepare(all)?)
            }
            #[cfg(feature = "parquet")]
            Body::Parquet(mut groups) => in_rounds(&mut || {
                let round = std::iter::from_fn(|| groups.next(&header.path, columns).transpose()).take(at_once);
                Ok(round.collect::<Result<Vec<_>>>()?.into_par_iter().map(&prepare).collect())
            }),
        }
    }

    /// Batches of `columns`, which differ, each read when it is asked for.
    #[cfg(feature = "smiles")]
    pub fn batches(self, columns: Vec<usize>) -> Box<dyn Iterator<Item = Result<Batch>>> {
        let Self { header, body } = self;
        match body {
            Body::Text(start, heading) => {
                let mut blocks = start.into_blocks(heading);
                Box::new(std::iter::from_fn(move || {
                    let block = blocks.next(&header.path).transpose()?;
                    Some(block.and_then(|block| block.parse(&blocks.heading, &header, &columns)))
                }))
            }
            #[cfg(feature = "parquet")]
            Body::Parquet(mut groups) => {
                Box::new(std::iter::from_fn(move || groups.next(&header.path, &columns).transpose()))
            }
            body @ Body::Read(_) => Box::new(std::iter::once(Self { header, body }.collect(&columns))),
        }
    }

    /// All rows of `columns`, which differ.
    pub fn collect(self, columns: &[usize]) -> Result<Batch> {
        let mut all = Batch { columns: vec![Default::default(); columns.len()], ..Batch::default() };
        self.read(columns, Ok, |batch| {
            all.lines.extend(batch.lines);
            all.comments.extend(batch.comments);
            all.short.extend(batch.short);
            all.columns.iter_mut().zip(batch.columns).for_each(|(cells, more)| cells.append(more));
            Ok(())
        })?;
        Ok(all)
    }
}
