//! An order of a graph's nodes that does not depend on how they were numbered.

use std::ops::Range;

/// For each node, its neighbours and the kinds of the edges to them, in the order of those edges.
pub(super) struct Neighbours {
    starts: Vec<usize>,
    pairs: Vec<(usize, u32)>,
}

impl Neighbours {
    /// Each edge is given once.
    pub fn new(nodes: usize, edges: impl Iterator<Item = ([usize; 2], u32)>) -> Self {
        let mut all = Vec::from_iter(edges.flat_map(|([one, other], kind)| [(one, other, kind), (other, one, kind)]));
        all.sort_by_key(|edge| edge.0);
        let starts = (0..=nodes).map(|node| all.partition_point(|edge| edge.0 < node)).collect();
        Self { starts, pairs: all.into_iter().map(|(_, other, kind)| (other, kind)).collect() }
    }

    fn range(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    pub fn of(&self, node: usize) -> &[(usize, u32)] {
        &self.pairs[self.range(node)]
    }

    /// The length of the shortest cycle through an edge, among the nodes that `may_pass`, or 0.
    pub fn shortest_cycle(&self, [from, to]: [usize; 2], may_pass: impl Fn(usize) -> bool) -> usize {
        let (mut queue, mut is_seen) = (vec![(from, 1)], vec![false; self.starts.len()]);
        is_seen[from] = true;
        for at in 0.. {
            let Some(&(node, length)) = queue.get(at) else { break };
            for &(next, _) in self.of(node) {
                if next == to && node != from {
                    return length + 1;
                }
                if next != to && may_pass(next) && !std::mem::replace(&mut is_seen[next], true) {
                    queue.push((next, length + 1));
                }
            }
        }
        0
    }
}

/// Nodes ranked by their labels, then by the ranks of their neighbours, until that tells no more of them apart. Two
/// nodes of one rank get the same messages in a network of any depth.
pub(super) struct Ranking {
    pub ranks: Vec<u32>,
    /// The nodes by rising rank.
    pub order: Vec<usize>,
    /// Each node's neighbours' ranks with the kinds of their edges, the highest first.
    around: Vec<u64>,
}

impl Ranking {
    pub fn new(labels: &[u64], neighbours: &Neighbours) -> Self {
        let (mut order, mut around) = (Vec::from_iter(0..labels.len()), vec![0; neighbours.pairs.len()]);
        let (mut before, mut ranks, mut count) = (labels.to_vec(), vec![0; labels.len()], 0);
        loop {
            let key = |node: usize| (before[node], &around[neighbours.range(node)]);
            order.sort_by(|&a, &b| key(a).cmp(&key(b)));
            let mut classes = 0;
            for class in order.chunk_by(|&a, &b| key(a) == key(b)) {
                class.iter().for_each(|&node| ranks[node] = classes);
                classes += 1;
            }
            for (own, &(other, kind)) in around.iter_mut().zip(&neighbours.pairs) {
                *own = u64::from(ranks[other]) << 32 | u64::from(kind);
            }
            for (node, &rank) in ranks.iter().enumerate() {
                around[neighbours.range(node)].sort_unstable_by(|a, b| b.cmp(a));
                before[node] = rank.into();
            }
            if std::mem::replace(&mut count, classes) == classes {
                return Self { ranks, order, around };
            }
        }
    }
}

/// The same for two graphs if no network that passes messages can tell them apart.
pub(super) fn key_of(labels: &[u64], neighbours: &Neighbours) -> Vec<u64> {
    let Ranking { order, around, .. } = Ranking::new(labels, neighbours);
    let of_node = |node: usize| {
        let own = &around[neighbours.range(node)];
        [labels[node], own.len() as u64].into_iter().chain(own.iter().copied())
    };
    order.into_iter().flat_map(of_node).collect()
}
