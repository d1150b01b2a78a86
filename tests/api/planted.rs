//! Generated data in which it is known what decides the target.

use embergraph::{
    burn::tensor::TensorData,
    data::{Dataset, GraphDataset, Targets},
    prelude::*,
};

use crate::support::{Random, values};

pub const HOUSE: [(usize, usize); 6] = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4)];
pub const TREE_NODES: usize = 60;

pub fn nodes_in(data: &Dataset) -> &NodeDataset {
    if let Dataset::Nodes(data) = data { data } else { unreachable!() }
}

pub fn table(rows: usize, cells: impl IntoIterator<Item = f32>) -> Tensor<2> {
    let cells = Vec::from_iter(cells);
    let width = cells.len() / rows;
    Tensor::from_data(TensorData::new(cells, [rows, width]), &Device::flex())
}

/// Three features of noise. Edges stay within a node's class, which is its number modulo 3.
pub fn communities(nodes: usize, seed: u64) -> Dataset {
    let mut random = Random::new(seed);
    let edges =
        random.ids(3 * nodes, nodes / 3).into_iter().enumerate().map(|(at, other)| (at / 3, 3 * other + at / 3 % 3));
    let (graph, targets) =
        (Graph::from_edges(nodes, edges).unwrap(), Targets::classes((0..nodes).map(|node| node % 3)));
    Dataset::Nodes(NodeDataset::new(graph, random.tensor([nodes, 3]), targets)).undirected().unwrap()
}

/// Random edges and three features, of which the second gives the target.
pub fn unrelated(nodes: usize, targets: impl Fn(Vec<f32>) -> Targets) -> Dataset {
    let mut random = Random::new(5);
    let (graph, x) = (random.graph(nodes, 3 * nodes, 0), random.tensor([nodes, 3]));
    let second = values(x.clone()).into_iter().skip(1).step_by(3).map(|value| value as f32).collect();
    Dataset::Nodes(NodeDataset::new(graph, x, targets(second))).undirected().unwrap()
}

pub fn by_sign(second: Vec<f32>) -> Targets {
    Targets::classes(second.into_iter().map(|value| usize::from(value > 0.0)))
}

fn tree(random: &mut Random, nodes: usize) -> Vec<(usize, usize)> {
    (1..nodes).map(|node| (node, random.ids(1, node.div_ceil(3))[0])).collect()
}

fn both_ways(nodes: usize, edges: Vec<(usize, usize)>) -> Graph {
    Graph::from_edges(nodes, edges).unwrap().add_reverse_edges().unwrap()
}

/// A tree with houses on it, whose nodes are to be told by their place in a house. All have the same feature.
pub fn houses(count: usize) -> Dataset {
    let (mut random, nodes) = (Random::new(1), TREE_NODES + 5 * count);
    let mut edges = tree(&mut random, TREE_NODES);
    for first in (TREE_NODES..nodes).step_by(5) {
        edges.extend(HOUSE.map(|(one, other)| (first + one, first + other)));
        edges.push((first, random.ids(1, TREE_NODES / 3)[0]));
    }
    let class = |node: usize| node.checked_sub(TREE_NODES).map_or(0, |at| [1, 1, 2, 2, 3][at % 5]);
    let (features, targets) = (table(nodes, vec![1.0; nodes]), Targets::classes((0..nodes).map(class)));
    Dataset::Nodes(NodeDataset::new(both_ways(nodes, edges), features, targets))
}

/// Trees of 12 nodes. In every second, one edge is a pair of the only two nodes whose feature is not 0.
pub fn marked_pairs(count: usize) -> Dataset {
    let mut random = Random::new(2);
    let graph = |id: usize| {
        let mut edges = tree(&mut random, 11);
        edges.push((11, if id % 2 == 1 { 10 } else { 9 }));
        let mut graph = both_ways(12, edges);
        graph
            .ndata_mut()
            .set(GraphDataset::FEATURES, table(12, (0..12).flat_map(|node| [1.0, f32::from(node >= 10)])))
            .unwrap();
        graph
    };
    Dataset::Graphs(GraphDataset::new((0..count).map(graph).collect(), Targets::classes((0..count).map(|id| id % 2))))
}
