//! A block's graph keeps the whole graph's names, and stays a block.

use embergraph::{nn::*, prelude::*, sampling::*};

use crate::{shop, support::*};

const ALL: usize = NeighborSampler::ALL;

#[test]
fn a_block_has_the_names_of_the_whole_graph_whatever_they_are() {
    let nodes = Graph::builder().nodes("user", 3).nodes("user/dst", 2);
    let graph = nodes.edges(("user", "to", "user/dst"), [0, 2], [1, 1]).build().unwrap();
    let sampler = NeighborSampler::new(&graph, [ALL]).unwrap();
    let block = sampler.request().seeds_of("user/dst", [1]).unwrap().sample(0).unwrap().remove(0);
    let block = block.graph();
    assert!(block.node_types().eq(graph.node_types()));
    assert_eq!(block.relation("to").unwrap().name(), ("user", "to", "user/dst"));
    assert_eq!(block.relation(("user", "to", "user/dst")).unwrap().num_edges(), 2);
    let rows = |name| [block.src_data_of(name), block.dst_data_of(name)].map(|frame| frame.unwrap().num_rows());
    assert_eq!([rows("user"), rows("user/dst")], [[2, 0], [1, 1]]);
    assert_refused(block.dst_data_of("item"), &["\"item\"", "user"]);
}

#[test]
fn a_block_stays_one_when_its_edges_change() {
    let graph = Graph::from_edges(4, [(1, 0), (2, 0), (3, 0)]).unwrap();
    let block = NeighborSampler::new(&graph, [ALL]).unwrap().sample([0], 0).unwrap().remove(0);
    let (layer, x) = (GraphConvConfig::new(3, 2).init(&cpu()), leaf(&Random::new(1).tensor([4, 3]), &cpu()));
    assert_eq!(block.src_ids().unwrap(), [0, 1, 2, 3]);

    let (mut changed, mut whole) = (block.graph().clone(), graph.clone());
    changed.relation_mut(()).unwrap().remove_edges([1]).unwrap();
    whole.remove_edges([1]).unwrap();
    let expected = layer.forward(&whole, x.clone()).unwrap().narrow(0, 0, 1);
    assert_close(&[values(layer.forward(&changed, x).unwrap())], &[values(expected)], "after a removal");
}

#[test]
fn several_relations_of_a_block_write_to_its_destinations() {
    let mut graph = shop();
    let sampler = NeighborSampler::new(&graph, [ALL]).unwrap();
    let config = LoaderConfig::new(2).with_shuffle(false).with_inputs(["x"]);
    let blocks = NodeLoader::of_type(&sampler, "user", [7, 2], &config).unwrap().epoch(0).unwrap().next().unwrap();
    let mut block = blocks.unwrap()[0].graph().clone();

    let updates = || ["sold", "knows"].map(|name| (name, message::copy_u("x", "m"), reduce::sum("m", "h")));
    block.multi_update_all(updates(), Cross::Sum).unwrap();
    graph.multi_update_all(updates(), Cross::Sum).unwrap();
    let expected = values(graph.ndata_of("user").unwrap().get_rows("h", [7, 2]).unwrap());
    assert_close(&[field(block.dst_data_of("user").unwrap(), "h")], &[expected], "the seeds");
    assert!(!block.src_data_of("user").unwrap().contains("h"));
}

#[test]
fn a_sampled_sum_stands_for_all_neighbours() {
    let graph = Graph::from_edges(7, (1..7).map(|node| (node, 0))).unwrap();
    let block = NeighborSampler::new(&graph, [2]).unwrap().sample([0], 0).unwrap().remove(0);
    let layer = GinConvConfig::new().init(MlpConfig::new(vec![1, 2]).init(&cpu()), &cpu());
    let whole = layer.forward(&graph, Tensor::<2>::ones([7, 1], &cpu())).unwrap().narrow(0, 0, 1);
    assert_close(&[values(layer.forward(&block, Tensor::<2>::ones([3, 1], &cpu())).unwrap())], &[values(whole)], "GIN");
}
