//! A graph in parts, one for each of several MPI ranks.

mod format;
#[cfg(feature = "mpi")]
mod gradients;
#[cfg(feature = "mpi")]
mod part;
#[cfg(feature = "mpi")]
mod ranks;
#[cfg(feature = "mpi")]
mod remote;
#[cfg(feature = "mpi")]
mod training;
mod write;

pub use format::holds_parts;
#[cfg(feature = "mpi")]
pub use part::Part;
#[cfg(feature = "mpi")]
pub use ranks::Ranks;
pub use write::{staging_folder, write_parts};
