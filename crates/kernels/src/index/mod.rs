//! Index structures. Each proves its invariants when it is built, and the kernels rely on them.

mod adjacency;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod buckets;
mod cache;
mod ids;
mod labels;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod lent;
mod pattern;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod sampled;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod selection;
#[allow(missing_docs, reason = "hidden from the documentation")]
mod terms;
mod topology;
mod words;

pub(crate) use adjacency::Adjacency;
pub use buckets::{Bucket, Buckets};
pub use cache::Cache;
pub(crate) use ids::Ids;
pub use ids::{Id, checked_count, checked_id, checked_ids};
pub use labels::Labels;
pub(crate) use labels::UNLABELLED;
pub use lent::Incoming;
pub use sampled::{Degree, Destinations, Loops, Sampled, WholeDegrees};
pub use selection::Selection;
pub use terms::BlockTerms;
pub(crate) use terms::Sums;
pub use topology::{DegreeScale, Edges, Topology, cached};
pub use words::Lent;
