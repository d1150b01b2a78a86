//! The operations, which check their operands. `embergraph::ops` exports and describes those that users call.

mod attention;
mod blocks;
mod check;
mod dense;
mod linear;
mod program;
pub mod rows;
mod sparse;

pub use attention::{AdditiveScores, attention, edge_softmax};
pub use blocks::{block_attention, block_products};
pub use check::{float as check_float, operand, shape as check_shape};
pub use dense::{activate, adam, add_bias, backward, column_sums, cross_entropy, row_sums, with_slope};
pub use linear::{linear, matmul, matmul_by_head, spread, spread_with_root};
pub use program::{evaluate, function_of};
pub use sparse::{aggregate, aggregate_edges, aggregate_normalized, extreme_edges, gather, sddmm, spmm, spspmm};

pub use crate::{
    diff::{blocks::Factor, linear::Gated},
    tf32::with_tf32,
};
