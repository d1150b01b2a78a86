//! What the neighbour and negative samplers draw, and how often.

use embergraph::{prelude::*, sampling::*};

use crate::{assert_distributed, shop, support::*};

const STARS: usize = 6000;

/// Many nodes that each have an edge from each of the first nodes, with these chances in the field `p`.
fn stars(chances: &[f32]) -> Graph {
    let degree = chances.len();
    let mut graph = Graph::from_edges(STARS, (0..STARS * degree).map(|edge| (edge % degree, edge / degree))).unwrap();
    graph.edata_mut().set("p", Tensor::<1>::from_data(&chances.repeat(STARS)[..], &Device::flex())).unwrap();
    graph
}

/// The sources that each node got.
fn sources(block: &Block) -> Vec<Vec<u32>> {
    let (mut lists, ids) = (vec![Vec::new(); block.dst_ids().unwrap().len()], block.src_ids().unwrap());
    block.topology().unwrap().edges().for_each(|(src, dst)| lists[dst].push(ids[src]));
    lists
}

fn drawn(sampler: &NeighborSampler) -> Vec<Vec<u32>> {
    sources(&sampler.sample(0..STARS, 7).unwrap()[0])
}

fn sorted(mut list: Vec<u32>) -> Vec<u32> {
    list.sort_unstable();
    list
}

fn pairs(count: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..count).flat_map(move |first| (0..count).map(move |second| (first, second)))
}

#[test]
fn without_replacement_every_set_of_neighbours_is_equally_likely() {
    let sampler = NeighborSampler::new(&stars(&[1.0; 6]), [3]).unwrap();
    let sets = || {
        (0..64u32)
            .filter(|set| set.count_ones() == 3)
            .map(|set| (Vec::from_iter((0..6).filter(|bit| set >> bit & 1 == 1)), 1.0))
    };
    assert_distributed(drawn(&sampler).into_iter().map(sorted), sets());
    assert_distributed((0..2000).map(|seed| sorted(sources(&sampler.sample([9], seed).unwrap()[0]).remove(0))), sets());

    // Large fan-outs are drawn in another way. All but one neighbour tell which is missing.
    let lists = drawn(&NeighborSampler::new(&stars(&[1.0; 40]), [39]).unwrap());
    assert_distributed(
        lists.iter().map(|list| (0..40).sum::<u32>() - list.iter().sum::<u32>()),
        (0..40).map(|node| (node, 1.0)),
    );
}

#[test]
fn nodes_and_layers_draw_independently() {
    let sampler = NeighborSampler::new(&stars(&[1.0; 4]), [1, 1]).unwrap();
    let blocks = sampler.sample(0..STARS, 1).unwrap();
    let (first, second) = (sources(&blocks[0]), sources(&blocks[1]));
    assert_distributed(first.iter().zip(&second).map(|(a, b)| (a[0], b[0])), pairs(4).map(|pair| (pair, 1.0)));
    assert_distributed(first.chunks(2).map(|two| (two[0][0], two[1][0])), pairs(4).map(|pair| (pair, 1.0)));
}

#[test]
fn draws_follow_their_chances_with_and_without_replacement() {
    let chances = [1.0, 0.0, 2.0, 5.0];
    let (sampler, chance) =
        (NeighborSampler::new(&stars(&chances), [2]).unwrap(), |node: u32| f64::from(chances[node as usize]));
    let in_order =
        |sampler: NeighborSampler| drawn(&sampler).into_iter().map(|list| <[u32; 2]>::try_from(list).unwrap());
    assert_distributed(in_order(sampler.clone().with_replacement(true)), pairs(4).map(|(a, b)| ([a, b], 1.0)));

    let weighted = sampler.with_chances("p").unwrap();
    assert_distributed(
        in_order(weighted.clone().with_replacement(true)),
        pairs(4).map(|(a, b)| ([a, b], chance(a) * chance(b))),
    );
    let in_turn =
        pairs(4).filter(|(a, b)| a != b).map(|(a, b)| (sorted(vec![a, b]), chance(a) * chance(b) / (8.0 - chance(a))));
    assert_distributed(drawn(&weighted).into_iter().map(sorted), in_turn);

    for (fanout, replace) in [(3, false), (9, false), (NeighborSampler::ALL, true)] {
        let sampler = NeighborSampler::new(&stars(&chances), [fanout]).unwrap().with_replacement(replace);
        assert!(drawn(&sampler.with_chances("p").unwrap()).iter().all(|list| list == &[0, 2, 3]));
    }
}

#[test]
fn excluded_edges_leave_the_fan_out_to_the_others() {
    let graph = stars(&[1.0, 9.0, 2.0, 3.0]);
    let without_second = |sampler: NeighborSampler| {
        let request = sampler.request().seeds(0..STARS).unwrap().excluding((), (0..STARS).map(|star| 4 * star + 1));
        sources(&request.unwrap().sample(0).unwrap()[0]).into_iter().map(sorted)
    };
    assert_distributed(
        without_second(NeighborSampler::new(&graph, [2]).unwrap()),
        [[0, 2], [0, 3], [2, 3]].map(|set| (set.to_vec(), 1.0)),
    );
    let weighted = NeighborSampler::new(&graph, [1]).unwrap().with_chances("p").unwrap();
    assert_distributed(without_second(weighted), [(vec![0], 1.0), (vec![2], 2.0), (vec![3], 3.0)]);
}

