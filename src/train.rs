//! Training any [`Model`] on nodes, graphs or links, and the ready-made [`Network`] that a [`Recipe`] or [`Auto`] trains.

#[cfg(feature = "smiles")]
pub use embergraph_networks::Screening;
pub use embergraph_networks::{
    Architecture, Auto, DatabaseNetwork, DatabaseRecipe, Design, EarlierRun, Embeddings, Entrant, ExtraInput, Fate,
    HeldOutPredictions, LinkAnswers, Mistake, Network, Precision, Predictions, Race, Reasons, Recipe, ScorerKind,
    check_full_batch, holds_parts, save_question_split, save_splits, staging_folder, write_parts,
};
#[cfg(feature = "mpi")]
pub use embergraph_networks::{Part, Ranks};
pub use embergraph_train::{
    Baseline, Epoch, Event, ExplainConfig, Explanation, FusedAdam, Importance, LinkSearch, Metric, Metrics, Model,
    ModelInput, Negatives, ScoredLink, Step, Subject, Tally, TrainConfig, Trained, Verdict, explain, filtered_rank,
    roc_auc, train_graphs, train_links, train_nodes,
};
