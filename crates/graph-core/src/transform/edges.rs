//! The same nodes with other edges, and the line graph.

use burn::tensor::TensorData;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology, checked_count};
use embergraph_tensor::DynTensor;

use super::Kept;
use crate::{
    Frame, FrameRows, Graph, RelationMut,
    graph::{DEFAULT_NODE_TYPE, DEFAULT_RELATION, EdgeSet, NodeSet},
};

/// The distinct edges sorted by source and destination, and how often each occurs.
fn simplified(topology: &Topology) -> Result<(Topology, Vec<usize>)> {
    let mut pairs: Vec<(u32, u32)> = topology.src().iter().copied().zip(topology.dst().iter().copied()).collect();
    pairs.sort_unstable();
    let runs = pairs.chunk_by(PartialEq::eq);
    let (src, dst) = (runs.clone().map(|run| run[0].0), runs.clone().map(|run| run[0].1));
    Ok((Topology::new(topology.num_src(), topology.num_dst(), src, dst)?, runs.map(<[_]>::len).collect()))
}

/// The edges and then the reverses of the chosen ones of `source`, with the ids of those.
fn appended(
    topology: &Topology,
    source: &Topology,
    chosen: impl IntoIterator<Item = u32>,
) -> Result<(Topology, Selection)> {
    let (mut both, reversed) = (topology.clone(), Selection::new("edge", chosen, source.num_edges())?);
    both.append(&source.select_edges(&reversed).reversed())?;
    Ok((both, reversed))
}

/// The edges whose reverse is not among `opposite`, which go the other way between the same nodes.
fn one_way(topology: &Topology, opposite: &Topology) -> Vec<u32> {
    let mut found = Vec::new();
    // This spares a mapped graph an index in memory.
    if topology.mirrors(opposite) {
        return found;
    }
    // `points_to[u] == v` marks an edge from `u` to the node `v` that is being looked at.
    let mut points_to = vec![usize::MAX; topology.num_dst()];
    for node in 0..topology.num_src() {
        opposite.neighbors_at(Endpoint::Dst, node).iter().for_each(|&from| points_to[from as usize] = node);
        let outgoing = topology.edges_at(Endpoint::Src, node).iter().zip(topology.neighbors_at(Endpoint::Src, node));
        found.extend(outgoing.filter(|&(_, &to)| points_to[to as usize] != node).map(|(&edge, _)| edge));
    }
    found.sort_unstable();
    found
}

/// The edges of `set`, and then the reverses of the chosen ones of `source` with their fields.
fn with_reverses(set: &EdgeSet, source: &EdgeSet, chosen: Vec<u32>) -> Result<EdgeSet> {
    if chosen.is_empty() {
        return Ok(set.clone());
    }
    let (topology, reversed) = appended(&set.topology, &source.topology, chosen)?;
    Ok(set.with_edges(topology, Frame::concat(&[&set.frame, &source.frame.select(&reversed)?], "the edges")?))
}

/// Each of these is O(nodes + edges), apart from the sort in `to_simple` and `to_bidirected`.
impl Graph {
    /// Appends an edge from each node to itself in every relation within one node type, whether or
    /// not it has one. Their fields come from the initializers.
    pub fn add_self_loops(&self) -> Result<Self> {
        let mut looped = self.clone();
        for index in self.relations_within_a_type("add_self_loops")? {
            let nodes = 0..self.edges[index].topology.num_src();
            RelationMut { graph: &mut looped, index, origin: None }.add_edges(nodes.clone(), nodes)?;
        }
        Ok(looped)
    }

    /// Drops the edges from a node to itself in every relation within one node type.
    pub fn remove_self_loops(&self) -> Result<Self> {
        let mut kept = Kept::all_of(self);
        for index in self.relations_within_a_type("remove_self_loops")? {
            let topology = &self.edges[index].topology;
            kept.edges[index] = Some(Selection::new("edge", topology.non_loops(), topology.num_edges())?);
        }
        kept.extract(self)
    }

    /// Turns every edge round, keeping its id and fields. O(1) for each relation.
    pub fn reverse(&self) -> Self {
        let reversed = |set: &EdgeSet| EdgeSet {
            types: [set.types[1], set.types[0]],
            ..set.with_edges(set.topology.reversed(), set.frame.clone())
        };
        Self::assemble(self.nodes.clone(), self.edges.iter().map(reversed).collect(), self.batch_size)
    }

    /// Appends the reverse of every edge that is no loop, with a copy of its fields. Every relation
    /// must be within one node type.
    pub fn add_reverse_edges(&self) -> Result<Self> {
        self.relations().try_for_each(|relation| relation.check_within_a_type("add_reverse_edges"))?;
        self.with_each_relation(|set| with_reverses(set, set, set.topology.non_loops().collect()))
    }

    /// [`Self::add_reverse_edges`] for those edges alone whose reverse the graph lacks. Between two node
    /// types, the reverses are in the relation of the same name that goes back, which is added if need be.
    pub fn add_missing_reverse_edges(&self) -> Result<Self> {
        Ok(Self::assemble(self.nodes.clone(), self.completed()?.0, self.batch_size))
    }

