//! Edges with one self-loop for each node, and rows for those edges. They are worked out once for a topology.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{RawIndex, Reduce, Selection, Topology, checked_count, ops, with_capacity};
use embergraph_message::message::{Expr, edge};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::hop::Hop;

impl Hop {
    /// The loops that [`Self::with_one_loop_each`] has, if it can.
    pub fn count_loops(&self) -> Result<usize> {
        let nodes = if self.is_block() { self.num_dst() } else { self.check_square("self-loops")? };
        checked_count("edges", self.num_edges() + nodes).map(|_| nodes)
    }

    /// The edges that are no loops, then one loop for each node, or in a block for each destination.
    pub fn with_one_loop_each(&self) -> Result<Self> {
        struct Looped(Result<Topology>);
        let nodes = self.count_loops()?;
        let looped = || {
            let [src, dst] = [self.src(), self.dst()].map(|ends| {
                let mut looped = with_capacity(self.num_edges() + nodes);
                looped.extend(self.non_loops().map(|edge| ends[edge as usize]).chain(0..nodes as u32));
                looped
            });
            Topology::of_entries([self.num_dst(), self.num_src()], dst, src)
        };
        Ok(Self { topology: self.derived(|| Looped(looped())).0.clone()?, origin: self.origin.clone() })
    }
}

/// For each edge of [`Hop::with_one_loop_each`] the given one that it stands for: a node's last loop, or
/// `num_edges` for a new one.
fn given_edges(given: &Topology) -> Result<Selection> {
    struct GivenEdges(Result<Selection>);
    let found = || {
        let mut loops = vec![given.num_edges() as u32; given.num_dst()];
        for (edge, (_, node)) in given.edges().enumerate().filter(|(_, (src, dst))| src == dst) {
            loops[node] = edge as u32;
        }
        GivenEdges(Selection::new("edge", given.non_loops().chain(loops), given.num_edges() + 1))
    };
    given.derived(found).0.clone()
}

/// From rows for the edges of `given` to rows for those of its `with_one_loop_each`. An added loop has `fill`.
pub(crate) fn with_loop_rows(given: &Topology, rows: DynTensor, fill: f64) -> Result<DynTensor> {
    let added = rows.full_like(&rows.shape_with_rows(1), fill);
    ops::rows::gather(DynTensor::cat(vec![rows, added]), &given_edges(given)?)
}

/// The edges that are no loops, and their `rows`.
pub(crate) fn without_loops(given: &Topology, rows: Option<DynTensor>) -> Result<(Topology, Option<DynTensor>)> {
    /// Nothing, if those are all.
    struct Others(Result<Option<(Topology, Selection)>>);
    let found = || {
        let others = Selection::new("edge", given.non_loops(), given.num_edges())?;
        Ok((others.ids().len() < given.num_edges()).then(|| (given.select_edges(&others), others)))
    };
    match given.derived(|| Others(found())).0.clone()? {
        Some((edges, others)) => Ok((edges, rows.map(|rows| ops::rows::gather(rows, &others)).transpose()?)),
        None => Ok((given.clone(), rows)),
    }
}

/// What makes a softmax pass over the loops of `given`, if it has any: minus infinity for each, and else 0.
pub(crate) fn hiding_loops(given: &Topology, like: &Tensor<2>) -> Result<Option<Expr>> {
    struct HasLoops(bool);
    if !given.derived(|| HasLoops(given.edges().any(|(src, dst)| src == dst))).0 {
        return Ok(None);
    }
    let terms = given.edges().map(|(src, dst)| if src == dst { f32::NEG_INFINITY } else { 0.0 });
    Ok(Some(edge(DynTensor::from(like.clone()).values_like(&[given.num_edges()], terms.collect())?)))
}

/// The features of each destination's added loop: the mean of its other edges. `hidden` is from [`hiding_loops`].
pub(crate) fn loop_means(given: &Topology, features: &Tensor<2>, hidden: Option<&Expr>) -> Result<Tensor<2>> {
    match hidden {
        Some(hidden) => (hidden.softmax() * edge(features)).reduce(given, Reduce::Sum),
        None => edge(features).reduce(given, Reduce::Mean),
    }
}

/// From features for the edges of `given` to those of its `with_one_loop_each`, with [`loop_means`].
pub(crate) fn with_loop_means(given: &Topology, features: &Tensor<2>) -> Result<Tensor<2>> {
    let means = loop_means(given, features, hiding_loops(given, features)?.as_ref())?;
    let both = DynTensor::cat(vec![features.clone().into(), means.into()]);
    let loops = given.num_edges() as u32..checked_count("edges", both.rows())? as u32;
    let chosen = Selection::new("edge", given.non_loops().chain(loops), both.rows())?;
    ops::rows::gather(both, &chosen)?.typed()
}
