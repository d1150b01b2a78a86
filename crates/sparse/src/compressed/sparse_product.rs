//! Sparse times sparse.

use embergraph_error::{Error, Result};
use embergraph_kernels::{BlockTerms, Endpoint, RawIndex, checked_count, ops, ops::Factor};
use embergraph_tensor::Unchecked;

use super::{form::Form, grid::Grid};
use crate::{CompressedTensor, Layout, entries::Entries};

const OP: &str = "sparse_matmul";

impl CompressedTensor {
    /// This tensor times `rhs`, which has the same batch axes, and blocks as high as these are wide.
    /// The result is compressed along the same axis as this tensor. Its pattern is worked out on the host.
    pub fn sparse_matmul(&self, rhs: &Self) -> Result<Self> {
        self.check_float(OP)?;
        [self, rhs].into_iter().try_for_each(|factor| factor.check_matrix(OP))?;
        let (batch, [rows, inner], [_, columns]) = (&self.form().batch[..], self.form().matrix, rhs.form().matrix);
        let expected = [batch, &[inner, columns]].concat();
        if rhs.shape() != expected {
            return Err(Error::shape(OP, "the right operand", &expected, &rhs.shape()));
        }
        let (left, right) = (self.layout().block_size(), rhs.layout().block_size());
        if left[1] != right[0] {
            return Err(Error::BlockSizes { op: OP, lhs: left, rhs: right });
        }
        self.values.check_compatible(OP, &rhs.values)?;
        let blocks = self.layout().blocks().or(rhs.layout().blocks()).map(|_| [left[0], right[1]]);
        let form = Form::new(Layout::of(self.layout().by_rows(), blocks), &[batch, &[rows, columns]].concat(), 0)?;
        if [left, right] != [[1, 1]; 2] {
            return self.block_product(rhs, form);
        }
        let [lhs, rhs] = [self, rhs].map(|factor| Entries {
            pattern: factor.grid.by_rows().clone(),
            values: factor.blocks().reshape(&[factor.grid.entries()]),
        });
        let lines = if form.layout.by_rows() {
            lhs.times_sparse(&rhs)
        } else {
            rhs.transposed().times_sparse(&lhs.transposed())
        };
        Self::of_lines(form, lines?)
    }

    fn block_product(&self, rhs: &Self, form: Form) -> Result<Self> {
        let (left, right) = (self.grid.matrix(), rhs.grid.matrix());
        let partners = |entry: usize| right.edges_at(Endpoint::Dst, left.src()[entry] as usize);
        checked_count("products of blocks", (0..left.num_edges()).map(|entry| partners(entry).len()).sum())?;
        let pairs =
            (0..left.num_edges()).flat_map(|entry| partners(entry).iter().map(move |&other| (entry as u32, other)));
        let [tops, lefts] = [self, rhs].map(|factor| Vec::from_iter(factor.grid.corners()));
        let cells = pairs.clone().map(|(entry, other)| {
            let [batch, row, _] = tops[entry as usize];
            [batch, row, lefts[other as usize][2]]
        });
        let ((grid, places), (lhs_ids, rhs_ids)) = (Grid::of_entries_at(form, cells)?, pairs.unzip());
        let terms = BlockTerms::new([lhs_ids, rhs_ids, places], [left.num_edges(), right.num_edges(), grid.entries()])?;
        let [lhs, rhs] = [self, rhs].map(|factor| factor.blocks().reshape(&factor.blocks().shape()[..3]));
        Self::new(grid, ops::block_products(OP, &terms, (Factor::of(0), lhs), (Factor::of(1), rhs))?)
    }
}
