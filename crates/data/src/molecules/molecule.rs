//! The atoms and bonds of a SMILES, in an order that its spelling does not change.

use std::str::FromStr;

use chematic_smiles::{OgbGraphFeatures, ogb_graph_features, parse_rdkit_smiles};
use embergraph_error::{Error, Result};

use super::ranking::{Neighbours, Ranking, key_of};
use crate::rows::{guarded::guarded, numbers::is_missing};

/// Where [`Atom::ogb`] has these.
pub(super) const ELEMENT: usize = 0;
const CHIRALITY: usize = 1;
const CHARGE: usize = 3;
const IS_AROMATIC: usize = 7;
const IS_IN_RING: usize = 8;
/// The chirality of a centre of which two neighbours rank the same.
const UNORDERED: u8 = 3;
const DOUBLE: u8 = 1;

/// An atom. Hydrogens are counts on their neighbours, unless they are isotopes, stand alone or fix a double bond's sides.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Atom {
    /// The nine codes of the Open Graph Benchmark: the atomic number less 1, chirality, degree with hydrogens, charge
    /// plus 5, hydrogens, radical electrons, hybridisation, and whether it is aromatic and in a ring. The chirality is
    /// that of the neighbours in the order of [`Molecule::atoms`], and 3 if two of them are alike.
    pub ogb: [u8; 9],
    /// In daltons: the mass number of an isotope, and else the mass of the commonest one.
    pub mass: f32,
    /// Its place among the atoms as the SMILES has them, from 0.
    pub position: usize,
    /// Its element's symbol, or `*`.
    pub symbol: &'static str,
}

/// One direction of a bond.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bond {
    /// The places in [`Molecule::atoms`] of its source and its destination.
    pub ends: [usize; 2],
    /// The three codes of the Open Graph Benchmark: single, double, triple, aromatic or other; no stereo, Z or E; and
    /// whether it is conjugated.
    pub ogb: [u8; 3],
    /// The atoms of the smallest ring that it is in, or 0.
    pub ring_size: usize,
}

/// A molecule as RDKit perceives it. All spellings of one give a network the same numbers in the same order.
///
/// ```
/// use embergraph::{data::{GraphDataset, Molecule}, prelude::*};
///
/// let phenol: Molecule = "C1=CC=CC=C1O".parse()?;
/// let graph = phenol.to_graph(&Device::flex())?;
/// assert_eq!((graph.num_nodes(), graph.num_edges()), (7, 14));
/// assert_eq!(graph.ndata().get::<2>(GraphDataset::FEATURES)?.dims(), [7, Molecule::ATOM_FEATURES]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Unsuited`](Error::Unsuited) for a text that is no SMILES, breaks the rules of valence, or is too long.
#[derive(Debug, Clone)]
pub struct Molecule {
    atoms: Vec<Atom>,
    bonds: Vec<Bond>,
}

fn packed(codes: impl IntoIterator<Item = u8>) -> u64 {
    codes.into_iter().fold(0, |all, code| all << 4 | u64::from(code))
}

impl Atom {
    /// The element counts most, as in the rules of Cahn, Ingold and Prelog.
    fn label(&self, chirality: u8) -> u64 {
        let element = u64::from(self.ogb[ELEMENT]) << 16 | u64::from(self.mass.round() as u16);
        element << 32 | packed(self.ogb[CHIRALITY + 1..].iter().copied().chain([chirality]))
    }
}

impl Bond {
    fn kind(&self) -> u32 {
        (self.ring_size as u32) << 12 | packed(self.ogb) as u32
    }
}

/// With each bond once.
fn as_written(smiles: &str) -> Result<(Vec<Atom>, Vec<Bond>), String> {
    let plain = |cause: &dyn ToString| cause.to_string().replace("RDKit-compatible SMILES: ", "");
    let parsed = parse_rdkit_smiles(smiles).map_err(|cause| plain(&cause))?;
    let OgbGraphFeatures { node_feat, edge_index, edge_feat } =
        ogb_graph_features(&parsed).map_err(|cause| plain(&cause))?;
    if node_feat.is_empty() || node_feat.len() != parsed.atom_count() {
        return Err("it has no atoms, or hydrogens that cannot be placed".into());
    }
    let atoms = parsed.atoms().zip(node_feat).enumerate().map(|(position, ((_, atom), codes))| {
        let (symbol, usual) =
            if atom.wildcard { ("*", 0.0) } else { (atom.element.symbol(), atom.element.atomic_mass()) };
        Atom { ogb: codes.map(|code| code as u8), mass: atom.isotope.map_or(usual as f32, f32::from), position, symbol }
    });
    let bond = |(ends, codes): ([i64; 2], [i64; 3])| Bond {
        ends: ends.map(|end| end as usize),
        ogb: codes.map(|code| code as u8),
        ring_size: 0,
    };
    Ok((atoms.collect(), edge_index.into_iter().zip(edge_feat).step_by(2).map(bond).collect()))
}

fn neighbours_of<'b>(atoms: usize, bonds: impl IntoIterator<Item = &'b Bond>) -> Neighbours {
    Neighbours::new(atoms, bonds.into_iter().map(|bond| (bond.ends, bond.kind())))
}

/// From the sense of a centre's neighbours in the order of their bonds, as RDKit has it, to that by their `ranks`.
fn chirality_by_rank(written: u8, ranks: &[u32]) -> u8 {
    let pairs = || ranks.iter().enumerate().flat_map(|(at, one)| ranks[..at].iter().map(move |other| (one, other)));
    match written {
        1 | 2 if pairs().any(|(one, other)| one == other) => UNORDERED,
        1 | 2 if pairs().filter(|(one, other)| one < other).count() % 2 == 1 => 3 - written,
        _ => written,
    }
}

