//! What most layers import.

pub(crate) use burn::{
    config::Config,
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor},
};
pub(crate) use embergraph_error::{Error, Result};
pub(crate) use embergraph_kernels::{Activation, Edges, Reduce, ops};
pub(crate) use embergraph_message::message::{Expr, dst, edge, param, src};

pub(crate) use crate::{
    dropout::FusedDropout,
    inputs::{Extra, Inputs},
    layer::{Layer, shorthands},
    math::{add, d_input, d_output, with_bias},
    mlp::{Mlp, MlpConfig, RowNetwork},
    nodes::LayerInput,
    random::{Source, constant},
    rowwise::per_row,
};
