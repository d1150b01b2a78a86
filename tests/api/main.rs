//! The public API, on each device of the build.

mod all_layers;
mod bad_input;
mod compressed;
mod datasets;
mod devices;
mod frames;
mod graphs;
mod import;
mod kernels;
mod layers;
mod matrix_files;
mod messages;
mod metrics;
mod plain;
mod products;
mod reorder;
mod scatter;
mod sparse_matrices;
mod storage;
mod support;
mod tables;
mod tasks;
mod transforms;
mod user_functions;
