//! Index structures. Each proves its invariants when it is built, and the kernels rely on them.

mod adjacency;
mod cache;
mod derived;
mod ids;
mod labels;
mod lent;
mod pattern;
mod selection;
mod sort;
mod terms;
mod topology;
mod words;

pub(crate) use adjacency::Adjacency;
pub use cache::{Cache, cached};
pub use derived::{Derived, Value};
pub(crate) use ids::Ids;
pub use ids::{Id, checked_count, checked_id, checked_ids};
pub use labels::Labels;
pub(crate) use labels::UNLABELLED;
pub use lent::LentIndex;
pub use selection::Selection;
pub use terms::BlockTerms;
pub(crate) use terms::Sums;
pub use topology::{Incoming, RawIndex, Topology};
pub use words::Lent;
