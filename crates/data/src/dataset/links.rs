use std::{ops::Range, sync::Arc};

use burn::tensor::Tensor;
use easy_ext::ext;
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::{Edges, Topology, checked_ids};
use hashbrown::HashMap;

use super::{
    ends::{EndNames, end_ranges},
    together::{drawn, unordered},
};
use crate::{Columns, Metric, Names, Split};

/// The pairs that are no links, as a benchmark gives them for its validation or its test links.
#[derive(Debug, Clone, Default)]
pub struct GivenNegatives {
    /// The source and the destination of those that all links are set against.
    pub pairs: Vec<[u32; 2]>,
    /// Other sources and other destinations: as many for each held-out link, in the order of the split.
    pub rivals: [Vec<u32>; 2],
}

/// Links between one set of nodes, some of which are held out and predicted from the others.
///
/// Undirected links of one type are *symmetric*: `u -> v` and `v -> u` are the same link. In all
/// other data, the reverse of a link of type `r` has the type `r + num_types`.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a split with a link that is not there, and
/// [`Bipartite`](embergraph_error::Error::Bipartite) for links between two sets of nodes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LinkDataset {
    /// All links, the held-out ones too.
    pub links: TypedEdges,
    /// `[nodes, features]`. It may have no columns.
    pub features: Tensor<2>,
    /// A weight for each link, by which its messages count.
    pub weights: Option<Vec<f32>>,
    /// Whether messages pass along the links alone, or else along their reverses too.
    pub directed: bool,
    /// The splits of the links' ids that come with the data. There may be none.
    pub splits: Vec<Split>,
    /// Each node's name, if the data has names.
    pub node_names: Names,
    /// Each link type's name, if the data has names.
    pub type_names: Vec<String>,
    /// The columns of a node table that have yet to join the features.
    pub columns: Columns,
    /// Each type's name and number of nodes, in the order of the nodes. It may be empty.
    pub node_types: Vec<(String, usize)>,
    /// The metric by which its publishers compare results.
    pub metric: Option<Metric>,
    /// With the one split that they belong to.
    pub(crate) negatives: Option<Arc<(Split, [GivenNegatives; 2])>>,
}

impl LinkDataset {
    /// An undirected dataset without a split. `Graph::typed_edges` gives the links of a graph.
    pub fn new(links: TypedEdges, features: Tensor<2>) -> Self {
        Self {
            links,
            features,
            weights: None,
            directed: false,
            splits: Vec::new(),
            node_names: Names::default(),
            type_names: Vec::new(),
            columns: Columns::default(),
            node_types: Vec::new(),
            metric: None,
            negatives: None,
        }
    }

    /// Sets [`Self::splits`].
    #[must_use]
    pub fn with_splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// Sets [`Self::directed`].
    #[must_use]
    pub fn with_directed(self, directed: bool) -> Self {
        Self { directed, ..self }
    }

    /// Whether a link and its reverse are the same.
    pub fn is_symmetric(&self) -> bool {
        !self.directed && self.links.num_types() == 1
    }

    /// The number of types, those of reverses included: what relational layers and scorers are made for.
    pub fn num_relations(&self) -> usize {
        self.links.num_types() * if self.is_symmetric() { 1 } else { 2 }
    }

    /// The split for the run with `seed`: one of those given, in turn, or else a random one. There a
    /// link, its repeats and its reverse are in one part, and self-loops are for training. One that is given without
    /// validation links gets a tenth of its training links as those.
    pub fn split(&self, seed: u64) -> Split {
        let all = self.links.triples().map(unordered).zip(0..);
        drawn((Split::among(&self.splits, seed), seed), all, |[src, _, dst]| src == dst)
    }

    /// The nodes that a link of each type can join: for each end, those of the one node type that it always has, and
    /// else all.
    pub fn end_ranges(&self) -> Result<Vec<[Range<usize>; 2]>> {
        Ok(end_ranges(self.links.triples(), self.links.num_types(), &self.node_types, self.num_nodes()?))
    }

    /// The sources and the destinations, if the links are of one type and lead from one set of nodes to another.
    pub fn two_sets(&self) -> Option<[Range<usize>; 2]> {
        let [sets] = <[_; 1]>::try_from(self.end_ranges().ok()?).ok()?;
        (sets[0].end <= sets[1].start || sets[1].end <= sets[0].start).then_some(sets)
    }

    /// The edges that carry messages under `split`: the distinct training links, with their reverses
    /// unless `directed`. No held-out link is among them, and none that is one turned round. Only a benchmark's own
    /// split keeps a training link that happens again later.
    pub fn message_edges(&self, split: &Split) -> Result<TypedEdges> {
        let ids =
            if self.given_negatives(split).is_some() { Vec::new() } else { [&split.val[..], &split.test].concat() };
        let mut held_out = Vec::from_iter(self.distinct(&ids)?.into_iter().map(unordered));
        held_out.sort_unstable();
        let mut kept = self.distinct(&split.train)?;
        kept.retain(|&link| held_out.binary_search(&unordered(link)).is_err());
        self.edges_of(&if self.directed { kept } else { self.with_reverses(&kept) })
    }
}

