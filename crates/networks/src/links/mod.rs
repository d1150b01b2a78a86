//! What only networks for links have.

mod answers;
mod defaults;
mod inference;
mod linear;
mod scorer;
mod training;

pub use answers::LinkAnswers;
pub(crate) use linear::{Linear, degree_weight, degrees_of};
pub(crate) use scorer::Scorer;
pub use scorer::ScorerKind;
