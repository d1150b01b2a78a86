use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Features};

use super::{check, program::walked};
use crate::{Binary, Edges, Endpoint, Reduce, Spread, Target, Topology, backend, diff, kernel::Lookup};

/// Reduces the rows of each destination's sources. O(edges × width).
///
/// From `[sources, ..]` to `[destinations, ..]`. A destination without edges gets 0.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let x = Tensor::<2>::from_data([[1.0], [2.0], [4.0]], &device);
/// assert_eq!(Vec::from_iter(ops::aggregate(&g, Reduce::Mean, x)?.into_data().iter::<f32>()), [0.0, 0.0, 1.5]);
/// # Ok::<_, embergraph::Error>(())
/// ```
pub fn aggregate<G: Edges, T: Features>(graph: &G, reduce: Reduce, src: T) -> Result<T> {
    let topology = graph.topology()?;
    let src = check::operand("aggregate", topology, Target::Src, src)?;
    T::from_dyn(match reduce.is_a_moment() {
        true => walked(topology, reduce, (Target::Src, src), None),
        false => diff::spmm::aggregate(topology, reduce, Lookup::Neighbor, src),
    }?)
}

/// Reduces the rows of each destination's incoming edges. O(edges × width).
///
/// From `[edges, ..]` to `[destinations, ..]`.
pub fn aggregate_edges<G: Edges, T: Features>(graph: &G, reduce: Reduce, edges: T) -> Result<T> {
    let topology = graph.topology()?;
    let edges = check::operand("aggregate_edges", topology, Target::Edge, edges)?;
    T::from_dyn(match reduce.is_a_moment() {
        true => walked(topology, reduce, (Target::Edge, edges), None),
        false => diff::spmm::aggregate(topology, reduce, Lookup::Edge, edges),
    }?)
}

/// Sums `x[u] / sqrt(d[u] * d[v])` over the edges `u -> v` at each `v`, where `d` is the in-degree.
/// A source of in-degree 0 sends nothing.
///
/// From `[nodes, ..]` to the same shape.
pub fn aggregate_normalized<G: Edges, T: Features>(graph: &G, x: T) -> Result<T> {
    const OP: &str = "aggregate_normalized";
    let topology = graph.topology()?;
    topology.check_square(OP)?;
    let x = check::operand(OP, topology, Target::Src, x)?;
    T::from_dyn(diff::spmm::spread(&Spread::normalized(topology), x, None)?)
}

/// Reduces `src[u] op edges[e]` over the edges `e` from `u` into each destination, without storing
/// the messages. O(edges × width).
///
/// The result has the type of `src`, so pass a [`DynTensor`] where broadcasting raises the rank.
///
/// From `[sources, ..]` and `[edges, ..]` to `[destinations, ..]`.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let x = Tensor::<2>::from_data([[1.0], [2.0], [4.0]], &device);
/// let weights = Tensor::<1>::from_data([10.0, 100.0], &device);
/// assert_eq!(Vec::from_iter(ops::spmm(&g, Binary::Mul, Reduce::Sum, x, weights)?.into_data().iter::<f32>()), [0.0, 0.0, 210.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
pub fn spmm<G: Edges, T: Features>(
    graph: &G,
    op: Binary,
    reduce: Reduce,
    src: T,
    edges: impl Into<DynTensor>,
) -> Result<T> {
    let topology = graph.topology()?;
    let src = check::operand("spmm", topology, Target::Src, src)?;
    let edges = check::operand("spmm", topology, Target::Edge, edges)?;
    let out = if op == Binary::Dot {
        aggregate_edges(topology, reduce, sddmm(topology, op, (Target::Src, src), (Target::Edge, edges))?)
    } else {
        let row = check::common_shape("spmm", op, &src, &edges)?;
        let (values, weights) = (check::widened(src, &row)?, check::narrow(edges, &row)?);
        match reduce {
            Reduce::Sum | Reduce::Mean => diff::spmm::weighted(topology, op, reduce, values, weights),
            _ => walked(topology, reduce, (Target::Src, values), Some((op, weights))),
        }
    };
    T::from_dyn(out?)
}

/// `lhs op rhs` on each edge, each operand read at the edge's source, at its destination or at the
/// edge itself. O(edges × width).
///
/// The result has the type of `lhs`, so pass a [`DynTensor`] where broadcasting raises the rank.
///
/// The result is `[edges, ..]`.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let x = Tensor::<2>::from_data([[1.0], [2.0], [4.0]], &device);
/// let differences = ops::sddmm(&g, Binary::Sub, (Target::Dst, x.clone()), (Target::Src, x))?;
/// assert_eq!(Vec::from_iter(differences.into_data().iter::<f32>()), [3.0, 2.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
pub fn sddmm<G: Edges, T: Features>(
    graph: &G,
    op: Binary,
    lhs: (Target, T),
    rhs: (Target, impl Into<DynTensor>),
) -> Result<T> {
    let topology = graph.topology()?;
    let left = check::operand("sddmm", topology, lhs.0, lhs.1)?;
    let right = check::operand("sddmm", topology, rhs.0, rhs.1)?;
    let row = check::common_shape("sddmm", op, &left, &right)?;
    let (left, right) = (check::widened(left, &row)?, check::widened(right, &row)?);
    T::from_dyn(diff::sddmm::sddmm(topology, op, (lhs.0, left), (rhs.0, right))?)
}

/// For each edge, the row of `nodes` at its `end`. O(edges × width).
///
/// From `[nodes, ..]` to `[edges, ..]`.
pub fn gather<G: Edges, T: Features>(graph: &G, end: Endpoint, nodes: T) -> Result<T> {
    let topology = graph.topology()?;
    let nodes = check::operand("gather", topology, end.into(), nodes)?;
    T::from_dyn(diff::sddmm::gather_end(topology, end, nodes)?)
}

/// [`aggregate_edges`] with max or min, and on the host the edge that each element came from. What a
/// destination without edges has there is unspecified.
pub fn extreme_edges(topology: &Topology, reduce: Reduce, edges: DynTensor) -> Result<(DynTensor, Vec<u32>)> {
    let edges = check::operand("extreme_edges", topology, Target::Edge, edges)?;
    let (out, winners) = diff::spmm::aggregate_with_winners(topology, reduce, Lookup::Edge, edges)?;
    let winners = winners.ok_or_else(|| Error::setting("the reducer", format!("{reduce:?}"), "Max or Min"))?;
    Ok((out, backend::winning_edges(topology.adjacency(Endpoint::Dst), winners)))
}

/// The product of two matrices with one value for each entry, whose patterns are in row-major order
/// without repeats. So is the result's.
pub fn spspmm(lhs: (&Topology, DynTensor), rhs: (&Topology, DynTensor)) -> Result<(Topology, DynTensor)> {
    const OP: &str = "spspmm";
    let found = [rhs.0.num_dst(), rhs.0.num_src()];
    if lhs.0.num_src() != found[0] {
        return Err(Error::shape(OP, "the right matrix", &[lhs.0.num_src(), found[1]], &found));
    }
    for (pattern, values) in [&lhs, &rhs] {
        check::shape(OP, "the tensor of values", &check::float(OP, values.clone())?, &[pattern.num_edges()])?;
    }
    lhs.1.check_compatible(OP, &rhs.1)?;
    diff::sparse_product::product([lhs.0.clone(), rhs.0.clone()], [lhs.1, rhs.1])
}
