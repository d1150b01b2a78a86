//! The splits of a cross-validation.

use embergraph_error::{Error, Result};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use super::together::{groups, of_members};
use crate::{Dataset, GraphDataset, NodeDataset, Split, Targets};

/// Each fold lists all rows, and is a training of its own.
const MOST_FOLDS: usize = 1000;

fn folds_of(targets: &Targets, count: usize, seed: u64) -> Result<Vec<Split>> {
    let mut rows = Vec::from_iter((0..targets.num_rows()).filter(|&row| targets.is_known(row)));
    if !(2..=MOST_FOLDS.min(rows.len())).contains(&count) || rows.len() < 4 {
        let needed = "from 2 to 1000, and at most the number of labelled rows, of which it needs 4";
        return Err(Error::setting("the number of folds", count, needed));
    }
    rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    // Dealt out in this order, each class is spread evenly.
    rows.sort_by_key(|&row| targets.class(row));
    let fold = |fold: usize| {
        let (mut parts, mut others) = ([(); 3].map(|()| Vec::new()), 0);
        for (at, &row) in rows.iter().enumerate() {
            others += usize::from(at % count != fold);
            parts[if at % count == fold { 2 } else { usize::from(others % 5 == 1) }].push(row);
        }
        parts.iter_mut().for_each(|part| part.sort_unstable());
        let [train, val, test] = parts;
        Split::new(train, val, test)
    };
    Ok(starting_at(seed, (0..count).map(fold).collect()))
}

/// Consecutive seeds take splits in turn, and `seed` is to take the first fold.
fn starting_at(seed: u64, mut folds: Vec<Split>) -> Vec<Split> {
    let turn = seed % folds.len() as u64;
    folds.rotate_right(turn as usize);
    folds
}

impl Dataset {
    /// The same nodes, graphs or edges with `count` splits in place of their own, which the runs with the seeds from `seed` on
    /// take in turn. Each labelled row is tested in one of them, and validation has a fifth of the others. Classes keep
    /// their shares, and the edges between two nodes stay together. So do the graphs of a [group](GraphDataset::groups),
    /// whose validation has a tenth of all.
    pub fn with_folds(mut self, count: usize, seed: u64) -> Result<Self> {
        if let Self::Edges(data) = &mut self {
            let mut labelled = Vec::from_iter(data.labelled());
            let groups = groups(&mut labelled);
            let firsts = data.targets.select(&Vec::from_iter(groups.iter().map(|group| group[0].1)))?;
            data.splits = folds_of(&firsts, count, seed)?.into_iter().map(|fold| of_members(&groups, fold)).collect();
            return Ok(self);
        }
        if let Self::Graphs(data) = &mut self
            && !data.groups.is_empty()
        {
            if !(2..=MOST_FOLDS.min(data.shuffled_groups(seed).0.len())).contains(&count) {
                let needed = "from 2 to 1000, and at most the number of scaffolds or other groups";
                return Err(Error::setting("the number of folds", count, needed));
            }
            data.splits = starting_at(seed, data.grouped_folds(count, seed));
            return Ok(self);
        }
        let (Self::Nodes(NodeDataset { targets, splits, .. }) | Self::Graphs(GraphDataset { targets, splits, .. })) =
            &mut self
        else {
            return Err(Error::setting("the number of folds", count, "unset for links"));
        };
        *splits = folds_of(targets, count, seed)?;
        Ok(self)
    }
}
