//! Grows the neighbourhoods of a few questions at a time, and joins them into blocks.

use std::{ops::Range, sync::Arc};

use embergraph_error::Result;
use embergraph_kernels::{Destinations, LentIndex, Origin, Topology};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::TemporalSampler;
use crate::{
    Block,
    block::{EdgeIds, Nodes},
    degrees::Degrees,
    draw::{Rule, key_of},
    timeline::Timeline,
};

/// A list that grows hop by hop.
#[derive(Clone, Default)]
struct Staged<T> {
    items: Vec<T>,
    ends: Vec<usize>,
}

impl<T> Staged<T> {
    fn close(&mut self) {
        self.ends.push(self.items.len());
    }

    fn stage(&self, hop: usize) -> Range<usize> {
        hop.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[hop]
    }
}

/// The neighbourhoods of some questions.
pub(super) struct Grown {
    /// For each type, the ids and the questions.
    nodes: Vec<Staged<[u32; 2]>>,
    /// For each relation, the ends among `nodes` and the ids.
    edges: Vec<Staged<[u32; 3]>>,
}

/// For each chunk, the place in the whole sample of each of its nodes. They go hop by hop, and then chunk by chunk.
fn placed(chunks: &[Grown], node_type: usize, hops: usize) -> (Staged<u32>, Vec<u32>, Vec<Vec<u32>>) {
    let (mut ids, mut questions, mut places) = (Staged::default(), Vec::new(), vec![Vec::new(); chunks.len()]);
    for hop in 0..=hops {
        for (nodes, places) in chunks.iter().map(|chunk| &chunk.nodes[node_type]).zip(&mut places) {
            let reached = &nodes.items[nodes.stage(hop)];
            places.extend(ids.items.len() as u32..(ids.items.len() + reached.len()) as u32);
            ids.items.extend(reached.iter().map(|it| it[0]));
            questions.extend(reached.iter().map(|it| it[1]));
        }
        ids.close();
    }
    (ids, questions, places)
}

impl TemporalSampler {
    pub(super) fn grown(&self, own: usize, starts: &[[u32; 2]], times: &[f64], seed: u64) -> Grown {
        let (mut nodes, mut edges) =
            (vec![Staged::default(); self.times.len()], vec![Staged::default(); self.fanouts.len()]);
        let (mut places, mut chosen) = (vec![HashMap::<[u32; 2], u32>::new(); nodes.len()], Vec::new());
        nodes[own].items.extend(starts);
        places[own].extend(starts.iter().copied().zip(0..));
        nodes.iter_mut().for_each(Staged::close);
        for (hop, layer) in (0..self.layers).rev().enumerate() {
            for (relation, &([from, to], ref timeline)) in self.timelines.iter().enumerate() {
                let fanout = self.fanouts[relation][layer];
                // A loop of its own, so that many of its cache misses are waited for at once.
                let reached = nodes[to].stage(hop).filter(|_| fanout > 0).map(|at| (at, nodes[to].items[at]));
                let seen = |(at, [node, question]): (usize, [u32; 2])| {
                    (at, [node, question], timeline.before(node, times[question as usize]))
                };
                let all = Vec::from_iter(reached.map(seen));
                places[from].reserve(all.iter().map(|it| it.2.len().min(fanout)).sum());
                for (destination, [node, question], seen) in all {
                    let rule =
                        Rule::new(fanout, key_of(seed, times[question as usize].to_bits() as usize), [layer, relation]);
                    timeline.choose(seen.len(), (&rule, self.strategy), node, &mut chosen);
                    for edge in chosen.iter().map(|&at| seen[at as usize]) {
                        let sources = &mut nodes[from].items;
                        let source = *places[from].entry([edge.source, question]).or_insert_with(|| {
                            sources.push([edge.source, question]);
                            sources.len() as u32 - 1
                        });
                        edges[relation].items.push([source, destination as u32, edge.edge]);
                    }
                }
            }
            nodes.iter_mut().for_each(Staged::close);
            edges.iter_mut().for_each(Staged::close);
        }
        Grown { nodes, edges }
    }

    /// The blocks, and for each type its nodes' questions.
    pub(super) fn joined(&self, chunks: &[Grown]) -> Result<(Vec<Block>, Vec<Vec<u32>>)> {
        let types: Vec<_> = (0..self.times.len()).into_par_iter().map(|at| placed(chunks, at, self.layers)).collect();
        let longest = types.iter().map(|it| it.1.len()).max().unwrap_or(0);
        let identity: Arc<[u32]> = (0..longest as u32).collect();
        let of_relation = |(relation, &([from, to], _)): (usize, &([usize; 2], Timeline))| {
            let ([mut sources, mut destinations, mut ids], mut blocks) = (<[Vec<u32>; 3]>::default(), Vec::new());
            for hop in 0..self.layers {
                for (at, edges) in chunks.iter().map(|chunk| &chunk.edges[relation]).enumerate() {
                    let (drawn, [of_sources, of_destinations]) =
                        (&edges.items[edges.stage(hop)], [from, to].map(|end| &types[end].2[at]));
                    sources.extend(drawn.iter().map(|edge| of_sources[edge[0] as usize]));
                    destinations.extend(drawn.iter().map(|edge| of_destinations[edge[1] as usize]));
                    ids.extend(drawn.iter().map(|edge| edge[2]));
                }
                let counts = [types[from].0.ends[hop + 1], types[to].0.ends[hop]];
                let topology = Topology::lent(counts, [Arc::new(sources.clone()), Arc::new(destinations.clone())])?;
                blocks.push((topology, counts, Arc::new(EdgeIds::known(ids.clone()))));
            }
            let all =
                Topology::lent([from, to].map(|end| types[end].1.len()), [Arc::new(sources), Arc::new(destinations)])?;
            let (degrees, destinations) =
                (Degrees::new(&all, None), if from == to { Destinations::First } else { Destinations::Apart });
            let with_origin = |(topology, counts, ids): (Topology, [usize; 2], Arc<EdgeIds>)| {
                let degrees = degrees.of_block([identity.clone(), identity.clone()], counts);
                ((topology.clone(), Origin { destinations, degrees, drawn: Some(topology) }), ids)
            };
            Ok(blocks.into_iter().map(with_origin).collect())
        };
        let mut relations: Vec<Vec<_>> =
            self.timelines.par_iter().enumerate().map(of_relation).collect::<Result<_>>()?;
        let block = |hop: usize| {
            let nodes = types
                .iter()
                .map(|(ids, ..)| Nodes { sources: ids.items[..ids.ends[hop + 1]].into(), num_dst: ids.ends[hop] });
            let (edges, ids) = relations.iter_mut().filter_map(Vec::pop).unzip();
            Block::new(&self.graph, nodes.collect(), edges, ids)
        };
        let blocks = (0..self.layers).rev().map(block).collect();
        Ok((blocks, types.into_iter().map(|it| it.1).collect()))
    }
}
