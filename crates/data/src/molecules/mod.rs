//! Molecules from their SMILES, and tables of them.

mod features;
mod molecule;
mod ranking;
mod rows;
mod table;

pub use molecule::{Atom, Bond, Molecule};
pub use rows::{SmilesRow, SmilesRows};
pub use table::{Molecules, SplitBy};
