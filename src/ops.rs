//! Fused, differentiable operations on Burn tensors.
//!
//! The first axis of an operand is the node or the edge, with edges in id order. The other axes
//! are features and broadcast from the right. Results have the same bits at every thread count,
//! and on every run on one GPU. Half types are accumulated in f32, and rows in one may have their weight
//! matrix and bias in f32.
//!
//! # Errors
//! Each checks its operands first: [`Rows`](crate::Error::Rows) for a tensor that lacks one row for each node or
//! edge, [`Shape`](crate::Error::Shape) or [`Broadcast`](crate::Error::Broadcast) for features that do not fit, and
//! [`Kind`](crate::Error::Kind), [`MixedDtypes`](crate::Error::MixedDtypes) or
//! [`MixedDevices`](crate::Error::MixedDevices) unless the tensors are floats of one dtype on one device. A graph
//! with several relations is [`Ambiguous`](crate::Error::Ambiguous), and a result that a GPU cannot hold is
//! [`BufferLimit`](crate::Error::BufferLimit).

pub use embergraph_kernels::ops::{
    AdditiveScores, activate, add_bias, aggregate, aggregate_edges, aggregate_normalized, attention, backward,
    cross_entropy, edge_softmax, gather, matmul, matmul_by_head, sddmm, spmm, with_tf32,
};
