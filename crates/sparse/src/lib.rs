//! Sparse matrices, and scatter and segment operations, on Burn tensors. Neither needs a graph.
//!
//! Use these through the `embergraph` crate. They are differentiable, run on every device, and give
//! the same bits on every run.

mod groups;
mod indices;
mod matrix;
mod scatter;

pub use groups::Reduction;
pub use indices::Indices;
pub use matrix::{CompressedView, Incidence, Per, SparseMatrix};
pub use scatter::{ScatterIndex, gather_coo, gather_csr, scatter, segment_coo, segment_csr};

type Result<T> = std::result::Result<T, embergraph_kernels::KernelError>;
