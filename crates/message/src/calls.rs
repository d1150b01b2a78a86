//! The calls on one relation.

use embergraph_error::Result;
use embergraph_graph_core::{
    BlockGraph, Frame, FrameMut, FrameRows, FrameWrites, Graph, Queries, Relation, RelationMut,
};
use embergraph_kernels::Id;

use crate::{
    Message, NodeBatch, Plan, Reducer,
    batches::apply,
    lower::{messages, pass},
    scope::{Scope, distinct},
    view::View,
};

/// Message passing along a relation, or on a graph that has only one.
///
/// Results are written to the fields of the destination type. A call that fails, also inside a user
/// function, changes nothing. An id that is given twice counts once. Calls on a part of the graph
/// cost in proportion to its edges, plus one copy of each field that they write.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (mut g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// g.ndata_mut().set("h", Tensor::<1>::from_data([1.0, 2.0, 4.0], &device))?;
/// g.update_all(message::copy_u("h", "m"), reduce::sum("m", "total"))?;
/// assert_eq!(Vec::from_iter(g.ndata().get::<1>("total")?.into_data().iter::<f32>()), [0.0, 0.0, 3.0]);
///
/// let gap = |edges: &EdgeBatch| Ok(Frame::of("m", edges.dst::<1>("h")? - edges.src::<1>("h")?));
/// g.pull([2], gap, reduce::max("m", "h"))?;
/// assert_eq!(Vec::from_iter(g.ndata().get::<1>("h")?.into_data().iter::<f32>()), [1.0, 2.0, 3.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) on a graph with several relations,
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there,
/// [`MissingField`](embergraph_error::Error::MissingField) for a field or message that is not there,
/// [`InField`](embergraph_error::Error::InField) for fields that do not fit each other,
/// [`FieldRows`](embergraph_error::Error::FieldRows) when a closure returns another number of rows, and whatever
/// a closure returns.
pub trait MessagePassing: Queries {
    /// The relation that messages pass along.
    fn as_relation_mut(&mut self) -> Result<RelationMut<'_>>;

    /// Sends along every edge and updates every destination.
    fn update_all<'m, 'r>(&mut self, message: impl Into<Message<'m>>, reducer: impl Into<Reducer<'r>>) -> Result<()> {
        receive(self, |relation| Scope::all(relation), message.into(), reducer.into())
    }

    /// Sends along the edges into `nodes`, and updates all of `nodes`.
    fn pull<'m, 'r>(
        &mut self,
        nodes: impl IntoIterator<Item: Id>,
        message: impl Into<Message<'m>>,
        reducer: impl Into<Reducer<'r>>,
    ) -> Result<()> {
        receive(self, |relation| Scope::towards(relation, nodes), message.into(), reducer.into())
    }

    /// Sends along the edges out of `nodes`, and updates the nodes that they reach.
    fn push<'m, 'r>(
        &mut self,
        nodes: impl IntoIterator<Item: Id>,
        message: impl Into<Message<'m>>,
        reducer: impl Into<Reducer<'r>>,
    ) -> Result<()> {
        self.send_and_recv(self.out_edges(nodes)?, message, reducer)
    }

    /// Sends along `edges`, and updates the nodes that they reach.
    fn send_and_recv<'m, 'r>(
        &mut self,
        edges: impl IntoIterator<Item: Id>,
        message: impl Into<Message<'m>>,
        reducer: impl Into<Reducer<'r>>,
    ) -> Result<()> {
        receive(self, |relation| Scope::along(relation, edges), message.into(), reducer.into())
    }

    /// [`Self::send_and_recv`] along all edges `src[i] -> dst[i]`. Each pair needs at least one.
    fn send_and_recv_between<'m, 'r>(
        &mut self,
        src: impl IntoIterator<Item: Id>,
        dst: impl IntoIterator<Item: Id>,
        message: impl Into<Message<'m>>,
        reducer: impl Into<Reducer<'r>>,
    ) -> Result<()> {
        self.send_and_recv(self.edge_ids(src, dst)?, message, reducer)
    }