impl LinkDataset {
    /// The number of nodes, which links need to be one set.
    pub fn num_nodes(&self) -> Result<usize> {
        self.links.topology()?.check_square("link prediction")
    }
}

/// Links as lists of source, type and destination, as training takes them. `embergraph` does not export it.
#[ext(LinkLists)]
pub impl LinkDataset {
    /// Those for validation and for the test, if `split` is a benchmark's own.
    fn given_negatives(&self, split: &Split) -> Option<&[GivenNegatives; 2]> {
        self.negatives.as_deref().filter(|(own, _)| own == split).map(|(_, negatives)| negatives)
    }

    /// The links `ids`, as they are stored.
    fn listed(&self, ids: &[usize]) -> Result<Vec<[usize; 3]>> {
        let (topology, types) = (self.links.topology()?, self.links.types());
        let link = |id: u32| [topology.src(), types, topology.dst()].map(|list| list[id as usize] as usize);
        Ok(checked_ids("link", ids, types.len())?.into_iter().map(link).collect())
    }

    /// The distinct links among `ids`, sorted.
    fn distinct(&self, ids: &[usize]) -> Result<Vec<[usize; 3]>> {
        let links = self.listed(ids)?.into_iter();
        let mut links: Vec<[usize; 3]> =
            links.map(|link| if self.is_symmetric() { unordered(link) } else { link }).collect();
        links.sort_unstable();
        links.dedup();
        Ok(links)
    }

    /// `links` and their reverses, sorted and distinct.
    fn with_reverses(&self, links: &[[usize; 3]]) -> Vec<[usize; 3]> {
        let shift = self.num_relations() - self.links.num_types();
        let mut both: Vec<[usize; 3]> =
            links.iter().flat_map(|&link @ [src, kind, dst]| [link, [dst, kind + shift, src]]).collect();
        both.sort_unstable();
        both.dedup();
        both
    }

    /// For each of the [`LinkDataset::message_edges`] of `split`, the sum of the weights of its training links.
    fn message_weights(&self, split: &Split, edges: &TypedEdges) -> Result<Option<Vec<f32>>> {
        let (Some(weights), all) = (&self.weights, Vec::from_iter(self.links.triples())) else { return Ok(None) };
        if weights.len() != all.len() {
            return Err(Error::shape("link prediction", "the weights", &[all.len()], &[weights.len()]));
        }
        let (key, mut sums) = (|link| if self.is_symmetric() { unordered(link) } else { link }, HashMap::new());
        for id in checked_ids("link", &split.train, all.len())? {
            *sums.entry(key(all[id as usize])).or_insert(0.0) += weights[id as usize];
        }
        let forward = |link @ [src, kind, dst]: [usize; 3]| {
            kind.checked_sub(self.links.num_types()).map_or(link, |kind| [dst, kind, src])
        };
        Ok(Some(edges.triples().map(|edge| sums.get(&key(forward(edge))).copied().unwrap_or(0.0)).collect()))
    }

    /// The name of each type, or else its number.
    fn full_type_names(&self) -> Vec<String> {
        match self.type_names.len() == self.links.num_types() {
            true => self.type_names.clone(),
            false => (0..self.links.num_types()).map(|kind| kind.to_string()).collect(),
        }
    }

    /// The name of each type, without those of its ends' types where that tells them apart.
    fn own_type_names(&self) -> Vec<String> {
        let full = self.full_type_names();
        let middle = |name: &String| Some(name.split_once(':')?.1.rsplit_once(':')?.0.to_string());
        let short: Option<Vec<String>> = full.iter().map(middle).collect();
        let are_distinct = |names: &Vec<String>| hashbrown::HashSet::<&String>::from_iter(names).len() == names.len();
        short.filter(|names| self.node_types.len() > 1 && are_distinct(names)).unwrap_or(full)
    }

    /// How the nodes are called as the ends of links.
    fn end_names(&self) -> EndNames<'_> {
        EndNames::new(&self.node_names, &self.node_types, &self.columns)
    }

    /// `links` between all nodes.
    fn edges_of(&self, links: &[[usize; 3]]) -> Result<TypedEdges> {
        self.edges_among(self.num_nodes()?, links)
    }

    /// `links` between that many nodes.
    fn edges_among(&self, nodes: usize, links: &[[usize; 3]]) -> Result<TypedEdges> {
        let [src, types, dst] = [0, 1, 2].map(|part| links.iter().map(move |link| link[part]));
        TypedEdges::new(&Topology::new(nodes, nodes, src, dst)?, types, self.num_relations())
    }
}
