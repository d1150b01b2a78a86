//! The network for questions about a database, which follows a tree of paths through its tables.

mod config;
mod explaining;
mod file;
mod inputs;
mod leaks;
mod network;
mod paths;
mod predicting;
mod recipe;
mod task;
mod training;
mod walk;

pub use network::DatabaseNetwork;
pub use predicting::save_question_split;
pub use recipe::DatabaseRecipe;
