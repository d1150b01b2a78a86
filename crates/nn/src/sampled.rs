//! What layers do on sampled edges to give what they would on the whole graph.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{BlockEdges, Sampling};
use embergraph_kernels::{Degree, DegreeScale, Destinations, Endpoint, Loops, RawIndex, Reduce, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{hop::Hop, math::map};

/// The first `count` rows, which in a block are the destinations'.
pub(crate) fn first_rows(x: Tensor<2>, count: usize) -> Result<Tensor<2>> {
    match x.dims()[0].checked_sub(count) {
        Some(rest @ 1..) => ops::rows::split(x.into(), &[count, rest])?.swap_remove(0).typed(),
        _ => Ok(x),
    }
}

/// What a layer of `hops` steps between one set of nodes runs on, if that is not `given` itself.
pub(crate) fn squared(layer: &'static str, given: &Hop, hops: usize) -> Result<Option<Hop>> {
    let is_one_hop = given.origin.as_ref().is_some_and(|origin| origin.destinations == Destinations::First);
    match BlockEdges::of(given)?.filter(|_| is_one_hop) {
        Some(_) if hops > 1 => {
            let needed = "the first of a block for each hop, through Block::squared";
            Err(Error::layer_input(layer, format!("one block for {hops} hops"), needed))
        }
        block => block.map(|block| Hop::of(&block.squared())).transpose(),
    }
}

fn column(values: Vec<f32>, like: &Tensor<2>) -> Result<Tensor<2>> {
    DynTensor::from(like.clone()).values_like(&[values.len(), 1], values)?.typed()
}

/// `[destinations, 1]`: the in-degrees in the whole graph. `like` gives the device and dtype.
pub(crate) fn in_degrees(hop: &Hop, like: &Tensor<2>) -> Result<Tensor<2>> {
    let own = || Ok(hop.degrees(Endpoint::Dst).map(|degree| degree as f32).collect());
    column(BlockEdges::of(hop)?.map_or_else(own, |block| block.whole_degrees(Degree::INCOMING, Endpoint::Dst))?, like)
}

/// On a block, `[destinations, 1]`: how many edges of the whole graph each sampled one stands for.
pub(crate) fn shares(hop: &Hop, like: &Tensor<2>) -> Result<Option<Tensor<2>>> {
    BlockEdges::of(hop)?.map(|block| column(block.drawn_shares()?, like)).transpose()
}

/// Scales `reduced`, which has a row for each destination, so that a sum over sampled edges is on
/// average the sum over all.
pub(crate) fn standing_for_all(hop: &Hop, reduce: Reduce, reduced: Tensor<2>) -> Result<Tensor<2>> {
    let shares = if reduce == Reduce::Sum { shares(hop, &reduced)? } else { None };
    Ok(shares.into_iter().fold(reduced, |sums, shares| map(sums, |sums| shares * sums)))
}

/// A factor for each edge of `block`, or with [`Loops::One`] of its `with_one_loop_each`, by the degrees in
/// the whole graph. A sampled edge also stands for those that were left out, so that sums keep their mean.
/// A degree counts as at least `least`.
pub(crate) fn factors(block: &BlockEdges, scales: [(DegreeScale, Degree); 2], least: f32) -> Result<Vec<f32>> {
    let at = |end: Endpoint| -> Result<Vec<f32>> {
        let (scale, degree) = scales[end as usize];
        Ok(block
            .whole_degrees(degree, end)?
            .into_iter()
            .map(|degree| scale.of(degree.max(least).into()) as f32)
            .collect())
    };
    let (of_src, of_dst, shares, loops) = (at(Endpoint::Src)?, at(Endpoint::Dst)?, block.shares()?, scales[0].1.loops);
    let factor = |(src, dst): (usize, usize)| {
        let share = match (src == dst, loops) {
            (true, Loops::One) => 1.0,
            (true, Loops::None) => 0.0,
            _ => shares[dst],
        };
        share * of_src[src] * of_dst[dst]
    };
    let given = Hop::of(block)?;
    Ok(if loops == Loops::One { given.with_one_loop_each()? } else { given }.edges().map(factor).collect())
}
