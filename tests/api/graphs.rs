//! Queries, mutation, batches, petgraph, display and serde.

use embergraph::{Structure, Topology, prelude::*};
use petgraph::{algo, visit::EdgeRef};

use crate::support::*;

/// Users 0 to 2 and games 0 and 1, with a field `x` on each.
pub fn players() -> Graph {
    let builder = Graph::builder().nodes("user", 3).nodes("game", 2);
    let builder = builder.edges(("user", "follows", "user"), [0, 1], [1, 2]);
    let mut g = builder.edges(("user", "plays", "game"), [2, 0, 1], [1, 0, 1]).build().unwrap();
    g.ndata_of_mut("user").unwrap().set("x", column([1.0, 2.0, 3.0], &cpu())).unwrap();
    g.ndata_of_mut("game").unwrap().set("x", column([10.0, 20.0], &cpu())).unwrap();
    g.edata_of_mut("plays").unwrap().set("w", column([0.5, 1.5, 2.5], &cpu())).unwrap();
    g
}

pub fn edges_of(g: &Graph, relation: &str) -> Vec<(usize, usize)> {
    g.relation(relation).unwrap().edges().unwrap()
}

#[test]
fn queries_keep_parallel_edges_in_id_order() {
    let g = Graph::from_edges(4, [(0i64, 2), (1, 2), (0, 2), (2, 2), (0, 1)]).unwrap();
    assert_eq!((g.in_degrees().unwrap(), g.out_degrees().unwrap()), (vec![0, 1, 4, 0], vec![3, 1, 1, 0]));
    assert_eq!((g.in_edges([2, 1]).unwrap(), g.out_edges([0, 3]).unwrap()), (vec![0, 1, 2, 3, 4], vec![0, 2, 4]));
    assert_eq!((g.predecessors(2).unwrap(), g.successors(0).unwrap()), (vec![0, 1, 0, 2], vec![2, 2, 1]));
    assert_eq!(g.edge_ids([0, 0], [1, 2]).unwrap(), [4, 0, 2]);
    assert_eq!(g.find_edges([3, 1]).unwrap(), [(2, 2), (1, 2)]);
    assert_eq!([g.has_edge(1, 2).unwrap(), g.has_edge(2, 1).unwrap()], [true, false]);
}

#[test]
fn mutation_reaches_every_relation_at_a_type() {
    let mut g = players();
    assert_eq!(g.relation("plays").unwrap().in_degrees().unwrap(), [1, 2]);
    assert_eq!(g.add_nodes_of("game", 1).unwrap(), 2..3);
    g.relation_mut("plays").unwrap().add_edge(0, 2).unwrap();
    assert_eq!(g.relation("plays").unwrap().in_degrees().unwrap(), [1, 2, 1]);
    g.remove_nodes_of("user", [1, 1]).unwrap();
    assert_eq!((edges_of(&g, "follows"), edges_of(&g, "plays")), (vec![], vec![(0, 0), (0, 2), (1, 1)]));
    assert_eq!(field(g.edata_of("plays").unwrap(), "w"), [1.5, 0.0, 0.5]);
    assert_eq!(field(g.ndata_of("user").unwrap(), "x"), [1.0, 3.0]);
}

#[test]
fn a_long_loop_of_single_additions_builds_the_whole_graph() {
    let mut g = Graph::from_edges(1, [(0, 0)]).unwrap();
    g.edata_mut().set("w", Tensor::<2>::ones([1, 16], &cpu())).unwrap();
    for node in 1..200_000 {
        g.add_nodes(1).unwrap();
        g.add_edge(node - 1, node).unwrap();
    }
    assert_eq!(g.predecessors(199_999).unwrap(), [199_998]);
    assert_eq!(g.edata().get::<2>("w").unwrap().dims(), [200_000, 16]);
}

