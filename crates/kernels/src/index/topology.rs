use std::{
    fmt,
    sync::{Arc, OnceLock, Weak},
};

use easy_ext::ext;
use embergraph_error::{Error, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Adjacency, Derived, Id, Ids, Locality, Selection, checked_count, checked_ids, derived::Value};
use crate::{cached, kind::Endpoint};

/// The edges of one relation, without features. An edge's id is its position in the list.
///
/// It builds its CSR, CSC and GPU copies on first use and keeps them, with whatever layers and message
/// passing work out from the edges alone. A clone shares all of it. Each count is at most `u32::MAX`.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for an end that is no node, [`Lengths`](embergraph_error::Error::Lengths)
/// unless there are as many sources as destinations, and [`TooMany`](embergraph_error::Error::TooMany) past a count's limit.
#[derive(Clone)]
pub struct Topology(Arc<Inner>);

struct Inner {
    /// Source, then destination, as in the two arrays below.
    ends: [Arc<Ids>; 2],
    counts: [usize; 2],
    /// Shared with the reversed topology, so that an index built for either serves both.
    adjacency: [Arc<OnceLock<Arc<Adjacency>>>; 2],
    locality: Arc<Locality>,
    /// Whether the locality is that of a topology with more edges.
    is_partial: bool,
    derived: Derived,
}

impl Topology {
    /// The edges `src[i] -> dst[i]` between `num_src` sources and `num_dst` destinations.
    pub fn new(
        num_src: usize,
        num_dst: usize,
        src: impl IntoIterator<Item: Id>,
        dst: impl IntoIterator<Item: Id>,
    ) -> Result<Self> {
        let counts = [checked_count("nodes", num_src)?, checked_count("nodes", num_dst)?];
        let src = checked_ids("source node", src, num_src)?;
        let dst = checked_ids("destination node", dst, num_dst)?;
        Self::of_ends([src, dst].map(Ids::shared), counts)
    }

    /// From ids that are below their counts.
    pub(super) fn of_ends([src, dst]: [Arc<Ids>; 2], counts: [usize; 2]) -> Result<Self> {
        if src.len() != dst.len() {
            let (left, right) = (src.len(), dst.len());
            return Err(Error::Lengths { left_what: "sources", left, right_what: "destinations", right });
        }
        checked_count("edges", src.len())?;
        Ok(Self::of_valid([src, dst], counts))
    }

    pub(super) fn of_valid(ends: [Arc<Ids>; 2], counts: [usize; 2]) -> Self {
        let (adjacency, locality, derived) = Default::default();
        Self(Arc::new(Inner { ends, counts, adjacency, locality, is_partial: false, derived }))
    }

    /// Other arrays for the same nodes, which are visited in the same order.
    fn beside(&self, ends: [Arc<Ids>; 2], counts: [usize; 2]) -> Inner {
        let (locality, (adjacency, derived)) = (self.0.locality.clone(), Default::default());
        Inner { ends, counts, adjacency, locality, is_partial: self.0.is_partial, derived }
    }

    /// The edges whose destination is `chosen`.
    pub(super) fn edges_into(&self, chosen: &[bool]) -> Self {
        let pick = |ends: &Arc<Ids>| {
            Ids::shared(
                ends.iter().zip(self.dst()).filter(|&(_, &dst)| chosen[dst as usize]).map(|(&end, _)| end).collect(),
            )
        };
        Self(Arc::new(Inner { is_partial: true, ..self.beside(self.0.ends.each_ref().map(pick), self.0.counts) }))
    }

    /// The same edges and groupings, without what other code keeps with them.
    #[cfg(feature = "gpu")]
    pub(crate) fn bare(&self) -> Self {
        Self(Arc::new(Inner { adjacency: self.0.adjacency.clone(), ..self.beside(self.0.ends.clone(), self.0.counts) }))
    }

    /// The number of source nodes.
    pub fn num_src(&self) -> usize {
        self.0.counts[0]
    }

    /// The number of destination nodes.
    pub fn num_dst(&self) -> usize {
        self.0.counts[1]
    }

