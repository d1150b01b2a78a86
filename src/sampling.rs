//! Parts of a graph for training in batches: sampled neighbourhoods, negatives, walks and clusters.
//!
//! All that is drawn depends on a seed alone, never on threads.

pub use embergraph_sampling::{
    Batches, Block, ClusterLoader, Layerwise, LinkBatch, LinkLoader, LoaderConfig, NegativeSampler, NeighborSampler,
    NodeLoader, Partition, RandomWalk, Request, TemporalSample, TemporalSampler, TemporalStrategy,
};
