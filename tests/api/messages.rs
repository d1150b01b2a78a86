//! The semantics of the message-passing calls.

use embergraph::{Error, Initializer, Result, burn::tensor::Int, prelude::*};

use crate::support::*;

/// Node 0 has no in-edge, node 1 has one, and node 3 has three.
fn diamond(device: &Device) -> Graph {
    let mut g = Graph::from_edges(4, [(2, 3), (0, 1), (1, 3), (0, 2), (0, 3)]).unwrap();
    g.ndata_mut().set("x", column([1.0, 2.0, 4.0, 8.0], device)).unwrap();
    g
}

fn total(nodes: &NodeBatch) -> Result<Frame> {
    Ok(Frame::of("y", nodes.mailbox::<2>("m")?.sum_dim(1).flatten::<1>(0, 1)))
}

fn copy(edges: &EdgeBatch) -> Result<Frame> {
    Ok(Frame::of("m", edges.src::<1>("x")?))
}

#[test]
fn nodes_without_messages_get_zero_from_builtins_and_the_initializer_from_user_reducers() {
    for device in devices() {
        for message in [message::copy_u("x", "m").into(), Message::from(copy)] {
            for (reducer, empty) in [(reduce::sum("m", "y").into(), 0.0), (Reducer::from(total), -5.0)] {
                let mut fresh = diamond(&device);
                fresh.ndata_mut().set_initializer("y", -5.0).unwrap();
                let after = |change: &dyn Fn(&mut Graph, Message, Reducer) -> Result<()>| {
                    let mut g = fresh.clone();
                    change(&mut g, message.clone(), reducer.clone()).unwrap();
                    field(g.ndata(), "y")
                };
                assert_eq!(after(&|g, m, r| g.update_all(m, r)), [empty, 1.0, 1.0, 7.0]);
                assert_eq!(after(&|g, m, r| g.pull([3, 0, 3], m, r)), [empty, -5.0, -5.0, 7.0]);
                assert_eq!(after(&|g, m, r| g.pull([0], m, r)), [empty, -5.0, -5.0, -5.0]);
                assert_eq!(after(&|g, m, r| g.push([3], m, r)), [-5.0; 4]);
                assert_eq!(after(&|g, m, r| g.send_and_recv([0; 0], m, r)), [-5.0; 4]);
                assert_eq!(after(&|g, m, r| g.remove_edges(0..5).and_then(|()| g.update_all(m, r))), [empty; 4]);
                assert_eq!(after(&|g, m, r| g.remove_nodes(0..4).and_then(|()| g.update_all(m, r))), [0.0; 0]);
            }
        }
    }
}

#[test]
fn user_functions_see_ids_mailboxes_in_edge_order_and_every_field() {
    for device in devices() {
        let (mut g, mut seen) = (diamond(&device), Vec::new());
        g.ndata_mut().set("kind", index([10, 11, 12, 13], &device)).unwrap();
        let send = |edges: &EdgeBatch| {
            let ids = [Target::Edge, Target::Src, Target::Dst].map(|target| edges.ids(target));
            assert_eq!(ids, [[0, 1, 2, 4], [2, 0, 1, 0], [3, 1, 3, 3]]);
            Ok(Frame::of("m", edges.src::<1>("x")?).with("kind", edges.field(Target::Src, "kind")?))
        };
        let receive = reduce::custom(|nodes| {
            seen.push((nodes.ids(), nodes.degree(), values(nodes.mailbox_field("kind")?)));
            let first: Tensor<2, Int> = nodes.mailbox_field("kind")?.typed()?;
            Ok(total(nodes)?.with("first", first.narrow(1, 0, 1)))
        });
        let apply = |nodes: &NodeBatch| {
            assert_eq!((nodes.ids(), Vec::from_iter(nodes.names())), (vec![1, 3], vec!["first", "kind", "x", "y"]));
            Ok(nodes.fields()?.with("x", nodes.data::<1>("y")? + nodes.data("x")?))
        };
        g.send_and_recv([4, 2, 1, 0, 2], send, receive.then(apply)).unwrap();
        assert_eq!(seen, [(vec![1], 1, vec![10.0]), (vec![3], 3, vec![12.0, 11.0, 10.0])]);
        assert_eq!([field(g.ndata(), "x"), field(g.ndata(), "first")], [[1.0, 3.0, 4.0, 15.0], [0.0, 10.0, 0.0, 12.0]]);
    }
}

