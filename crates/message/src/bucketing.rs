//! User reducers: one call for each in-degree, between one gather and one scatter.

use embergraph_error::Result;
use embergraph_graph_core::{Frame, FrameRows};
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{NodeBatch, batches::NodeFunction, buckets::Buckets, scope::Scope, view::View};

/// `order` puts `messages` into the order of the buckets, if they are not in it.
pub(crate) fn reduce(
    scope: &Scope,
    messages: &Frame,
    order: Option<&Selection>,
    function: &NodeFunction,
) -> Result<Frame> {
    let (buckets, frame) = (Buckets::of(&scope.topology)?, scope.relation.dst_data());
    let mut own = View::new(frame, [scope.nodes.as_ref(), Some(&buckets.nodes)]);
    let mut mailbox = View::new(messages, [order]);
    if !buckets.buckets.is_empty() {
        own = own.in_parts(buckets.buckets.iter().map(|bucket| bucket.nodes.len()));
        mailbox = mailbox.in_parts(buckets.buckets.iter().map(|bucket| bucket.nodes.len() * bucket.degree));
    }

    let (mut parts, reduced) = (Vec::new(), Frame::new());
    for part in 0..buckets.buckets.len().max(1) {
        let made = function.borrow_mut()(&NodeBatch { own: &own, reduced: &reduced, mailbox: Some(&mailbox), part })?;
        parts.push(own.accept(part, "the result of the reduce function", made)?);
    }
    let joined = Frame::concat(&Vec::from_iter(&parts), "the reduce function's results for two in-degrees")?;

    let without_messages = scope.topology.num_dst() - buckets.nodes.ids().len();
    let in_node_order = |(name, rows): (&str, DynTensor)| {
        let initial = frame.initial_rows(name, &rows, without_messages)?;
        Ok((name.to_owned(), ops::rows::gather(DynTensor::cat(vec![rows, initial]), &buckets.positions)?))
    };
    joined.iter().map(in_node_order).collect()
}
