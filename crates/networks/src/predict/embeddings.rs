//! The vectors that a network gives to nodes or graphs.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use embergraph_data::Names;
use embergraph_error::Result;
use embergraph_store::write_whole;
use npyz::{WriteOptions, WriterBuilder};

use super::csv_file::Rows;

/// A vector for each node or graph, from [`Network::embed`](crate::Network::embed).
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write) for a file that the system refuses.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Embeddings {
    /// Each row's id. It is empty if the data has none.
    pub ids: Names,
    /// The length of a vector.
    pub width: usize,
    /// The vectors, one after another.
    pub values: Vec<f32>,
}

impl Embeddings {
    /// The formats that [`Self::save`] writes, by the file's name.
    pub const FORMATS: &[&str] = &["csv", "tsv", "npy"];

    /// Where [`Self::save`] puts the ids, if `path` is a `.npy` file: beside it, with `.ids.csv` in place of `.npy`.
    pub fn ids_path(path: impl AsRef<Path>) -> Option<PathBuf> {
        let path = path.as_ref();
        path.extension()?.eq_ignore_ascii_case("npy").then(|| path.with_extension("ids.csv"))
    }

    /// Each vector in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        self.values.chunks_exact(self.width.max(1))
    }

    /// Writes CSV with the columns `id`, `e0`, `e1` and so on.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        self.table(self.width).write(&mut out, b',')
    }

    /// The ids with the first `width` columns.
    fn table(&self, width: usize) -> Rows<'_> {
        let cells = move |row: usize| self.values[row * self.width..][..width].iter().map(f32::to_string).collect();
        let header = (0..width).map(|column| format!("e{column}")).collect();
        Rows { header, keys: vec![("id", &self.ids)], count: self.rows().len(), cells: Box::new(cells) }
    }

    /// Writes [CSV](Self::write_csv), with tabs for `.tsv`, or for `.npy` a float32 matrix with [its ids](Self::ids_path).
    /// A name that says another format is refused.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let Some(ids_path) = Self::ids_path(path) else { return self.table(self.width).save(path, Self::FORMATS) };
        write_whole(path, |file| {
            let shape = [self.rows().len() as u64, self.width as u64];
            let mut array = WriteOptions::<f32>::new().default_dtype().shape(&shape).writer(&mut *file).begin_nd()?;
            array.extend(self.rows().flatten().copied())?;
            array.finish()?;
            file.flush()?;
            // Between writing the matrix and putting it in place, so that a failure of either leaves the earlier pair.
            if !self.ids.is_empty() {
                self.table(0).save(&ids_path, Self::FORMATS).map_err(io::Error::other)?;
            }
            Ok(())
        })
    }
}
