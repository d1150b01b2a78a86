//! From seeds to blocks.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_graph_core::{Relation, RelationKey};
use embergraph_kernels::{Destinations, Id, LentIndex, Origin, Selection, Topology, checked_ids};

use crate::{
    Block, NeighborSampler,
    block::{EdgeIds, Nodes},
    draw::{Drawn, Rule, destinations},
    numbering::Numbering,
};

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

        let (nodes, mut edges, mut edge_ids) = (nodes?, Vec::new(), Vec::new());
        for ((([from, to], drawn), destinations), plan) in drawn.into_iter().zip(destinations).zip(plans) {
            let counts = [nodes[from].sources.len(), nodes[to].num_dst];
            let topology = Topology::lent(counts, [Arc::new(drawn.sources), Arc::new(destinations)])?;
            let ids = [from, to].map(|end| nodes[end].sources.clone());
            let degrees = plan.degrees.of_block(ids, counts);
            let destinations = if from == to { Destinations::First } else { Destinations::Apart };
            edges.push((topology.clone(), Origin { destinations, degrees, drawn: Some(topology) }));
            edge_ids.push(Arc::new(EdgeIds::at(drawn.places)));
        }
        Ok(Block::new(graph, nodes, edges, edge_ids))
    }
}

impl NeighborSampler {
    /// A block for each layer, in the order in which they run. The last one's destinations are `seeds`,
    /// which are distinct nodes of the only type, and each other's are the sources of the next.
    pub fn sample(&self, seeds: impl IntoIterator<Item: Id>, seed: u64) -> Result<Vec<Block>> {
        self.request().seeds(seeds)?.sample(seed)
    }

    /// Starts a sample with seeds of several types, or with edges to leave out.
    pub fn request(&self) -> Request<'_> {
        Request::new(self)
    }
}
