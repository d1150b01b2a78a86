//! What an explanation says of one thing.

/// How much one thing matters.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Importance {
    /// Its integrated gradient: what it adds to the probability or the value. It is negative if it speaks against.
    pub gradient: f64,
    /// From 0 to 1: how much of it a small part of the input keeps that still gives the output.
    pub mask: f64,
}

impl Importance {
    /// That of the gradient, by which things are ranked. An edge that the output rests on can lower it in a graph that
    /// lacks others.
    pub fn size(&self) -> f64 {
        self.gradient.abs()
    }
}