#[test]
fn apply_nodes_changes_only_its_rows_and_passes_gradients() {
    for device in devices() {
        let (mut g, x) = (diamond(&device), column([1.0, 2.0, 4.0, 8.0], &device).require_grad());
        g.ndata_mut().set("x", x.clone()).unwrap();
        g.apply_nodes_at([3, 1], |nodes| Ok(Frame::of("x", nodes.data::<1>("x")? * column([3.0, 5.0], &device))))
            .unwrap();
        g.apply_nodes(|nodes| Ok(Frame::of("x", nodes.data::<1>("x")? + 1.0))).unwrap();
        assert_eq!(field(g.ndata(), "x"), [2.0, 11.0, 5.0, 25.0]);
        assert_eq!(values(x.grad(&g.ndata().get::<1>("x").unwrap().sum().backward()).unwrap()), [1.0, 5.0, 1.0, 3.0]);
    }
}

#[test]
fn prop_nodes_follows_the_order_and_undoes_itself_on_failure() {
    let mut g = diamond(&cpu());
    assert_eq!(g.topological_order().unwrap(), [vec![0], vec![1, 2], vec![3]]);
    assert_eq!(g.bfs_order([0, 0]).unwrap(), [vec![0], vec![1, 2, 3]]);
    let accumulate =
        || reduce::sum("m", "y").then(|nodes| Ok(Frame::of("x", nodes.data::<1>("x")? + nodes.data("y")?)));
    g.prop_nodes(g.topological_order().unwrap(), copy, accumulate()).unwrap();
    assert_eq!(field(g.ndata(), "x"), [1.0, 3.0, 5.0, 17.0]);

    assert_refused(g.prop_nodes([[1], [4]], copy, accumulate()), &["node 4"]);
    assert_eq!(field(g.ndata(), "x"), [1.0, 3.0, 5.0, 17.0]);
    g.add_edge(3, 1).unwrap();
    assert_refused(g.topological_order(), &["node 1", "cycle"]);
}

#[test]
fn an_initializer_function_fills_the_rows_without_messages() {
    let mut g = diamond(&cpu());
    g.ndata_mut()
        .set_initializer("y", Initializer::from_fn(|shape, device| Tensor::<1>::full([shape[0]], 9.0, device)))
        .unwrap();
    g.update_all(copy, total).unwrap();
    assert_eq!(field(g.ndata(), "y"), [9.0, 1.0, 1.0, 7.0]);
}

#[test]
fn a_zero_divisor_that_no_edge_reads_has_no_gradient() {
    for device in devices() {
        let (mut g, x) = (Graph::from_edges(2, [(0, 1)]).unwrap(), column([2.0, 0.0], &device).require_grad());
        g.ndata_mut().set("x", x.clone()).unwrap();
        g.edata_mut().set("w", column([8.0], &device)).unwrap();
        g.update_all(message::e_div_u("w", "x", "m"), reduce::sum("m", "y")).unwrap();
        assert_eq!(values(x.grad(&g.ndata().get::<1>("y").unwrap().sum().backward()).unwrap()), [-2.0, 0.0]);
    }
}

#[test]
fn relations_read_the_fields_from_before_the_call() {
    let builder = Graph::builder().nodes("a", 2).nodes("b", 2).edges(("a", "to", "b"), [0, 1], [0, 0]);
    let mut g = builder.edges(("b", "to", "a"), [0], [1]).edges(("b", "near", "b"), [0], [1]).build().unwrap();
    g.ndata_of_mut("a").unwrap().set("x", column([-1.0, -2.0], &cpu())).unwrap();
    g.ndata_of_mut("b").unwrap().set("x", column([-4.0, -8.0], &cpu())).unwrap();
    let all = |how| {
        [("b", "near", "b"), ("a", "to", "b"), ("b", "to", "a")].map(|key| (key, copy, reduce::by(how, "m", "x")))
    };
    let after = |how, cross: embergraph::CrossReducer| {
        let mut g = g.clone();
        g.multi_update_all(all(how), cross).unwrap();
        ["a", "b"].map(|name| field(g.ndata_of(name).unwrap(), "x")).concat()
    };
    assert_eq!(after(Reduce::Max, Cross::Max.into()), [0.0, -4.0, -1.0, -4.0]);
    assert_eq!(after(Reduce::Sum, Cross::Max.into()), [0.0, -4.0, 0.0, 0.0]);
    assert_eq!(after(Reduce::Sum, Cross::Stack.into()), [0.0, -4.0, -3.0, 0.0, 0.0, -4.0]);
    assert_eq!(
        after(Reduce::Sum, Cross::Mean.then(|nodes| Ok(Frame::of("x", -nodes.data::<1>("x")?)))),
        [0.0, 4.0, 1.5, 2.0]
    );

    g.relation_mut("near").unwrap().update_all(copy, total).unwrap();
    g.ndata_of_mut("b").unwrap().apply_nodes(|nodes| Ok(Frame::of("y", nodes.data::<1>("y")? * 2.0))).unwrap();
    assert_eq!(field(g.ndata_of("b").unwrap(), "y"), [0.0, -8.0]);
}

