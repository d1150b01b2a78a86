//! The chances of whole walks.

use embergraph::{prelude::*, sampling::RandomWalk};

use crate::{assert_distributed, in_pool, shop, support::*};

/// Node 4 is a dead end, and `0 -> 1` is there twice.
const EDGES: [(u32, u32); 11] =
    [(1, 4), (0, 1), (2, 0), (1, 3), (0, 2), (1, 2), (1, 0), (0, 1), (2, 1), (3, 1), (2, 3)];

/// Each walk of up to `steps` more steps, with its chance.
fn all_walks(walk: Vec<u32>, chance: f64, steps: usize, [p, q]: [f64; 2]) -> Vec<(Vec<u32>, f64)> {
    let weight = |next: u32| match walk[..] {
        [.., before, _] if before == next => 1.0 / p,
        [.., before, _] if !EDGES.contains(&(before, next)) => 1.0 / q,
        _ => 1.0,
    };
    let options = Vec::from_iter(EDGES.iter().filter(|edge| Some(&edge.0) == walk.last()).map(|edge| edge.1));
    if steps == 0 || options.is_empty() {
        return vec![(walk, chance)];
    }
    let total: f64 = options.iter().map(|&next| weight(next)).sum();
    options
        .iter()
        .flat_map(|&next| all_walks([&walk[..], &[next]].concat(), chance * weight(next) / total, steps - 1, [p, q]))
        .collect()
}

#[test]
fn uniform_and_node2vec_walks_have_their_chances() {
    let (graph, starts) = (Graph::from_edges(5, EDGES).unwrap(), vec![0; 20_000]);
    let uniform = RandomWalk::uniform(&graph, 3).unwrap();
    assert_distributed(uniform.walks(&starts, 0).unwrap(), all_walks(vec![0], 1.0, 3, [1.0; 2]));
    // In the last, most steps are refused so often that all neighbours are weighed.
    for (bias @ [p, q], steps) in [([0.25, 2.0], 3), ([3.0, 0.5], 3), ([20.0, 0.05], 2)] {
        let walks = RandomWalk::node2vec(&graph, steps, p, q).unwrap();
        assert_distributed(walks.walks(&starts, 1).unwrap(), all_walks(vec![0], 1.0, steps, bias));
    }
    assert_eq!(in_pool(1, || uniform.walks(&starts, 2).unwrap()), in_pool(3, || uniform.walks(&starts, 2).unwrap()));
}

#[test]
fn steps_that_are_always_refused_still_have_their_chances() {
    // No edge leads back, so the likeliest kind of step never comes up.
    let graph = Graph::from_edges(4, [(0, 1), (0, 2), (1, 2), (1, 3)]).unwrap();
    let walks = RandomWalk::node2vec(&graph, 2, 1e-6, 4.0).unwrap().walks(vec![0; 4000], 0).unwrap();
    assert_distributed(walks, [(vec![0, 2], 0.5), (vec![0, 1, 2], 0.4), (vec![0, 1, 3], 0.1)]);
}

#[test]
fn a_metapath_takes_its_relations_in_turn() {
    let nodes = Graph::builder().nodes("user", 2).nodes("item", 3);
    let edges = nodes.edges(("user", "buys", "item"), [0, 0, 1], [0, 2, 1]).edges(
        ("item", "sold", "user"),
        [0, 2, 2],
        [0, 0, 1],
    );
    let walk = RandomWalk::metapath(&edges.build().unwrap(), ["buys", "sold"], 2).unwrap();
    let once = [(vec![0, 0], 0.5), (vec![2, 0], 0.25), (vec![2, 1], 0.25)];
    let twice = once.iter().flat_map(|(first, chance)| {
        let rest = if first[1] == 1 { vec![(vec![1], 1.0)] } else { once.to_vec() };
        rest.into_iter().map(move |(second, then)| ([&[0], &first[..], &second].concat(), chance * then))
    });
    assert_distributed(walk.walks(vec![0; 5000], 0).unwrap(), twice);
}

#[test]
fn bad_walks_are_named() {
    let (graph, shop) = (Graph::from_edges(5, EDGES).unwrap(), shop());
    assert_refused(RandomWalk::metapath(&shop, ["buys", "knows"], 1), &["buys", "knows"]);
    assert_refused(RandomWalk::metapath(&shop, ["buys"], 2), &["start of the next"]);
    assert_refused(RandomWalk::metapath(&shop, [""; 0], 2), &["at least one relation"]);
    assert_refused(RandomWalk::uniform(&shop.relation("buys").unwrap(), 2), &["30", "20"]);
    assert_refused(RandomWalk::node2vec(&graph, 2, 0.0, 1.0), &["p or q"]);
    assert_refused(RandomWalk::uniform(&graph, 2).unwrap().walks([5], 0), &["start node 5"]);
    assert_refused(RandomWalk::uniform(&graph, usize::MAX).unwrap().walks([0], 0), &["limit of 1073741824"]);
}
