//! What a model can be trained for: nodes, graphs or links.

mod graphs;
mod links;
mod nodes;
mod split;

pub use graphs::{GraphTask, train_graphs};
pub use links::{Encoder, FullGraph, LinkSearch, ScoredLink, filtered_rank, train_links, train_links_watched};
pub use nodes::{NodeTask, train_nodes};
pub use split::check_split;
