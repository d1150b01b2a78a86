use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use burn::tensor::{DType, Device, TensorData};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Adjacency, Buckets, Id, Ids, Sampled, Selection, cache::Cache, checked_count, checked_ids};
use crate::{DynTensor, Error, Result, kind::Endpoint};

/// The edges of one relation, without features. An edge's id is its position in the list.
///
/// It builds its CSR, CSC, degree buckets, normalisation and GPU copies on first use and keeps
/// them. A clone shares all of it. Each count is at most `u32::MAX`.
///
/// # Errors
/// [`IdOutOfRange`](crate::Error::IdOutOfRange) for an end that is no node, [`Lengths`](crate::Error::Lengths)
/// unless there are as many sources as destinations, and [`TooMany`](crate::Error::TooMany) past a count's limit.
#[derive(Clone)]
pub struct Topology(Arc<Inner>);

struct Inner {
    /// Source, then destination, as in the two arrays below.
    ends: [Arc<Ids>; 2],
    counts: [usize; 2],
    /// Shared with the reversed topology, so that an index built for either serves both.
    adjacency: [Arc<OnceLock<Arc<Adjacency>>>; 2],
    buckets: OnceLock<Buckets>,
    selections: [OnceLock<Selection>; 2],
    folded: OnceLock<Topology>,
    looped: OnceLock<Topology>,
    looped_origin: OnceLock<Selection>,
    scales: Cache<(DegreeScale, Endpoint, Device, DType), Result<DynTensor>>,
    sampled: Option<Sampled>,
}

/// A function of a node's number of edges at one end; 0 where it has none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DegreeScale {
    /// 1.
    One,
    /// One over the degree.
    Inverse,
    /// One over the degree's square root.
    InverseRoot,
}

impl DegreeScale {
    /// Its value for `degree`.
    pub fn of(self, degree: f64) -> f64 {
        match self {
            _ if degree <= 0.0 => 0.0,
            Self::One => 1.0,
            Self::Inverse => degree.recip(),
            Self::InverseRoot => degree.sqrt().recip(),
        }
    }
}

/// Anything that stands for the edges of one relation: a topology, a relation, or a graph that
/// has only one.
pub trait Edges {
    /// Its edges.
    fn topology(&self) -> Result<&Topology>;
}

impl Edges for Topology {
    fn topology(&self) -> Result<&Topology> {
        Ok(self)
    }
}

/// `OnceLock::get_or_init` would deadlock when rayon hands the same request to the waiting thread.
pub fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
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
        Self::sharing(ends, counts, Default::default(), None)
    }

    fn sharing(
        ends: [Arc<Ids>; 2],
        counts: [usize; 2],
        adjacency: [Arc<OnceLock<Arc<Adjacency>>>; 2],
        sampled: Option<Sampled>,
    ) -> Self {
        Self(Arc::new(Inner {
            ends,
            counts,
            adjacency,
            buckets: OnceLock::new(),
            selections: Default::default(),
            folded: OnceLock::new(),
            looped: OnceLock::new(),
            looped_origin: OnceLock::new(),
            scales: Cache::default(),
            sampled,
        }))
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
        Self::sharing([dst, src], [self.num_dst(), self.num_src()], [incoming, outgoing], None)
    }
}

#[doc(hidden)]
impl Topology {
    pub fn src(&self) -> &[u32] {
        &self.0.ends[0]
    }

    pub fn dst(&self) -> &[u32] {
        &self.0.ends[1]
    }

    pub fn ends(&self, end: Endpoint) -> &[u32] {
        &self.0.ends[end as usize]
    }

    pub fn count(&self, end: Endpoint) -> usize {
        self.0.counts[end as usize]
    }

    /// The ids, in ascending order, of the edges whose `end` is `node`.
    pub fn edges_at(&self, end: Endpoint, node: usize) -> &[u32] {
        let rows = self.adjacency(end);
        &rows.edge_ids()[rows.span(node)]
    }

    /// The other ends of [`Self::edges_at`].
    pub fn neighbors_at(&self, end: Endpoint, node: usize) -> &[u32] {
        let rows = self.adjacency(end);
        &rows.neighbors()[rows.span(node)]
    }