    /// [`Self::add_missing_reverse_edges`]. If that adds any, the int edge field `name` is -1 on them, 1 on the edges
    /// that they reverse, and 0 on those that had a reverse.
    pub fn add_missing_reverse_edges_marked(&self, name: &str) -> Result<Self> {
        let (mut edges, one_way) = self.completed()?;
        for (at, set) in edges.iter_mut().enumerate().filter(|_| one_way.iter().any(|ids| !ids.is_empty())) {
            let mut marks = vec![0; self.edges.get(at).map_or(0, |given| given.topology.num_edges())];
            one_way.get(at).into_iter().flatten().for_each(|&edge| marks[edge as usize] = 1);
            marks.resize(set.topology.num_edges(), -1i32);
            let marks = TensorData::new(marks, [set.topology.num_edges()]);
            set.frame =
                set.frame.clone().with(name, DynTensor::from_data(marks, &self.int_field(Vec::new())?.device())?);
        }
        Ok(Self::assemble(self.nodes.clone(), edges, self.batch_size))
    }

    /// The relations with the reverses behind their edges, and for each given one the edges that lacked a reverse.
    fn completed(&self) -> Result<(Vec<EdgeSet>, Vec<Vec<u32>>)> {
        let (mut edges, mut lacking) = (self.edges.clone(), Vec::new());
        for set in &self.edges {
            let back = [set.types[1], set.types[0]];
            match self.edges.iter().position(|other| other.name == set.name && other.types == back) {
                Some(at) => {
                    let chosen = one_way(&set.topology, &self.edges[at].topology);
                    edges[at] = with_reverses(&self.edges[at], set, chosen.clone())?;
                    lacking.push(chosen);
                }
                None => {
                    edges.push(EdgeSet { types: back, ..set.with_edges(set.topology.reversed(), set.frame.clone()) });
                    lacking.push((0..set.topology.num_edges() as u32).collect());
                }
            }
        }
        Ok((edges, lacking))
    }

    /// One edge each way between all nodes that have an edge, sorted by source and destination.
    /// Edge fields are dropped. Every relation must be within one node type.
    pub fn to_bidirected(&self) -> Result<Self> {
        self.relations().try_for_each(|relation| relation.check_within_a_type("to_bidirected"))?;
        self.with_each_relation(|set| {
            let (topology, counts) = simplified(&appended(&set.topology, &set.topology, set.topology.non_loops())?.0)?;
            Ok(set.with_edges(topology, set.frame.emptied(counts.len())))
        })
    }

    /// Merges parallel edges and sorts the rest by source and destination. The edge fields are
    /// replaced by the int field `"count"`, the number of edges that each stands for.
    pub fn to_simple(&self) -> Result<Self> {
        self.with_each_relation(|set| {
            let (topology, counts) = simplified(&set.topology)?;
            Ok(set.with_edges(topology, set.frame.emptied(counts.len()).with("count", self.int_field(counts)?)))
        })
    }

    /// The graph whose nodes are the edges here, with their fields, and in which an edge points to
    /// each other edge that starts where it ends. O(edges of the result).
    pub fn line_graph(&self) -> Result<Self> {
        let relation = self.relation(())?;
        relation.check_within_a_type("line_graph")?;
        let EdgeSet { topology, frame, .. } = relation.set();
        let following = |node: usize| topology.edges_at(Endpoint::Src, node);
        checked_count(
            "edges",
            topology.edges().map(|(src, dst)| following(dst).len() - usize::from(src == dst)).sum(),
        )?;

        let pairs = (0u32..).zip(topology.dst()).flat_map(|(edge, &dst)| {
            following(dst as usize).iter().filter(move |&&next| next != edge).map(move |&next| (edge, next))
        });
        let (src, dst) = (pairs.clone().map(|pair| pair.0), pairs.map(|pair| pair.1));
        let edges =
            EdgeSet::new(DEFAULT_RELATION, [0, 0], Topology::new(frame.num_rows(), frame.num_rows(), src, dst)?);
        let nodes = NodeSet::new(DEFAULT_NODE_TYPE, frame.clone());
        if self.batch_size.is_some() {
            nodes.membership.get_or_init(|| self.edge_membership(0).clone());
        }
        Ok(Self::assemble(vec![nodes], vec![edges], self.batch_size))
    }

    fn with_each_relation(&self, change: impl Fn(&EdgeSet) -> Result<EdgeSet>) -> Result<Self> {
        Ok(Self::assemble(self.nodes.clone(), self.edges.iter().map(change).collect::<Result<_>>()?, self.batch_size))
    }

    fn relations_within_a_type(&self, op: &'static str) -> Result<Vec<usize>> {
        let found: Vec<usize> = (0..self.edges.len()).filter(|&index| self.edges[index].is_within_a_type()).collect();
        if found.is_empty() { Err(Error::BetweenTypes { op, relations: self.relation_labels() }) } else { Ok(found) }
    }
}
