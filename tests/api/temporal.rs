//! Temporal sampling against a plain search, and the network that is made for each relation.

use std::collections::{BTreeMap, BTreeSet};

use embergraph::{
    burn::tensor::TensorData,
    data::Targets,
    prelude::*,
    sampling::{NeighborSampler, TemporalSample, TemporalSampler, TemporalStrategy},
    train::{Metric, TrainConfig, train_nodes},
};

use crate::support::{Random, assert_close, assert_refused, cpu, devices, values};

const SIZES: [(&str, usize); 3] = [("user", 12), ("order", 150), ("item", 9)];

fn column(times: &[usize]) -> Tensor<1> {
    Tensor::from_data(TensorData::new(Vec::from_iter(times.iter().map(|&time| time as f32)), [times.len()]), &cpu())
}

/// Orders have times, and so do the edges between users.
fn shop(seed: u64) -> Graph {
    let mut random = Random::new(seed);
    let (users, items) = (random.ids(150, 12), random.ids(150, 9));
    let builder = SIZES.iter().fold(Graph::builder(), |builder, (name, count)| builder.nodes(name, *count));
    let mut graph = builder
        .edges(("order", "by", "user"), 0..150, &users)
        .edges(("user", "placed", "order"), &users, 0..150)
        .edges(("order", "of", "item"), 0..150, &items)
        .edges(("item", "in", "order"), &items, 0..150)
        .edges(("user", "knows", "user"), random.ids(40, 12), random.ids(40, 12))
        .build()
        .unwrap();
    graph.ndata_of_mut("order").unwrap().set("time", column(&random.ids(150, 40))).unwrap();
    graph.edata_of_mut("knows").unwrap().set("time", column(&random.ids(40, 40))).unwrap();
    graph
}

/// For each question, relation and destination of the first block, the ids of its edges.
fn drawn(graph: &Graph, sample: &TemporalSample) -> BTreeMap<(u32, String, u32), Vec<u32>> {
    let (block, mut all) = (&sample.blocks[0], BTreeMap::<_, Vec<u32>>::new());
    for relation in block.graph().relations() {
        let (from, name, to) = relation.name();
        let whole = graph.relation(name).unwrap();
        for ((src, dst), &edge) in relation.topology().unwrap().edges().zip(block.edge_ids_of(name).unwrap()) {
            let ends = [block.src_ids_of(from).unwrap()[src], block.dst_ids_of(to).unwrap()[dst]];
            assert_eq!(
                ends,
                [whole.topology().unwrap().src()[edge as usize], whole.topology().unwrap().dst()[edge as usize]]
            );
            let question = sample.questions_of(to).unwrap()[dst];
            assert_eq!(question, sample.questions_of(from).unwrap()[src]);
            all.entry((question, name.into(), ends[1])).or_default().push(edge);
        }
    }
    all
}

/// The edges into `node` from before `time`, the latest first, and whether they have times.
fn earlier(graph: &Graph, name: &str, node: u32, time: f64) -> (Vec<u32>, bool) {
    let relation = graph.relation(name).unwrap();
    let times = relation.edata().field("time").or(graph.ndata_of(relation.name().0).unwrap().field("time"));
    // Each order has one edge, with its own id.
    let times = times.ok().map(values);
    let at = |edge: u32| times.as_ref().map_or(-1.0, |times| times[edge as usize]);
    let ends = relation.topology().unwrap().dst().to_vec();
    let mut edges =
        Vec::from_iter((0..ends.len() as u32).filter(|&edge| ends[edge as usize] == node && at(edge) < time));
    edges.sort_by(|a, b| at(*b).total_cmp(&at(*a)).then(b.cmp(a)));
    (edges, times.is_some())
}

#[test]
fn each_question_gets_the_latest_or_any_of_the_edges_before_its_own_time_at_every_hop() {
    for seed in 0..6 {
        let (graph, mut random) = (shop(seed), Random::new(seed + 100));
        let questions = Vec::from_iter(
            random.ids(40, 12).into_iter().zip(random.ids(40, 45)).map(|(user, time)| (user, time as f64)),
        );
        for strategy in [TemporalStrategy::Latest, TemporalStrategy::Uniform] {
            let sampler = TemporalSampler::new(&graph, [3, 3, 3], "time").unwrap().with_strategy(strategy);
            let sample = sampler.sample_of("user", questions.clone(), seed).unwrap();
            assert!(
                sample.blocks[2]
                    .dst_ids_of("user")
                    .unwrap()
                    .iter()
                    .map(|&it| it as usize)
                    .eq(questions.iter().map(|it| it.0))
            );
            assert!(sample.ages_of("order").unwrap().iter().all(|&age| age > 0.0));
            let all = drawn(&graph, &sample);
            for relation in graph.relations() {
                let (_, name, to) = relation.name();
                for (&node, &question) in
                    sample.blocks[0].dst_ids_of(to).unwrap().iter().zip(sample.questions_of(to).unwrap())
                {
                    let (open, has_times) = earlier(&graph, name, node, questions[question as usize].1);
                    let own = all.get(&(question, name.into(), node)).cloned().unwrap_or_default();
                    assert_eq!(BTreeSet::from_iter(&own).len(), open.len().min(3));
                    assert!(own.iter().all(|edge| open.contains(edge)));
                    assert!(strategy != TemporalStrategy::Latest || !has_times || open.starts_with(&own));
                }
            }
            let alone = drawn(&graph, &sampler.sample_of("user", [questions[33]], seed).unwrap());
            assert!(alone.values().eq(all.iter().filter(|(key, _)| key.0 == 33).map(|(_, edges)| edges)));
        }
    }
}