    /// The chosen edges, between the same nodes.
    pub fn select_edges(&self, edges: &Selection) -> Self {
        let pick = |ends: &Arc<Ids>| Ids::shared(edges.ids().iter().map(|&edge| ends[edge as usize]).collect());
        Self::of_valid(self.0.ends.each_ref().map(pick), self.0.counts)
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

    /// [`Self::ends`], ready for gathering.
    pub fn end_selection(&self, end: Endpoint) -> &Selection {
        cached(&self.0.selections[end as usize], || Selection::of_valid(self.shared_ends(end), self.count(end)))
    }

    /// Each edge as a loop at its destination, so that an SpMM reads the destination's row.
    pub fn folded_to_destinations(&self) -> &Self {
        cached(&self.0.folded, || {
            Self::of_valid([Endpoint::Dst; 2].map(|end| self.shared_ends(end)), [self.num_dst(); 2])
        })
    }

    /// The same edges as a sample. Unless they are apart, there are no more destinations than sources.
    pub fn marked(&self, sampled: Sampled) -> Self {
        assert!(sampled.destinations == super::Destinations::Apart || self.num_dst() <= self.num_src());
        Self::sharing(self.0.ends.clone(), self.0.counts, self.0.adjacency.clone(), Some(sampled))
    }

    pub fn sampled(&self) -> Option<&Sampled> {
        self.0.sampled.as_ref()
    }

    pub fn buckets(&self) -> &Buckets {
        cached(&self.0.buckets, || Buckets::of(self))
    }

    pub fn check_square(&self, op: &'static str) -> Result<usize> {
        match self.0.counts {
            [num_src, num_dst] if num_src != num_dst => Err(Error::Bipartite { op, num_src, num_dst }),
            [nodes, _] => Ok(nodes),
        }
    }

    /// The edges that are no loops, then one loop for each node, or in a block for each destination.
    pub fn with_one_loop_each(&self) -> Result<&Self> {
        let nodes = if self.is_block() { self.num_dst() } else { self.check_square("self-loops")? };
        checked_count("edges", self.num_edges() + nodes)?;
        Ok(cached(&self.0.looped, || {
            let ends = self.0.ends.each_ref().map(|ends| {
                let mut looped = crate::cpu::with_capacity(ends.len() + nodes);
                looped.extend(self.non_loops().map(|edge| ends[edge as usize]).chain(0..nodes as u32));
                Ids::shared(looped)
            });
            Self::sharing(ends, self.0.counts, Default::default(), self.0.sampled.clone())
        }))
    }

    /// For each edge of [`Self::with_one_loop_each`] the edge here that it stands for: a node's last
    /// loop, or `num_edges` for a new one.
    pub fn one_loop_origins(&self) -> &Selection {
        cached(&self.0.looped_origin, || {
            let mut loops = vec![self.num_edges() as u32; self.num_dst()];
            for (edge, (_, node)) in self.edges().enumerate().filter(|(_, (src, dst))| src == dst) {
                loops[node] = edge as u32;
            }
            Selection::of_valid(Ids::shared(self.non_loops().chain(loops).collect()), self.num_edges() + 1)
        })
    }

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
            Arc::new(Adjacency::group(self.ends(end), self.count(end), Some(self.shared_ends(end.opposite()))))
        })
    }

    /// A `[nodes at end, 1]` constant for use with `like`, in the dtype that its sums are kept in.
    pub fn degree_scale(&self, (scale, end): (DegreeScale, Endpoint), like: &DynTensor) -> Result<DynTensor> {
        let (device, dtype) = (like.device().without_autodiff(), like.accumulator());
        self.0.scales.get_or_make((scale, end, device.clone(), dtype), || {
            let of_degree = |bounds: &[usize]| scale.of((bounds[1] - bounds[0]) as f64);
            let values: Vec<f64> = self.adjacency(end).offsets().windows(2).map(of_degree).collect();
            DynTensor::from_data(TensorData::new(values, [self.count(end), 1]).convert_dtype(dtype), &device)
        })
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
            return Err(de::Error::custom(Error::setting("the topology's format version", stored.version, "1")));
        }
        Self::new(stored.num_src, stored.num_dst, stored.src, stored.dst).map_err(de::Error::custom)
    }
}
