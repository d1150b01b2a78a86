//! Cells and arrays as typed columns: ids, numbers, categories, targets and splits.

mod arrays;
pub(crate) mod attached;
pub(crate) mod calendar;
pub(crate) mod cells;
pub(crate) mod column;
pub(crate) mod encoding;
pub(crate) mod labels;
mod metric;
pub(crate) mod npy_features;
pub(crate) mod numbering;
pub(crate) mod numeric;
pub(crate) mod one_hots;
pub(crate) mod rule;
pub(crate) mod sparse;
mod split;
pub(crate) mod split_names;
mod targets;
mod telling;
pub(crate) mod tokens;
pub(crate) mod unencoded;

pub use calendar::Cycle;
pub use encoding::Encoding;
pub use metric::Metric;
pub use rule::Squash;
pub use split::Split;
pub use targets::{TargetKind, Targets};
pub use unencoded::Columns;
