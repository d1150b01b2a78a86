//! The ways in which relational layers group typed edges. Each is worked out once.

use embergraph_error::Result;
use embergraph_graph_core::{TypeIndex, TypedEdges};
use embergraph_kernels::{BlockTerms, Edges, RawIndex, Selection, Topology};

/// The most rows that share a block. The last block of a type is padded.
const TALLEST_BLOCK: usize = 48;

/// A row for each pair of a type and a destination that has edges, in blocks of one type each.
#[derive(Debug)]
pub(crate) struct Slots {
    /// The edges, each pointing to its slot.
    pub incoming: Topology,
    /// Each block, its type, and the block again.
    pub blocks: BlockTerms,
    pub height: usize,
    /// From each slot that is no padding to its destination.
    pub outgoing: Topology,
}

impl Slots {
    pub fn of(edges: &TypedEdges) -> Result<&Self> {
        edges.derived(|| Self::group(edges)).as_ref().map_err(Clone::clone)
    }

    fn group(edges: &TypedEdges) -> Result<Self> {
        let topology = edges.topology()?;
        let keys = edges.types().iter().zip(topology.dst());
        let mut sorted: Vec<(u32, u32, u32)> = keys.zip(0..).map(|((&kind, &dst), edge)| (kind, dst, edge)).collect();
        sorted.sort_unstable();
        let groups = || sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        // Padding then adds at most a quarter.
        let height = (groups().count() / edges.num_types().max(1) / 4).clamp(1, TALLEST_BLOCK);

        let (mut slot_of, mut block_types) = (vec![0; sorted.len()], Vec::new());
        let (mut slots, mut destinations, mut next) = (Vec::new(), Vec::new(), 0);
        for group in groups() {
            let (kind, dst, _) = group[0];
            if block_types.last() != Some(&kind) || next == block_types.len() * height {
                next = block_types.len() * height;
                block_types.push(kind);
            }
            group.iter().for_each(|&(.., edge)| slot_of[edge as usize] = next);
            slots.push(next);
            destinations.push(dst);
            next += 1;
        }
        let (count, blocks) = (block_types.len(), Vec::from_iter(0..block_types.len() as u32));
        Ok(Self {
            incoming: Topology::new(topology.num_src(), count * height, topology.src(), slot_of)?,
            blocks: BlockTerms::new([blocks.clone(), block_types, blocks], [count, edges.num_types(), count])?,
            height,
            outgoing: Topology::new(count * height, topology.num_dst(), slots, destinations)?,
        })
    }
}

/// `count` parts, each with the edges of equally many types, which it numbers from 0.
fn split(edges: &TypedEdges, count: usize) -> Result<Vec<TypedEdges>> {
    let (topology, types, mut parts) = (edges.topology()?, edges.num_types() / count.max(1), vec![Vec::new(); count]);
    edges.types().iter().zip(0u32..).for_each(|(&kind, edge)| parts[kind as usize / types].push(edge));
    let part = |ids: Vec<u32>| {
        let own = topology.select_edges(&Selection::new("edge", &ids, topology.num_edges())?);
        TypedEdges::new(&own, ids.iter().map(|&edge| edges.types()[edge as usize] as usize % types), types)
    };
    parts.into_iter().map(part).collect()
}

/// The edges of each type.
pub(crate) fn by_type(edges: &TypedEdges) -> Result<&[TypedEdges]> {
    struct ByType(Result<Vec<TypedEdges>>);
    edges.derived(|| ByType(split(edges, edges.num_types()))).0.as_deref().map_err(Clone::clone)
}

/// The edges of the first half of the types, whose number is even, and those of the second.
pub(crate) fn in_halves(edges: &TypedEdges) -> Result<&[TypedEdges]> {
    struct Halves(Result<Vec<TypedEdges>>);
    edges.derived(|| Halves(split(edges, 2))).0.as_deref().map_err(Clone::clone)
}
