//! Splits that keep the edges between two nodes in one part.

use crate::Split;

/// What the edges of a group share, and an edge's id.
pub(super) type Keyed = ([usize; 3], usize);

pub(super) fn unordered([src, kind, dst]: [usize; 3]) -> [usize; 3] {
    [src.min(dst), kind, src.max(dst)]
}

pub(super) fn groups(keyed: &mut [Keyed]) -> Vec<&[Keyed]> {
    keyed.sort_unstable();
    keyed.chunk_by(|a, b| a.0 == b.0).collect()
}

/// From a split of `groups` to that of their edges.
pub(super) fn of_members(groups: &[&[Keyed]], Split { train, val, test }: Split) -> Split {
    let [train, val, test] = [train, val, test].map(|part| {
        let mut ids = Vec::from_iter(part.into_iter().flat_map(|group| groups[group]).map(|edge| edge.1));
        ids.sort_unstable();
        ids
    });
    Split { train, val, test }
}

/// The `given` split, which gets a tenth of its training groups for validation if it has none, or else a random one of
/// `all`. A group for which `is_for_training` holds is never drawn.
pub(super) fn drawn(
    (given, seed): (Option<Split>, u64),
    all: impl Iterator<Item = Keyed>,
    is_for_training: fn(&[usize; 3]) -> bool,
) -> Split {
    let mut keyed = Vec::new();
    match &given {
        Some(split) if !split.val.is_empty() => return split.clone(),
        Some(split) => {
            let training = hashbrown::HashSet::<usize>::from_iter(split.train.iter().copied());
            keyed.extend(all.filter(|edge| training.contains(&edge.1)));
        }
        None => keyed.extend(all),
    }
    let mut groups = groups(&mut keyed);
    groups.sort_by_key(|group| is_for_training(&group[0].0));
    let open = groups.partition_point(|group| !is_for_training(&group[0].0));
    let mut split = Split::random(0..open, seed);
    split.train.extend(open..groups.len());
    let Some(given) = given else { return of_members(&groups, split) };
    split.train.extend(split.val.iter().skip(1).step_by(2).chain(&split.test));
    split.val = split.val.into_iter().step_by(2).collect();
    Split { test: given.test, ..of_members(&groups, split) }
}