#[test]
fn explain_describes_the_plan_and_runs_nothing() {
    let mut g = diamond(&cpu());
    g.ndata_mut().set("h", Tensor::<2>::ones([4, 8], &cpu())).unwrap();
    g.edata_mut().set("w", Tensor::<1>::ones([5], &cpu())).unwrap();
    let never = |_: &NodeBatch| -> Result<Frame> { panic!("explain ran a user function") };
    let plans = [
        (
            g.explain(message::src_mul_edge("h", "w", "m"), reduce::sum("m", "y").then(never)),
            "fused SpMM on 5 edges: sum(src(\"h\") * edge(\"w\"))",
            Some(0),
            0,
        ),
        (
            g.explain(message::e_sub_v("w", "h", "m"), reduce::min("m", "y")),
            "min(edge(\"w\") - dst(\"h\"))",
            Some(0),
            0,
        ),
        (g.explain(message::u_dot_v("h", "h", "m"), reduce::max("m", "y")), "1. fused walk on 5 edges", Some(0), 0),
        (g.explain(message::u_dot_v("h", "h", "m"), never), "1. SDDMM on 5 edges", Some(4), 2),
        (g.explain(message::copy_u("h", "m"), never), "2 buckets", Some(32), 2),
        (g.explain(message::custom(|_| panic!()), reduce::sum("m", "y")), "source \"h\" 32", None, 0),
    ];
    for (plan, words, bytes, buckets) in plans.map(|(plan, a, b, c)| (plan.unwrap(), a, b, c)) {
        assert!(plan.to_string().contains(words), "{plan}");
        assert_eq!((plan.bytes_per_edge(), plan.buckets()), (bytes, buckets));
    }
}

#[test]
fn a_failing_call_names_the_cause_and_changes_nothing() {
    let mut g = diamond(&cpu());
    let before = (g.to_string(), field(g.ndata(), "x"));
    let ones = |rows: usize, width: usize| Tensor::<2>::ones([rows, width], &cpu());

    assert_refused(g.update_all(message::copy_u("x", "m"), reduce::sum("n", "y")), &["\"n\"", "messages", "[\"m\"]"]);
    assert_refused(g.update_all(copy, reduce::sum("n", "y")), &["\"n\"", "messages", "[\"m\"]"]);
    assert_refused(g.update_all(message::copy_u("x", "n"), total), &["\"m\"", "messages", "[\"n\"]"]);
    assert_refused(g.update_all(message::copy_u("h", "m"), total), &["\"h\"", "[\"x\"]"]);
    assert_refused(
        g.update_all(message::custom(|_| Ok(Frame::of("m", ones(4, 1)))), total),
        &["\"m\"", "[4, 1]", "5 rows"],
    );
    assert_refused(
        g.update_all(copy, reduce::custom(|_| Ok(Frame::of("x", ones(9, 1))))),
        &["\"x\"", "[9, 1]", "reduce function"],
    );
    let ragged = reduce::custom(|nodes| Ok(Frame::of("x", nodes.mailbox::<2>("m")?)));
    assert_refused(g.update_all(copy, ragged), &["\"x\"", "in-degrees", "[1]", "[3]"]);
    let renaming = reduce::custom(|nodes| Ok(Frame::of(nodes.degree().to_string(), nodes.data::<1>("x")?)));
    assert_refused(g.update_all(copy, renaming), &["in-degrees", "[\"1\"]", "[\"3\"]"]);
    assert_refused(
        g.update_all(message::custom(|edges| Ok(Frame::of("m", edges.src::<2>("x")?))), total),
        &["\"x\"", "rank 2"],
    );
    assert_refused(g.apply_nodes_at([0], |_| Ok(Frame::of("a", ones(1, 1)).with("x", ones(1, 2)))), &["\"x\"", "[2]"]);
    assert_refused(g.send_and_recv_between([0, 1], [1, 2], copy, total), &["1 -> 2", "[3]"]);
    assert_refused(g.pull([-1], copy, total), &["node -1", "4"]);

    let failed = g.update_all(copy, reduce::sum("m", "x").then(|_| Err(Error::user(std::fmt::Error))));
    assert!(matches!(failed, Err(Error::User(error)) if error.is::<std::fmt::Error>()));
    assert_eq!((g.to_string(), field(g.ndata(), "x")), before);
}
