use burn::tensor::Tensor;
use easy_ext::ext;
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::{Edges, Topology, checked_ids};
use hashbrown::HashMap;

use crate::{Columns, Names, Split};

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
    /// link, its repeats and its reverse are in one part, and self-loops are for training.
    pub fn split(&self, seed: u64) -> Split {
        Split::among(&self.splits, seed).unwrap_or_else(|| {
            let mut links: Vec<([usize; 3], usize)> = self.links.triples().map(unordered).zip(0..).collect();
            links.sort_unstable();
            let (loops, groups): (Vec<_>, Vec<_>) =
                links.chunk_by(|a, b| a.0 == b.0).partition(|group| group[0].0[0] == group[0].0[2]);
            let Split { train, val, test } = Split::random(0..groups.len(), seed);
            let [train, val, test] = [(train, &loops[..]), (val, &[]), (test, &[])].map(|(part, more)| {
                let chosen = part.into_iter().map(|group| groups[group]).chain(more.iter().copied());
                let mut ids: Vec<usize> = chosen.flatten().map(|link| link.1).collect();
                ids.sort_unstable();
                ids
            });
            Split { train, val, test }
        })
    }

    /// The edges that carry messages under `split`: the distinct training links, with their reverses
    /// unless `directed`. No held-out link is among them, and none that is one turned round.
    pub fn message_edges(&self, split: &Split) -> Result<TypedEdges> {
        let mut held_out =
            Vec::from_iter(self.distinct(&[&split.val[..], &split.test].concat())?.into_iter().map(unordered));
        held_out.sort_unstable();
        let mut kept = self.distinct(&split.train)?;
        kept.retain(|&link| held_out.binary_search(&unordered(link)).is_err());
        self.edges_of(&if self.directed { kept } else { self.with_reverses(&kept) })
    }
}

fn unordered([src, kind, dst]: [usize; 3]) -> [usize; 3] {
    [src.min(dst), kind, src.max(dst)]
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
    /// The distinct links among `ids`, sorted.
    fn distinct(&self, ids: &[usize]) -> Result<Vec<[usize; 3]>> {
        let (topology, types) = (self.links.topology()?, self.links.types());
        let link = |id: u32| [topology.src(), types, topology.dst()].map(|list| list[id as usize] as usize);
        let links = checked_ids("link", ids, types.len())?.into_iter().map(link);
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