#[test]
fn batches_keep_empty_graphs_and_survive_transforms() {
    for device in devices() {
        let part = |nodes: usize, edges: &[(usize, usize)]| {
            let mut g = Graph::from_edges(nodes, edges.iter().copied()).unwrap();
            if nodes > 0 {
                g.ndata_mut().set("x", index(1..=nodes, &device).float()).unwrap();
            }
            g
        };
        let inner = Graph::batch(&[part(1, &[]), part(3, &[(2, 0), (0, 1)])]).unwrap();
        let batch = Graph::batch(&[part(0, &[]), part(2, &[(0, 1)]), inner, part(0, &[])]).unwrap();
        assert_eq!(batch.edges().unwrap(), [(0, 1), (5, 3), (3, 4)]);

        let (nodes, x) = (batch.readout_nodes().unwrap(), batch.ndata().get::<1>("x").unwrap());
        assert_eq!(
            (nodes.counts(), batch.readout_edges().unwrap().counts()),
            (vec![0, 2, 1, 3, 0], vec![0, 1, 0, 2, 0])
        );
        let means = nodes.reduce(Reduce::Mean, x).unwrap();
        assert_close(&[values(means.clone())], &[vec![0.0, 1.5, 1.0, 2.0, 0.0]], "mean");
        assert_close(&[values(nodes.broadcast(means).unwrap())], &[vec![1.5, 1.5, 1.0, 2.0, 2.0, 2.0]], "broadcast");

        let parts = batch.add_self_loops().unwrap().node_subgraph([5, 0, 3]).unwrap().unbatch().unwrap();
        assert_eq!(Vec::from_iter(parts.iter().map(Graph::num_nodes)), [0, 1, 0, 2, 0]);
        assert_eq!(
            (parts[3].edges().unwrap(), field(parts[3].ndata(), "x")),
            (vec![(0, 1), (1, 1), (0, 0)], vec![3.0, 1.0])
        );
        assert_eq!(batch.line_graph().unwrap().readout_nodes().unwrap().counts(), [0, 1, 0, 2, 0]);
    }
}

#[test]
fn unbatching_undoes_batching_for_several_types() {
    let parts = Graph::batch(&[players(), players()]).unwrap().unbatch().unwrap();
    assert_eq!(
        (parts[1].to_string(), edges_of(&parts[1], "plays")),
        (players().to_string(), edges_of(&players(), "plays"))
    );
    assert_eq!(field(parts[1].ndata_of("game").unwrap(), "x"), [10.0, 20.0]);
}

#[test]
fn petgraph_converts_and_runs_on_a_relation() {
    let g = Graph::from_edges(5, [(0, 1), (1, 2), (0, 2), (2, 3)]).unwrap();
    let (relation, lengths) = (g.relation(()).unwrap(), [1, 1, 5, 2]);
    assert_eq!(algo::dijkstra(relation, 0, None, |edge| lengths[edge.id()])[&3], 4);
    assert_eq!(
        algo::toposort(relation, None).unwrap().into_iter().filter(|&node| node != 4).collect::<Vec<_>>(),
        [0, 1, 2, 3]
    );
    assert_eq!((algo::connected_components(relation), algo::kosaraju_scc(relation).len()), (2, 5));
    assert_eq!(Graph::from_petgraph(&g.to_petgraph().unwrap()).unwrap().topology().unwrap(), g.topology().unwrap());

    let undirected = petgraph::graph::UnGraph::<(), ()>::from_edges([(0, 1), (1, 1)]);
    assert_eq!(Graph::from_petgraph(&undirected).unwrap().edges().unwrap(), [(0, 1), (1, 1), (1, 0)]);
    let players = players();
    let plays = players.relation("plays").unwrap();
    assert_eq!((algo::connected_components(plays), algo::has_path_connecting(plays, 2, 3 + 1, None)), (2, true));
}

#[test]
fn display_lists_types_counts_and_shapes() {
    let expected = r#"Graph
  3 nodes "user" {"x": f32 [3]}
  2 nodes "game" {"x": f32 [2]}
  2 edges ("user", "follows", "user")
  3 edges ("user", "plays", "game") {"w": f32 [3]}"#;
    assert_eq!(players().to_string(), expected);
}

#[test]
fn version_1_of_the_stored_forms_is_read_written_and_validated() {
    let stored = r#"{"version":1,"num_src":2,"num_dst":3,"src":[0,1],"dst":[2,0]}"#;
    assert_eq!(serde_json::from_str::<Topology>(stored).unwrap(), Topology::new(2, 3, [0, 1], [2, 0]).unwrap());
    assert_eq!(serde_json::to_string(&Topology::new(2, 3, [0, 1], [2, 0]).unwrap()).unwrap(), stored);
    for (good, bad, words) in
        [("[2,0]", "[3,0]", "destination node 3"), ("[2,0]", "[2]", "2 sources"), (":1,", ":2,", "version")]
    {
        assert_refused(serde_json::from_str::<Topology>(&stored.replace(good, bad)), &[words]);
    }

    let stored = r#"{"version":1,"node_types":[{"name":"a","count":2}],"relations":[{"name":["a","r","a"],"src":[0],"dst":[1]}]}"#;
    let g = Graph::from(serde_json::from_str::<Structure>(stored).unwrap());
    assert_eq!((edges_of(&g, "r"), serde_json::to_string(&g.structure()).unwrap()), (vec![(0, 1)], stored.into()));
    for (good, bad, words) in
        [("[1]", "[2]", "destination node 2"), ("\"a\"]", "\"b\"]", "node type \"b\""), (":1,", ":2,", "version")]
    {
        assert_refused(serde_json::from_str::<Structure>(&stored.replace(good, bad)), &[words]);
    }
}
