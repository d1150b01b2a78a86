//! Batches of links.

use std::sync::Arc;

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Relation, RelationKey};
use embergraph_kernels::{Endpoint, Id, RawIndex, Topology, checked_ids};

use crate::{
    Batches, Block, LoaderConfig, NegativeSampler, NeighborSampler, draw::key_of, loader::Schedule,
    numbering::Numbering,
};

/// Some links, pairs to set against them, and the blocks that compute the nodes of both.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LinkBatch {
    /// One for each layer.
    pub blocks: Vec<Block>,
    /// The links' ids in their relation.
    pub edge_ids: Vec<u32>,
    /// The links, between the destinations of the last block: what a scorer takes with the model's output.
    pub positives: Topology,
    /// The negatives, between the same nodes.
    pub negatives: Topology,
}

/// Cuts the edges of a relation into batches. No block has a batch's links, their repeats or their reverses,
/// from which a model could read the answer.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there,
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several types or relations must be named,
/// [`MissingField`](embergraph_error::Error::MissingField) for a field of the config that the graph lacks, and
/// [`Setting`](embergraph_error::Error::Setting) for a batch size of 0.
/// [`Mismatch`](embergraph_error::Error::Mismatch) for reverses or negatives between other nodes.
#[derive(Debug, Clone)]
#[must_use]
pub struct LinkLoader {
    sampler: NeighborSampler,
    relation: usize,
    reverse: Option<usize>,
    links: Arc<[u32]>,
    negatives: Option<(NegativeSampler, usize)>,
    config: LoaderConfig,
}

/// The edges `src[i] -> dst[i]` of `edges`.
fn edges_between<'e>(edges: &'e Topology, src: &'e [u32], dst: &'e [u32]) -> impl Iterator<Item = &'e u32> {
    src.iter().zip(dst).flat_map(|(src, &dst)| {
        let incoming =
            edges.neighbors_at(Endpoint::Dst, dst as usize).iter().zip(edges.edges_at(Endpoint::Dst, dst as usize));
        incoming.filter_map(move |(from, edge)| (from == src).then_some(edge))
    })
}

impl LinkLoader {
    /// For the edges `links` of `relation`, without negatives. Within one node type, the reverses are looked
    /// for in the same relation.
    pub fn new(
        sampler: &NeighborSampler,
        relation: impl RelationKey,
        links: impl IntoIterator<Item: Id>,
        config: &LoaderConfig,
    ) -> Result<Self> {
        config.check(&sampler.graph)?;
        let position = relation.position_in(&sampler.graph)?;
        let relation = sampler.graph.relation(relation)?;
        Ok(Self {
            sampler: sampler.clone(),
            relation: position,
            reverse: (relation.types()[0] == relation.types()[1]).then_some(position),
            links: checked_ids("link", links, relation.num_edges())?.into(),
            negatives: None,
            config: config.clone(),
        })
    }

    fn relation_at(&self, position: usize) -> Relation<'_> {
        self.sampler.graph.relations().nth(position).expect("the graph never changes")
    }

    /// Names the relation that holds the links' reverses.
    pub fn with_reverse(self, relation: impl RelationKey) -> Result<Self> {
        let position = relation.position_in(&self.sampler.graph)?;
        let [(src, _, dst), (from, _, to)] = [self.relation, position].map(|at| self.relation_at(at).name());
        if (dst, src) != (from, to) {
            let [needed, found] = [(dst, src), (from, to)].map(|ends| format!("{ends:?}"));
            return Err(Error::mismatch("the ends of the reverse relation, needed and given,", needed, found));
        }
        Ok(Self { reverse: Some(position), ..self })
    }

    /// Sets `each` negatives against each link, from its source. `sampler` is one for the links' relation.
    pub fn with_negatives(self, sampler: &NegativeSampler, each: usize) -> Result<Self> {
        let [ours, its] =
            [self.relation_at(self.relation).edge_list(), &sampler.edges].map(|it| [it.num_src(), it.num_dst()]);
        if ours != its {
            return Err(Error::mismatch(
                "the numbers of nodes of the links and the negatives",
                format!("{ours:?}"),
                format!("{its:?}"),
            ));
        }
        Ok(Self { negatives: Some((sampler.clone(), each)), ..self })
    }

    fn batch(&self, links: &[u32], seed: u64) -> Result<LinkBatch> {
        let relation = self.relation_at(self.relation);
        let (edges, [from, to]) = (relation.edge_list(), relation.types());
        let [src, dst] =
            [edges.src(), edges.dst()].map(|ends| Vec::from_iter(links.iter().map(|&link| ends[link as usize])));
        let mut request = self.sampler.request().excluding_at(self.relation, edges_between(edges, &src, &dst))?;
        if let Some(reverse) = self.reverse {
            request =
                request.excluding_at(reverse, edges_between(self.relation_at(reverse).edge_list(), &dst, &src))?;
        }
        let drawn =
            self.negatives.as_ref().map(|(sampler, each)| sampler.for_sources(&src, *each, key_of(seed, usize::MAX)));
        let negatives =
            drawn.transpose()?.map_or_else(Default::default, |pairs| [pairs.src().to_vec(), pairs.dst().to_vec()]);

        let mut lists = [[src, dst], negatives];
        let lookups = lists.iter().flatten().map(Vec::len).sum();
        let mut numberings = [edges.num_src(), edges.num_dst()].map(|count| Numbering::new(&[], lookups, count));
        let of_end = [0, usize::from(from != to)];
        for ends in &mut lists {
            ends.iter_mut().zip(of_end).for_each(|(list, at)| numberings[at].renumber(list));
        }
        let seeds = of_end.map(|at| Arc::<[u32]>::from(&numberings[at].ids[..]));
        let [positives, negatives] = lists.map(|[src, dst]| Topology::new(seeds[0].len(), seeds[1].len(), src, dst));
        [request.seeds[from], request.seeds[to]] = seeds;
        let blocks = self.config.gather(request.sample(seed)?)?;
        Ok(LinkBatch { blocks, edge_ids: links.into(), positives: positives?, negatives: negatives? })
    }

    /// The batches of the epoch with this number.
    pub fn epoch(&self, number: usize) -> Result<Batches<LinkBatch>> {
        let (schedule, loader, config) =
            (Schedule::new(&self.links, &self.config, number), self.clone(), self.config.clone());
        let count = schedule.num_batches();
        let make = move |index: usize| {
            let (links, seed) = schedule.batch(index);
            loader.batch(links, seed)
        };
        Batches::new(count, config.prefetch, make, move |mut batch: LinkBatch| {
            batch.blocks.iter_mut().try_for_each(|block| config.deliver(block.graph.frames_mut())).map(|()| batch)
        })
    }
}