#[test]
fn blocks_chain_and_keep_the_original_ids_for_each_relation() {
    let graph = shop();
    let sampler = NeighborSampler::new(&graph, [2, 3]).unwrap().with_fanouts_of("knows", [1, 0]).unwrap();
    let blocks = sampler.request().seeds_of("user", [7, 3]).unwrap().seeds_of("item", [5]).unwrap().sample(0).unwrap();
    assert_eq!((blocks[1].dst_ids_of("user").unwrap(), blocks[1].dst_ids_of("item").unwrap()), (&[7, 3][..], &[5][..]));
    for name in ["user", "item"] {
        assert_eq!(blocks[0].dst_ids_of(name).unwrap(), blocks[1].src_ids_of(name).unwrap());
        let mut distinct = sorted(blocks[0].src_ids_of(name).unwrap().into());
        distinct.dedup();
        assert_eq!(distinct.len(), blocks[0].src_ids_of(name).unwrap().len());
    }
    for (layer, block) in blocks.iter().enumerate() {
        for (whole, sampled) in graph.relations().zip(block.graph().relations()) {
            let ((from, name, to), all) = (whole.name(), Vec::from_iter(whole.topology().unwrap().edges()));
            let (src, dst) = (block.src_ids_of(from).unwrap(), block.dst_ids_of(to).unwrap());
            let edges =
                Vec::from_iter(sampled.topology().unwrap().edges().map(|(u, v)| (src[u] as usize, dst[v] as usize)));
            assert_eq!(edges, Vec::from_iter(block.edge_ids_of(name).unwrap().iter().map(|&id| all[id as usize])));
            let fanout = if name == "knows" { [1, 0] } else { [2, 3] }[layer];
            for &node in dst {
                let degree = |edges: &[(usize, usize)]| edges.iter().filter(|edge| edge.1 == node as usize).count();
                assert_eq!(degree(&edges), degree(&all).min(fanout));
            }
        }
    }
}

#[test]
fn a_small_batch_of_a_large_graph_is_numbered_as_in_a_small_one() {
    let edges = Vec::from_iter(Random::new(1).graph(40, 300, 0).topology().unwrap().edges());
    let [small, large] = [40, 1_000_000].map(|nodes| {
        let sampler = NeighborSampler::new(&Graph::from_edges(nodes, edges.clone()).unwrap(), [3, 3]).unwrap();
        let block = sampler.sample([4, 39, 0], 5).unwrap().remove(0);
        (block.src_ids().unwrap().to_vec(), block.topology().unwrap().clone())
    });
    assert_eq!(small, large);
}

#[test]
fn bad_input_is_named() {
    let (graph, sampler) = (stars(&[1.0; 2]), |graph: &Graph| NeighborSampler::new(graph, [2, 2]).unwrap());
    assert_refused(NeighborSampler::new(&graph, []), &["fan-outs", "0"]);
    assert_refused(sampler(&shop()).with_fanouts_of("buys", [1]), &["fan-outs", "layers", "1", "2"]);
    assert_refused(sampler(&shop()).with_fanouts_of("likes", [1, 1]), &["likes"]);
    assert_refused(sampler(&shop()).sample([0], 0), &["ambiguous"]);
    assert_refused(sampler(&graph).sample([0, STARS], 0), &["seed 6000", "position 1"]);
    assert_refused(sampler(&graph).sample([-1], 0), &["seed -1"]);
    assert_refused(sampler(&graph).sample([3, 3], 0), &["seed 3", "more than once"]);
    assert_refused(sampler(&graph).request().excluding((), [2 * STARS]), &["excluded edge 12000"]);
    assert_refused(sampler(&graph).with_chances("q"), &["\"q\"", "\"p\""]);
    for (chances, word) in
        [([1.0, -1.0], "-1 at edge 1"), ([f32::NAN, 1.0], "NaN"), ([f32::INFINITY, 1.0], "inf"), ([0.0; 2], "above 0")]
    {
        assert_refused(sampler(&stars(&chances)).with_chances("p"), &["\"p\"", "sampling weight", word]);
    }
    assert_refused(NeighborSampler::new(&graph, [1 << 40]).unwrap().with_replacement(true).sample([0], 0), &["65536"]);
    assert!(sampler(&graph).sample([0; 0], 0).unwrap()[0].src_ids().unwrap().is_empty());
}

#[test]
fn negatives_avoid_edges_and_follow_the_degrees() {
    let edges = [(0, 1), (2, 1), (3, 1), (3, 1), (0, 2), (1, 3), (2, 3)];
    let sampler = NegativeSampler::new(&Graph::from_edges(4, edges).unwrap()).unwrap();
    let open = || pairs(4).map(|(src, dst)| (src as usize, dst as usize)).filter(|pair| !edges.contains(pair));
    assert_distributed(sampler.pairs(5000, 0).unwrap().edges(), open().map(|pair| (pair, 1.0)));
    let no_loops = sampler.clone().with_loops_avoided(true);
    assert_distributed(no_loops.for_sources([3], 5000, 0).unwrap().edges(), [((3, 0), 1.0), ((3, 2), 1.0)]);
    let popular = sampler.clone().with_edges_avoided(false).with_degree_power(0.75).unwrap();
    let chances = [0.0f64, 4.0, 1.0, 2.0].into_iter().enumerate().map(|(dst, degree)| ((0, dst), degree.powf(0.75)));
    assert_distributed(popular.for_sources([0], 5000, 0).unwrap().edges(), chances);

    assert_eq!(Vec::from_iter(sampler.for_sources([2, 0], 2, 0).unwrap().edges().map(|(src, _)| src)), [2, 2, 0, 0]);
    let complete = NegativeSampler::new(&Graph::from_edges(2, pairs(2)).unwrap()).unwrap();
    assert_eq!(complete.pairs(10, 0).unwrap().num_edges(), 0);
    assert_refused(sampler.for_sources([4], 1, 0), &["source node 4"]);
    assert_refused(sampler.pairs(usize::MAX, 0), &["negatives", "limit of 268435456"]);
    assert_refused(sampler.with_degree_power(f64::NAN), &["power"]);
}
