//! The type of expressions, and its leaves.

use std::{collections::HashSet, fmt, sync::Arc};

use burn::{
    module::Param,
    tensor::{Tensor, kind::Basic},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::program::Place;
use embergraph_tensor::DynTensor;

use super::shaped::{Builder, Shaped};

/// Dropping an expression takes a frame of the stack for each level.
const DEPTH_LIMIT: usize = 1000;
/// Deeper parts are printed as dots.
const SHOWN_DEPTH: usize = 6;

/// What each edge computes, from the rows at its ends and its own. It runs fused, forward and backward, with nothing
/// stored for an edge.
///
/// It starts from [`src`], [`dst`], [`edge`], [`param`] and numbers. Shapes are those of one row, without the axis of
/// the nodes or edges, and they broadcast from the right. A clone is cheap, and a repeated part is computed once.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let x = Tensor::<2>::from_data([[1.0], [2.0], [4.0]], &device);
/// let h: Tensor<2> = (src(&x) - dst(&x)).square().reduce(&g, Reduce::Sum)?;
/// assert_eq!(Vec::from_iter(h.into_data().iter::<f32>()), [0.0, 0.0, 13.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// Building one never fails. The call that runs it gives [`InField`](embergraph_error::Error::InField), which shows
/// the part at fault, for a shape, a number of rows, a dtype or a device that does not fit.
#[derive(Clone)]
#[must_use]
pub struct Expr(Arc<Part>);

struct Part {
    kind: Kind,
    operands: Vec<Expr>,
    depth: usize,
}

type Lower = dyn Fn(&mut Builder, &[Shaped]) -> Result<Shaped> + Send + Sync;

pub(crate) enum Kind {
    Leaf(Leaf),
    Number(f64),
    /// A method or an operator, and the nodes that it becomes.
    Op(&'static str, Box<Lower>),
    Refused(Error),
}

#[derive(Clone)]
pub(crate) struct Leaf {
    pub place: Place,
    pub operand: Operand,
    /// Where it holds types, how many there are.
    pub types: Option<usize>,
}

/// What an expression reads: the name of a field, or a tensor.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Operand {
    /// Of the graph that the message is passed on.
    Field(String),
    /// With a row for each node or edge.
    Tensor(Box<DynTensor>),
}

impl From<&str> for Operand {
    fn from(name: &str) -> Self {
        Self::Field(name.into())
    }
}

impl From<String> for Operand {
    fn from(name: String) -> Self {
        Self::Field(name)
    }
}

impl From<DynTensor> for Operand {
    fn from(tensor: DynTensor) -> Self {
        Self::Tensor(tensor.into())
    }
}

impl<const D: usize, K: Basic> From<Tensor<D, K>> for Operand {
    fn from(tensor: Tensor<D, K>) -> Self {
        DynTensor::from(tensor).into()
    }
}

impl<const D: usize> From<Param<Tensor<D>>> for Operand {
    fn from(param: Param<Tensor<D>>) -> Self {
        param.val().into()
    }
}

impl<T: Clone + Into<Operand>> From<&T> for Operand {
    fn from(operand: &T) -> Self {
        operand.clone().into()
    }
}

/// The row of the edge's source.
pub fn src(operand: impl Into<Operand>) -> Expr {
    Expr::read(Place::Src, operand.into())
}

/// The row of the edge's destination. On a sampled block, a tensor may also be that of the sources.
pub fn dst(operand: impl Into<Operand>) -> Expr {
    Expr::read(Place::Dst, operand.into())
}

/// The edge's own row.
pub fn edge(operand: impl Into<Operand>) -> Expr {
    Expr::read(Place::Edge, operand.into())
}

/// A whole tensor, which all edges share.
pub fn param(tensor: impl Into<Operand>) -> Expr {
    Expr::read(Place::Shared, tensor.into())
}

impl From<f64> for Expr {
    fn from(number: f64) -> Self {
        Self::new(Kind::Number(number), Vec::new())
    }
}

impl From<&Expr> for Expr {
    fn from(expression: &Expr) -> Self {
        expression.clone()
    }
}

/// An expression that makes the call which runs it fail, for a [`RowMap`](super::RowMap) that cannot be applied.
impl From<Error> for Expr {
    fn from(error: Error) -> Self {
        Self::new(Kind::Refused(error), Vec::new())
    }
}

impl Expr {
    pub(super) fn new(kind: Kind, operands: Vec<Self>) -> Self {
        let depth = operands.iter().map(|operand| operand.0.depth + 1).max().unwrap_or(0);
        if let Some(refused) = operands.iter().find(|operand| matches!(operand.kind(), Kind::Refused(_))) {
            return refused.clone();
        }
        match depth {
            ..=DEPTH_LIMIT => Self(Arc::new(Part { kind, operands, depth })),
            count => Error::TooMany { what: "levels of an expression", count, limit: DEPTH_LIMIT }.into(),
        }
    }

    pub(crate) fn read(place: Place, operand: Operand) -> Self {
        Self::new(Kind::Leaf(Leaf { place, operand, types: None }), Vec::new())
    }

    pub(super) fn op<const N: usize>(
        name: &'static str,
        operands: [Self; N],
        lower: impl Fn(&mut Builder, [&Shaped; N]) -> Result<Shaped> + Send + Sync + 'static,
    ) -> Self {
        let lower =
            move |builder: &mut Builder, operands: &[Shaped]| lower(builder, std::array::from_fn(|at| &operands[at]));
        Self::new(Kind::Op(name, Box::new(lower)), operands.into())
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub(crate) fn operands(&self) -> &[Self] {
        &self.0.operands
    }

    /// The same for its clones.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Each part once, with operands first.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        let (mut seen, mut parts, mut pending) = (HashSet::new(), Vec::new(), vec![(self, false)]);
        while let Some((part, is_ready)) = pending.pop() {
            if is_ready {
                parts.push(part);
            } else if seen.insert(part.id()) {
                pending.push((part, true));
                pending.extend(part.operands().iter().rev().map(|operand| (operand, false)));
            }
        }
        parts
    }

    fn show(&self, levels: usize, is_inside: bool) -> String {
        let shown = |operand: &Self, is_inside| operand.show(levels - 1, is_inside);
        let enclosed = |text: String| if is_inside { format!("({text})") } else { text };
        match (self.kind(), self.operands()) {
            (Kind::Leaf(leaf), _) => leaf.to_string(),
            (Kind::Number(number), _) => format!("{number:?}"),
            (Kind::Refused(error), _) => format!("refused({error})"),
            (Kind::Op(sign, _), [lhs, rhs]) if levels > 0 && sign.len() == 1 => {
                enclosed(format!("{} {sign} {}", shown(lhs, true), shown(rhs, true)))
            }
            (Kind::Op(name, _), [first, rest @ ..]) if levels > 0 => {
                let rest = Vec::from_iter(rest.iter().map(|operand| shown(operand, false)));
                format!("{}.{name}({})", shown(first, true), rest.join(", "))
            }
            (Kind::Op(..), _) => "...".into(),
        }
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = ["src", "dst", "edge", "param"][self.place as usize];
        match &self.operand {
            Operand::Field(name) => write!(f, "{place}({name:?})"),
            Operand::Tensor(tensor) => write!(f, "{place}({tensor:?})"),
        }
    }
}

/// Much as it was written.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.show(SHOWN_DEPTH, false))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({self})")
    }
}
