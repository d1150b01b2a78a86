//! Parts of a graph for training in batches: sampled neighbourhoods, negatives, walks and clusters.
//!
//!  All that is drawn depends on a seed alone, never on threads.

mod batches;
mod block;
mod clusters;
mod degrees;
mod draw;
mod layerwise;
mod links;
mod loader;
mod negatives;
mod nodes;
mod numbering;
mod partition;
mod request;
mod sampler;
mod temporal;
mod timeline;
mod walks;

pub use batches::Batches;
pub use block::Block;
pub use clusters::ClusterLoader;
pub use layerwise::Layerwise;
pub use links::{LinkBatch, LinkLoader};
pub use loader::LoaderConfig;
pub use negatives::NegativeSampler;
pub use nodes::NodeLoader;
pub use partition::Partition;
pub use request::Request;
pub use sampler::NeighborSampler;
pub use temporal::{TemporalSample, TemporalSampler};
pub use timeline::TemporalStrategy;
pub use walks::RandomWalk;

// For training on several ranks or on a database, which draw by themselves. `embergraph` does not export these.
#[rustfmt::skip]
pub use {
    degrees::count_degrees,
    draw::{Drawn, Rule, destinations, edge_ids_at, key_of},
    layerwise::runs,
    loader::{Schedule, fetched},
    numbering::Numbering,
    timeline::{Dated, Timeline},
};

type Random = rand::rngs::Xoshiro256PlusPlus;
