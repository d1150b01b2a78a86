//! Training any [`Model`] on nodes, graphs or links, and the ready-made [`Network`] that a [`Recipe`] trains.

pub use embergraph_networks::{
    Architecture, Design, EarlierRun, Embeddings, ExtraInput, Network, Precision, Predictions, Recipe,
    check_full_batch, holds_parts, staging_folder, write_parts,
};
#[cfg(feature = "mpi")]
pub use embergraph_networks::{Part, Ranks};
pub use embergraph_train::{
    Baseline, Epoch, Event, FusedAdam, Metric, Metrics, Model, ModelInput, Negatives, Step, TrainConfig, Trained,
    Verdict, filtered_rank, roc_auc, train_graphs, train_links, train_nodes,
};
