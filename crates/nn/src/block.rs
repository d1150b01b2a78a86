//! What layers do on sampled edges to give what they would on the whole graph.

use burn::tensor::Tensor;
use embergraph_kernels::{
    DegreeScale, Endpoint, Error, Result, Topology,
    internal::{Degree, Destinations, Loops, Sampled},
    ops,
};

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
    given: &Topology,
    hops: usize,
    run: impl FnOnce(&Topology) -> Result<Tensor<2>>,
) -> Result<Tensor<2>> {
    match given.sampled().map(|sampled| sampled.destinations) {
        Some(Destinations::First) if hops > 1 => {
            let expected = "given the first of a block for each hop, through Block::squared";
            Err(Error::setting(layer, format!("given one block for {hops} hops"), expected))
        }
        Some(Destinations::First) => first_rows(run(&given.squared())?, given.num_dst()),
        _ => run(given),
    }
}

/// A factor for each edge of `given`, or with [`Loops::One`] of its `with_one_loop_each`, by the degrees in
/// the whole graph. A sampled edge also stands for those that were left out, so that sums keep their mean.
pub(crate) fn factors(given: &Topology, sampled: &Sampled, scales: [(DegreeScale, Degree); 2]) -> Result<Vec<f32>> {
    let at = |end: Endpoint| -> Result<Vec<f32>> {
        let (scale, degree) = scales[end as usize];
        Ok((sampled.degrees)(degree, end)?.into_iter().map(|degree| scale.of(degree.into()) as f32).collect())
    };
    let (of_src, of_dst, shares, loops) = (at(Endpoint::Src)?, at(Endpoint::Dst)?, given.shares()?, scales[0].1.loops);
    let factor = |(src, dst): (usize, usize)| {
        let share = match (src == dst, loops) {
            (true, Loops::One) => 1.0,
            (true, Loops::None) => 0.0,
            _ => shares[dst],
        };
        share * of_src[src] * of_dst[dst]
    };
    Ok(if loops == Loops::One { given.with_one_loop_each()? } else { given }.edges().map(factor).collect())
}
