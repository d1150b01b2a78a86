//! From many nodes to fewer, or to a row for each graph.

mod diff_pool;
mod global;
mod sag;
mod set2set;
mod top_k;

pub use diff_pool::{Clustered, diff_pool};
pub use global::{AttentionPool, global_pool};
pub use sag::{SagPooling, SagPoolingConfig};
pub use set2set::{Set2Set, Set2SetConfig};
pub use top_k::{Pooled, TopKPooling, TopKPoolingConfig};
