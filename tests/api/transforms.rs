//! What the conformance cases leave out: original ids, and several types.

use embergraph::{ORIGINAL_ID, ORIGINAL_TYPE, prelude::*};

use crate::{
    graphs::{edges_of, players},
    support::*,
};

#[test]
fn subgraphs_remember_their_original_ids() {
    for device in devices() {
        let mut g = Graph::from_edges(40, [(0, 1), (1, 2), (2, 3), (3, 1), (4, 0)]).unwrap();
        g.ndata_mut().set("x", index(100..140, &device).float()).unwrap();
        let ids = |part: &Graph| [part.ndata(), part.edata()].map(|frame| field(frame, ORIGINAL_ID));

        let part = g.node_subgraph([3, 1, 2]).unwrap();
        assert_eq!(
            (part.edges().unwrap(), field(part.ndata(), "x")),
            (vec![(1, 2), (2, 0), (0, 1)], vec![103.0, 101.0, 102.0])
        );
        assert_eq!(ids(&part), [[3.0, 1.0, 2.0], [1.0, 2.0, 3.0]]);
        let part = g.edge_subgraph([4, 2]).unwrap();
        assert_eq!(
            (part.edges().unwrap(), ids(&part)),
            (vec![(3, 0), (1, 2)], [vec![0.0, 2.0, 3.0, 4.0], vec![4.0, 2.0]])
        );
        assert_eq!(ids(&g.khop_out_subgraph([4], 2).unwrap()), [vec![0.0, 1.0, 4.0], vec![0.0, 4.0]]);
        assert_eq!(ids(&g.khop_in_subgraph([0], usize::MAX).unwrap()), [vec![0.0, 4.0], vec![4.0]]);
        assert_eq!(field(g.in_subgraph([1, 1]).unwrap().edata(), ORIGINAL_ID), [0.0, 3.0]);
        assert_eq!(ids(&g.node_subgraph([0; 0]).unwrap()), [[0.0; 0]; 2]);
        assert_eq!(
            field(g.add_reverse_edges().unwrap().add_reverse_edges().unwrap().to_simple().unwrap().edata(), "count"),
            [2.0; 10]
        );
    }
}

#[test]
fn transforms_work_on_several_types() {
    let g = players();
    let part = g.node_subgraph_of([("user", vec![2, 1]), ("game", vec![1])]).unwrap();
    assert_eq!((edges_of(&part, "follows"), edges_of(&part, "plays")), (vec![(1, 0)], vec![(0, 0), (1, 0)]));
    let part = g.edge_subgraph_of([("plays", [1])]).unwrap();
    assert_eq!((part.num_nodes(), field(part.edata_of("plays").unwrap(), "w")), (2, vec![1.5]));
    assert_eq!(g.khop_in_subgraph_of([("game", [1])], 1).unwrap().num_nodes_of("user").unwrap(), 2);
    assert_eq!(g.out_subgraph_of([("user", [0])]).unwrap().num_edges(), 2);
    assert_eq!(g.add_self_loops().unwrap().num_edges(), 8);
    assert_eq!(g.reverse().relation("plays").unwrap().name(), ("game", "plays", "user"));

    assert_eq!(g.node_type_subgraph(["user"]).unwrap().edges().unwrap(), [(0, 1), (1, 2)]);
    assert_eq!(field(g.node_type_subgraph(["game"]).unwrap().ndata(), "x"), [10.0, 20.0]);
    assert_eq!(field(g.edge_type_subgraph(["plays"]).unwrap().edata(), "w"), [0.5, 1.5, 2.5]);
    assert_eq!(g.metapath_graph(["follows", "plays"]).unwrap().edges().unwrap(), [(0, 1), (1, 1)]);
    assert_refused(g.metapath_graph(["plays", "follows"]), &["plays", "follows"]);
    assert_refused(g.to_bidirected(), &["to_bidirected", "plays"]);
}

#[test]
fn a_graph_goes_to_one_type_and_back() {
    let g = players();
    let flat = g.to_homogeneous(&["x"], &[]).unwrap();
    assert_eq!(flat.edges().unwrap(), [(0, 1), (1, 2), (2, 4), (0, 3), (1, 4)]);
    let columns = ["x", ORIGINAL_TYPE, ORIGINAL_ID].map(|name| field(flat.ndata(), name));
    assert_eq!(columns, [[1.0, 2.0, 3.0, 10.0, 20.0], [0.0, 0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 2.0, 0.0, 1.0]]);

    let relations = Vec::from_iter(g.relations().map(|relation| relation.name()));
    let back = flat.to_heterogeneous(&["user", "game"], &relations).unwrap();
    assert_eq!(
        (edges_of(&back, "plays"), field(back.ndata_of("game").unwrap(), "x")),
        (edges_of(&g, "plays"), vec![10.0, 20.0])
    );
    assert_refused(flat.to_heterogeneous(&["game", "user"], &relations), &["edge 0", "follows"]);
    assert_refused(flat.to_heterogeneous(&["user"], &relations), &[ORIGINAL_TYPE, "type 1"]);
    assert_refused(g.to_homogeneous(&[], &["w"]), &["\"w\"", "follows"]);
}
