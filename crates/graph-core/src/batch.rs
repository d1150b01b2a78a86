//! Many graphs as one, and back.

use easy_ext::ext;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology, checked_count};

use crate::{
    Frame, FrameRows, Graph,
    graph::{EdgeSet, NodeSet},
};

/// An edge from each row to its group, which is below `groups`.
pub(crate) fn membership(groups: usize, group_of: impl ExactSizeIterator<Item = u32>) -> Topology {
    Topology::new(group_of.len(), groups, 0..group_of.len(), group_of).expect("the counts and groups were checked")
}

/// The rows of each group as a frame.
fn split_by(frame: &Frame, membership: &Topology) -> Result<Vec<Frame>> {
    let lengths = Vec::from_iter(membership.degrees(Endpoint::Dst));
    if membership.dst().is_sorted() {
        return frame.split(&lengths);
    }
    let grouped = (0..lengths.len()).flat_map(|group| membership.edges_at(Endpoint::Dst, group));
    frame.select(&Selection::new("row", grouped, frame.num_rows())?)?.split(&lengths)
}

impl Graph {
    /// Joins graphs that have the same types and fields into one, numbering nodes and edges graph
    /// after graph. A graph needs no fields where it has no rows. A batch among them adds its graphs.
    pub fn batch<'a>(graphs: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let graphs: Vec<&Self> = graphs.into_iter().collect();
        let first = *graphs.first().ok_or(Error::Empty { op: "a batch", what: "graph" })?;
        let types = |graph: &Self| [graph.node_type_labels(), graph.relation_labels()].concat().join(", ");
        let same_types = |graph: &Self| {
            graph.node_types().eq(first.node_types())
                && graph.relations().map(|r| r.name()).eq(first.relations().map(|r| r.name()))
        };
        if let Some(index) = graphs.iter().position(|graph| !same_types(graph)) {
            return Err(Error::mismatch(
                format!("the types of graphs 0 and {index}"),
                types(first),
                types(graphs[index]),
            ));
        }
        let batch_size = checked_count("graphs", graphs.iter().map(|graph| graph.batch_size()).sum())?;
        let joined = |frames: Vec<&Frame>| Frame::concat(&frames, "the graphs of a batch");

        let mut nodes = Vec::new();
        for (index, set) in first.nodes.iter().enumerate() {
            checked_count("nodes", graphs.iter().map(|graph| graph.nodes[index].count()).sum())?;
            let (mut graph_of, mut before) = (Vec::new(), 0);
            for graph in &graphs {
                graph_of.extend(graph.node_membership(index).dst().iter().map(|within| before + within));
                before += graph.batch_size() as u32;
            }
            let set = NodeSet::new(&set.name, joined(graphs.iter().map(|graph| &graph.nodes[index].frame).collect())?);
            set.membership.get_or_init(|| membership(batch_size, graph_of.into_iter()));
            nodes.push(set);
        }
        let mut edges = Vec::new();
        for (index, set) in first.edges.iter().enumerate() {
            let [src, dst] = [Endpoint::Src, Endpoint::Dst].map(|end| {
                let (mut ends, mut before) = (Vec::new(), 0);
                for topology in graphs.iter().map(|graph| &graph.edges[index].topology) {
                    ends.extend(topology.ends(end).iter().map(|node| before + node));
                    before += topology.count(end) as u32;
                }
                ends
            });
            let [num_src, num_dst] = set.types.map(|index| nodes[index].count());
            let topology = Topology::new(num_src, num_dst, src, dst)?;
            edges.push(
                set.with_edges(topology, joined(graphs.iter().map(|graph| &graph.edges[index].frame).collect())?),
            );
        }
        Ok(Self::assemble(nodes, edges, Some(batch_size)))
    }

    /// The graphs of a batch with their present nodes, edges and fields. O(nodes + edges).
    pub fn unbatch(&self) -> Result<Vec<Self>> {
        let mut parts: Vec<(Vec<NodeSet>, Vec<EdgeSet>)> = vec![Default::default(); self.batch_size()];
        let mut new_ids = Vec::new();
        for (index, set) in self.nodes.iter().enumerate() {
            let membership = self.node_membership(index);
            let mut ids = vec![0; set.count()];
            for (graph, frame) in split_by(&set.frame, membership)?.into_iter().enumerate() {
                (0u32..).zip(membership.edges_at(Endpoint::Dst, graph)).for_each(|(id, &node)| ids[node as usize] = id);
                parts[graph].0.push(NodeSet::new(&set.name, frame));
            }
            new_ids.push(ids);
        }
        for (index, set) in self.edges.iter().enumerate() {
            let membership = self.edge_membership(index);
            for (graph, frame) in split_by(&set.frame, membership)?.into_iter().enumerate() {
                let [src, dst] = [Endpoint::Src, Endpoint::Dst].map(|end| {
                    let (ends, ids) = (set.topology.ends(end), &new_ids[set.types[end as usize]]);
                    membership.edges_at(Endpoint::Dst, graph).iter().map(|&edge| ids[ends[edge as usize] as usize])
                });
                let [num_src, num_dst] = set.types.map(|index| parts[graph].0[index].count());
                parts[graph].1.push(set.with_edges(Topology::new(num_src, num_dst, src, dst)?, frame));
            }
        }
        Ok(parts.into_iter().map(|(nodes, edges)| Self::assemble(nodes, edges, None)).collect())
    }

    /// The number of graphs in a batch, and 1 for any other graph. Transforms keep it.
    pub fn batch_size(&self) -> usize {
        self.batch_size.unwrap_or(1)
    }

    pub(crate) fn node_membership(&self, index: usize) -> &Topology {
        let set = &self.nodes[index];
        set.membership.get_or_init(|| membership(1, std::iter::repeat_n(0, set.count())))
    }

    pub(crate) fn edge_membership(&self, index: usize) -> &Topology {
        let set = &self.edges[index];
        let graph_of = self.node_membership(set.types[0]).dst();
        set.membership
            .get_or_init(|| membership(self.batch_size(), set.topology.src().iter().map(|&src| graph_of[src as usize])))
    }
}

/// A batch as it is stored. `embergraph` does not export it.
#[ext(BatchMembership)]
pub impl Graph
where
    Self: Sized,
{
    /// In a batch, for each node type the graph that each node is in.
    fn batch_membership(&self) -> Option<Vec<&[u32]>> {
        self.batch_size.map(|_| (0..self.nodes.len()).map(|index| self.node_membership(index).dst()).collect())
    }

    /// The reverse of [`Self::batch_membership`].
    fn into_batch(mut self, size: usize, graph_of: &[&[u32]]) -> Result<Self> {
        for (set, graph_of) in self.nodes.iter_mut().zip(graph_of) {
            set.membership = Topology::new(set.count(), size, 0..set.count(), *graph_of)?.into();
        }
        for set in &mut self.edges {
            let [from, to] = set.types.map(|index| graph_of[index]);
            if let Some(edge) = set.topology.edges().position(|(src, dst)| from[src] != to[dst]) {
                return Err(Error::batched(format!("edge {edge}, which is between two of its graphs")));
            }
            set.membership.take();
        }
        Ok(Self::assemble(self.nodes, self.edges, Some(size)))
    }
}
