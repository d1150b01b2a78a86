//! The pairs of nodes that could be links, from which negatives are drawn.

use embergraph_data::LinkDataset;
use rand::RngExt;

use super::link::Link;
use crate::Random;

/// A negative that this many draws do not find is left out.
const DRAWS: usize = 100;

/// For each type of link, the nodes that are its sources and those that are its destinations, ascending.
pub(super) struct Candidates {
    sets: Vec<[Vec<u32>; 2]>,
    /// Without sets, every pair of this many nodes is a candidate.
    nodes: usize,
}

fn has(set: &[u32], node: usize) -> bool {
    set.binary_search(&(node as u32)).is_ok()
}

impl Candidates {
    /// As the runs drew them that checkpoints of version 1 hold.
    pub fn any_of(nodes: usize) -> Self {
        Self { sets: Vec::new(), nodes }
    }

    /// From the links of `data` that are `chosen`.
    pub fn of(data: &LinkDataset, chosen: impl Fn(usize) -> bool) -> Self {
        let mut sets = vec![[Vec::new(), Vec::new()]; data.links.num_types()];
        for (_, [src, kind, dst]) in data.links.triples().enumerate().filter(|(id, _)| chosen(*id)) {
            sets[kind].iter_mut().zip([src, dst]).for_each(|(set, node)| set.push(node as u32));
        }
        let distinct = |set: &mut Vec<u32>| {
            set.sort_unstable();
            set.dedup();
        };
        sets.iter_mut().flatten().for_each(distinct);
        if let ([[sources, destinations]], true) = (&mut sets[..], data.is_symmetric()) {
            // Which end of an undirected link comes first says nothing, unless the two sides are all but apart.
            let shared = sources.iter().filter(|&&node| has(destinations, node as usize)).count();
            if 10 * shared > sources.len().min(destinations.len()) {
                sources.append(destinations);
                distinct(sources);
                destinations.clone_from(sources);
            }
        }
        Self { sets, nodes: 0 }
    }

    /// For each of `links`, `each` of its type that are no loops and not among `avoided`, which is sorted.
    pub fn negatives(
        &self,
        links: &[Link],
        (each, keeps_source): (usize, bool),
        avoided: &[Link],
        random: &mut Random,
    ) -> Vec<Link> {
        let draw = |link: &Link| {
            let mut drawn = (0..DRAWS).map(|_| self.draw(link, keeps_source, random));
            drawn.find(|link| link[0] != link[2] && avoided.binary_search(link).is_err())
        };
        links.iter().flat_map(|link| std::iter::repeat_n(link, each)).filter_map(draw).collect()
    }

    /// A pair of the type of `link`. With `keeps_source`, it has its source too.
    fn draw(&self, &[src, kind, _]: &[usize; 3], keeps_source: bool, random: &mut Random) -> [usize; 3] {
        let Some(sets) = kind.checked_rem(self.sets.len()).map(|forward| &self.sets[forward]) else {
            let src = if keeps_source { src } else { random.random_range(0..self.nodes) };
            return [src, kind, random.random_range(0..self.nodes)];
        };
        let is_reversed = kind >= self.sets.len() || keeps_source && !has(&sets[0], src);
        let mut pick = |end: usize| {
            let set = &sets[end ^ usize::from(is_reversed)];
            set[random.random_range(0..set.len())] as usize
        };
        [if keeps_source { src } else { pick(0) }, kind, pick(1)]
    }
}
