//! Edges of several types between one set of nodes.

use std::sync::{Arc, OnceLock};

use embergraph_kernels::{BlockTerms, Edges, Error, Id, Result, Selection, Topology, cached};

use crate::Graph;

/// The most rows that share a block. The last block of a type is padded.
const TALLEST_BLOCK: usize = 48;

/// Edges that have a type each, as relational layers and scorers take them.
///
/// It groups them on first use and keeps that, and a clone shares it.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_kernels::Error::IdOutOfRange) for a type that is not below the number of types, and
/// [`Shape`](embergraph_kernels::Error::Shape) unless each edge has one.
#[derive(Debug, Clone)]
pub struct TypedEdges {
    topology: Topology,
    types: Selection,
    slots: Arc<OnceLock<Result<Slots>>>,
}

/// A row for each pair of a type and a destination that has edges, in blocks of one type each.
#[doc(hidden)]
#[derive(Debug)]
pub struct Slots {
    /// The edges, each pointing to its slot.
    pub incoming: Topology,
    /// Each block, its type, and the block again.
    pub blocks: BlockTerms,
    pub height: usize,
    /// From each slot that is no padding to its destination.
    pub outgoing: Topology,
}

impl TypedEdges {
    /// The edges of `graph` with `types`, one for each in id order, which are below `num_types`.
    pub fn new<G: Edges>(graph: &G, types: impl IntoIterator<Item: Id>, num_types: usize) -> Result<Self> {
        let (topology, types) = (graph.topology()?.clone(), Selection::new("edge type", types, num_types)?);
        if types.ids().len() != topology.num_edges() {
            let (expected, found) = ([topology.num_edges()], [types.ids().len()]);
            return Err(Error::shape("TypedEdges", "the list of types", &expected, &found));
        }
        Ok(Self { topology, types, slots: Arc::default() })
    }

    /// The number of types.
    pub fn num_types(&self) -> usize {
        self.types.table_rows()
    }

    /// Each edge's source, type and destination, in id order.
    pub fn triples(&self) -> impl ExactSizeIterator<Item = [usize; 3]> + Clone + '_ {
        self.topology.edges().zip(self.types.ids()).map(|((src, dst), &kind)| [src, kind as usize, dst])
    }

    #[doc(hidden)]
    pub fn types(&self) -> &Selection {
        &self.types
    }

    #[doc(hidden)]
    pub fn slots(&self) -> Result<&Slots> {
        cached(&self.slots, || self.group()).as_ref().map_err(Clone::clone)
    }

    fn group(&self) -> Result<Slots> {
        let keys = self.types.ids().iter().zip(self.topology.dst());
        let mut sorted: Vec<(u32, u32, u32)> = keys.zip(0..).map(|((&kind, &dst), edge)| (kind, dst, edge)).collect();
        sorted.sort_unstable();
        let groups = || sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        // Padding then adds at most a quarter.
        let height = (groups().count() / self.num_types().max(1) / 4).clamp(1, TALLEST_BLOCK);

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
        Ok(Slots {
            incoming: Topology::new(self.topology.num_src(), count * height, self.topology.src(), slot_of)?,
            blocks: BlockTerms::new([blocks.clone(), block_types, blocks], [count, self.num_types(), count])?,
            height,
            outgoing: Topology::new(count * height, self.topology.num_dst(), slots, destinations)?,
        })
    }
}

impl Edges for TypedEdges {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.topology)
    }
}

impl Graph {
    /// All edges, each with the position of its relation as its type. Nodes and edges are numbered
    /// as by [`Self::to_homogeneous`]. O(edges).
    pub fn typed_edges(&self) -> Result<TypedEdges> {
        let types =
            (0u32..).zip(self.relations()).flat_map(|(kind, edges)| std::iter::repeat_n(kind, edges.num_edges()));
        TypedEdges::new(&self.merged_topology()?, types, self.edges.len())
    }
}
