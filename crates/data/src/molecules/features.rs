//! Molecules as graphs with float features.

use burn::tensor::Device;
use embergraph_error::Result;
use embergraph_graph_core::{BatchMembership, Graph};

use super::molecule::{Atom, Bond, ELEMENT, Molecule};
use crate::{
    GraphDataset,
    columns::{numeric::feature_tensor, one_hots::ATOM_BLOCKS},
};

const KRYPTON: u8 = 35;
const IODINE: u8 = 52;

fn atom_row(atom: &Atom, row: &mut [f32]) {
    let [_, chirality, degree, charge, hydrogens, radicals, hybridisation, is_aromatic, is_in_ring] = atom.ogb;
    let element = match atom.ogb[ELEMENT] {
        light @ ..=KRYPTON => light,
        IODINE => KRYPTON + 1,
        _ => u8::MAX,
    };
    let mut start = 0;
    // A block's last place is for all further codes. Charges start at -2.
    let codes = [element, chirality, degree, charge.wrapping_sub(3), hydrogens, hybridisation];
    for (code, (_, width)) in codes.into_iter().zip(ATOM_BLOCKS) {
        row[start + usize::from(code).min(width - 1)] = 1.0;
        start += width;
    }
    row[start..].copy_from_slice(&[radicals.into(), is_aromatic.into(), is_in_ring.into(), atom.mass / 100.0]);
}

fn bond_row(bond: &Bond, row: &mut [f32]) {
    let [kind, stereo, is_conjugated] = bond.ogb;
    row[usize::from(kind)] = 1.0;
    row[5..9].copy_from_slice(&[stereo == 1, stereo == 2, is_conjugated == 1, bond.ring_size > 0].map(f32::from));
    if bond.ring_size > 0 {
        row[6 + bond.ring_size.clamp(3, 7)] = 1.0;
    }
}

impl Molecule {
    /// The width of an atom's features: one-hots of its element (38), chirality (4), degree (7), charge (6), hydrogens
    /// (6) and hybridisation (6), then its radical electrons, whether it is aromatic and in a ring, and its mass over 100.
    pub const ATOM_FEATURES: usize = 71;
    /// That of a bond's: a one-hot of its kind (5), whether it is Z, E, conjugated and in a ring, and a one-hot of its
    /// smallest ring's size from 3 to 7 and more.
    pub const BOND_FEATURES: usize = 14;

    /// A node for each atom and two edges for each bond, both with the field [`GraphDataset::FEATURES`].
    pub fn to_graph(&self, device: &Device) -> Result<Graph> {
        joined(&[self], device)
    }

    /// What [`Graph::batch`] makes of their graphs, without making those.
    pub fn batch<'m>(molecules: impl IntoIterator<Item = &'m Self>, device: &Device) -> Result<Graph> {
        let molecules = Vec::from_iter(molecules);
        let graph_of = (0..).zip(&molecules).flat_map(|(at, it)| std::iter::repeat_n(at, it.atoms().len()));
        joined(&molecules, device)?.into_batch(molecules.len(), &[&Vec::from_iter(graph_of)])
    }
}

fn joined(molecules: &[&Molecule], device: &Device) -> Result<Graph> {
    let (mut ends, mut nodes) = (Vec::new(), 0);
    for molecule in molecules {
        ends.extend(molecule.bonds().iter().map(|bond| (nodes + bond.ends[0], nodes + bond.ends[1])));
        nodes += molecule.atoms().len();
    }
    let shapes = [[nodes, Molecule::ATOM_FEATURES], [ends.len(), Molecule::BOND_FEATURES]];
    let ([mut of_atoms, mut of_bonds], mut graph) =
        (shapes.map(|[rows, width]| vec![0.0; rows * width]), Graph::from_edges(nodes, ends)?);
    let (atoms, bonds) = (molecules.iter().flat_map(|it| it.atoms()), molecules.iter().flat_map(|it| it.bonds()));
    atoms.zip(of_atoms.chunks_mut(Molecule::ATOM_FEATURES)).for_each(|(atom, row)| atom_row(atom, row));
    bonds.zip(of_bonds.chunks_mut(Molecule::BOND_FEATURES)).for_each(|(bond, row)| bond_row(bond, row));
    graph.ndata_mut().set(GraphDataset::FEATURES, feature_tensor(of_atoms, shapes[0], device)?)?;
    graph.edata_mut().set(GraphDataset::FEATURES, feature_tensor(of_bonds, shapes[1], device)?)?;
    Ok(graph)
}
