//! Message passing: builtin and user functions, and how a call on them is lowered to kernels.
//!
//! Use these through the `embergraph` crate.

mod batches;
mod bucketing;
mod buckets;
mod calls;
mod lower;
pub mod message;
mod multi;
mod plan;
pub mod reduce;
mod scope;
mod view;

pub use batches::{EdgeBatch, NodeBatch};
pub use calls::{ApplyNodes, MessagePassing};
pub use message::Message;
pub use multi::{Cross, CrossReducer, MultiMessagePassing};
pub use plan::Plan;
pub use reduce::Reducer;
