//! What user functions see.

use std::{cell::RefCell, collections::BTreeSet, fmt, rc::Rc};

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, FrameRows};
use embergraph_kernels::Target;
use embergraph_tensor::{DynTensor, Unchecked};

use crate::view::View;

fn typed<const D: usize>(name: &str, field: Result<DynTensor>) -> Result<Tensor<D>> {
    field?.typed().map_err(Error::in_fields(&[name]))
}

/// The edges of a call. Every tensor has a row for each of them, and is gathered only if asked for.
///
/// A call without edges passes one stand-in edge, whose ids and fields are 0, to learn which fields
/// the function makes.
///
/// # Errors
/// [`MissingField`](embergraph_error::Error::MissingField) for an unknown name, and
/// [`InField`](embergraph_error::Error::InField) for another rank or kind than is asked for.
pub struct EdgeBatch<'a>(pub(crate) [View<'a>; 3]);

impl EdgeBatch<'_> {
    /// A float field of the sources.
    pub fn src<const D: usize>(&self, name: &str) -> Result<Tensor<D>> {
        typed(name, self.field(Target::Src, name))
    }

    /// A float field of the destinations.
    pub fn dst<const D: usize>(&self, name: &str) -> Result<Tensor<D>> {
        typed(name, self.field(Target::Dst, name))
    }

    /// A float field of the edges.
    pub fn data<const D: usize>(&self, name: &str) -> Result<Tensor<D>> {
        typed(name, self.field(Target::Edge, name))
    }

    /// A field of any kind and rank.
    pub fn field(&self, target: Target, name: &str) -> Result<DynTensor> {
        self.view(target).shown(name, 0)
    }

    /// The ids in the graph of the sources, of the destinations or of the edges.
    pub fn ids(&self, target: Target) -> Vec<usize> {
        self.view(target).shown_ids(0)
    }

    /// The number of edges.
    pub fn batch_size(&self) -> usize {
        self.view(Target::Edge).shown_rows(0)
    }

    pub(crate) fn view(&self, target: Target) -> &View<'_> {
        &self.0[target as usize]
    }
}

impl fmt::Debug for EdgeBatch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [src, dst, data] = self.0.each_ref().map(|view| Vec::from_iter(view.frame().names()));
        write!(f, "EdgeBatch({} edges, src {src:?}, dst {dst:?}, data {data:?})", self.batch_size())
    }
}

/// The nodes of one in-degree in a reduce function, or all nodes of a call in an apply function.
/// Every tensor has a row for each of them, and is gathered only if asked for.
///
/// Where a call has no such node it passes one stand-in, whose id, fields and one message are 0, to
/// learn which fields the function makes.
///
/// # Errors
/// [`MissingField`](embergraph_error::Error::MissingField) for an unknown name, and
/// [`InField`](embergraph_error::Error::InField) for another rank or kind than is asked for.
pub struct NodeBatch<'a> {
    pub(crate) own: &'a View<'a>,
    /// Fields that hide those of `own`.
    pub(crate) reduced: &'a Frame,
    pub(crate) mailbox: Option<&'a View<'a>>,
    pub(crate) part: usize,
}

impl NodeBatch<'_> {
    /// A float message as `[nodes, degree, ..]`, each node's in the order of the edge ids.
    pub fn mailbox<const D: usize>(&self, name: &str) -> Result<Tensor<D>> {
        typed(name, self.mailbox_field(name))
    }

    /// [`Self::mailbox`] of any kind and rank.
    pub fn mailbox_field(&self, name: &str) -> Result<DynTensor> {
        let messages = match self.mailbox {
            Some(mailbox) => mailbox.shown(name, self.part),
            None => Frame::new().labelled("the mailbox of an apply function").field(name),
        }?;
        let shape = [vec![self.batch_size(), self.degree()], messages.row_shape()].concat();
        Ok(messages.reshape(&shape))
    }

    /// A float field of the nodes.
    pub fn data<const D: usize>(&self, name: &str) -> Result<Tensor<D>> {
        typed(name, self.field(name))
    }

    /// A field of any kind and rank.
    pub fn field(&self, name: &str) -> Result<DynTensor> {
        if self.reduced.contains(name) {
            View::new(self.reduced, []).shown(name, 0)
        } else if self.own.frame().contains(name) {
            self.own.shown(name, self.part)
        } else {
            Err(self.own.frame().missing(name, self.names()))
        }
    }

    /// The names of all fields, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        BTreeSet::from_iter(self.own.frame().names().chain(self.reduced.names())).into_iter()
    }

    /// All fields.
    pub fn fields(&self) -> Result<Frame> {
        self.names().map(|name| Ok((name, self.field(name)?))).collect()
    }

    /// The ids of the nodes in the graph.
    pub fn ids(&self) -> Vec<usize> {
        self.own.shown_ids(self.part)
    }

    /// The number of nodes.
    pub fn batch_size(&self) -> usize {
        self.own.shown_rows(self.part)
    }

    /// The number of messages in each node's mailbox; 0 in an apply function.
    pub fn degree(&self) -> usize {
        self.mailbox.map_or(0, |mailbox| mailbox.shown_rows(self.part) / self.batch_size())
    }
}

impl fmt::Debug for NodeBatch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let data = Vec::from_iter(self.names());
        let mailbox = Vec::from_iter(self.mailbox.into_iter().flat_map(|view| view.frame().names()));
        write!(
            f,
            "NodeBatch({} nodes of degree {}, data {data:?}, mailbox {mailbox:?})",
            self.batch_size(),
            self.degree()
        )
    }
}

/// Runs an apply function on the nodes of `own`.
pub(crate) fn apply(own: &View, reduced: &Frame, function: impl FnOnce(&NodeBatch) -> Result<Frame>) -> Result<Frame> {
    own.accept(0, "the result of the apply function", function(&NodeBatch { own, reduced, mailbox: None, part: 0 })?)
}

pub(crate) fn apply_each(own: &View, reduced: Frame, functions: &[NodeFunction]) -> Result<Frame> {
    functions.iter().try_fold(reduced, |reduced, function| apply(own, &reduced, &mut *function.borrow_mut()))
}

pub(crate) type NodeFunction<'a> = Rc<RefCell<dyn FnMut(&NodeBatch) -> Result<Frame> + 'a>>;
