//! Reductions over groups of a matrix's rows. Scatter, segments and sparse matrices all lower to these.

mod integers;
mod product;
mod statistics;

use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Reduce, Topology, cached, ops};
use embergraph_tensor::{DynTensor, Unchecked};

/// How the elements of a group become one value. An empty group gives 0, except where it says.
///
/// It extends [`Reduce`], which has those that are one fused kernel. A call that takes this takes either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The product: 1 for an empty group of a scatter, and 0 for an empty row of a matrix.
    Product,
    /// The sum divided by the number of elements. For ints it is rounded down.
    Mean,
    /// The smallest. NaN propagates; on a tie the first element takes the whole gradient.
    Min,
    /// The largest, with NaN and ties as for `Min`.
    Max,
    /// The standard deviation of a sample: its variance divides by `n - 1`, or by 1 for one element.
    Std,
    /// The standard deviation of a population: its variance divides by `n`.
    PopulationStd,
    /// `ln(sum(exp(x)))`, without overflow.
    LogSumExp,
    /// The variance of a population, which divides by `n`.
    PopulationVariance,
}

impl From<Reduce> for Reduction {
    fn from(reduce: Reduce) -> Self {
        match reduce {
            Reduce::Sum => Self::Sum,
            Reduce::Mean => Self::Mean,
            Reduce::Max => Self::Max,
            Reduce::Min => Self::Min,
            Reduce::Variance => Self::PopulationVariance,
            Reduce::Deviation => Self::PopulationStd,
            _ => unreachable!("the crates are released together"),
        }
    }
}

/// An edge from each element to its group. A clone shares what has been derived from it.
#[derive(Debug, Clone)]
pub(crate) struct Groups {
    pub topology: Topology,
    derived: Arc<Derived>,
}

#[derive(Debug, Default)]
struct Derived {
    with_start: OnceLock<Result<Groups>>,
    pairings: OnceLock<Result<Vec<Topology>>>,
}

/// Applies an elementwise function of Burn to two float tensors of one shape.
pub(crate) fn zip(
    lhs: DynTensor,
    rhs: DynTensor,
    function: impl FnOnce(Tensor<1>, Tensor<1>) -> Tensor<1>,
) -> DynTensor {
    lhs.map(|lhs| function(lhs, rhs.flat()))
}

/// Computes on a matrix with elements in the dtype of sums, and rounds the result once.
fn in_full_precision(x: DynTensor, compute: impl FnOnce(Tensor<2>) -> Result<Tensor<2>>) -> Result<DynTensor> {
    let (dtype, wide) = (x.dtype(), x.accumulator());
    Ok(compute(x.matrix().cast(wide))?.cast(dtype).into())
}

/// The operands of all methods are `[elements, width]` or `[groups, width]`, and compatible.
impl Groups {
    pub fn new(topology: Topology) -> Self {
        Self { topology, derived: Arc::default() }
    }

    pub fn count(&self) -> usize {
        self.topology.num_dst()
    }

    /// The same groups with one more element each, and those in front.
    fn with_start(&self) -> Result<Self> {
        let keys = || (0..self.count() as u32).chain(self.topology.dst().iter().copied()).collect();
        cached(&self.derived.with_start, || Topology::of_groups(keys(), self.count()).map(Self::new)).clone()
    }

    /// Reduces the elements, together with a row of `start` for each group if there is one.
    pub fn reduce(&self, how: Reduction, x: DynTensor, start: Option<DynTensor>) -> Result<DynTensor> {
        let shape = x.shape_with_rows(self.count());
        x.check_constant(&shape, 0.0)?;
        if !x.dtype().is_float() {
            return integers::reduce(&self.topology, how, x, start).map(|(out, _)| out);
        }
        if x.elements() == 0 {
            let zeros = x.reshape(&shape);
            return Ok(match (how, start) {
                (Reduction::Product, None) => zeros.map(|zeros| zeros + 1.0),
                (_, None) => zeros,
                (Reduction::Std | Reduction::PopulationStd, Some(start)) => {
                    zip(zeros, start, |a, b| statistics::root(a + b))
                }
                (_, Some(start)) => zip(zeros, start, |a, b| a + b),
            });
        }
        let fused = |reduce: Reduce, x: DynTensor| ops::aggregate_edges(&self.topology, reduce, x);
        match (how, start) {
            (Reduction::Sum, None) => fused(Reduce::Sum, x),
            (Reduction::Mean, None) => fused(Reduce::Mean, x),
            (Reduction::Min, None) => fused(Reduce::Min, x),
            (Reduction::Max, None) => fused(Reduce::Max, x),
            (Reduction::Product, None) => in_full_precision(x, |x| self.product(x)),
            (Reduction::LogSumExp, None) => in_full_precision(x, |x| self.log_sum_exp(x)),
            (Reduction::Std, start) => in_full_precision(x, |x| self.variance(x, start, 1.0).map(statistics::root)),
            (Reduction::PopulationStd, start) => {
                in_full_precision(x, |x| self.variance(x, start, 0.0).map(statistics::root))
            }
            (Reduction::PopulationVariance, start) => in_full_precision(x, |x| self.variance(x, start, 0.0)),
            (Reduction::Mean, start) => in_full_precision(x, |x| self.average(x, start, 0.0)),
            (Reduction::Sum, Some(start)) => Ok(zip(fused(Reduce::Sum, x)?, start, |a, b| a + b)),
            (_, Some(start)) => self.with_start()?.reduce(how, DynTensor::cat(vec![start, x]), None),
        }
    }

    /// [`Self::reduce`] with `Min` or `Max`, and the element that each result came from, if any.
    pub fn extreme(
        &self,
        how: Reduction,
        x: DynTensor,
        start: Option<DynTensor>,
    ) -> Result<(DynTensor, Vec<Option<u32>>)> {
        x.check_constant(&x.shape_with_rows(self.count()), 0.0)?;
        if !x.dtype().is_float() {
            return integers::reduce(&self.topology, how, x, start);
        }
        if x.elements() == 0 {
            let out = self.reduce(how, x, start)?;
            return Ok((out.clone(), vec![None; out.elements()]));
        }
        if let Some(start) = start {
            let (out, winners) = self.with_start()?.extreme(how, DynTensor::cat(vec![start, x]), None)?;
            return Ok((out, winners.into_iter().map(|winner| winner?.checked_sub(self.count() as u32)).collect()));
        }
        let (width, reduce) = (x.width(), if how == Reduction::Min { Reduce::Min } else { Reduce::Max });
        let (out, winners) = ops::extreme_edges(&self.topology, reduce, x)?;
        let of_group = winners.chunks(width).enumerate().flat_map(|(group, winners)| {
            let has_elements = !self.topology.edges_at(Endpoint::Dst, group).is_empty();
            winners.iter().map(move |&winner| has_elements.then_some(winner))
        });
        Ok((out, of_group.collect()))
    }

    /// Each element's copy of its group's row.
    pub fn spread(&self, rows: DynTensor) -> Result<DynTensor> {
        match rows.dtype().is_float() {
            true => ops::gather(&self.topology, Endpoint::Dst, rows),
            false => ops::rows::gather(rows, &self.topology.end_selection(Endpoint::Dst)),
        }
    }

    pub fn softmax(&self, x: DynTensor) -> Result<DynTensor> {
        ops::edge_softmax(&self.topology, Endpoint::Dst, x)
    }

    pub fn log_softmax(&self, x: DynTensor) -> Result<DynTensor> {
        let x = ops::check_float("log_softmax", x)?;
        if x.elements() == 0 { Ok(x) } else { in_full_precision(x, |x| self.log_shares(x)) }
    }
}
