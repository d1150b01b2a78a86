//! The public API, on each device of the build.

mod bad_input;
mod compressed;
mod devices;
mod frames;
mod graphs;
mod kernels;
mod layers;
mod matrix_files;
mod messages;
mod plain;
mod scatter;
mod sparse_matrices;
mod support;
mod transforms;
mod user_functions;
