//! The kernels on the processor, for the Flex and ndarray backends.
//!
//! One thread computes each output element, in an order that the inputs alone decide, so the bits
//! do not depend on the number of threads.
#![allow(unsafe_code)]

#[macro_use]
mod simd;

mod attention;
mod backends;
mod block_attention;
mod blocks;
mod dense;
mod exp;
mod functions;
mod host;
mod lanes;
mod lookahead;
mod matmul;
mod matrix;
mod panel;
mod row_sum;
mod run;
mod scaled_sum;
mod sddmm;
mod softmax;
mod sparse_product;
mod spmm;
mod tasks;
mod tile;
mod transposed;
mod walk;
mod winners;

pub(crate) use sparse_product::product_pattern;
pub(crate) use winners::winning_edges;
