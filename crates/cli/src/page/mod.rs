//! The pages of `train` and `explain`. They have no scripts and load nothing, and maud escapes all text.

mod chart;
mod choices;
mod drawing;
pub mod explanation;
mod frame;
mod mistakes;
mod panels;
mod projection;
pub mod training;

pub const FORMATS: &[&str] = &["html", "htm"];
