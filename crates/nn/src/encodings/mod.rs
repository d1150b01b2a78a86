//! Features that say where a node is in its graph.

#[cfg(feature = "solvers")]
mod eigenvectors;
#[cfg(feature = "solvers")]
mod laplacian;
mod random_walk;
mod table;

#[cfg(feature = "solvers")]
pub use laplacian::laplacian_encoding;
pub use random_walk::random_walk_encoding;
