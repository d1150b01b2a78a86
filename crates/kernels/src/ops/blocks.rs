use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;

use super::check;
use crate::{BlockTerms, diff, diff::blocks::Factor};

/// For each block of the third list of `terms`, the sum of the products of the blocks of `lhs` and
/// `rhs` that its terms name. All three are `[blocks, rows, columns]`.
pub fn block_products(
    op: &'static str,
    terms: &BlockTerms,
    (left, lhs): (Factor, DynTensor),
    (right, rhs): (Factor, DynTensor),
) -> Result<DynTensor> {
    assert!(left.list != right.list, "the factors have a list each");
    for (factor, blocks, what) in [(left, &lhs, "left blocks"), (right, &rhs, "right blocks")] {
        check::rows(op, &check::float(op, blocks.clone())?, terms.counts()[factor.list], what)?;
        if blocks.shape().len() != 3 {
            return Err(Error::Rank { rank: 3, shape: blocks.shape() });
        }
    }
    let mut expected = rhs.shape();
    expected[1 + usize::from(right.transposed)] = left.sides(&lhs)[1];
    check::shape(op, "the tensor of right blocks", &rhs, &expected)?;
    lhs.check_compatible(op, &rhs)?;
    diff::blocks::products(terms, (left, lhs), (right, rhs))
}
