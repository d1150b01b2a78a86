//! The one way in which a part of a graph becomes a graph.

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology};

use crate::{
    Frame, FrameMut, Graph, ORIGINAL_ID,
    batch::membership,
    graph::{EdgeSet, NodeSet},
};

const GONE: u32 = u32::MAX;

/// The distinct nodes of each type and edges of each relation to keep, in their new order. `None`
/// keeps all. The ends of kept edges are kept too.
pub(crate) struct Kept {
    pub nodes: Vec<Option<Selection>>,
    pub edges: Vec<Option<Selection>>,
}

/// Each old id's new one, or `GONE`.
fn new_ids(kept: &Selection) -> Vec<u32> {
    let mut new = vec![GONE; kept.table_rows()];
    (0..).zip(kept.ids()).for_each(|(id, &old)| new[old as usize] = id);
    new
}

impl Kept {
    pub fn all_of(graph: &Graph) -> Self {
        Self { nodes: vec![None; graph.nodes.len()], edges: vec![None; graph.edges.len()] }
    }

    fn renumbering(&self) -> Vec<Option<Vec<u32>>> {
        self.nodes.iter().map(|kept| kept.as_ref().map(new_ids)).collect()
    }

    /// Keeps the edges, in their order, whose two ends are kept.
    pub fn with_edges_between_its_nodes(mut self, graph: &Graph) -> Result<Self> {
        let renumbering = self.renumbering();
        for (kept, EdgeSet { types, topology, .. }) in self.edges.iter_mut().zip(&graph.edges) {
            let ends = types.map(|index| renumbering[index].as_ref());
            let stays = |end: usize, node: u32| ends[end].is_none_or(|new| new[node as usize] != GONE);
            let inside =
                |edge: &u32| stays(0, topology.src()[*edge as usize]) && stays(1, topology.dst()[*edge as usize]);
            let edges: Vec<u32> = match &self.nodes[types[1]] {
                Some(nodes) if nodes.ids().len() < topology.num_dst() / 8 => {
                    let incoming = nodes.ids().iter().flat_map(|&node| topology.edges_at(Endpoint::Dst, node as usize));
                    let mut edges: Vec<u32> = incoming.copied().filter(inside).collect();
                    edges.sort_unstable();
                    edges
                }
                None if ends[0].is_none() => continue,
                _ => (0..topology.num_edges() as u32).filter(inside).collect(),
            };
            *kept = Some(Selection::new("edge", edges, topology.num_edges())?);
        }
        Ok(self)
    }

    pub fn extract(&self, graph: &Graph) -> Result<Graph> {
        let mut nodes = graph.nodes.clone();
        for (index, kept) in self.nodes.iter().enumerate() {
            let Some(kept) = kept else { continue };
            let set = NodeSet::new(&nodes[index].name, nodes[index].frame.select(kept)?);
            if let Some(graphs) = graph.batch_size {
                let graph_of = graph.node_membership(index).dst();
                set.membership
                    .get_or_init(|| membership(graphs, kept.ids().iter().map(|&node| graph_of[node as usize])));
            }
            nodes[index] = set;
        }

        let renumbering = self.renumbering();
        let mut edges = graph.edges.clone();
        for (set, kept) in edges.iter_mut().zip(&self.edges) {
            if let Some(kept) = kept {
                *set = set.with_edges(set.topology.select_edges(kept), set.frame.select(kept)?);
            }
            if set.types.iter().any(|&index| renumbering[index].is_some()) {
                let [src, dst] = [Endpoint::Src, Endpoint::Dst].map(|end| {
                    let new = renumbering[set.types[end as usize]].as_ref();
                    set.topology.ends(end).iter().map(move |&node| new.map_or(node, |new| new[node as usize]))
                });
                let [num_src, num_dst] = set.types.map(|index| nodes[index].count());
                *set = set.with_edges(Topology::new(num_src, num_dst, src, dst)?, set.frame.clone());
            }
        }
        Ok(Graph::assemble(nodes, edges, graph.batch_size))
    }

    /// Also writes the old ids of whatever was selected to [`ORIGINAL_ID`].
    pub fn extract_with_ids(&self, graph: &Graph) -> Result<Graph> {
        let (mut part, device) = (self.extract(graph)?, graph.device());
        for (FrameMut(frame), kept) in part.frames_mut().zip(self.nodes.iter().chain(&self.edges)) {
            if let Some(kept) = kept {
                *frame = Frame::with(std::mem::take(frame), ORIGINAL_ID, kept.to_tensor(&device));
            }
        }
        Ok(part)
    }
}
