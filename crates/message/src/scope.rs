use std::collections::HashSet;

use embergraph_error::Result;
use embergraph_graph_core::{Frame, Relation};
use embergraph_kernels::{Edges, Endpoint, Id, RawIndex, Reduce, Selection, Target, Topology, checked_ids, ops};
use embergraph_tensor::DynTensor;

use crate::{
    EdgeBatch,
    buckets::Buckets,
    ends::ends,
    expression::{Expr, Operand},
    planner::{Steps, fitted, plan},
    view::View,
};

/// The edges that a call sends along and the nodes that it writes to.
///
/// Sources keep their ids and destinations are numbered within the call, so that building one and
/// running the kernels on it costs in proportion to its own edges.
pub(crate) struct Scope<'g> {
    pub relation: Relation<'g>,
    pub topology: Topology,
    /// `None` stands for all, here and below.
    pub edges: Option<Selection>,
    pub nodes: Option<Selection>,
}

/// The first of each id, in the order given.
pub(crate) fn distinct(what: &'static str, ids: impl IntoIterator<Item: Id>, count: usize) -> Result<Selection> {
    let mut seen = HashSet::new();
    Selection::new(what, checked_ids(what, ids, count)?.into_iter().filter(|&id| seen.insert(id)), count)
}

impl<'g> Scope<'g> {
    pub fn all(relation: Relation<'g>) -> Result<Self> {
        Ok(Self { topology: relation.topology()?.clone(), relation, edges: None, nodes: None })
    }

    /// `nodes` and the edges into them.
    pub fn towards(relation: Relation<'g>, nodes: impl IntoIterator<Item: Id>) -> Result<Self> {
        let whole = relation.topology()?;
        let nodes = distinct("node", nodes, whole.num_dst())?;
        let (mut edges, mut src, mut dst) = (Vec::new(), Vec::new(), Vec::new());
        for (position, &node) in (0u32..).zip(nodes.ids()) {
            edges.extend_from_slice(whole.edges_at(Endpoint::Dst, node as usize));
            src.extend_from_slice(whole.neighbors_at(Endpoint::Dst, node as usize));
            dst.resize(src.len(), position);
        }
        let topology = Topology::new(whole.num_src(), nodes.ids().len(), src, dst)?;
        Ok(Self {
            edges: Some(Selection::new("edge", edges, whole.num_edges())?),
            relation,
            topology,
            nodes: Some(nodes),
        })
    }

    /// `edges` in id order, which mailboxes and ties need, and the nodes that they reach.
    pub fn along(relation: Relation<'g>, edges: impl IntoIterator<Item: Id>) -> Result<Self> {
        let mut edges = checked_ids("edge", edges, relation.num_edges())?;
        edges.sort_unstable();
        edges.dedup();
        let Self { topology: chosen, edges, .. } =
            Self::on(relation, Selection::new("edge", edges, relation.num_edges())?)?;
        let mut nodes = chosen.dst().to_vec();
        nodes.sort_unstable();
        nodes.dedup();
        let dst = chosen.dst().iter().map(|dst| nodes.partition_point(|node| node < dst));
        let topology = Topology::new(chosen.num_src(), nodes.len(), chosen.src(), dst)?;
        Ok(Self { relation, topology, edges, nodes: Some(Selection::new("node", nodes, chosen.num_dst())?) })
    }

    /// `edges` as they are given, between all nodes.
    pub fn on(relation: Relation<'g>, edges: Selection) -> Result<Self> {
        Ok(Self { topology: relation.topology()?.select_edges(&edges), relation, edges: Some(edges), nodes: None })
    }

    pub fn destinations(&self) -> View<'_> {
        View::new(self.relation.dst_data(), [self.nodes.as_ref()])
    }

    pub fn frame(&self, target: Target) -> &Frame {
        [self.relation.src_data(), self.relation.dst_data(), self.relation.edata()][target as usize]
    }

    /// The steps that compute `expression` on these edges, or on them in the order of the buckets.
    pub fn plan(&self, expression: &Expr, reducers: Option<&[Reduce]>, buckets: Option<&Buckets>) -> Result<Steps> {
        let read = |target: Target, operand: &Operand| -> Result<DynTensor> {
            let whole = match operand {
                Operand::Field(name) => self.frame(target).field(name)?,
                Operand::Tensor(tensor) => fitted(&self.relation, target, tensor)?,
            };
            let chosen = match target {
                Target::Src => [None; 2],
                Target::Dst => [self.nodes.as_ref(), None],
                Target::Edge => [self.edges.as_ref(), buckets.map(|buckets| &buckets.edge_ids)],
            };
            chosen.into_iter().flatten().try_fold(whole, ops::rows::gather)
        };
        plan(expression, reducers, buckets.map_or(&self.topology, |buckets| &buckets.topology), &read)
    }

    pub fn edge_batch(&self) -> EdgeBatch<'_> {
        let ends = |end| Some(ends(&self.topology, end));
        EdgeBatch([
            View::new(self.relation.src_data(), [ends(Endpoint::Src)]),
            View::new(self.relation.dst_data(), [self.nodes.as_ref(), ends(Endpoint::Dst)]),
            View::new(self.relation.edata(), [self.edges.as_ref()]),
        ])
    }
}
