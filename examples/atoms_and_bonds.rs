//! Prints the atoms and bonds of the SMILES on each line of the input, as a line of JSON.
//!
//! ```sh
//! echo 'CC(=O)O' | cargo run --release --features smiles --example atoms_and_bonds
//! ```

use embergraph::data::Molecule;
use serde_json::{Value, json};

fn described(molecule: &Molecule) -> Value {
    let atoms = molecule.atoms().iter().map(|it| json!({"position": it.position, "mass": it.mass, "ogb": it.ogb}));
    let bonds = molecule.bonds().iter().map(|it| json!({"ends": it.ends, "ring_size": it.ring_size, "ogb": it.ogb}));
    json!({"atoms": Value::from_iter(atoms), "bonds": Value::from_iter(bonds)})
}

fn main() -> std::io::Result<()> {
    for line in std::io::stdin().lines() {
        match line?.parse() {
            Ok(molecule) => println!("{}", described(&molecule)),
            Err(error) => println!("{}", json!({"error": error.to_string()})),
        }
    }
    Ok(())
}
