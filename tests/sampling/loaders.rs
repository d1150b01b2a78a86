//! Batches of nodes, links and clusters.

use std::collections::BTreeSet;

use embergraph::{ORIGINAL_ID, prelude::*, sampling::*};

use crate::{assert_distributed, in_pool, shop, support::*};

/// Each node and edge has its id as the field `id`.
fn numbered(mut graph: Graph) -> Graph {
    let ids = |count: usize| index(0..count, &Device::flex()).float();
    let (nodes, edges) = (ids(graph.num_nodes()), ids(graph.num_edges()));
    graph.ndata_mut().set("id", nodes).unwrap();
    graph.edata_mut().set("id", edges).unwrap();
    graph
}

fn floats(ids: &[u32]) -> Vec<f64> {
    ids.iter().map(|&id| id.into()).collect()
}

#[test]
fn a_batch_depends_on_the_seed_the_epoch_and_its_index_alone() {
    let sampler = NeighborSampler::new(&Random::new(0).graph(4000, 40_000, 0), [3, 3]).unwrap();
    let epoch = |config: LoaderConfig, number: usize| {
        let batches = NodeLoader::new(&sampler, 0..3000, &config).unwrap().epoch(number).unwrap();
        Vec::from_iter(batches.map(|blocks| blocks.unwrap()[0].edge_ids().unwrap().to_vec()))
    };
    let config = || LoaderConfig::new(700).with_seed(4);
    let expected = epoch(config(), 2);
    for (threads, prefetch) in [(1, 0), (1, 3), (3, 1), (4, 100)] {
        assert!(in_pool(threads, || epoch(config().with_prefetch(prefetch), 2)) == expected);
    }
    assert!(epoch(config(), 3) != expected && epoch(config().with_seed(5), 2) != expected);
    assert!(epoch(config().with_shuffle(false), 0) != epoch(config().with_shuffle(false), 1));
}

#[test]
fn an_epoch_has_each_node_once_with_its_fields() {
    let graph = numbered(Random::new(1).graph(50, 300, 0));
    let config =
        LoaderConfig::new(8).with_inputs(["id"]).with_outputs(["id"]).with_edge_fields(["id"]).with_device(&cpu());
    let sampler = NeighborSampler::new(&graph, [2, 2]).unwrap();
    let (batches, mut seen) = (NodeLoader::new(&sampler, 10..40, &config).unwrap().epoch(0).unwrap(), Vec::new());
    assert_eq!(batches.len(), 4);
    for blocks in batches.map(Result::unwrap) {
        assert!(blocks[0].src_data().unwrap().get::<1>("id").unwrap().device().is_autodiff());
        assert_eq!(field(blocks[0].src_data().unwrap(), "id"), floats(blocks[0].src_ids().unwrap()));
        assert_eq!(field(blocks[1].dst_data().unwrap(), "id"), floats(blocks[1].dst_ids().unwrap()));
        blocks
            .iter()
            .for_each(|block| assert_eq!(field(block.graph().edata(), "id"), floats(block.edge_ids().unwrap())));
        seen.extend_from_slice(blocks[1].dst_ids().unwrap());
    }
    assert!(!seen.is_sorted() && seen.len() == 30 && BTreeSet::from_iter(seen).into_iter().eq(10..40));

    let loader = NodeLoader::new(&sampler, 0..5, &LoaderConfig::new(1).with_prefetch(0)).unwrap();
    let first = |epoch| loader.epoch(epoch).unwrap().next().unwrap().unwrap()[1].dst_ids().unwrap()[0];
    assert_distributed((0..1000).map(first), (0..5).map(|node| (node, 1.0)));

    assert_refused(NodeLoader::new(&sampler, [50], &config), &["seed 50"]);
    assert_refused(NodeLoader::new(&sampler, [0], &LoaderConfig::new(0)), &["batch size"]);
    assert_refused(NodeLoader::new(&sampler, [0], &config.clone().with_inputs(["x"])), &["\"x\"", "\"id\""]);
    assert_refused(NodeLoader::new(&sampler, [0], &config.with_edge_fields(["w"])), &["\"w\""]);
}

