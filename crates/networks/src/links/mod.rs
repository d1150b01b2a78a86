//! The training of networks for links, and their answers.

mod answers;
mod defaults;
mod inference;
mod training;

pub use answers::LinkAnswers;
