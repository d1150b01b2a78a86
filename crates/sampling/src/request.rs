//! From seeds to blocks.

use std::sync::Arc;

use embergraph_graph_core::{Relation, RelationKey};
use embergraph_kernels::{
    Id, Result, Selection, Topology, checked_ids,
    internal::{Destinations, Sampled, WholeDegrees},
};

use crate::{
    Block, NeighborSampler,
    block::{EdgeIds, Nodes},
    draw::{Drawn, Rule, destinations},
    numbering::Numbering,
};

pub(crate) fn sampled(is_within_a_type: bool, degrees: WholeDegrees) -> Sampled {
    Sampled { destinations: if is_within_a_type { Destinations::First } else { Destinations::Apart }, degrees }
}

/// What one sample of a [`NeighborSampler`] starts from.
///
/// # Errors
/// Those of its [`NeighborSampler`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Request<'s> {
    sampler: &'s NeighborSampler,
    /// For each node type.
    pub(crate) seeds: Vec<Arc<[u32]>>,
    /// For each relation, as in a [`Rule`].
    excluded: Vec<Vec<(u32, u32)>>,
}

impl<'s> Request<'s> {
    pub(crate) fn new(sampler: &'s NeighborSampler) -> Self {
        let seeds = vec![Arc::default(); sampler.graph.node_types().len()];
        Self { sampler, seeds, excluded: vec![Vec::new(); sampler.plans.len()] }
    }

    /// Sets the nodes to compute, which are distinct, in a graph of one node type.
    pub fn seeds(self, ids: impl IntoIterator<Item: Id>) -> Result<Self> {
        let only = self.sampler.graph.only_node_type()?;
        self.seeds_of(only, ids)
    }

    /// Sets those of one type.
    pub fn seeds_of(mut self, node_type: &str, ids: impl IntoIterator<Item: Id>) -> Result<Self> {
        let graph = &self.sampler.graph;
        let seeds = Selection::new("seed", ids, graph.num_nodes_of(node_type)?)?;
        seeds.check_distinct("seed")?;
        self.seeds[graph.node_type(node_type)?] = seeds.ids().into();
        Ok(self)
    }

    /// Leaves these edges of a relation out of every layer. The draws are among the others.
    pub fn excluding(self, relation: impl RelationKey, edge_ids: impl IntoIterator<Item: Id>) -> Result<Self> {
        let position = relation.position_in(&self.sampler.graph)?;
        self.excluding_at(position, edge_ids)
    }

    pub(crate) fn excluding_at(mut self, position: usize, edge_ids: impl IntoIterator<Item: Id>) -> Result<Self> {
        let relation = self.sampler.graph.relations().nth(position);
        let destinations = relation.map_or(&[][..], |relation| relation.edge_list().dst());
        let ids = checked_ids("excluded edge", edge_ids, destinations.len())?;
        self.excluded[position].extend(ids.into_iter().map(|edge| (destinations[edge as usize], edge)));
        self.excluded[position].sort_unstable();
        Ok(self)
    }

    /// [`NeighborSampler::sample`] for this request.
    pub fn sample(&self, seed: u64) -> Result<Vec<Block>> {
        self.sampler.check()?;
        let (mut blocks, mut wanted) = (Vec::new(), self.seeds.clone());
        for layer in (0..self.sampler.layers).rev() {
            let block = self.block(&wanted, layer, seed)?;
            wanted = block.nodes.iter().map(|set| set.sources.clone()).collect();
            blocks.insert(0, block);
        }
        Ok(blocks)
    }

    /// The block of `layer` whose destinations are `wanted`.
    fn block(&self, wanted: &[Arc<[u32]>], layer: usize, seed: u64) -> Result<Block> {
        let NeighborSampler { graph, plans, replace, .. } = self.sampler;
        let draw = |(position, relation): (usize, Relation)| {
            let (plan, [from, to]) = (&plans[position], relation.types());
            let mut rule = Rule::new(plan.fanouts[layer], seed, [layer, position]);
            (rule.replace, rule.chances, rule.excluded) = (*replace, plan.chances.as_deref(), &self.excluded[position]);
            ([from, to], rule.draw(relation.edge_list(), &wanted[to], &wanted[to]))
        };
        let mut drawn: Vec<([usize; 2], Drawn)> = graph.relations().enumerate().map(draw).collect();
        let counts = Vec::from_iter(drawn.iter_mut().map(|(_, edges)| std::mem::take(&mut edges.counts)));

        let number = |(position, (name, first)): (usize, (&str, &Arc<[u32]>))| {
            let sent = drawn.iter_mut().filter(|([from, _], _)| *from == position);
            let lists = Vec::from_iter(sent.map(|(_, edges)| &mut edges.sources));
            let mut numbering =
                Numbering::new(first, lists.iter().map(|list| list.len()).sum(), graph.num_nodes_of(name)?);
            lists.into_iter().for_each(|list| numbering.renumber(list));
            Ok(Nodes { sources: numbering.ids.into(), num_dst: first.len() })
        };
        let (nodes, destinations) = rayon::join(
            || graph.node_types().zip(wanted).enumerate().map(number).collect::<Result<Vec<Nodes>>>(),
            || Vec::from_iter(counts.iter().map(|counts| destinations(counts))),
        );

        let (nodes, mut edges) = (nodes?, Vec::new());
        for ((([from, to], drawn), destinations), plan) in drawn.into_iter().zip(destinations).zip(plans) {
            let counts = [nodes[from].sources.len(), nodes[to].num_dst];
            let topology = Topology::lent(counts, [Arc::new(drawn.sources), Arc::new(destinations)])?;
            let ids = [from, to].map(|end| nodes[end].sources.clone());
            let degrees = plan.degrees.of_block(ids, counts);
            edges.push((topology.marked(sampled(from == to, degrees)), Arc::new(EdgeIds::at(drawn.places))));
        }
        Block::new(graph, nodes, edges)
    }
}
