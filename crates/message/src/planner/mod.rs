//! From an expression to the steps that compute it. Each rewrite has a file, and [`plan`] lists them in their order.

mod bind;
mod describe;
mod kernels;
mod linear;
mod reducers;
mod sources;
mod steps;

pub(crate) use bind::{Read, fitted};
use embergraph_error::Result;
use embergraph_kernels::{Reduce, Topology};
pub(crate) use steps::Steps;

use crate::expression::Expr;

/// With `reducers` the result has a row for each destination, and without them one for each edge.
///
/// A program makes a repeated part once, and computes at the destination what needs no edge. Neither is a rewrite.
pub(crate) fn plan(expression: &Expr, reducers: Option<&[Reduce]>, topology: &Topology, read: &Read) -> Result<Steps> {
    let (mut steps, mut builder, message) = bind::bind(expression, reducers.is_none(), topology, read)?;
    let result = match reducers {
        Some(reducers) => reducers::reduced(&mut builder, &message, reducers, steps.has_few_sources())?,
        None => message,
    };
    (steps.program, steps.row) = (builder.program, result.shape);
    let mut root = result.term;
    // A call on a few edges must not pay for all sources.
    if steps.has_few_sources() {
        root = linear::split_products(&mut steps, root);
        root = sources::move_to_sources(&mut steps, root);
    }
    root = linear::join_biases(&mut steps.program, root);
    root = kernels::use_kernels(&mut steps, root);
    steps.finish(root);
    Ok(steps)
}
