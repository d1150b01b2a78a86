//! What layers do on sampled edges to give what they would on the whole graph.

use burn::tensor::{Tensor, TensorData};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{BlockEdges, Sampling};
use embergraph_kernels::{Degree, DegreeScale, Destinations, Endpoint, Loops, Reduce, ops};

use crate::{hop::Hop, math::map};

/// The first `count` rows, which in a block are the destinations'.
pub(crate) fn first_rows(x: Tensor<2>, count: usize) -> Result<Tensor<2>> {
    match x.dims()[0].checked_sub(count) {
        Some(rest @ 1..) => ops::rows::split(x.into(), &[count, rest])?.swap_remove(0).typed(),
        _ => Ok(x),
    }
}

/// Runs a layer that needs one set of nodes, and sends rows along `hops` edges in turn.
pub(crate) fn over_hops(
    layer: &'static str,
    given: &Hop,
    hops: usize,
    run: impl FnOnce(&Hop) -> Result<Tensor<2>>,
) -> Result<Tensor<2>> {
    let is_one_hop = given.origin.as_ref().is_some_and(|origin| origin.destinations == Destinations::First);
    match BlockEdges::of(given)?.filter(|_| is_one_hop) {
        Some(_) if hops > 1 => {
            let needed = "the first of a block for each hop, through Block::squared";
            Err(Error::layer_input(layer, format!("one block for {hops} hops"), needed))
        }
        Some(block) => first_rows(run(&Hop::of(&block.squared())?)?, given.num_dst()),
        None => run(given),
    }
}

/// Scales `reduced`, which has a row for each destination, so that a sum over sampled edges is on
/// average the sum over all.
pub(crate) fn standing_for_all(hop: &Hop, reduce: Reduce, reduced: Tensor<2>) -> Result<Tensor<2>> {
    let Some(block) = BlockEdges::of(hop)?.filter(|_| reduce == Reduce::Sum) else { return Ok(reduced) };
    let shares = TensorData::new(block.drawn_shares()?, [hop.num_dst(), 1]);
    Ok(map(reduced, |sums| Tensor::from_data(shares, (&sums.device(), sums.dtype())) * sums))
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
