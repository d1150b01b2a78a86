//! Files that hold one sparse matrix.

mod entries;
mod market;
mod market_reader;
mod market_writer;
mod matlab;
mod read;
mod scipy;

pub(crate) use entries::Entries;
pub use market::{MarketField, MarketLayout, MatrixMarket, Symmetry};
pub use read::read_matrix;
pub(crate) use scipy::{read as read_scipy, read_csr};