impl Molecule {
    /// The most bytes of a SMILES.
    pub const LENGTH_LIMIT: usize = 4096;

    /// The error says why it cannot be read.
    pub(super) fn read(smiles: &str) -> Result<Self, String> {
        let plain = smiles.trim().strip_suffix('|').and_then(|rest| rest.split_once(" |"));
        match plain.map_or(smiles, |(plain, _extension)| plain).trim() {
            text if is_missing(text) => Err("it is empty".into()),
            text if text.len() > Self::LENGTH_LIMIT => Err(format!("it is longer than {} bytes", Self::LENGTH_LIMIT)),
            text => guarded("the parser gave up on it", || as_written(text)).map(Self::in_order),
        }
    }

    fn in_order((mut atoms, mut bonds): (Vec<Atom>, Vec<Bond>)) -> Self {
        let (plain, is_in_ring) = (neighbours_of(atoms.len(), &bonds), |atom: usize| atoms[atom].ogb[IS_IN_RING] == 1);
        for bond in bonds.iter_mut().filter(|bond| bond.ends.into_iter().all(is_in_ring)) {
            bond.ring_size = plain.shortest_cycle(bond.ends, is_in_ring);
        }
        let neighbours = neighbours_of(atoms.len(), &bonds);
        let mut ranking = Ranking::new(&Vec::from_iter(atoms.iter().map(|atom| atom.label(0))), &neighbours);
        if atoms.iter().any(|atom| atom.ogb[CHIRALITY] != 0) {
            for atom in atoms.iter_mut().filter(|atom| atom.ogb[CHIRALITY] != 0) {
                let ranks = Vec::from_iter(neighbours.of(atom.position).iter().map(|&(other, _)| ranking.ranks[other]));
                atom.ogb[CHIRALITY] = chirality_by_rank(atom.ogb[CHIRALITY], &ranks);
            }
            let label = |(atom, &rank): (&Atom, &u32)| u64::from(rank) << 4 | u64::from(atom.ogb[CHIRALITY]);
            ranking = Ranking::new(&Vec::from_iter(atoms.iter().zip(&ranking.ranks).map(label)), &neighbours);
        }
        let (Ranking { ranks, order, .. }, mut places) = (ranking, vec![0; atoms.len()]);
        order.iter().enumerate().for_each(|(place, &atom)| places[atom] = place);
        let both_ways = |bond @ Bond { ends: [one, other], .. }: Bond| [bond, Bond { ends: [other, one], ..bond }];
        let mut bonds = Vec::from_iter(bonds.into_iter().flat_map(both_ways));
        // So each atom sums its messages in one order.
        bonds.sort_by_key(|bond| (places[bond.ends[1]], ranks[bond.ends[0]], bond.kind()));
        bonds.iter_mut().for_each(|bond| bond.ends = bond.ends.map(|end| places[end]));
        Self { atoms: order.into_iter().map(|atom| atoms[atom]).collect(), bonds }
    }

    /// By rising atomic number, and then by what surrounds them.
    pub fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    /// Both directions of each, by their destinations.
    pub fn bonds(&self) -> &[Bond] {
        &self.bonds
    }

    fn bonds_once(&self) -> impl Iterator<Item = &Bond> {
        self.bonds.iter().filter(|bond| bond.ends[0] < bond.ends[1])
    }

    /// What its repeats share.
    pub(super) fn key(&self) -> Vec<u64> {
        let labels = Vec::from_iter(self.atoms.iter().map(|atom| atom.label(atom.ogb[CHIRALITY])));
        key_of(&labels, &neighbours_of(labels.len(), self.bonds_once()))
    }

    /// What the molecules of one scaffold share: the rings, the chains between them, and the atoms with a double bond to
    /// those (Bemis and Murcko, 1996), without stereo marks and isotopes. It is empty where there is no ring.
    pub(super) fn scaffold_key(&self) -> Vec<u64> {
        let (count, neighbours) = (self.atoms.len(), neighbours_of(self.atoms.len(), self.bonds_once()));
        let mut degrees = Vec::from_iter((0..count).map(|atom| neighbours.of(atom).len()));
        let mut ends = Vec::from_iter((0..count).filter(|&atom| degrees[atom] == 1));
        while let Some(end) = ends.pop() {
            degrees[end] = 0;
            for &(other, _) in neighbours.of(end) {
                degrees[other] = degrees[other].saturating_sub(1);
                ends.extend((degrees[other] == 1).then_some(other));
            }
        }
        let is_kept = |bond: &&Bond| {
            bond.ends.into_iter().filter(|&end| degrees[end] > 0).count() + usize::from(bond.ogb[0] == DOUBLE) >= 2
        };
        let bonds = Vec::from_iter(self.bonds_once().filter(is_kept));
        let mut kept = Vec::from_iter(bonds.iter().flat_map(|bond| bond.ends));
        kept.sort_unstable();
        kept.dedup();
        let label = |&atom: &usize| packed([ELEMENT, CHARGE, IS_AROMATIC].map(|code| self.atoms[atom].ogb[code]));
        let edge = |bond: &&Bond| {
            (
                bond.ends.map(|end| kept.partition_point(|&atom| atom < end)),
                Bond { ogb: [bond.ogb[0], 0, 0], ..**bond }.kind(),
            )
        };
        key_of(&Vec::from_iter(kept.iter().map(label)), &Neighbours::new(kept.len(), bonds.iter().map(edge)))
    }
}

impl FromStr for Molecule {
    type Err = Error;

    fn from_str(smiles: &str) -> Result<Self> {
        Self::read(smiles).map_err(|reason| Error::unsuited("the text", format!("{smiles:?} ({reason})"), "a SMILES"))
    }
}
