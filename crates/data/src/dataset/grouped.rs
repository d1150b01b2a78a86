//! Splits of graphs that keep each group, such as a scaffold's molecules, in one part.

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use crate::{GraphDataset, Split};

/// The shortest of `lists`, and the first among equals.
fn shortest(lists: &[Vec<usize>]) -> Option<usize> {
    (0..lists.len()).min_by_key(|&at| lists[at].len())
}

/// Takes from `groups` those that fit in `room`, in their order, but for those that would be more than half of it. With
/// none, it takes the smallest.
fn taken(groups: &mut Vec<Vec<usize>>, room: usize) -> Vec<usize> {
    let mut rows = Vec::new();
    groups.retain(|group| {
        let fits = 2 * group.len() <= room && rows.len() + group.len() <= room;
        rows.extend(group.iter().filter(|_| fits));
        !fits
    });
    if let Some(smallest) = shortest(groups).filter(|_| rows.is_empty() && groups.len() > 1) {
        rows = groups.remove(smallest);
    }
    rows.sort_unstable();
    rows
}

fn rest(groups: &[Vec<usize>]) -> Vec<usize> {
    let mut rows = groups.concat();
    rows.sort_unstable();
    rows
}

impl GraphDataset {
    /// The labelled graphs of each group, with the groups in a random order, and their number in all.
    pub(super) fn shuffled_groups(&self, seed: u64) -> (Vec<Vec<usize>>, usize) {
        let mut rows = Vec::from_iter((0..self.groups.len()).filter(|&row| self.targets.is_known(row)));
        rows.sort_by_key(|&row| self.groups[row]);
        let mut groups = Vec::from_iter(rows.chunk_by(|&a, &b| self.groups[a] == self.groups[b]).map(Vec::from));
        groups.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        (groups, rows.len())
    }

    /// A tenth each for validation and for the test.
    pub(super) fn grouped_split(&self, seed: u64) -> Split {
        let (mut groups, rows) = self.shuffled_groups(seed);
        let [test, val] = [(); 2].map(|()| taken(&mut groups, rows.div_ceil(10)));
        Split::new(rest(&groups), val, test)
    }

    /// Each group, the largest first, is tested in the fold that has the fewest graphs so far.
    pub(super) fn grouped_folds(&self, count: usize, seed: u64) -> Vec<Split> {
        let ((groups, rows), mut tests) = (self.shuffled_groups(seed), vec![Vec::new(); count]);
        let (mut order, mut fold_of) = (Vec::from_iter(0..groups.len()), vec![0; groups.len()]);
        order.sort_by_key(|&group| std::cmp::Reverse(groups[group].len()));
        for group in order {
            fold_of[group] = shortest(&tests).expect("there are folds");
            tests[fold_of[group]].extend(&groups[group]);
        }
        let fold = |(fold, mut test): (usize, Vec<usize>)| {
            let mut others =
                groups.iter().zip(&fold_of).filter(|(_, own)| **own != fold).map(|it| it.0.clone()).collect();
            let val = taken(&mut others, rows.div_ceil(10));
            test.sort_unstable();
            Split::new(rest(&others), val, test)
        };
        tests.into_iter().enumerate().map(fold).collect()
    }
}
