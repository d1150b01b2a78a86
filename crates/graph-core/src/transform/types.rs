//! Choosing, merging and composing node types and relations.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology, checked_count, checked_ids};
use embergraph_tensor::DynTensor;

use crate::{
    Frame, FrameRows, Graph, ORIGINAL_ID, ORIGINAL_TYPE, RelationKey,
    batch::membership,
    graph::{DEFAULT_NODE_TYPE, DEFAULT_RELATION, EdgeSet, NodeSet},
};

impl Graph {
    /// The named node types and the relations among them, with their fields.
    pub fn node_type_subgraph<'a>(&self, node_types: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let types: Vec<usize> = node_types.into_iter().map(|name| self.node_type(name)).collect::<Result<_>>()?;
        let inside = self.edges.iter().filter(|set| set.types.iter().all(|index| types.contains(index)));
        Ok(self.sliced(&types, inside.cloned().collect()))
    }

    /// The named relations and the node types at their ends, with their fields.
    pub fn edge_type_subgraph(&self, relations: impl IntoIterator<Item: RelationKey>) -> Result<Self> {
        let chosen: Vec<usize> = relations.into_iter().map(|key| key.position_in(self)).collect::<Result<_>>()?;
        let edges: Vec<EdgeSet> = self
            .relations()
            .filter(|relation| chosen.contains(&relation.index))
            .map(|relation| relation.set().clone())
            .collect();
        Ok(self.sliced(&edges.iter().flat_map(|set| set.types).collect::<Vec<_>>(), edges))
    }

    /// One edge between each pair of nodes that a walk along `path` joins, sorted by source and
    /// destination. The node types at the two ends keep their fields.
    pub fn metapath_graph(&self, path: impl IntoIterator<Item: RelationKey>) -> Result<Self> {
        let steps: Vec<_> = path.into_iter().map(|key| self.relation(key)).collect::<Result<_>>()?;
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return Err(Error::Empty { op: "a metapath", what: "relation" });
        };
        if let Some(pair) = steps.windows(2).find(|pair| pair[0].name().2 != pair[1].name().0) {
            return Err(Error::mismatch(
                "the node types where a metapath's steps meet",
                pair[0].label(),
                pair[1].label(),
            ));
        }
        let types = [first.set().types[0], last.set().types[1]];
        let [num_src, num_dst] = types.map(|index| self.nodes[index].count());
        let (mut src, mut dst) = (Vec::new(), Vec::new());
        for start in 0..num_src as u32 {
            dst.extend(steps.iter().fold(vec![start], |frontier, step| {
                let reached =
                    frontier.iter().flat_map(|&node| step.set().topology.neighbors_at(Endpoint::Src, node as usize));
                let mut next: Vec<u32> = reached.copied().collect();
                next.sort_unstable();
                next.dedup();
                next
            }));
            src.resize(checked_count("edges", dst.len())?, start);
        }
        Ok(self.sliced(&types, vec![EdgeSet::new(DEFAULT_RELATION, types, Topology::new(num_src, num_dst, src, dst)?)]))
    }

    /// All nodes as one type and all edges as one relation, in the order of their types.
    ///
    /// It carries the named fields, which every type needs, and the int fields
    /// [`ORIGINAL_TYPE`] and [`ORIGINAL_ID`].
    pub fn to_homogeneous(&self, node_fields: &[&str], edge_fields: &[&str]) -> Result<Self> {
        let edges = EdgeSet {
            frame: self.merged(self.edges.iter().map(|set| &set.frame), edge_fields, "the relations")?,
            ..EdgeSet::new(DEFAULT_RELATION, [0, 0], self.merged_topology()?)
        };
        let frame = self.merged(self.nodes.iter().map(|set| &set.frame), node_fields, "the node types")?;
        let nodes = NodeSet::new(DEFAULT_NODE_TYPE, frame);
        if let Some(graphs) = self.batch_size {
            let graph_of: Vec<u32> =
                (0..self.nodes.len()).flat_map(|index| self.node_membership(index).dst()).copied().collect();
            nodes.membership.get_or_init(|| membership(graphs, graph_of.into_iter()));
        }
        Ok(Self::assemble(vec![nodes], vec![edges], self.batch_size))
    }

    /// Splits a graph of one type by the int fields [`ORIGINAL_TYPE`], which hold positions in the
    /// two lists. All other fields are carried along, and [`ORIGINAL_ID`] gets the ids here.
    pub fn to_heterogeneous(&self, node_types: &[&str], relations: &[(&str, &str, &str)]) -> Result<Self> {
        let topology = &self.relation(())?.set().topology;
        let (nodes, edges) = (by_type(self.ndata(), node_types.len())?, by_type(self.edata(), relations.len())?);
        let mut builder = Self::builder();
        let mut new_ids = vec![0; self.num_nodes()];
        for (index, name) in node_types.iter().enumerate() {
            let members = nodes.edges_at(Endpoint::Dst, index);
            (0u32..).zip(members).for_each(|(id, &node)| new_ids[node as usize] = id);
            builder = builder.nodes(name, members.len());
        }
        for (index, &relation) in relations.iter().enumerate() {
            let members = edges.edges_at(Endpoint::Dst, index);
            let ends =
                members.iter().map(|&edge| [topology.src(), topology.dst()].map(|ends| ends[edge as usize] as usize));
            let mut joined =
                members.iter().zip(ends.clone().map(|ends| ends.map(|node| node_types[nodes.dst()[node] as usize])));
            if let Some((edge, found)) = joined.find(|(_, found)| *found != [relation.0, relation.2]) {
                let what = format!("the node types of edge {edge} and of its relation");
                return Err(Error::mismatch(what, format!("{found:?}"), format!("{relation:?}")));
            }
            builder =
                builder.edges(relation, ends.clone().map(|ends| new_ids[ends[0]]), ends.map(|ends| new_ids[ends[1]]));
        }

        let mut split = builder.build()?;
        let part = |frame: &Frame, types: &Topology, index: usize| -> Result<Frame> {
            let members = Selection::new("row", types.edges_at(Endpoint::Dst, index), frame.num_rows())?;
            let names: Vec<&str> = frame.names().filter(|&name| name != ORIGINAL_TYPE).collect();
            Ok(frame.project(&names)?.select(&members)?.with(ORIGINAL_ID, members.to_tensor(&self.device())))
        };
        for (index, set) in split.nodes.iter_mut().enumerate() {
            set.frame = part(self.ndata(), &nodes, index)?;
            if let Some(graphs) = self.batch_size {
                let (members, graph_of) = (nodes.edges_at(Endpoint::Dst, index), self.node_membership(0).dst());
                set.membership.get_or_init(|| membership(graphs, members.iter().map(|&node| graph_of[node as usize])));
            }
        }
        for (index, set) in split.edges.iter_mut().enumerate() {
            set.frame = part(self.edata(), &edges, index)?;
        }
        Ok(Self::assemble(split.nodes, split.edges, self.batch_size))
    }

    /// The edges of all relations, between the nodes of all types.
    pub(crate) fn merged_topology(&self) -> Result<Topology> {
        if let ([_], [only]) = (&self.nodes[..], &self.edges[..]) {
            return Ok(only.topology.clone());
        }
        let total = checked_count("nodes", self.num_nodes())?;
        let starts: Vec<usize> =
            (0..self.nodes.len()).map(|index| self.nodes[..index].iter().map(NodeSet::count).sum()).collect();
        let [src, dst] = [Endpoint::Src, Endpoint::Dst].map(|end| {
            let starts = &starts;
            self.edges.iter().flat_map(move |set| {
                set.topology.ends(end).iter().map(move |&node| starts[set.types[end as usize]] + node as usize)
            })
        });
        Topology::new(total, total, src, dst)
    }

    /// Keeps `types`, in their present order, and `edges`, which are among them.
    fn sliced(&self, types: &[usize], mut edges: Vec<EdgeSet>) -> Self {
        let kept: Vec<usize> = (0..self.nodes.len()).filter(|index| types.contains(index)).collect();
        for set in &mut edges {
            set.types = set.types.map(|old| kept.partition_point(|&index| index < old));
        }
        Self::assemble(kept.iter().map(|&index| self.nodes[index].clone()).collect(), edges, self.batch_size)
    }

    fn merged<'a>(&self, frames: impl Iterator<Item = &'a Frame>, names: &[&str], between: &str) -> Result<Frame> {
        let frames: Vec<Frame> = frames.map(|frame| frame.project(names)).collect::<Result<_>>()?;
        let types = frames.iter().enumerate().flat_map(|(index, frame)| std::iter::repeat_n(index, frame.num_rows()));
        let ids = frames.iter().flat_map(|frame| 0..frame.num_rows());
        let joined = Frame::concat(&frames.iter().collect::<Vec<_>>(), between)?;
        Ok(joined.with(ORIGINAL_TYPE, self.int_field(types)?).with(ORIGINAL_ID, self.int_field(ids)?))
    }

    pub(super) fn int_field(&self, values: impl IntoIterator<Item = usize>) -> Result<DynTensor> {
        Ok(Selection::new("value", values, u32::MAX as usize)?.to_tensor(&self.device()).into())
    }
}

/// An edge from each row to its type.
fn by_type(frame: &Frame, types: usize) -> Result<Topology> {
    let data = DynTensor::from(frame.get_int::<1>(ORIGINAL_TYPE)?).into_data();
    let type_of = checked_ids("type", data.iter::<i64>(), types).map_err(Error::in_fields(&[ORIGINAL_TYPE]))?;
    Ok(membership(types, type_of.into_iter()))
}