#[test]
fn a_uniform_draw_takes_each_earlier_edge_equally_often() {
    let graph = shop(1);
    let sampler = TemporalSampler::new(&graph, [2], "time").unwrap().with_strategy(TemporalStrategy::Uniform);
    let (open, mut counts) = (earlier(&graph, "of", 0, 30.0).0, BTreeMap::<u32, f64>::new());
    for seed in 0..1500 {
        let sample = sampler.sample_of("item", [(0, 30.0)], seed).unwrap();
        sample.blocks[0].edge_ids_of("of").unwrap().iter().for_each(|&edge| *counts.entry(edge).or_default() += 1.0);
    }
    let expected = 3000.0 / open.len() as f64;
    assert!(
        counts.len() == open.len() && counts.values().all(|count| (count - expected).abs() < 4.0 * expected.sqrt())
    );
}

#[test]
fn bad_times_and_seeds_are_refused() {
    let graph = shop(0);
    assert_refused(TemporalSampler::new(&graph, [2], "date"), &["date"]);
    let sampler = TemporalSampler::new(&graph, [2], "time").unwrap();
    assert_refused(sampler.sample_of("user", [(0, f64::NAN)], 0), &["question's time", "position 0"]);
    assert_refused(sampler.sample_of("user", [(12, 1.0)], 0), &["seed", "12"]);
    assert_refused(sampler.clone().with_fanouts_of("by", [1, 1]), &["fan-outs"]);
    assert_eq!(sampler.sample_of::<usize>("user", [], 0).unwrap().blocks[0].graph().num_edges(), 0);
}

fn sage(graph: &Graph, d_input: impl Fn(&str) -> usize, device: &Device) -> nn::ToHetero<nn::SageConv> {
    let layer = |seed| nn::SageConvConfig::new(8, 8).with_seed(Some(seed)).init(device);
    nn::ToHeteroConfig::new(8, 2).with_seed(Some(0)).init(graph, d_input, layer, device)
}

#[test]
fn a_network_from_one_layer_gives_on_blocks_what_it_gives_on_the_graph() {
    let (graph, mut random) = (shop(2), Random::new(0));
    for device in devices() {
        let x = SIZES.map(|(name, count)| (name.to_owned(), random.tensor([count, name.len()]).to_device(&device)));
        let (network, x) = (sage(&graph, str::len, &device), BTreeMap::from(x));
        let whole = values(network.forward(&graph, &x).unwrap()["user"].clone());
        let all = [NeighborSampler::ALL; 2];
        let plain =
            NeighborSampler::new(&graph, all).unwrap().request().seeds_of("user", 0..12).unwrap().sample(0).unwrap();
        let late =
            TemporalSampler::new(&graph, all, "time").unwrap().sample_of("user", (0..12).map(|it| (it, 99.0)), 0);
        for blocks in [plain, late.unwrap().blocks] {
            let rows = blocks[0].gather_src_typed(&x).unwrap();
            let out = network.forward_blocks(blocks.iter().map(|it| it.graph()), &rows).unwrap();
            assert_close(&[values(out["user"].clone())], std::slice::from_ref(&whole), &device);
            assert_refused(network.forward_blocks([blocks[0].graph()], &rows), &["blocks", "hops"]);
        }
    }
}

#[test]
fn a_network_from_one_layer_learns_a_label_that_only_another_type_has() {
    let builder = Graph::builder().nodes("user", 100).nodes("card", 100);
    let graph = builder.edges(("card", "of", "user"), 0..100, 0..100).build().unwrap();
    let signs = Random::new(3).ids(100, 2);
    let features = column(&[vec![0; 100], signs.clone()].concat()).reshape([200, 1]);
    let targets = Targets::classes(signs.into_iter().map(Some).chain([None; 100]));
    let data = NodeDataset::new(graph.clone(), features, targets);
    let trained =
        train_nodes(sage(&graph, |_| 1, &cpu().autodiff()), &data, &TrainConfig::new().with_epochs(40), |_| {});
    assert_eq!(trained.unwrap().test.get(Metric::Accuracy), Some(1.0));
}
