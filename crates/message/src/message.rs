//! Message functions: what each edge sends.
//!
//! The builtins have DGL's names: `u` is a field of the source, `v` of the destination and `e` of
//! the edge. The last argument names the message. Features broadcast from the right.

use std::{cell::RefCell, fmt, rc::Rc};

use embergraph_error::Result;
use embergraph_graph_core::Frame;
use embergraph_kernels::{Binary, Target};

use crate::EdgeBatch;

/// A builtin message function.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Builtin {
    pub(crate) lhs: Operand,
    pub(crate) rest: Option<(Binary, Operand)>,
    pub(crate) out: String,
}

pub(crate) type Operand = (Target, String);

impl Builtin {
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Operand> {
        [&self.lhs].into_iter().chain(self.rest.as_ref().map(|(_, rhs)| rhs))
    }

    pub(crate) fn fields(&self) -> Vec<&str> {
        self.operands().map(|(_, name)| name.as_str()).collect()
    }
}

/// DGL's name for it, such as `u_mul_e`.
impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |(target, _): &Operand| ["u", "v", "e"][*target as usize];
        match &self.rest {
            None => write!(f, "copy_{}", letter(&self.lhs)),
            Some((op, rhs)) => write!(f, "{}_{}_{}", letter(&self.lhs), format!("{op:?}").to_lowercase(), letter(rhs)),
        }
    }
}

/// A builtin, or a closure from an [`EdgeBatch`] to a [`Frame`] with a row for each of its edges.
/// Calls take either directly.
///
/// It is not `Send`, so that a closure need not be. A builtin is.
#[derive(Clone)]
pub struct Message<'a>(pub(crate) Function<'a>);

type UserFunction<'a> = dyn FnMut(&EdgeBatch) -> Result<Frame> + 'a;

#[derive(Clone)]
pub(crate) enum Function<'a> {
    Builtin(Builtin),
    User(Rc<RefCell<UserFunction<'a>>>),
}

impl From<Builtin> for Message<'_> {
    fn from(builtin: Builtin) -> Self {
        Self(Function::Builtin(builtin))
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
            Function::Builtin(builtin) => write!(f, "Message({builtin})"),
            Function::User(_) => f.write_str("Message(closure)"),
        }
    }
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
