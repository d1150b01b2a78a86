//! Edge expressions: `tree` is the type, and the other files give it its ops.

mod arithmetic;
mod functions;
mod modules;
mod rows;
mod shaped;
mod tree;

pub use modules::RowMap;
pub(crate) use shaped::{Builder, Shaped};
pub use tree::{Expr, Operand, dst, edge, param, src};
pub(crate) use tree::{Kind, Leaf};
