//! An order of nodes that keeps communities together, by the Louvain method (Blondel et al., 2008) with a
//! refinement at each level.

/// Later sweeps move too few nodes to pay for themselves.
const MOST_SWEEPS: usize = 6;

/// Undirected edges with weights. Each stands at both its ends.
#[derive(Debug)]
pub struct Links {
    offsets: Vec<usize>,
    /// Neighbours and weights, without loops.
    entries: Vec<(u32, f32)>,
    /// Each node's total weight, with its loops.
    volumes: Vec<f64>,
}

/// The weights from one node to each community.
struct Tally {
    weights: Vec<f32>,
    touched: Vec<u32>,
}

impl Tally {
    fn new(communities: usize) -> Self {
        Self { weights: vec![0.0; communities], touched: Vec::new() }
    }

    fn add(&mut self, entries: &[(u32, f32)], community_of: &[u32]) {
        for &(neighbor, weight) in entries {
            let community = community_of[neighbor as usize];
            if self.weights[community as usize] == 0.0 {
                self.touched.push(community);
            }
            self.weights[community as usize] += weight;
        }
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, f32)> {
        self.touched.drain(..).map(|community| (community, std::mem::take(&mut self.weights[community as usize])))
    }
}

fn sorted_by_key<K: Ord>(nodes: usize, key: impl Fn(usize) -> K) -> Vec<u32> {
    let mut order = Vec::from_iter(0..nodes as u32);
    order.sort_by_cached_key(|&node| key(node as usize));
    order
}

impl Default for Links {
    fn default() -> Self {
        Self { offsets: vec![0], entries: Vec::new(), volumes: Vec::new() }
    }
}

impl Links {
    /// Adds the next node, with its neighbours and their weights.
    pub fn add_node(&mut self, entries: impl Iterator<Item = (u32, f32)>) {
        let (node, mut volume) = (self.volumes.len() as u32, 0.0);
        let entries = entries.inspect(|&(_, weight)| volume += f64::from(weight));
        self.entries.extend(entries.filter(|&(neighbor, _)| neighbor != node));
        self.offsets.push(self.entries.len());
        self.volumes.push(volume);
    }

    fn at(&self, node: usize) -> &[(u32, f32)] {
        &self.entries[self.offsets[node]..self.offsets[node + 1]]
    }

    /// Moves each node to the neighbouring community that raises the modularity most.
    fn improve(&self, community_of: &mut [u32]) {
        let (nodes, total) = (self.volumes.len(), self.volumes.iter().sum::<f64>());
        let (mut tally, mut volumes) = (Tally::new(nodes), vec![0.0; nodes]);
        community_of.iter().zip(&self.volumes).for_each(|(&community, volume)| volumes[community as usize] += volume);
        for _ in 0..MOST_SWEEPS {
            let mut moves = 0;
            for (node, &volume) in self.volumes.iter().enumerate() {
                let own = community_of[node];
                volumes[own as usize] -= volume;
                tally.add(self.at(node), community_of);
                let gain = |(community, weight): (u32, f32)| {
                    (community, f64::from(weight) - volume / total * volumes[community as usize])
                };
                let staying = gain((own, tally.weights[own as usize]));
                let (best, _) =
                    tally.drain().map(gain).fold(staying, |best, next| if next.1 > best.1 { next } else { best });
                volumes[best as usize] += volume;
                community_of[node] = best;
                moves += usize::from(best != own);
            }
            if moves <= nodes / 100 {
                break;
            }
        }
    }

    /// A node for each community, which are renumbered from 0.
    fn contracted(&self, community_of: &mut [u32]) -> Self {
        let (old, order) = (community_of.to_vec(), sorted_by_key(community_of.len(), |node| community_of[node]));
        let communities = || order.chunk_by(|&a, &b| old[a as usize] == old[b as usize]);
        for (number, members) in (0..).zip(communities()) {
            members.iter().for_each(|&node| community_of[node as usize] = number);
        }
        let (mut coarse, mut tally) = (Self::default(), Tally::new(old.len()));
        for (number, members) in communities().enumerate() {
            members.iter().for_each(|&node| tally.add(self.at(node as usize), community_of));
            coarse.add_node(tally.drain());
            coarse.volumes[number] = members.iter().map(|&node| self.volumes[node as usize]).sum();
        }
        coarse
    }

    /// The nodes, with communities and the communities inside them together, and each node's community.
    pub fn ordered(&self) -> (Vec<u32>, Vec<u32>) {
        let nodes = self.volumes.len();
        let mut small = Vec::from_iter(0..nodes as u32);
        self.improve(&mut small);
        let coarse = self.contracted(&mut small);
        // Each level must shed a share of the links, so that the work stays linear.
        if coarse.entries.len() >= self.entries.len() - self.entries.len() / 20 {
            return (sorted_by_key(nodes, |node| small[node]), small);
        }
        let (coarse_order, large_of_small) = coarse.ordered();
        let rank = sorted_by_key(coarse_order.len(), |position| coarse_order[position]);
        let mut large = Vec::from_iter(small.iter().map(|&small| large_of_small[small as usize]));
        self.improve(&mut large);
        (sorted_by_key(nodes, |node| (large[node], rank[small[node] as usize])), large)
    }
}
