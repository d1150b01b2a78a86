//! Matrix products whose entries are single values, or a batch of them.

use embergraph_error::Result;
use embergraph_kernels::{Binary, Reduce, Target, ops};
use embergraph_tensor::DynTensor;

use super::{Entries, Pattern};

impl Entries {
    /// From `x`, with a row for each column, to a row for each row. The values broadcast over the rows of `x`.
    pub fn times(&self, reduce: Reduce, x: DynTensor) -> Result<DynTensor> {
        ops::spmm(&self.pattern.topology, Binary::Mul, reduce, x, self.values.clone())
    }

    /// The product with `rhs`, coalesced. Both have one value for each entry.
    pub fn times_sparse(&self, rhs: &Self) -> Result<Self> {
        let (lhs, rhs) = (self.coalesce()?, rhs.coalesce()?);
        let (product, values) = ops::spspmm((&lhs.pattern.topology, lhs.values), (&rhs.pattern.topology, rhs.values))?;
        Ok(Self { pattern: Pattern::new(product), values })
    }
}

impl Pattern {
    /// For each entry, the dot product over the last axis of its row's and its column's values.
    pub fn dots(&self, of_rows: DynTensor, of_cols: DynTensor) -> Result<DynTensor> {
        ops::sddmm(&self.topology, Binary::Dot, (Target::Dst, of_rows), (Target::Src, of_cols))
    }
}
