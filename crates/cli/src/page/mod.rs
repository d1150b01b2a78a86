//! The pages of `train`, `explain` and `info`. They have no scripts and load nothing, and maud escapes all text.

mod chart;
mod choices;
pub mod database;
mod drawing;
pub mod explanation;
mod frame;
mod mistakes;
mod panels;
mod projection;
pub mod training;

pub const FORMATS: &[&str] = &["html", "htm"];
