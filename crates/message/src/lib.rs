//! Message passing: expressions, builtins and user functions, and how a call on them is lowered to kernels.
//!
//! Use these through the `embergraph` crate.

mod batches;
mod bucketing;
mod buckets;
mod calls;
mod direct;
mod ends;
mod expression;
mod lower;
pub mod message;
mod multi;
mod plan;
mod planner;
pub mod reduce;
mod scope;
mod sliced;
mod view;

pub use batches::{EdgeBatch, NodeBatch};
pub use calls::{ApplyNodes, MessagePassing};
pub use message::Message;
pub use multi::{Cross, CrossReducer, MultiMessagePassing};
pub use plan::Plan;
pub use reduce::Reducer;
