//! The loop that trains any [`Model`] on nodes, graphs or links, and the metrics that measure it.
//!
//! `embergraph::train` exports what users call. The rest is for tasks and models in other crates.

mod adam;
mod baseline;
mod checkpoint;
#[macro_use]
mod config;
mod events;
mod explain;
mod fused_adam;
mod interval;
mod known_labels;
mod lookup;
mod loss;
mod metrics;
mod model;
mod parts;
mod pass;
mod run;
mod state;
mod tasks;
mod tensors;
mod training;
mod weights;

pub use baseline::{Baseline, Verdict, class_counts, known_values};
pub use checkpoint::{Checkpoint, RULES, Settings, setting};
pub use config::{Negatives, TrainConfig, check_for_batches, check_rules};
pub use embergraph_data::Metric;
pub use events::{Epoch, Event, Step, epochs_to, merit};
pub use explain::{ExplainConfig, Explanation, Gates, Importance, Subject, explain, feature_gains, nearest_nodes};
pub use fused_adam::FusedAdam;
pub use known_labels::KnownLabels;
pub use lookup::Lookup;
pub use loss::{Answers, Objective, Truth, moments, where_squashed};
pub use metrics::{
    Metrics, Tally, check_numbers, first_highest, measure_classes, measure_columns, measure_rows, roc_auc,
};
pub use model::{DerivedTable, Model, ModelInput, as_frequencies};
pub use pass::{Pass, descent};
pub use run::{Run, train_task};
pub use state::Random;
pub use tasks::{
    Encoder, FullGraph, GraphTask, LinkSearch, NodeTask, ScoredLink, check_split, filtered_rank, train_graphs,
    train_links, train_links_watched, train_nodes,
};
pub use tensors::{rows_of, to_host};
pub use training::{HeldOut, Supervised, Task, Trained, Watch, tested};
pub use weights::{add_weights, with_weights};
