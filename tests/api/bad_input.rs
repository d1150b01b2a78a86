use embergraph::{DropoutMask, burn::tensor::DType, prelude::*};

use crate::{graphs::players, support::*};

#[test]
fn ids_and_counts_out_of_range_are_named() {
    assert_refused(Graph::from_edges(3, [(0, 1), (1, 3)]), &["destination node 3", "position 1", "there are 3"]);
    assert_refused(Graph::new(3, [-1i64], [0]), &["source node -1"]);
    assert_refused(Graph::new(3, [0, 1], [0]), &["2 sources", "1 destinations"]);
    assert_refused(Graph::new(usize::MAX, [0], [0]), &["limit", "4294967295"]);
    let mut g = Graph::from_edges(3, [(0, 1)]).unwrap();
    assert_refused(g.add_edges([0, 3], [0, 0]), &["source node 3"]);
    assert_refused(g.add_nodes(usize::MAX), &["limit"]);
    assert_refused(g.remove_edges([0, 1]), &["edge 1"]);
    assert_refused(g.node_subgraph([1, 1]), &["node 1", "more than once"]);
    assert_refused(g.in_edges(0..u64::MAX), &["node 3"]);
    assert_eq!((g.num_nodes(), g.edges().unwrap()), (3, vec![(0, 1)]));
}

#[test]
fn operands_that_do_not_fit_are_named() {
    let (mut g, ones) = (Graph::from_edges(2, [(0, 1)]).unwrap(), |shape| Tensor::<2>::ones(shape, &cpu()));
    g.ndata_mut().set("x", ones([2, 3])).unwrap();
    let fields = Frame::of("short", ones([1, 2])).with("double", ones([1, 3]).cast(DType::F64));
    g.edata_mut().update(fields.with("int", index([1], &cpu()))).unwrap();
    for (name, words) in [("short", ["[3]", "[2]"]), ("double", ["F32", "F64"]), ("int", ["F32", "I32"])] {
        assert_refused(
            g.update_all(message::u_mul_e("x", name, "m"), reduce::sum("m", "y")),
            &["\"x\"", name, words[0], words[1]],
        );
        assert_refused(g.apply_edges(message::u_add_e("x", name, "m")), &["\"x\"", name, words[1]]);
    }
    assert_refused(ops::aggregate(&g, Reduce::Sum, ones([3, 3])), &["[3, 3]", "2 source nodes"]);
    assert_refused(ops::matmul(ones([2, 3]), ones([4, 1])), &["[2, 3]", "[2, 4]"]);
    assert_refused(DropoutMask::new(1.0, 0), &["dropout is 1"]);
    assert_refused(Labels::new([2, 3], [0, 1], [0, 3]), &["class 3"]);
}

#[test]
fn unknown_and_ambiguous_types_list_the_known_ones() {
    let mut g = players();
    assert_refused(g.ndata().get::<1>("x"), &["ambiguous", "\"user\", \"game\""]);
    assert_refused(g.edata_mut().set("w", column([1.0], &cpu())), &["ambiguous", "follows", "plays"]);
    assert_refused(g.update_all(message::copy_u("x", "m"), reduce::sum("m", "y")), &["ambiguous", "follows", "plays"]);
    assert_refused(g.relation("likes"), &["\"likes\"", "follows", "plays"]);
    assert_refused(g.ndata_of("studio"), &["\"studio\"", "user", "game"]);

    let twins = || Graph::builder().nodes("a", 1).nodes("b", 1).edges(("a", "to", "b"), [0], [0]);
    assert_refused(
        twins().edges(("b", "to", "a"), [0], [0]).build().unwrap().relation("to"),
        &["ambiguous", "(\"b\", \"to\", \"a\")"],
    );
    assert_refused(twins().edges(("a", "to", "b"), [0], [0]).build(), &["more than once"]);
    assert_refused(twins().edges(("a", "on", "b"), [0], [1]).build(), &["\"on\"", "destination node 1"]);
}

#[test]
fn batches_refuse_what_would_mix_their_graphs() {
    let plain = Graph::from_edges(2, [(0, 1)]).unwrap();
    let mut with_field = plain.clone();
    with_field.ndata_mut().set("x", column([1.0, 2.0], &cpu())).unwrap();
    assert_refused(Graph::batch([&plain, &with_field]), &["fields", "[\"x\"]"]);
    assert_refused(Graph::batch([&plain, &players()]), &["graphs 0 and 1", "plays"]);
    assert_refused(Graph::batch([]), &["at least one graph"]);
    let mut batch = Graph::batch([&plain, &plain]).unwrap();
    assert_refused(batch.add_edge(1, 2), &["1 -> 2"]);
    assert_refused(batch.add_nodes(1), &["new nodes"]);
}
