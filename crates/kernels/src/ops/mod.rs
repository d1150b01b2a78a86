//! Fused, differentiable operations on Burn tensors.
//!
//! The first axis of an operand is the node or the edge, with edges in id order. The other axes
//! are features and broadcast from the right. Results have the same bits at every thread count,
//! and on every run on one GPU. Half types are accumulated in f32.
//!
//! # Errors
//! Each checks its operands first: [`Rows`](crate::Error::Rows) for a tensor that lacks one row for each node or
//! edge, [`Shape`](crate::Error::Shape) or [`Broadcast`](crate::Error::Broadcast) for features that do not fit, and
//! [`Kind`](crate::Error::Kind), [`MixedDtypes`](crate::Error::MixedDtypes) or
//! [`MixedDevices`](crate::Error::MixedDevices) unless the tensors are floats of one dtype on one device. A graph
//! with several relations is [`Ambiguous`](crate::Error::Ambiguous), and a result that a GPU cannot hold is
//! [`BufferLimit`](crate::Error::BufferLimit).

mod attention;
mod blocks;
mod check;
mod dense;
#[doc(hidden)]
pub mod rows;
mod sparse;

pub use attention::{AdditiveScores, attention, edge_softmax};
pub use dense::{activate, add_bias, backward, cross_entropy, matmul};
pub use sparse::{aggregate, aggregate_edges, aggregate_normalized, gather, sddmm, spmm};
#[doc(hidden)]
pub use {
    crate::diff::blocks::Factor,
    attention::leaky_scores,
    blocks::block_products,
    check::{float as check_float, message_shape, operand, shape as check_shape},
    dense::{reciprocal, with_slope},
    sparse::{aggregate_scaled, extreme_edges, spspmm},
};
