//! Message functions: what each edge sends.
//!
//! Write a formula as an [`Expr`] and pass it through [`of`]. The builtins are short expressions with DGL's names: `u`
//! is a field of the source, `v` of the destination and `e` of the edge. The last argument names the message.
//! Features broadcast from the right.

use std::{cell::RefCell, fmt, rc::Rc};

use burn::module::Module;
use embergraph_error::Result;
use embergraph_graph_core::Frame;
use embergraph_kernels::{Binary, Target};
use embergraph_tensor::Features;

pub use crate::expression::{Expr, Operand, RowMap, dst, edge, param, src};
use crate::{EdgeBatch, sliced::Sliced};

/// A builtin message function.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Builtin {
    lhs: (Target, String),
    rest: Option<(Binary, (Target, String))>,
    out: String,
}

/// DGL's name for it, such as `u_mul_e`.
impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |(target, _): &(Target, String)| ["u", "v", "e"][*target as usize];
        match &self.rest {
            None => write!(f, "copy_{}", letter(&self.lhs)),
            Some((op, rhs)) => write!(f, "{}_{}_{}", letter(&self.lhs), format!("{op:?}").to_lowercase(), letter(rhs)),
        }
    }
}

/// An expression, a builtin, or a closure from an [`EdgeBatch`] to a [`Frame`] with a row for each of its edges.
/// Calls take the last two directly.
///
/// It is not `Send`, so that a closure need not be. A builtin is.
#[derive(Clone)]
pub struct Message<'a>(pub(crate) Function<'a>);

type UserFunction<'a> = dyn FnMut(&EdgeBatch) -> Result<Frame> + 'a;

#[derive(Clone)]
pub(crate) enum Function<'a> {
    /// With the name of its message, as the next.
    Expression(Expr, String),
    Sliced(Sliced, String),
    User(Rc<RefCell<UserFunction<'a>>>),
}

impl From<Builtin> for Message<'_> {
    fn from(Builtin { lhs, rest, out }: Builtin) -> Self {
        let read = |(target, name): (Target, String)| Expr::read(target.into(), name.into());
        let expression = match (read(lhs), rest.map(|(op, rhs)| (op, read(rhs)))) {
            (lhs, None) => lhs,
            (lhs, Some((Binary::Add, rhs))) => lhs + rhs,
            (lhs, Some((Binary::Sub, rhs))) => lhs - rhs,
            (lhs, Some((Binary::Mul, rhs))) => lhs * rhs,
            (lhs, Some((Binary::Div, rhs))) => lhs / rhs,
            (lhs, Some((_, rhs))) => lhs.dot(rhs),
        };
        of(expression, &out)
    }
}

impl<'a, F: FnMut(&EdgeBatch) -> Result<Frame> + 'a> From<F> for Message<'a> {
    fn from(function: F) -> Self {
        custom(function)
    }
}

impl fmt::Debug for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Function::Expression(expression, _) => write!(f, "Message({expression})"),
            Function::Sliced(..) | Function::User(_) => f.write_str("Message(closure)"),
        }
    }
}

/// The message `out` that `expression` computes.
pub fn of<'a>(expression: Expr, out: &str) -> Message<'a> {
    Message(Function::Expression(expression, out.into()))
}

/// The message `out` from any Burn code, in memory that does not grow with the edges.
///
/// `function` runs on slices of at most 16,384 edges, and again in the backward pass, each time with a copy of
/// `module`. It must compute each edge by itself and the same way each time, so dropout and a batch norm in training are
/// refused. So is a captured tensor that wants a gradient: that belongs in the module, or in a field.
///
/// ```
/// use embergraph::{burn::nn::{Linear, LinearConfig}, prelude::*};
///
/// let (mut g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex().autodiff());
/// g.ndata_mut().set("h", Tensor::<2>::ones([3, 4], &device))?;
/// let linear = LinearConfig::new(4, 2).init(&device);
/// let running = |linear: &Linear, edges: &EdgeBatch| Ok(linear.forward(edges.src::<2>("h")?).cumsum(1));
/// g.update_all(message::sliced(&linear, running, "m"), reduce::sum("m", "out"))?;
/// assert!(linear.weight.grad(&g.ndata().get::<2>("out")?.sum().backward()).is_some());
/// # Ok::<_, embergraph::Error>(())
/// ```
pub fn sliced<'a, M: Module + Sync + 'static, T: Features>(
    module: &M,
    function: impl Fn(&M, &EdgeBatch) -> Result<T> + Send + Sync + 'static,
    out: &str,
) -> Message<'a> {
    Message(Function::Sliced(Sliced::new(module, function), out.into()))
}

/// Your own message function. It is called once, with all the edges of a call.
pub fn custom<'a>(function: impl FnMut(&EdgeBatch) -> Result<Frame> + 'a) -> Message<'a> {
    Message(Function::User(Rc::new(RefCell::new(function))))
}

/// `lhs op rhs` for any two operands, such as two fields of the source.
pub fn binary(op: Binary, lhs: (Target, &str), rhs: (Target, &str), out: &str) -> Builtin {
    Builtin { lhs: (lhs.0, lhs.1.into()), rest: Some((op, (rhs.0, rhs.1.into()))), out: out.into() }
}

/// The source's `field`.
pub fn copy_u(field: &str, out: &str) -> Builtin {
    Builtin { lhs: (Target::Src, field.into()), rest: None, out: out.into() }
}

/// The edge's `field`.
pub fn copy_e(field: &str, out: &str) -> Builtin {
    Builtin { lhs: (Target::Edge, field.into()), rest: None, out: out.into() }
}

pub use copy_e as copy_edge;
pub use copy_u as copy_src;
pub use u_mul_e as src_mul_edge;

macro_rules! builtins {
    ($($lhs:ident $rhs:ident: $add:ident $sub:ident $mul:ident $div:ident $dot:ident;)*) => {$(
        builtins!(@one $lhs $rhs: $add Add, $sub Sub, $mul Mul, $div Div, $dot Dot);
    )*};
    (@one $lhs:ident $rhs:ident: $($name:ident $op:ident),*) => {$(
        #[doc = concat!("[`Binary::", stringify!($op), "`] of `lhs` at [`Target::", stringify!($lhs), "`]")]
        #[doc = concat!("and `rhs` at [`Target::", stringify!($rhs), "`].")]
        pub fn $name(lhs: &str, rhs: &str, out: &str) -> Builtin {
            binary(Binary::$op, (Target::$lhs, lhs), (Target::$rhs, rhs), out)
        }
    )*};
}

builtins! {
    Src Dst: u_add_v u_sub_v u_mul_v u_div_v u_dot_v;
    Src Edge: u_add_e u_sub_e u_mul_e u_div_e u_dot_e;
    Dst Src: v_add_u v_sub_u v_mul_u v_div_u v_dot_u;
    Dst Edge: v_add_e v_sub_e v_mul_e v_div_e v_dot_e;
    Edge Src: e_add_u e_sub_u e_mul_u e_div_u e_dot_u;
    Edge Dst: e_add_v e_sub_v e_mul_v e_div_v e_dot_v;
}
