//! The vectors that a network gives to nodes or graphs.

use std::path::Path;

use embergraph_data::Names;
use embergraph_error::Result;
use embergraph_store::write_whole;
use npyz::{WriteOptions, WriterBuilder};

use super::csv_file::write_csv;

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
    /// Each vector in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        self.values.chunks_exact(self.width.max(1))
    }

    /// Writes CSV with the columns `id`, `e0`, `e1` and so on. If `path` ends in `.npy` it writes a float32
    /// matrix, and the rows' ids go beside it, with `.ids.csv` in place of `.npy`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, ids) = (path.as_ref(), (&self.ids, self.rows().len()));
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
            let cells = |row: usize| self.rows().nth(row).into_iter().flatten().map(f32::to_string).collect();
            return write_csv(path, (0..self.width).map(|column| format!("e{column}")).collect(), ids, cells);
        }
        write_whole(path, |file| {
            let shape = [ids.1 as u64, self.width as u64];
            let mut array = WriteOptions::<f32>::new().default_dtype().shape(&shape).writer(&mut *file).begin_nd()?;
            array.extend(self.rows().flatten().copied())?;
            array.finish()?;
            file.flush()?;
            // Between writing the matrix and putting it in place, so that a failure of either leaves the earlier pair.
            if !self.ids.is_empty() {
                write_csv(&path.with_extension("ids.csv"), Vec::new(), ids, |_| Vec::new())
                    .map_err(std::io::Error::other)?;
            }
            Ok(())
        })
    }
}
