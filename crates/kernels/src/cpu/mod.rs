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
mod direct;
mod exp;
mod functions;
mod gate;
mod gather;
mod halves;
mod host;
mod lanes;
mod lookahead;
mod loss;
mod matmul;
mod matrix;
mod outlet;
mod panel;
mod part;
mod reader;
mod run;
mod sddmm;
mod softmax;
mod sparse_product;
mod spmm;
mod sums;
mod table;
mod tasks;
mod tile;
mod tiles;
mod transposed;
mod visit;
mod walk;
mod winners;

pub(crate) use sparse_product::product_pattern;
pub(crate) use winners::winning_edges;
