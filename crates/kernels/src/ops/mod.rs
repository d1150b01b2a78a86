//! The operations, which check their operands. `embergraph::ops` exports and describes those that users call.

mod attention;
mod blocks;
mod check;
mod dense;
pub mod rows;
mod sparse;

pub use attention::{AdditiveScores, attention, edge_softmax, leaky_scores};
pub use blocks::block_products;
pub use check::{float as check_float, message_shape, operand, shape as check_shape};
pub use dense::{activate, add_bias, backward, cross_entropy, matmul, reciprocal, with_slope};
pub use sparse::{
    aggregate, aggregate_edges, aggregate_normalized, aggregate_scaled, extreme_edges, gather, sddmm, spmm, spspmm,
};

pub use crate::diff::blocks::Factor;
