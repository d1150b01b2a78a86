//! Renumbering nodes for locality.

use embergraph::{ORIGINAL_ID, prelude::*};

use crate::{
    graphs::{edges_of, players},
    support::*,
};

fn old_ids(frame: &Frame) -> Vec<usize> {
    field(frame, ORIGINAL_ID).into_iter().map(|id| id as usize).collect()
}

#[test]
fn the_nodes_of_a_community_end_up_side_by_side() {
    // A node's community is its id modulo 10, and one edge in twenty leaves it.
    let mut random = Random::new(0);
    let (src, others) = (random.ids(6000, 300), random.ids(6000, 300));
    let dst = (0..6000).map(|edge| if edge % 20 == 0 { others[edge] } else { others[edge] / 10 * 10 + src[edge] % 10 });
    let order = old_ids(Graph::new(300, &src, dst).unwrap().reorder_nodes().unwrap().ndata());
    assert_eq!(order.chunk_by(|a, b| a % 10 == b % 10).count(), 10);
}

#[test]
fn results_and_gradients_move_with_their_nodes() {
    let mut random = Random::new(1);
    let (g, x) = (random.graph(40, 90, 5), random.tensor([40, 3]));
    for device in devices() {
        let (mut g, x) = (g.clone(), leaf(&x, &device));
        g.ndata_mut().set("x", x.clone()).unwrap();
        let moved = g.reorder_nodes().unwrap();
        let sums = |g: &Graph| ops::aggregate(g, Reduce::Sum, g.ndata().get::<2>("x").unwrap()).unwrap();
        let expected = sums(&g).select(0, index(old_ids(moved.ndata()), &device));
        let leaves = [x];
        assert_close(&with_gradients(sums(&moved), &leaves), &with_gradients(expected, &leaves), &device);
    }
}

#[test]
fn each_type_is_renumbered_and_edges_keep_their_ids() {
    let (g, moved) = (players(), players().reorder_nodes().unwrap());
    let [users, games] = ["user", "game"].map(|name| old_ids(moved.ndata_of(name).unwrap()));
    for (relation, destinations) in [("follows", &users), ("plays", &games)] {
        let edges = edges_of(&moved, relation).into_iter().map(|(src, dst)| (users[src], destinations[dst]));
        assert_eq!(Vec::from_iter(edges), edges_of(&g, relation));
    }
    assert_eq!(field(moved.edata_of("plays").unwrap(), "w"), [0.5, 1.5, 2.5]);
    assert_eq!(field(moved.ndata_of("user").unwrap(), "x"), Vec::from_iter(users.iter().map(|&id| id as f64 + 1.0)));
}

#[test]
fn a_batch_keeps_its_graphs_and_lone_nodes_stay() {
    let mut random = Random::new(2);
    let graphs = [random.graph(9, 12, 0), Graph::from_edges::<i32>(4, []).unwrap(), random.graph(6, 20, 0)];
    let parts = Graph::batch(&graphs).unwrap().reorder_nodes().unwrap().unbatch().unwrap();
    assert_eq!(Vec::from_iter(parts.iter().map(|g| (g.num_nodes(), g.num_edges()))), [(9, 12), (4, 0), (6, 20)]);
    for nodes in [0, 3] {
        let mut order = old_ids(Graph::from_edges::<i32>(nodes, []).unwrap().reorder_nodes().unwrap().ndata());
        order.sort_unstable();
        assert_eq!(order, Vec::from_iter(0..nodes));
    }
}
