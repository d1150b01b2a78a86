//! A pattern's steps on the kernels: SpMM, SDDMM, softmax and attention. Operands have been checked.

use embergraph_error::Result;
use embergraph_kernels::{DropoutMask, Endpoint, Reduce, ops, ops::Factor};
use embergraph_tensor::{DynTensor, Unchecked};

use super::grid::{ENTRIES, Grid};
use crate::entries::Entries;

/// How the values of a product lie in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blocks {
    Upright,
    Transposed,
}

impl Grid {
    /// The matrices with `values` times `x`, `[batch.., columns, width]`. Only single values take
    /// another reducer than the sum.
    pub(super) fn times(&self, values: DynTensor, blocks: Blocks, reduce: Reduce, x: DynTensor) -> Result<DynTensor> {
        let (matrix, [height, depth], width) = (self.matrix(), self.form.layout.block_size(), last_axis(&x));
        let shape = [&self.form.batch[..], &[self.form.matrix[0], width]].concat();
        x.check_constant(&shape, 0.0)?;
        if [height, depth] == [1, 1] {
            let entries = Entries { pattern: self.by_rows().clone(), values: values.reshape(&[self.entries(), 1]) };
            return Ok(entries.times(reduce, x.reshape(&[matrix.num_src(), width]))?.reshape(&shape));
        }
        let (terms, [_, columns]) = self.terms()?;
        let lhs = match blocks {
            Blocks::Upright => (Factor::of(ENTRIES), values.reshape(&[self.entries(), height, depth])),
            Blocks::Transposed => (Factor::of(ENTRIES).transpose(), values.reshape(&[self.entries(), depth, height])),
        };
        let rhs = (Factor::of(columns), x.reshape(&[matrix.num_src(), depth, width]));
        Ok(ops::block_products("matmul", &terms, lhs, rhs)?.reshape(&shape))
    }

    /// For each stored cell, in the order of the values, the dot product of its row of `of_rows`,
    /// `[batch.., rows, inner]`, and its column's row of `of_columns`.
    pub(super) fn dots(&self, of_rows: DynTensor, of_columns: DynTensor) -> Result<DynTensor> {
        let (matrix, [height, width], inner) = (self.matrix(), self.form.layout.block_size(), last_axis(&of_rows));
        let lhs = of_rows.reshape(&[matrix.num_dst(), height, inner]);
        let rhs = of_columns.reshape(&[matrix.num_src(), width, inner]);
        if [height, width] == [1, 1] {
            return self.by_rows().dots(lhs, rhs);
        }
        let (terms, [rows, columns]) = self.terms()?;
        ops::block_products("sampled_addmm", &terms, (Factor::of(rows), lhs), (Factor::of(columns).transpose(), rhs))
    }

    /// The softmax over each row's stored cells. The blocks of `scores` are transposed, so that the
    /// rows of a block fill a vector.
    pub(super) fn softmax(&self, scores: DynTensor) -> Result<DynTensor> {
        let (columns, shape, [height, _]) = (self.block_columns()?, scores.shape(), self.form.layout.block_size());
        let scores = scores.reshape(&[columns.num_edges(), height * self.form.depth()]);
        Ok(ops::edge_softmax(&columns, Endpoint::Dst, scores)?.reshape(&shape))
    }

    /// Attention in one pass, if that suits the blocks. `bias` has those of one batch, or of all.
    pub(super) fn attend(
        &self,
        operands: [DynTensor; 3],
        bias: DynTensor,
        mask: DropoutMask,
    ) -> Result<Option<DynTensor>> {
        let (matrix, [height, depth]) = (self.matrix(), self.form.layout.block_size());
        let shape = [&self.form.batch[..], &[self.form.matrix[0], last_axis(&operands[2])]].concat();
        let in_blocks = |rows: DynTensor, blocks: usize, side: usize| {
            let width = last_axis(&rows);
            rows.reshape(&[blocks, side, width])
        };
        let [queries, keys, values] = operands;
        let [keys, values] = [keys, values].map(|rows| in_blocks(rows, matrix.num_src(), depth));
        let (operands, blocks) = ([in_blocks(queries, matrix.num_dst(), height), keys, values], bias.rows());
        let out = ops::block_attention(matrix, operands, bias.reshape(&[blocks, height, depth]), mask)?;
        Ok(out.map(|out| out.reshape(&shape)))
    }
}

pub(super) fn last_axis(tensor: &DynTensor) -> usize {
    tensor.shape().pop().expect("a tensor has an axis")
}
