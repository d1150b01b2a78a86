//! What a model can be trained for: nodes, graphs or links.

mod candidates;
mod graphs;
mod links;
mod nodes;
mod ranking;
mod split;

pub use graphs::{GraphTask, train_graphs};
pub use links::{Encoder, FullGraph, train_links, train_links_watched};
pub use nodes::{NodeTask, train_nodes};
pub use ranking::filtered_rank;
pub use split::check_split;
