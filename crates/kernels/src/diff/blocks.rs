//! Sums of block products. Each factor's gradient is such a sum too, grouped by that factor's blocks.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, saved, when};

use crate::{
    BlockTerms,
    backend::{launch, run},
    kernel::{BlockProducts, Kernel, Lookup, Output, Spmm},
};

/// One side of each product.
#[derive(Debug, Clone, Copy)]
pub struct Factor {
    /// The list of the terms that names its blocks.
    pub list: usize,
    /// Whether each block is transposed before it is multiplied.
    pub transposed: bool,
}

impl Factor {
    /// The blocks that `list` names, as they are.
    pub const fn of(list: usize) -> Self {
        Self { list, transposed: false }
    }

    /// The same blocks the other way round.
    pub const fn transpose(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// The rows and columns that a block of `blocks` is multiplied as.
    pub(crate) fn sides(self, blocks: &DynTensor) -> [usize; 2] {
        let shape = blocks.shape();
        if self.transposed { [shape[2], shape[1]] } else { [shape[1], shape[2]] }
    }
}

type Side = (Factor, DynTensor);

fn sums(terms: &BlockTerms, (left, lhs): Side, (right, rhs): Side) -> Result<DynTensor> {
    let (by, [rows, inner], [_, columns]) = (3 - left.list - right.list, left.sides(&lhs), right.sides(&rhs));
    let shape = [terms.counts()[by], rows, columns];
    lhs.check_constant(&shape, 0.0)?;
    if terms.is_empty() {
        return Ok(lhs.full_like(&shape, 0.0));
    }
    let sums = terms.sums(by);
    let ids_at = |own: Factor, other: Factor| sums.pieces + 1 + if own.list < other.list { 0 } else { sums.terms };
    let kernel = Kernel::BlockProducts(BlockProducts {
        ids_at: [ids_at(left, right), ids_at(right, left)],
        transposed: [left.transposed, right.transposed],
        sides: [rows, inner, columns],
        sums: sums.clone(),
    });
    let Some(merge) = sums.merge.clone() else { return run(kernel, vec![lhs, rhs], &shape) };
    let (pieces, whole) =
        (Output::new(&[sums.pieces, rows, columns], lhs.accumulator()), Output::new(&shape, lhs.dtype()));
    let add = Kernel::Spmm(Spmm::sum(merge, Lookup::Edge));
    launch(add, launch(kernel, vec![lhs, rhs], [pieces])?.into(), [whole]).map(|[whole]| whole)
}

/// Sums of `lhs rhs` or, if `transposed`, their transposes.
fn sums_as(transposed: bool, terms: &BlockTerms, (left, lhs): Side, (right, rhs): Side) -> Result<DynTensor> {
    match transposed {
        true => sums(terms, (right.transpose(), rhs), (left.transpose(), lhs)),
        false => sums(terms, (left, lhs), (right, rhs)),
    }
}

pub(crate) fn products(terms: &BlockTerms, (left, lhs): Side, (right, rhs): Side) -> Result<DynTensor> {
    let (tape, [lhs, rhs]) = Tape::open([lhs, rhs])?;
    let (kept_lhs, kept_rhs) = (tape.tracks(1).then(|| lhs.clone()), tape.tracks(0).then(|| rhs.clone()));
    let (out, terms) = (sums(terms, (left, lhs), (right, rhs))?, terms.clone());
    tape.close(out, move |grad, [of_lhs, of_rhs]| {
        let grad = || (Factor::of(3 - left.list - right.list), grad.clone());
        Ok([
            when(of_lhs, || sums_as(left.transposed, &terms, grad(), (right.transpose(), saved(&kept_rhs))))?,
            when(of_rhs, || sums_as(right.transposed, &terms, (left.transpose(), saved(&kept_lhs)), grad()))?,
        ])
    })
}
