//! Which kernels a pair of functions becomes.

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, FrameRows};
use embergraph_kernels::{Binary, Endpoint, RawIndex, Reduce, Selection, Target, Topology, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    Message, Reducer,
    batches::{NodeFunction, apply_each},
    bucketing,
    buckets::Buckets,
    message,
    message::Operand,
    reduce,
    scope::{Scope, ends},
};

const MESSAGES: &str = "the messages";

pub(crate) enum Lowering<'c, 'r> {
    /// One SpMM, with no tensor of messages.
    Fused(&'c message::Builtin, &'c reduce::Builtin),
    /// The messages are stored, and then reduced by one kernel.
    Segments(&'c reduce::Builtin),
    /// The messages are stored, and the user's function runs once for each in-degree.
    Buckets(&'c NodeFunction<'r>),
}

pub(crate) fn lower<'c, 'r>(message: &'c Message, reducer: &'c Reducer<'r>) -> Result<Lowering<'c, 'r>> {
    Ok(match (&message.0, &reducer.function) {
        (_, reduce::Function::User(function)) => Lowering::Buckets(function),
        (message::Function::Builtin(sent), reduce::Function::Builtin(reducer)) if sent.out != reducer.message => {
            return Err(Frame::new().labelled(MESSAGES).missing(&reducer.message, [sent.out.as_str()].into_iter()));
        }
        (message::Function::Builtin(sent), reduce::Function::Builtin(reducer)) if is_fusable(sent) => {
            Lowering::Fused(sent, reducer)
        }
        (_, reduce::Function::Builtin(reducer)) => Lowering::Segments(reducer),
    })
}

/// An SpMM reads one row of a node and one of the edge, and combines them element by element.
fn is_fusable(sent: &message::Builtin) -> bool {
    sent.rest
        .as_ref()
        .is_none_or(|(op, rhs)| *op != Binary::Dot && (sent.lhs.0 == Target::Edge) != (rhs.0 == Target::Edge))
}

/// The new fields of the scope's destinations.
pub(crate) fn pass(scope: &Scope, message: &Message, reducer: &Reducer) -> Result<Frame> {
    let rows = scope.topology.num_dst();
    let reduced = match lower(message, reducer)? {
        Lowering::Fused(sent, reducer) => Frame::of(&reducer.out, fused(scope, sent, reducer.reduce)?),
        Lowering::Segments(reducer) => {
            let sent = messages(scope, message)?.field(&reducer.message)?;
            let reduced = ops::aggregate_edges(&scope.topology, reducer.reduce, sent);
            Frame::of(&reducer.out, reduced.map_err(Error::in_fields(&[&reducer.message]))?)
        }
        Lowering::Buckets(function) => {
            let buckets = Buckets::of(&scope.topology)?;
            // A builtin writes its messages straight into the order of the buckets.
            let (sent, order) = match &message.0 {
                message::Function::Builtin(sent) => {
                    (per_edge(scope, sent, &buckets.topology, Some(&buckets.edge_ids))?, None)
                }
                message::Function::User(_) => (messages(scope, message)?, Some(&buckets.edge_ids)),
            };
            bucketing::reduce(scope, &sent, order, function)?
        }
    };
    apply_each(&scope.destinations(), reduced.checked("the reduced fields", rows)?, &reducer.applies)
}

/// The messages of the scope's edges, in its order.
pub(crate) fn messages(scope: &Scope, message: &Message) -> Result<Frame> {
    match &message.0 {
        message::Function::Builtin(sent) => per_edge(scope, sent, &scope.topology, None),
        message::Function::User(function) => {
            let batch = scope.edge_batch();
            batch.view(Target::Edge).accept(0, MESSAGES, function.borrow_mut()(&batch)?)
        }
    }
}

fn per_edge(scope: &Scope, sent: &message::Builtin, topology: &Topology, reorder: Option<&Selection>) -> Result<Frame> {
    let lhs = scope.operand(&sent.lhs, reorder)?;
    let made = match &sent.rest {
        None if sent.lhs.0 == Target::Edge => Ok(lhs),
        None => ops::rows::gather(lhs, ends(topology, Endpoint::Src)),
        Some((op, rhs)) => ops::sddmm(topology, *op, (sent.lhs.0, lhs), (rhs.0, scope.operand(rhs, reorder)?)),
    };
    Frame::of(&sent.out, made.map_err(Error::in_fields(&sent.fields()))?).checked(MESSAGES, topology.num_edges())
}

fn fused(scope: &Scope, sent: &message::Builtin, reduce: Reduce) -> Result<DynTensor> {
    let read = |operand: &Operand| Ok::<_, Error>((operand.0, scope.operand(operand, None)?));
    let made = match (read(&sent.lhs)?, &sent.rest) {
        ((Target::Edge, edges), None) => ops::aggregate_edges(&scope.topology, reduce, edges),
        ((_, nodes), None) => ops::aggregate(&scope.topology, reduce, nodes),
        (lhs, Some((op, rhs))) => spmm(&scope.topology, *op, reduce, lhs, read(rhs)?),
    };
    made.map_err(Error::in_fields(&sent.fields()))
}

/// Rewrites `lhs op rhs` as `source op edge`, the form that the kernel has.
fn spmm(
    topology: &Topology,
    op: Binary,
    reduce: Reduce,
    lhs: (Target, DynTensor),
    rhs: (Target, DynTensor),
) -> Result<DynTensor> {
    ops::message_shape(op, &lhs.1, &rhs.1)?;
    let (op, (at, nodes), edges) = match (lhs.0, op) {
        (Target::Edge, Binary::Sub) => (Binary::Add, (rhs.0, rhs.1.negated()), lhs.1),
        (Target::Edge, Binary::Div) => (Binary::Mul, (rhs.0, ops::reciprocal(rhs.1)?), lhs.1),
        (Target::Edge, _) => (op, rhs, lhs.1),
        _ => (op, lhs, rhs.1),
    };
    ops::spmm(if at == Target::Dst { folded(topology) } else { topology }, op, reduce, nodes, edges)
}

/// Each edge as a loop at its destination, so that an SpMM reads the destination's row.
fn folded(topology: &Topology) -> &Topology {
    struct Folded(Topology);
    &topology.derived(|| Folded(topology.rewired([Endpoint::Dst; 2], [topology.num_dst(); 2]))).0
}
