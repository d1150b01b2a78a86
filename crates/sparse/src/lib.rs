//! Sparse matrices, compressed tensors, and scatter and segment operations. None needs a graph.
//!
//! Use these through the `embergraph` crate. They are differentiable, run on every device, and give
//! the same bits on every run.

mod compressed;
mod entries;
mod groups;
mod indices;
mod matrix;
mod scatter;
mod scatter_mm;

#[cfg(feature = "solvers")]
pub use compressed::Triangle;
pub use compressed::{AttentionOptions, CompressedTensor, Layout, SparseOrDense, Unary};
pub use groups::Reduction;
pub use indices::Indices;
pub use matrix::{CompressedView, Incidence, Per, SampleOptions, SparseMatrix};
pub use scatter::{ScatterIndex, gather_coo, gather_csr, scatter, segment_coo, segment_csr};
pub use scatter_mm::{ProductIndex, scatter_mm};