    /// The number of edges.
    pub fn num_edges(&self) -> usize {
        self.src().len()
    }

    /// Each edge's source and destination, in id order.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = (usize, usize)> + Clone + '_ {
        self.src().iter().zip(self.dst()).map(|(&src, &dst)| (src as usize, dst as usize))
    }

    /// Builds the CSR and the CSC now instead of on first use. O(nodes + edges).
    pub fn build_indices(&self) {
        self.adjacency(Endpoint::Src);
        self.adjacency(Endpoint::Dst);
    }

    /// The same edges pointing the other way. O(1): the arrays and indices are shared.
    pub fn reversed(&self) -> Self {
        let ([src, dst], [outgoing, incoming]) = (self.0.ends.clone(), self.0.adjacency.clone());
        Self(Arc::new(Inner {
            adjacency: [incoming, outgoing],
            ..self.beside([dst, src], [self.num_dst(), self.num_src()])
        }))
    }

    /// Each edge's source.
    pub fn src(&self) -> &[u32] {
        &self.0.ends[0]
    }

    /// Each edge's destination.
    pub fn dst(&self) -> &[u32] {
        &self.0.ends[1]
    }

    /// Each edge's node at `end`.
    pub fn ends(&self, end: Endpoint) -> &[u32] {
        &self.0.ends[end as usize]
    }

    /// The number of nodes at `end`.
    pub fn count(&self, end: Endpoint) -> usize {
        self.0.counts[end as usize]
    }

    /// Appends the edges of `more` and takes the larger node counts. Amortised O(edges of `more`)
    /// where no clone exists.
    pub fn append(&mut self, more: &Self) -> Result<()> {
        checked_count("edges", self.num_edges() + more.num_edges())?;
        let counts = [0, 1].map(|end| self.0.counts[end].max(more.0.counts[end]));
        let mut ends = std::mem::replace(self, more.clone()).0.ends.clone();
        if more.num_edges() > 0 {
            ends.iter_mut().zip(&more.0.ends).for_each(|(ends, more)| Ids::extend(ends, more));
        }
        *self = Self::of_valid(ends, counts);
        Ok(())
    }

    /// The number of nodes, or an [`Error::Bipartite`] that names `op` unless both ends have equally many.
    pub fn check_square(&self, op: &'static str) -> Result<usize> {
        match self.0.counts {
            [num_src, num_dst] if num_src != num_dst => Err(Error::Bipartite { op, num_src, num_dst }),
            [nodes, _] => Ok(nodes),
        }
    }

    /// The ids of the edges whose two ends differ.
    pub fn non_loops(&self) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(self.edges()).filter_map(|(edge, (src, dst))| (src != dst).then_some(edge))
    }

    pub(crate) fn shared_ends(&self, end: Endpoint) -> Arc<Ids> {
        self.0.ends[end as usize].clone()
    }

    pub(super) fn adjacency_cell(&self, end: Endpoint) -> &OnceLock<Arc<Adjacency>> {
        &self.0.adjacency[end as usize]
    }

    /// The edges grouped by `end`.
    pub(crate) fn adjacency(&self, end: Endpoint) -> &Arc<Adjacency> {
        cached(self.adjacency_cell(end), || {
            self.own(Adjacency::group(self.ends(end), self.count(end), Some(self.shared_ends(end.opposite()))))
        })
    }

    /// Gives a grouping of these edges the order of their nodes.
    pub(super) fn own(&self, rows: Adjacency) -> Arc<Adjacency> {
        rows.sharing(self.locality(), self.0.is_partial)
    }

    pub(super) fn locality(&self) -> Option<Arc<Locality>> {
        (self.num_src() == self.num_dst()).then(|| self.0.locality.clone())
    }
}

/// The edges grouped by destination.
#[derive(Debug)]
pub struct Incoming<Offsets, List> {
    /// Where each destination's edges start, and then the end.
    pub offsets: Offsets,
    /// The source of each.
    pub sources: List,
    /// Ascending within each destination.
    pub edge_ids: List,
}

