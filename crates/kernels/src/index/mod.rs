//! Index structures. Each proves its invariants when it is built, and the kernels rely on them.

mod adjacency;
mod cache;
mod communities;
mod csr;
mod derived;
mod focus;
mod ids;
mod labels;
mod lent;
mod lists;
mod locality;
mod pattern;
mod route;
mod selection;
mod sort;
mod terms;
mod topology;
mod words;

pub(crate) use adjacency::Adjacency;
pub use cache::{Cache, cached};
pub use communities::Links;
pub use derived::{Derived, Value};
pub use focus::{Focus, Focusing};
pub(crate) use ids::Ids;
pub use ids::{Id, checked_count, checked_id, checked_ids};
pub use labels::Labels;
pub(crate) use labels::UNLABELLED;
pub use lent::LentIndex;
use locality::Locality;
pub(crate) use route::{Route, Run, STAGE};
pub use selection::Selection;
pub use terms::BlockTerms;
pub(crate) use terms::Sums;
pub use topology::{Identity, Incoming, RawIndex, Topology};
pub use words::Lent;
