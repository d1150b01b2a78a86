//! The operations, which check their operands. `embergraph::ops` exports and describes those that users call.

mod attention;
mod blocks;
mod check;
mod dense;
mod program;
pub mod rows;
mod sparse;

pub use attention::{AdditiveScores, attention, edge_softmax};
pub use blocks::{block_attention, block_products};
pub use check::{float as check_float, operand, shape as check_shape};
pub use dense::{activate, add_bias, backward, cross_entropy, matmul, with_slope};
pub use program::{evaluate, function_of};
pub use sparse::{
    aggregate, aggregate_edges, aggregate_normalized, aggregate_scaled, extreme_edges, gather, sddmm, spmm, spspmm,
};

pub use crate::diff::blocks::Factor;
