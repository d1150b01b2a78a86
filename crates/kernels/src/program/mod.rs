//! What each edge and each destination computes, as a list of a few primitive ops on flat rows.
//!
//! The ops are closed under differentiation, so a backward pass is one more program. `build` makes programs,
//! `gradient` derives them, and `pass` readies one for a backend.

mod build;
mod gradient;
mod op;
mod pass;
mod store;
#[cfg(feature = "gpu")]
mod turn;

pub use op::{Function, Node, Op, Place, Product, Reads, Term};
pub(crate) use pass::{Pass, Slots};
pub use store::Program;