    /// Pulls each frontier in turn, such as those of [`Queries::topological_order`] or [`Queries::bfs_order`].
    fn prop_nodes<'m, 'r>(
        &mut self,
        frontiers: impl IntoIterator<Item: IntoIterator<Item: Id>>,
        message: impl Into<Message<'m>>,
        reducer: impl Into<Reducer<'r>>,
    ) -> Result<()> {
        let (message, reducer, mut relation) = (message.into(), reducer.into(), self.as_relation_mut()?);
        let before = relation.view().dst_data().clone();
        let outcome =
            frontiers.into_iter().try_for_each(|nodes| relation.pull(nodes, message.clone(), reducer.clone()));
        outcome.inspect_err(|_| relation.dst_data_mut().restore(before))
    }

    /// Stores every edge's message as its field.
    fn apply_edges<'m>(&mut self, function: impl Into<Message<'m>>) -> Result<()> {
        let mut relation = self.as_relation_mut()?;
        let made = messages(&Scope::all(relation.view())?, &function.into())?;
        relation.edata_mut().update(made)
    }

    /// [`Self::apply_edges`] on `edges`, which the function sees in the order given.
    fn apply_edges_at<'m>(
        &mut self,
        edges: impl IntoIterator<Item: Id>,
        function: impl Into<Message<'m>>,
    ) -> Result<()> {
        let mut relation = self.as_relation_mut()?;
        let edges = distinct("edge", edges, relation.view().num_edges())?;
        let made = messages(&Scope::on(relation.view(), edges.clone())?, &function.into())?;
        relation.edata_mut().write(Some(&edges), made)
    }

    /// What [`Self::update_all`] would do. It runs no kernel and no user function.
    fn explain<'m, 'r>(&self, message: impl Into<Message<'m>>, reducer: impl Into<Reducer<'r>>) -> Result<Plan> {
        Plan::of(&Scope::all(self.as_relation()?)?, &message.into(), &reducer.into())
    }
}

impl MessagePassing for Graph {
    fn as_relation_mut(&mut self) -> Result<RelationMut<'_>> {
        self.relation_mut(())
    }
}

impl MessagePassing for BlockGraph {
    fn as_relation_mut(&mut self) -> Result<RelationMut<'_>> {
        self.relation_mut(())
    }
}

impl MessagePassing for RelationMut<'_> {
    fn as_relation_mut(&mut self) -> Result<RelationMut<'_>> {
        Ok(self.reborrow())
    }
}

fn receive(
    on: &mut impl MessagePassing,
    choose: impl FnOnce(Relation<'_>) -> Result<Scope<'_>>,
    message: Message,
    reducer: Reducer,
) -> Result<()> {
    let mut relation = on.as_relation_mut()?;
    let scope = choose(relation.view())?;
    let (fields, nodes) = (pass(&scope, &message, &reducer)?, scope.nodes);
    relation.dst_data_mut().write(nodes.as_ref(), fields)
}

/// Updates nodes from their own fields: on a graph of one node type, or on
/// [`Graph::ndata_of_mut`] for one of several.
///
/// # Errors
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) on a graph with several node types,
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node that is not there,
/// [`FieldRows`](embergraph_error::Error::FieldRows) when the closure returns another number of rows, and
/// whatever it returns.
pub trait ApplyNodes: sealed::Sealed {
    /// The fields of the nodes.
    fn node_frame(&mut self) -> FrameMut<'_>;

    /// Stores what `function` returns for all nodes.
    fn apply_nodes(&mut self, function: impl FnOnce(&NodeBatch) -> Result<Frame>) -> Result<()> {
        let mut frame = self.node_frame();
        frame.check_unambiguous()?;
        let made = apply(&View::new(&frame, []), &Frame::new(), function)?;
        frame.update(made)
    }

    /// [`Self::apply_nodes`] on `nodes`, which the function sees in the order given.
    fn apply_nodes_at(
        &mut self,
        nodes: impl IntoIterator<Item: Id>,
        function: impl FnOnce(&NodeBatch) -> Result<Frame>,
    ) -> Result<()> {
        let mut frame = self.node_frame();
        frame.check_unambiguous()?;
        let nodes = distinct("node", nodes, frame.num_rows())?;
        let made = apply(&View::new(&frame, [Some(&nodes)]), &Frame::new(), function)?;
        frame.write(Some(&nodes), made)
    }
}

impl ApplyNodes for Graph {
    fn node_frame(&mut self) -> FrameMut<'_> {
        self.ndata_mut()
    }
}

impl ApplyNodes for FrameMut<'_> {
    fn node_frame(&mut self) -> FrameMut<'_> {
        self.reborrow()
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Graph {}
    impl Sealed for super::BlockGraph {}
    impl Sealed for super::FrameMut<'_> {}
}
