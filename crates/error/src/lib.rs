//! The one error type of all of Embergraph's crates, so that `?` never has to convert.

mod constructors;
mod error;

pub use error::{Error, Result};
