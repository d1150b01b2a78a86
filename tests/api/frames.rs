use embergraph::{Initializer, prelude::*};

use crate::support::*;

#[test]
fn fields_of_every_kind_are_read_and_written_by_row() {
    for device in devices() {
        let mut g = Graph::from_edges(3, [(0, 1)]).unwrap();
        let kinds = |ids: &[usize]| {
            let ints = index(ids.iter().copied(), &device);
            Frame::of("float", ints.clone().float()).with("bool", ints.clone().greater_scalar(1)).with("int", ints)
        };
        g.ndata_mut().update(kinds(&[0, 1, 2])).unwrap();
        for (name, rows) in kinds(&[7, 0]).iter() {
            g.ndata_mut().set_rows(name, [0, 2], rows).unwrap();
        }
        let read = ["bool", "float", "int"].map(|name| values(g.ndata().get_rows(name, [2, 0, 0, 1]).unwrap()));
        assert_eq!(read, [[0.0, 1.0, 1.0, 0.0], [0.0, 7.0, 7.0, 1.0], [0.0, 7.0, 7.0, 1.0]]);
        assert_eq!(
            (g.ndata().get_int::<1>("int").unwrap().dims(), g.ndata().get_bool::<1>("bool").unwrap().dims()),
            ([3], [3])
        );

        g.add_nodes(1).unwrap();
        let moved = g.to_device(&cpu()).unwrap();
        assert!(moved.ndata().iter().all(|(_, field)| field.device() == cpu()));
        assert_eq!(
            ["bool", "int"].map(|name| field(moved.ndata(), name)),
            [[1.0, 0.0, 0.0, 0.0], [7.0, 1.0, 0.0, 0.0]]
        );
        assert_eq!(values(g.ndata_mut().pop("float").unwrap()), [7.0, 1.0, 0.0, 0.0]);
        assert_eq!(Vec::from_iter(g.ndata().names()), ["bool", "int"]);
    }
}

#[test]
fn frames_grow_by_the_initializer_of_the_time() {
    for device in devices() {
        let (mut g, w) = (Graph::from_edges(2, [(0, 1)]).unwrap(), column([3.0], &device).require_grad());
        g.edata_mut().set("w", w.clone()).unwrap();
        let earlier = g.clone();
        assert_eq!(g.add_edge(1, 0).unwrap(), 1);
        g.edata_mut().set_initializer("w", 2.0).unwrap();
        assert_eq!(g.add_edges([0, 1], [0, 1]).unwrap(), 2..4);
        assert_eq!(field(g.edata(), "w"), [3.0, 0.0, 2.0, 2.0]);
        g.edata_mut()
            .set_initializer("w", Initializer::from_fn(|shape, device| Tensor::<1>::ones([shape[0]], device)))
            .unwrap();
        g.add_edge(0, 1).unwrap();
        assert_eq!(field(g.edata(), "w"), [3.0, 0.0, 2.0, 2.0, 1.0]);
        assert_eq!(values(w.grad(&g.edata().get::<1>("w").unwrap().sum().backward()).unwrap()), [1.0]);
        assert_eq!((earlier.edges().unwrap(), field(earlier.edata(), "w")), (vec![(0, 1)], vec![3.0]));
    }
}

#[test]
fn a_write_that_does_not_fit_changes_nothing() {
    let (mut g, one) = (Graph::from_edges(2, [(0, 1)]).unwrap(), || column([1.0], &cpu()));
    g.ndata_mut().update(Frame::of("x", column([1.0, 2.0], &cpu())).with("n", index([1, 2], &cpu()))).unwrap();
    let before = g.to_string();
    assert_refused(
        g.ndata_mut().update(Frame::of("a", column([0.0, 0.0], &cpu())).with("b", one())),
        &["\"b\"", "[1]", "2 rows"],
    );
    assert_refused(g.ndata_mut().set_rows("x", [2], one()), &["\"x\"", "row 2"]);
    assert_refused(
        g.ndata_mut().set_rows("x", [1, 1], column([0.0, 0.0], &cpu())),
        &["\"x\"", "row 1", "more than once"],
    );
    assert_refused(g.ndata_mut().set_rows("n", [1], one()), &["\"n\"", "dtypes"]);
    assert_refused(g.ndata_mut().pop("y"), &["\"y\"", "[\"n\", \"x\"]"]);
    assert_refused(g.ndata().get::<1>("n"), &["\"n\"", "a float"]);

    g.ndata_mut().set_initializer("x", Initializer::from_fn(|_, device| Tensor::<1>::ones([5], device))).unwrap();
    assert_refused(g.add_nodes(1), &["\"x\"", "[5]", "initializer"]);
    g.ndata_mut().set_initializer("n", 0.5).unwrap();
    assert_refused(g.add_nodes(5), &["\"n\"", "0.5"]);
    assert_eq!((g.to_string(), field(g.ndata(), "x")), (before, vec![1.0, 2.0]));
}
