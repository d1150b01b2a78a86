//! Index structures. Each proves its invariants when it is built, and the kernels rely on them.

mod adjacency;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod buckets;
mod cache;
mod ids;
mod labels;
mod pattern;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod selection;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod terms;
mod topology;

pub(crate) use adjacency::Adjacency;
pub use buckets::{Bucket, Buckets};
#[cfg(feature = "gpu")]
pub(crate) use cache::Cache;
pub(crate) use ids::Ids;
pub use ids::{Id, checked_count, checked_id, checked_ids};
pub use labels::Labels;
pub(crate) use labels::UNLABELLED;
pub use selection::Selection;
pub use terms::BlockTerms;
pub(crate) use terms::Sums;
pub use topology::{DegreeScale, Edges, Topology, cached};
