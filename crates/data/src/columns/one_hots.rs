//! What the features of many graphs stand for, so that other graphs can get the same.

use serde::{Deserialize, Serialize};

/// The features for the whole numbers of one column.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    /// The number that the first stands for.
    pub first: i64,
    pub width: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Vocabulary {
    /// The labels that the data has.
    #[default]
    Labels,
    /// The last feature stands for all higher degrees too.
    Degrees,
    /// The Open Graph Benchmark's, whatever the data has.
    Atoms,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct OneHots {
    /// The number of features before the blocks.
    pub plain: usize,
    pub blocks: Vec<Block>,
    pub vocabulary: Vocabulary,
    /// The labels that the edge types stand for.
    pub edge_types: Option<Block>,
}

impl OneHots {
    pub fn width(&self) -> usize {
        self.blocks.iter().fold(self.plain, |width, block| width.saturating_add(block.width))
    }

    /// What a feature stands for, unless it is a plain one.
    pub fn name_of(&self, feature: usize) -> Option<String> {
        let mut at = feature.checked_sub(self.plain)?;
        for (index, block) in self.blocks.iter().enumerate() {
            let value = i128::from(block.first) + at as i128;
            match self.vocabulary {
                _ if at >= block.width => at -= block.width,
                Vocabulary::Degrees => return Some(format!("degree = {value}")),
                _ if self.blocks.len() == 1 => return Some(format!("label = {value}")),
                _ => return Some(format!("label {index} = {value}")),
            }
        }
        None
    }

    /// For each feature, the one of `other` that stands for the same. `None` if they are of other columns.
    pub fn places_in(&self, other: &Self) -> Option<Vec<Option<usize>>> {
        let are_degrees = [self, other].map(|it| it.vocabulary == Vocabulary::Degrees);
        if self.plain != other.plain || self.blocks.len() != other.blocks.len() || are_degrees[0] != are_degrees[1] {
            return None;
        }
        let (mut places, mut start) = (Vec::from_iter((0..self.plain).map(Some)), self.plain);
        for (own, theirs) in self.blocks.iter().zip(&other.blocks) {
            places.extend((0..own.width).map(|at| {
                let at = if are_degrees[0] { at.min(theirs.width.saturating_sub(1)) } else { at };
                Some(start + own.place_in(theirs, at)?)
            }));
            start += theirs.width;
        }
        Some(places)
    }
}

impl Block {
    pub fn place_in(&self, other: &Self, at: usize) -> Option<usize> {
        let place = i128::from(self.first) + at as i128 - i128::from(other.first);
        usize::try_from(place).ok().filter(|&place| place < other.width)
    }
}

/// The names and widths of the features of a molecule's atoms, in their order.
pub(crate) const ATOM_BLOCKS: [(&str, usize); 10] = [
    ("element", 38),
    ("chirality", 4),
    ("degree", 7),
    ("charge", 6),
    ("hydrogens", 6),
    ("hybridisation", 6),
    ("radical electrons", 1),
    ("aromatic", 1),
    ("in a ring", 1),
    ("mass", 1),
];
