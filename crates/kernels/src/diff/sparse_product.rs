//! Sparse times sparse. Each factor's gradient is a product too, computed only on its pattern.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, when};

use crate::{
    Endpoint, Topology,
    backend::run,
    cpu::product_pattern,
    kernel::{Kernel, RowDots},
};

/// The pattern and the values of the product of two patterns in row-major order without repeats.
pub(crate) fn product([lhs, rhs]: [Topology; 2], values: [DynTensor; 2]) -> Result<(Topology, DynTensor)> {
    let (tape, [lhs_values, rhs_values]) = Tape::open(values)?;
    let pattern = product_pattern(lhs.adjacency(Endpoint::Dst), rhs.adjacency(Endpoint::Dst), rhs.num_src())?;
    let kernel = Kernel::SparseProduct([lhs.clone(), rhs.clone(), pattern.clone()]);
    let out = run(kernel, vec![lhs_values.clone(), rhs_values.clone()], &[pattern.num_edges()])?;
    let product = pattern.clone();
    let out = tape.close(out, move |grad, [of_lhs, of_rhs]| {
        let factor_grad = |by: Endpoint, factor: &Topology, other: &Topology, other_values: &DynTensor| {
            let [lhs, rhs, wanted] = [&product, other, factor].map(|pattern| pattern.adjacency(by).clone());
            let dots = RowDots { lhs, rhs, wanted, columns: product.count(by.opposite()) };
            run(Kernel::RowDots(dots), vec![grad.clone(), other_values.clone()], &[factor.num_edges()])
        };
        Ok([
            when(of_lhs, || factor_grad(Endpoint::Dst, &lhs, &rhs, &rhs_values))?,
            when(of_rhs, || factor_grad(Endpoint::Src, &rhs, &lhs, &lhs_values))?,
        ])
    })?;
    Ok((pattern, out))
}
