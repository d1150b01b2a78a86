//! Reduce functions: how a node's messages become its new fields.
//!
//! A builtin takes the name of the message and the name of the field to write. It gives 0 to a node
//! without messages.

use std::{cell::RefCell, fmt, rc::Rc};

use embergraph_error::Result;
use embergraph_graph_core::Frame;
use embergraph_kernels::Reduce;

use crate::{NodeBatch, batches::NodeFunction};

/// A builtin reduce function.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Builtin {
    pub(crate) reducers: Vec<Reduce>,
    pub(crate) message: String,
    pub(crate) out: String,
}

impl Builtin {
    /// See [`Reducer::then`].
    pub fn then<'a>(self, apply: impl FnMut(&NodeBatch) -> Result<Frame> + 'a) -> Reducer<'a> {
        Reducer::from(self).then(apply)
    }
}

/// A builtin, or a closure from a [`NodeBatch`] to a [`Frame`] with a row for each of its nodes,
/// and any apply functions after it. Calls take a builtin or a closure directly.
///
/// It is not `Send`, so that a closure need not be. A builtin is.
#[derive(Clone)]
pub struct Reducer<'a> {
    pub(crate) function: Function<'a>,
    pub(crate) applies: Vec<NodeFunction<'a>>,
}

#[derive(Clone)]
pub(crate) enum Function<'a> {
    Builtin(Builtin),
    User(NodeFunction<'a>),
}

impl<'a> Reducer<'a> {
    /// Adds an apply function. It sees the reduced fields beside the node's others, and what it
    /// returns is stored in their place.
    #[must_use]
    pub fn then(mut self, apply: impl FnMut(&NodeBatch) -> Result<Frame> + 'a) -> Self {
        self.applies.push(Rc::new(RefCell::new(apply)));
        self
    }
}

impl From<Builtin> for Reducer<'_> {
    fn from(builtin: Builtin) -> Self {
        Self { function: Function::Builtin(builtin), applies: Vec::new() }
    }
}

impl<'a, F: FnMut(&NodeBatch) -> Result<Frame> + 'a> From<F> for Reducer<'a> {
    fn from(function: F) -> Self {
        custom(function)
    }
}

impl fmt::Debug for Reducer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Function::Builtin(builtin) => write!(f, "Reducer({:?})", builtin.reducers),
            Function::User(_) => f.write_str("Reducer(closure)"),
        }
    }
}

/// Your own reduce function. It is called once for each in-degree, with the nodes that have it.
/// Nodes without messages get their rows from the fields' initializers.
pub fn custom<'a>(function: impl FnMut(&NodeBatch) -> Result<Frame> + 'a) -> Reducer<'a> {
    Reducer { function: Function::User(Rc::new(RefCell::new(function))), applies: Vec::new() }
}

/// The builtin for a [`Reduce`] that is chosen at run time.
pub fn by(reduce: Reduce, message: &str, out: &str) -> Builtin {
    joined(&[reduce], message, out)
}

/// Several reducers in one pass, whose results are joined on the last axis.
pub fn joined(reducers: &[Reduce], message: &str, out: &str) -> Builtin {
    Builtin { reducers: reducers.into(), message: message.into(), out: out.into() }
}

/// [`Reduce::Sum`]
pub fn sum(message: &str, out: &str) -> Builtin {
    by(Reduce::Sum, message, out)
}

/// [`Reduce::Mean`]
pub fn mean(message: &str, out: &str) -> Builtin {
    by(Reduce::Mean, message, out)
}

/// [`Reduce::Max`]
pub fn max(message: &str, out: &str) -> Builtin {
    by(Reduce::Max, message, out)
}

/// [`Reduce::Min`]
pub fn min(message: &str, out: &str) -> Builtin {
    by(Reduce::Min, message, out)
}

/// [`Reduce::Variance`]
pub fn variance(message: &str, out: &str) -> Builtin {
    by(Reduce::Variance, message, out)
}

/// [`Reduce::Deviation`]
pub fn deviation(message: &str, out: &str) -> Builtin {
    by(Reduce::Deviation, message, out)
}
