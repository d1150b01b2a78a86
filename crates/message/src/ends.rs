use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology};

/// Each edge's node at `end`, with the grouping that its gradient needs kept for the next call.
pub(crate) fn ends(topology: &Topology, end: Endpoint) -> &Selection {
    struct Ends([Selection; 2]);
    &topology.derived(|| Ends([Endpoint::Src, Endpoint::Dst].map(|end| topology.end_selection(end)))).0[end as usize]
}
