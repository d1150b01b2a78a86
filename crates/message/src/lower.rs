//! What a pair of functions becomes.

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, FrameRows};
use embergraph_kernels::{Target, ops};

use crate::{
    Message, Reducer,
    batches::apply_each,
    bucketing,
    buckets::Buckets,
    direct,
    expression::edge,
    message::Function as Sender,
    reduce::{Builtin, Function},
    scope::Scope,
};

const MESSAGES: &str = "the messages";

/// Refuses a reducer that names another message than the one that is sent.
pub(crate) fn check_name(sent: &str, reducer: &Builtin) -> Result<()> {
    match sent == reducer.message {
        true => Ok(()),
        false => Err(Frame::new().labelled(MESSAGES).missing(&reducer.message, [sent].into_iter())),
    }
}

/// The new fields of the scope's destinations.
pub(crate) fn pass(scope: &Scope, message: &Message, reducer: &Reducer) -> Result<Frame> {
    let reduced = match (&message.0, &reducer.function) {
        (Sender::Expression(expression, sent), Function::Builtin(reducer)) => {
            check_name(sent, reducer)?;
            Frame::of(&reducer.out, scope.plan(expression, Some(&reducer.reducers), None)?.run()?)
        }
        (Sender::Sliced(sliced, sent), Function::Builtin(reducer)) => {
            check_name(sent, reducer)?;
            Frame::of(&reducer.out, sliced.reduced(scope, &reducer.reducers)?)
        }
        (Sender::User(_), Function::Builtin(reducer)) => {
            let sent = ops::check_float("a builtin reducer", messages(scope, message)?.field(&reducer.message)?);
            let sent = edge(sent.map_err(Error::in_fields(&[&reducer.message]))?);
            Frame::of(&reducer.out, direct::run(&sent, Some(&reducer.reducers), &scope.topology)?)
        }
        // An expression writes its messages straight into the order of the buckets.
        (Sender::Expression(expression, sent), Function::User(function)) => {
            let made = scope.plan(expression, None, Some(Buckets::of(&scope.topology)?))?.run()?;
            bucketing::reduce(
                scope,
                &Frame::of(sent, made).checked(MESSAGES, scope.topology.num_edges())?,
                None,
                function,
            )?
        }
        (_, Function::User(function)) => bucketing::reduce(
            scope,
            &messages(scope, message)?,
            Some(&Buckets::of(&scope.topology)?.edge_ids),
            function,
        )?,
    };
    apply_each(
        &scope.destinations(),
        reduced.checked("the reduced fields", scope.topology.num_dst())?,
        &reducer.applies,
    )
}

/// The messages of the scope's edges, in its order.
pub(crate) fn messages(scope: &Scope, message: &Message) -> Result<Frame> {
    let (sent, made) = match &message.0 {
        Sender::Expression(expression, sent) => (sent, scope.plan(expression, None, None)?.run()?),
        Sender::Sliced(sliced, sent) => (sent, sliced.per_edge(scope)?),
        Sender::User(function) => {
            let batch = scope.edge_batch();
            return batch.view(Target::Edge).accept(0, MESSAGES, function.borrow_mut()(&batch)?);
        }
    };
    Frame::of(sent, made).checked(MESSAGES, scope.topology.num_edges())
}
