//! The rows of a table of embeddings that one step reads, and that alone it updates.

use burn::{
    module::{Param, ParamId},
    tensor::Tensor,
};
use embergraph_error::Result;
use embergraph_kernels::{Selection, ops};

/// They stand in for the table in the autodiff graph, so no gradient of its size is made.
#[derive(Debug, Clone)]
pub struct Lookup {
    pub(crate) table: ParamId,
    pub(crate) ids: Selection,
    /// A leaf.
    pub rows: Tensor<2>,
}

impl Lookup {
    /// `nodes` are distinct.
    pub fn new(table: &Param<Tensor<2>>, nodes: &[u32]) -> Result<Self> {
        let ids = Selection::new("node", nodes, table.dims()[0])?;
        let rows: Tensor<2> = ops::rows::gather(table.val().without_autodiff().into(), &ids)?.typed()?;
        Ok(Self { table: table.id, ids, rows: rows.autodiff().require_grad() })
    }
}
