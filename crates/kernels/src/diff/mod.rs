//! Each primitive with its backward pass, written once for every backend.
//!
//! Arguments were checked by `ops`, and operands are at full width unless called narrow.

pub(crate) mod attention;
pub(crate) mod block_attention;
pub(crate) mod blocks;
pub(crate) mod dense;
pub(crate) mod linear;
pub(crate) mod program;
pub(crate) mod rows;
pub(crate) mod sddmm;
pub(crate) mod sparse_product;
pub(crate) mod spmm;
mod steps;