#[test]
fn no_block_gives_away_a_link_of_its_batch() {
    let graph = shop();
    let sampler = NeighborSampler::new(&graph, [NeighborSampler::ALL; 2]).unwrap();
    for (name, reverse) in [("buys", "sold"), ("knows", "knows")] {
        let (relation, edges_of) = (graph.relation(name).unwrap(), |name| {
            Vec::from_iter(graph.relation(name).unwrap().topology().unwrap().edges())
        });
        let ((from, _, to), all, reverses) = (relation.name(), edges_of(name), edges_of(reverse));
        let loader = LinkLoader::new(&sampler, name, 0..all.len(), &LoaderConfig::new(16)).unwrap();
        let loader = if name == reverse { loader } else { loader.with_reverse(reverse).unwrap() };
        let (loader, mut seen) =
            (loader.with_negatives(&NegativeSampler::new(&relation).unwrap(), 2).unwrap(), Vec::new());
        for batch in loader.epoch(0).unwrap().map(Result::unwrap) {
            let [src, dst] = [from, to].map(|end| batch.blocks[1].dst_ids_of(end).unwrap());
            let original = |pairs: &embergraph::Topology| {
                Vec::from_iter(pairs.edges().map(|(u, v)| (src[u] as usize, dst[v] as usize)))
            };
            let (links, negatives) = (original(&batch.positives), original(&batch.negatives));
            assert_eq!(links, Vec::from_iter(batch.edge_ids.iter().map(|&id| all[id as usize])));
            assert!(negatives.len() == 2 * links.len() && negatives.iter().all(|pair| !all.contains(pair)));
            assert!(negatives.chunks(2).zip(&links).all(|(two, link)| two[0].0 == link.0 && two[1].0 == link.0));
            for block in &batch.blocks {
                assert!(block.edge_ids_of(name).unwrap().iter().all(|&id| !links.contains(&all[id as usize])));
                let turned = block.edge_ids_of(reverse).unwrap().iter().map(|&id| reverses[id as usize]);
                assert!(turned.len() > 0 && { turned }.all(|(u, v)| !links.contains(&(v, u))));
            }
            seen.extend(batch.edge_ids);
        }
        assert!(seen.len() == all.len() && BTreeSet::from_iter(seen).len() == all.len());
    }
    let loader = |links: [usize; 1]| LinkLoader::new(&sampler, "buys", links, &LoaderConfig::new(1));
    assert_refused(loader([90]), &["link 90"]);
    assert_refused(loader([0]).unwrap().with_reverse("knows"), &["reverse"]);
    assert_refused(
        loader([0]).unwrap().with_negatives(&NegativeSampler::new(&graph.relation("sold").unwrap()).unwrap(), 1),
        &["negatives"],
    );
}

#[test]
fn a_cluster_batch_is_the_subgraph_of_its_parts() {
    let graph = numbered(Random::new(2).graph(60, 500, 0));
    let (all, partition) =
        (Vec::from_iter(graph.topology().unwrap().edges()), Partition::new((0..60).map(|node| node % 5), 6).unwrap());
    let config = LoaderConfig::new(2).with_inputs(["id"]).with_edge_fields(["id"]);
    let mut seen = Vec::new();
    for batch in ClusterLoader::new(&graph, &partition, &config).unwrap().epoch(1).unwrap().map(Result::unwrap) {
        let [nodes, edges] = [batch.ndata(), batch.edata()].map(|frame| {
            assert_eq!(field(frame, "id"), field(frame, ORIGINAL_ID));
            Vec::from_iter(field(frame, "id").into_iter().map(|id| id as usize))
        });
        assert!(nodes.len() == 12 * BTreeSet::from_iter(nodes.iter().map(|node| node % 5)).len() && nodes.len() <= 24);
        assert!(
            batch.topology().unwrap().edges().map(|(u, v)| (nodes[u], nodes[v])).eq(edges.iter().map(|&id| all[id]))
        );
        assert_eq!(edges.len(), all.iter().filter(|(u, v)| nodes.contains(u) && nodes.contains(v)).count());
        seen.extend(nodes);
    }
    assert!(seen.len() == 60 && BTreeSet::from_iter(seen).len() == 60);
    assert_eq!(partition.cut(&graph).unwrap(), all.iter().filter(|(u, v)| u % 5 != v % 5).count());
    assert_refused(ClusterLoader::new(&graph, &Partition::new([0, 0], 1).unwrap(), &config), &["60", "2"]);
    assert_refused(Partition::new([0, 2], 2), &["part 2"]);
}

#[test]
#[cfg(feature = "metis")]
fn metis_finds_communities_and_balances_the_chosen_nodes() {
    let mut random = Random::new(3);
    let (src, offsets) = (random.ids(6000, 600), random.ids(6000, 50));
    let inside = src.iter().zip(offsets).map(|(&src, offset)| (src, offset * 12 + src % 12));
    let graph = Graph::from_edges(600, inside.chain((0..12).map(|node| (node, node + 1)))).unwrap();
    for parts in [1, 3, 12] {
        assert!(Partition::metis(&graph, parts, [0; 0], 0).unwrap().cut(&graph).unwrap() <= 12);
    }
    let chosen = Vec::from_iter((0..600).filter(|node| node % 12 < 3));
    let partition = Partition::metis(&graph, 3, &chosen, 0).unwrap();
    for nodes in partition.members() {
        assert!(
            nodes.len().abs_diff(200) <= 10 && nodes.iter().filter(|&node| node % 12 < 3).count().abs_diff(50) <= 5
        );
    }
    assert_eq!(partition, Partition::metis(&graph, 3, &chosen, 0).unwrap());
    assert_eq!(Partition::metis(&Graph::from_edges::<i32>(6, []).unwrap(), 2, [0, 1], 0).unwrap().parts().len(), 6);
    assert_refused(Partition::metis(&graph, 601, [0], 0), &["601", "number of nodes"]);
}
