//! What the attention layers share.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Binary, Endpoint, Reduce, Target, Topology, ops};

use crate::{
    FusedDropout,
    math::{add, block_diagonal, reshape},
    random::Source,
};

/// How much each edge counted, before dropout.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AttentionWeights {
    /// The graph's edges. With added self-loops: its edges that are no loops, then a loop for each node.
    pub edges: Topology,
    /// `[edges, heads]`. Each head's weights sum to 1 at each destination.
    pub weights: Tensor<2>,
}

#[derive(Module, Debug)]
pub(crate) struct Heads {
    pub count: usize,
    pub width: usize,
    concat: bool,
    pub dropout: FusedDropout,
}

impl Heads {
    pub fn new([count, width]: [usize; 2], concat: bool, dropout: f64, random: &mut Source, device: &Device) -> Self {
        Self { count, width, concat, dropout: random.dropout(dropout).init(device) }
    }

    pub fn d_output(&self) -> usize {
        self.width * if self.concat { self.count } else { 1 }
    }

    pub fn check(&self) -> Result<()> {
        match self.count * self.width {
            0 => Err(Error::setting("heads times d_output", 0, "at least 1")),
            _ => Ok(()),
        }
    }

    pub fn split(&self, x: Tensor<2>) -> Result<Tensor<3>> {
        let [rows, _] = x.dims();
        reshape(x, [rows, self.count, self.width])
    }

    pub fn join(&self, x: Tensor<3>) -> Result<Tensor<2>> {
        let [rows, ..] = x.dims();
        reshape(if self.concat || self.count == 1 || rows == 0 { x } else { x.mean_dim(1) }, [rows, self.d_output()])
    }

    /// `[edges, heads]`: each head's dot product of two operands.
    pub fn dots(&self, topology: &Topology, lhs: (Target, Tensor<2>), rhs: (Target, Tensor<2>)) -> Result<Tensor<2>> {
        let products = ops::sddmm(topology, Binary::Dot, (lhs.0, self.split(lhs.1)?), (rhs.0, self.split(rhs.1)?))?;
        reshape(products, [topology.num_edges(), self.count])
    }

    /// Sums the sources' `values`, plus those of the edges if there are any, by the softmax of `scores`.
    pub fn attend(
        &self,
        topology: &Topology,
        scores: Tensor<2>,
        values: Tensor<2>,
        edge_values: Option<Tensor<2>>,
    ) -> Result<(Tensor<2>, AttentionWeights)> {
        let weights = ops::edge_softmax(topology, Endpoint::Dst, scores)?;
        let kept = reshape(self.dropout.forward(weights.clone())?, [topology.num_edges(), self.count, 1])?;
        let mut out = self.join(ops::spmm(topology, Binary::Mul, Reduce::Sum, self.split(values)?, kept.clone())?)?;
        if let Some(values) = edge_values {
            let terms = ops::sddmm(topology, Binary::Mul, (Target::Edge, self.split(values)?), (Target::Edge, kept))?;
            out = add(out, self.join(ops::aggregate_edges(topology, Reduce::Sum, terms)?)?)?;
        }
        Ok((out, AttentionWeights { edges: topology.clone(), weights }))
    }
}

/// The `[heads * width, heads]` matrix that takes each head's dot product with its row of `attention`.
pub(crate) fn head_dots(attention: &Param<Tensor<2>>) -> Result<Tensor<2>> {
    block_diagonal(attention.val().unsqueeze_dim(2))
}
