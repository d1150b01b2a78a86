//! The nodes from which messages reach some others.

use std::collections::{BTreeMap, HashSet};

use embergraph_kernels::{Endpoint, RawIndex, Topology};

/// `starts` and then, hop by hop against the edges, up to `most` nodes in all, each with the chance that a walk from a
/// start comes straight to it. Of a hop that does not fit, the likeliest are taken.
pub fn nearest_nodes(edges: &Topology, starts: &[usize], hops: usize, most: usize) -> Vec<(usize, f64)> {
    let mut found = Vec::from_iter(starts.iter().map(|&node| (node, 1.0)));
    let (mut seen, mut first) = (HashSet::<usize>::from_iter(starts.iter().copied()), 0);
    for _ in 0..hops {
        if first == found.len() || found.len() >= most {
            break;
        }
        let mut next: BTreeMap<usize, f64> = BTreeMap::new();
        for &(node, chance) in &found[first..] {
            let sources = edges.neighbors_at(Endpoint::Dst, node);
            for source in sources.iter().map(|&source| source as usize).filter(|source| !seen.contains(source)) {
                *next.entry(source).or_default() += chance / sources.len() as f64;
            }
        }
        let mut next = Vec::from_iter(next);
        next.sort_by(|a, b| b.1.total_cmp(&a.1));
        next.truncate(most - found.len());
        seen.extend(next.iter().map(|(node, _)| node));
        first = found.len();
        found.append(&mut next);
    }
    found
}
