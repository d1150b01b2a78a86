//! Expressions on the rows of tensors, each by itself, in one fused pass. The rows pose as edges.

use std::sync::{Mutex, PoisonError};

use burn::tensor::{DType, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Topology, checked_count};
use embergraph_message::message::{Expr, edge};

/// The rows that share a destination, over which a parameter's gradient is summed in registers.
const GROUP: usize = 32;
/// Enough for the blocks of one batch.
const KEPT: usize = 4;

/// Edges that stand for `count` rows.
pub(crate) fn as_edges(count: usize) -> Result<Topology> {
    static RECENT: Mutex<Vec<Topology>> = Mutex::new(Vec::new());
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    let known = recent().extract_if(.., |edges| edges.num_edges() == count).next();
    let groups = (0..checked_count("rows", count)?).map(|row| (row / GROUP) as u32);
    let edges = known.map_or_else(|| Topology::of_groups(groups.collect(), count.div_ceil(GROUP)), Ok)?;
    let mut recent = recent();
    recent.insert(0, edges.clone());
    recent.truncate(KEPT);
    Ok(edges)
}

/// The value of `row` for each of `count` rows, which it reads with `edge`.
pub(crate) fn per_row(count: usize, row: Expr) -> Result<Tensor<2>> {
    row.flatten().per_edge(&as_edges(count)?).map_err(without_part)
}

/// The cause itself, for the errors that a layer's caller matches on. The part of a formula means nothing to them.
pub(crate) fn without_part(error: Error) -> Error {
    use Error::*;
    match error {
        InField { cause, .. } if matches!(*cause, Shape { .. } | MixedDtypes { .. } | MixedDevices { .. }) => *cause,
        other => other,
    }
}

/// `share * first + (1 - share) * second`
pub(crate) fn blend(share: Expr, first: Expr, second: Expr) -> Expr {
    share * (first - &second) + second
}

/// 1 where `x` is above 0, and else 0.
pub(crate) fn is_positive(x: &Expr) -> Expr {
    x.relu().sign()
}

/// The length of the last axis. The bound is put on the square, so that a row of zeros has a gradient that is finite in
/// `dtype`.
pub(crate) fn length(x: &Expr, dtype: DType) -> Expr {
    x.dot(x).clamp(if dtype == DType::F16 { 1e-7 } else { 1e-24 }, f64::INFINITY).sqrt()
}

/// The sum of at least one tensor, each times its column of `weights`.
pub(crate) fn weighted_sum(parts: &[Tensor<2>], weights: &Expr) -> Result<Tensor<2>> {
    let terms = parts.iter().enumerate().map(|(at, part)| edge(part) * weights.slice(at..at + 1));
    per_row(parts[0].dims()[0], terms.reduce(|sum, term| sum + term).expect("there is a part"))
}