/// For callers whose ids are in range; others panic. `embergraph` does not export it.
#[ext(RawIndex)]
pub impl Topology {
    /// The ids, in ascending order, of the edges whose `end` is `node`.
    fn edges_at(&self, end: Endpoint, node: usize) -> &[u32] {
        let rows = self.adjacency(end);
        &rows.edge_ids()[rows.span(node)]
    }

    /// The other ends of [`Self::edges_at`].
    fn neighbors_at(&self, end: Endpoint, node: usize) -> &[u32] {
        let rows = self.adjacency(end);
        &rows.neighbors()[rows.span(node)]
    }

    /// For each node at `end`, the number of its edges.
    fn degrees(&self, end: Endpoint) -> impl ExactSizeIterator<Item = usize> {
        self.adjacency(end).offsets().windows(2).map(|span| span[1] - span[0])
    }

    /// The chosen edges, between the same nodes.
    fn select_edges(&self, edges: &Selection) -> Self {
        let pick = |ends: &Arc<Ids>| Ids::shared(edges.ids().iter().map(|&edge| ends[edge as usize]).collect());
        Self::of_valid(self.0.ends.each_ref().map(pick), self.0.counts)
    }

    /// The edges grouped by destination.
    fn incoming(&self) -> Incoming<&[usize], &[u32]> {
        let rows = self.adjacency(Endpoint::Dst);
        Incoming { offsets: rows.offsets(), sources: rows.neighbors(), edge_ids: rows.edge_ids() }
    }

    /// [`Topology::ends`], ready for gathering. It shares the ids, and groups them anew for its gradient.
    fn end_selection(&self, end: Endpoint) -> Selection {
        Selection::of_valid(self.shared_ends(end), self.count(end))
    }

    /// The edges' sources and destinations from the given ends, with `counts` nodes, which are no fewer than there.
    fn rewired(&self, ends: [Endpoint; 2], counts: [usize; 2]) -> Self {
        assert!((0..2).all(|at| self.count(ends[at]) <= counts[at] && counts[at] <= u32::MAX as usize));
        Self::of_valid(ends.map(|end| self.shared_ends(end)), counts)
    }

    /// [`Topology::of_groups`] where the groups follow each other, and have these `lengths`.
    fn of_segments(lengths: impl Iterator<Item = usize>) -> Result<Topology> {
        Topology::of_rows(lengths, None)
    }

    /// What tells it and its clones from any other, without keeping them alive.
    fn identity(&self) -> Identity {
        Identity(Arc::downgrade(&self.0))
    }

    /// The value of that type which is kept with these edges. It must not hold them, or neither is ever freed.
    fn derived<T: Value>(&self, make: impl FnOnce() -> T) -> &T {
        self.0.derived.get_or_make(make)
    }
}

/// See [`RawIndex::identity`].
#[derive(Debug)]
pub struct Identity(Weak<Inner>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl PartialEq for Topology {
    fn eq(&self, other: &Self) -> bool {
        let same = |end| std::ptr::eq(self.ends(end), other.ends(end)) || self.ends(end) == other.ends(end);
        self.0.counts == other.0.counts && same(Endpoint::Src) && same(Endpoint::Dst)
    }
}

impl Eq for Topology {}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Topology({} edges from {} to {} nodes)", self.num_edges(), self.num_src(), self.num_dst())
    }
}

const STORED_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Topology")]
struct Stored<List> {
    version: u32,
    num_src: usize,
    num_dst: usize,
    src: List,
    dst: List,
}

impl Serialize for Topology {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let [num_src, num_dst] = self.0.counts;
        Stored { version: STORED_VERSION, num_src, num_dst, src: self.src(), dst: self.dst() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Topology {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let stored = Stored::<Vec<u32>>::deserialize(deserializer)?;
        if stored.version != STORED_VERSION {
            return Err(de::Error::custom(Error::Version {
                format: "topology",
                found: stored.version,
                newest: STORED_VERSION,
            }));
        }
        Self::new(stored.num_src, stored.num_dst, stored.src, stored.dst).map_err(de::Error::custom)
    }
}
