//! What tells the rows of a dataset apart in a file that is written.

use std::ops::Range;

use super::ends::{EndNames, end_ranges};
use crate::{Dataset, GraphDataset, LinkDataset, LinkLists, Names, NodeDataset};

fn ends_of(names: &EndNames, edges: &[[usize; 3]], ranges: &[[Range<usize>; 2]]) -> [(&'static str, Names); 2] {
    let column = |end: usize| edges.iter().map(|edge| names.within(edge[2 * end], &ranges[edge[1]][end])).collect();
    [("source", column(0)), ("destination", column(1))]
}

impl Dataset {
    /// The id of each node, or of each graph. It is empty where they are numbered from 0. An edge with a target has
    /// `source → destination`.
    pub fn ids(&self) -> Names {
        match self {
            Self::Nodes(NodeDataset { node_names, .. }) | Self::Links(LinkDataset { node_names, .. }) => {
                node_names.clone()
            }
            Self::Graphs(GraphDataset { first_id: 0, names, .. }) => names.clone(),
            Self::Graphs(data) => (data.first_id..).take(data.graphs.len()).map(|id| id.to_string()).collect(),
            Self::Edges(_) => {
                let keys = self.keys();
                keys[0].1.iter().zip(keys[1].1.iter()).map(|(src, dst)| format!("{src} → {dst}")).collect()
            }
        }
    }

    /// The columns that name the rows of a [split](Self::split): `id`, or for edges and links `source`, `relation` if
    /// there are several, and `destination`.
    pub fn keys(&self) -> Vec<(&'static str, Names)> {
        match self {
            Self::Nodes(_) | Self::Graphs(_) => vec![("id", self.ids())],
            Self::Edges(data) => {
                let ranges = end_ranges(data.triples(), 1, &data.node_types, data.graph.num_nodes());
                ends_of(&data.end_names(), &Vec::from_iter(data.triples()), &ranges).into()
            }
            Self::Links(data) => {
                let (links, relations) = (Vec::from_iter(data.links.triples()), data.own_type_names());
                let ranges = end_ranges(data.links.triples(), relations.len(), &data.node_types, usize::MAX);
                let [sources, destinations] = ends_of(&data.end_names(), &links, &ranges);
                let kinds =
                    (relations.len() > 1).then(|| ("relation", links.iter().map(|it| &relations[it[1]]).collect()));
                [Some(sources), kinds, Some(destinations)].into_iter().flatten().collect()
            }
        }
    }
}
