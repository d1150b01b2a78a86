#![doc = include_str!("../README.md")]

pub mod data;
mod device;
pub mod ops;
pub mod sampling;
pub mod train;

/// The version of Burn that Embergraph is built on.
pub use burn;
pub use device::{DeviceName, open_device, open_device_at, software_adapter};
pub use embergraph_allocator::Allocator;
pub use embergraph_error::{Error, Result};
pub use embergraph_graph_core::{
    BlockEdges, BlockGraph, Frame, FrameMut, Graph, GraphBuilder, Initializer, ORIGINAL_ID, ORIGINAL_TYPE, Queries,
    Readout, Relation, RelationKey, RelationMut, Relations, Structure, TypedEdges,
};
pub use embergraph_kernels::{
    Activation, Binary, DropoutMask, Edges, Endpoint, Id, Labels, Origin, Reduce, Target, Topology,
};
pub use embergraph_message::{
    ApplyNodes, Cross, CrossReducer, EdgeBatch, Message, MessagePassing, MultiMessagePassing, NodeBatch, Plan, Reducer,
    message, reduce,
};
pub use embergraph_nn as nn;
pub use embergraph_sparse as sparse;
pub use embergraph_tensor::{DynTensor, Features};

/// What most programs need: `use embergraph::prelude::*;`
pub mod prelude {
    pub use burn::{
        self,
        module::Module,
        tensor::{Device, Tensor},
    };

    pub use crate::{
        Activation, ApplyNodes, Binary, Cross, DynTensor, EdgeBatch, Edges, Endpoint, Frame, Graph, Labels, Message,
        MessagePassing, MultiMessagePassing, NodeBatch, Queries, Reduce, Reducer, Relations, Target,
        data::{GraphFile, NodeDataset},
        message::{self, Expr, dst, edge, param, src},
        nn::{self, FusedDropout, FusedDropoutConfig, GatConv, GatConvConfig, GcnConv, GcnConvConfig},
        ops, reduce,
        sparse::{self, CompressedTensor, Layout, Per, Reduction, ScatterIndex, SparseMatrix},
    };
}

#[cfg(doctest)]
#[doc = concat!(include_str!("../docs/graphs.md"), include_str!("../docs/message-passing.md"))]
#[doc = concat!(include_str!("../docs/sparse-matrices.md"), include_str!("../docs/scatter.md"))]
#[doc = concat!(include_str!("../docs/compressed-tensors.md"), include_str!("../docs/layers.md"))]
#[doc = concat!(include_str!("../docs/import.md"), include_str!("../docs/nodes.md"))]
#[doc = concat!(include_str!("../docs/links.md"), include_str!("../docs/whole-graphs.md"))]
#[doc = concat!(include_str!("../docs/recommending.md"), include_str!("../docs/edge-labels.md"))]
#[doc = concat!(include_str!("../docs/tutorial.md"), include_str!("../docs/storage.md"))]
#[doc = concat!(include_str!("../docs/sampling.md"), include_str!("../docs/architecture.md"))]
#[doc = include_str!("../docs/databases.md")]
mod guides {}
