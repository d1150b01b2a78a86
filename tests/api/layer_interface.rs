//! What the one interface of the layers promises, and what holds for layers beyond the conformance cases.

use burn::tensor::{DType, TensorData};
use embergraph::{Result, TypedEdges, nn::*, prelude::*};

use crate::{catalog, support::*};

#[test]
fn a_layer_refuses_what_it_does_not_read_and_names_what_it_lacks() {
    let (g, device) = (Graph::from_edges(3, [(0, 1), (1, 2)]).unwrap(), &cpu());
    let (ones, typed) = (|rows| Tensor::<2>::ones([rows, 3], device), TypedEdges::new(&g, [0, 1], 2).unwrap());
    let plain = || Inputs::new(&g, ones(3)).unwrap();
    let layer = EdgeConvConfig::new().init(MlpConfig::new(vec![6, 2]).init(device));
    for (input, word) in [
        (plain().with_weights(Tensor::ones([2], device)), "edge weights"),
        (plain().with_features(ones(2)), "edge features"),
        (Inputs::typed(&typed, ones(3)).unwrap(), "edge types"),
        (plain().with_positions(ones(3)), "positions"),
        (plain().with_initial(ones(3)), "initial rows"),
        (plain().with_batch(&g).unwrap(), "graphs"),
    ] {
        assert_refused(layer.apply(input.clone()), &["EdgeConv", word]);
        assert_refused(BlockConfig::new(3, 2).init(layer.clone(), device).apply(input), &["Block", word]);
    }
    assert_refused(Gcn2ConvConfig::new(3, 0.1).init(device).apply(plain()), &["Gcn2Conv", "no initial rows"]);
    assert_refused(GmmConvConfig::new(3, 2, 3, 1).init(device).apply(plain()), &["GmmConv", "no edge features"]);
    assert_refused(SignedConvConfig::new(3, 2, true).init(device).apply(plain()), &["SignedConv", "without types"]);
    assert_refused(GpsConvConfig::new(3).init(None::<GcnConv>, device).apply(plain()), &["GpsConv", "with_batch"]);
    let points = PointTransformerConvConfig::new(3, 2).init(device);
    assert_refused(points.apply(plain()), &["PointTransformerConv", "no positions"]);
    assert_refused(points.forward_with_positions(&g, ones(3), ones(4)), &["positions", "[4, 3]", "[3, 3]"]);
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let (g, device) = (Graph::from_edges(3, [(0, 1), (1, 2)]).unwrap(), &cpu());
    let x = || Tensor::<2>::ones([3, 3], device);
    let refuse = |layer: &dyn Layer, word| assert_refused(catalog::run(layer, &g, x()), &[word]);
    let pna =
        || PnaConvConfig::new(3, 4, vec![Reduce::Mean], vec![PnaScaler::Identity], Vec::new()).with_d_edge(Some(2));
    refuse(&pna().with_towers(0).init(device), "towers");
    refuse(&pna().with_towers(2).with_divide_input(true).init(device), "towers");
    refuse(&pna().with_pre_layers(0).init(device), "pre_layers");
    refuse(&PnaConvConfig::new(3, 4, Vec::new(), Vec::new(), Vec::new()).init(device), "aggregators");
    refuse(&Gcn2ConvConfig::new(3, 0.1).with_theta(Some(0.5)).init(device), "theta");
    refuse(&Gcn2ConvConfig::new(3, 0.1).with_theta(Some(0.5)).with_layer(Some(0)).init(device), "layer");
    let plain = || GenConvConfig::new(3, 2).with_aggregator(GenAggregator::Plain(Reduce::Max));
    refuse(&plain().with_learn_exponent(true).init(device), "learn_exponent");
    refuse(&plain().with_learn_message_scale(true).init(device), "message_norm");
    refuse(&plain().with_aggregator(GenAggregator::PowerMean).with_exponent(0.0).init(device), "exponent");
    refuse(&GpsConvConfig::new(3).with_heads(2).init(None::<GcnConv>, device), "heads");
    refuse(&InteractionBlockConfig::new(3).with_gaussians(2).with_cutoff(0.0).init(device), "cutoff");
    refuse(&GmmConvConfig::new(3, 2, 2, 0).init(device), "0");
    refuse(&RgatConvConfig::new(3, 2, 2).with_multiplicative(Some(0)).init(device), "heads");
    refuse(&BlockConfig::new(3, 5).init(GcnConvConfig::new(3, 1).init(device), device), "the layer's output");
    assert_refused(HypergraphConvConfig::new(3, 2).with_heads(2).init(device).forward(&g, x()), &["attention"]);
    for ratio in [0.0, 1.5, f64::NAN] {
        assert_refused(TopKPoolingConfig::new(3).with_ratio(ratio).init(device).forward(&g, x()), &["ratio"]);
    }
    assert_refused(TopKPoolingConfig::new(3).init(device).forward(&g, x() * f64::NAN), &["node 0"]);
    let odd = TypedEdges::new(&g, [0, 2], 3).unwrap();
    assert_refused(CompGcnConvConfig::new(3, 2).init(device).forward(&odd, x(), x()), &["3 edge types"]);
}

/// A network as a user's own module, which has only `transform`.
#[derive(Module, Debug)]
struct Opaque {
    inner: Mlp,
}

impl RowNetwork for Opaque {
    fn transform(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.inner.forward(x)
    }
}

#[test]
fn a_network_that_trains_on_the_edges_gives_what_it_gives_on_their_stored_rows() {
    let g = Random::new(1).graph(30, 200, 1100);
    for device in devices() {
        let config = MlpConfig::new(vec![6, 8, 5, 4]).with_batch_norm(true).with_dropout(0.3).with_seed(Some(2));
        let sum = EdgeConvConfig::new().with_reduce(Reduce::Mean);
        let (fused, stored) = (sum.init(config.init(&device)), sum.init(Opaque { inner: config.init(&device) }));
        let (x, y) = [(); 2].map(|()| leaf(&Random::new(3).tensor([30, 3]), &device)).into();
        let found = with_gradients(fused.forward(&g, x.clone()).unwrap(), &[x]);
        assert_close(
            &found,
            &with_gradients(stored.forward(&g, y.clone()).unwrap(), std::slice::from_ref(&y)),
            &device,
        );
        // The running statistics have moved alike.
        let x = || y.clone().without_autodiff();
        let inferred =
            [fused.valid().forward(&g, x()), stored.valid().forward(&g, x())].map(|out| values(out.unwrap()));
        assert_close(&inferred[..1], &inferred[1..], &device);
    }
}

/// A random rotation or reflection, by Gram and Schmidt.
fn orthogonal(random: &mut Random, size: usize) -> Tensor<2> {
    let mut rows: Vec<Tensor<2>> = Vec::new();
    for _ in 0..size {
        let row = rows.iter().fold(random.tensor([1, size]).cast(DType::F64), |row, earlier| {
            row.clone() - row.matmul(earlier.clone().transpose()) * earlier.clone()
        });
        rows.push(row.clone() / row.square().sum_dim(1).sqrt());
    }
    Tensor::cat(rows, 0).cast(DType::F32)
}

#[test]
fn egnn_is_equivariant() {
    for seed in 0..40 {
        let (mut random, size) = (Random::new(seed), 2 + seed as usize % 3);
        let (g, d_edge) = (random.graph(12, 50, 0), (seed % 2 == 0).then_some(2));
        let layer = EgnnConvConfig::new(3, 8, 4).with_d_edge(d_edge).with_seed(Some(seed)).init(&Device::flex());
        let (x, points, features) =
            (random.tensor([12, 3]), random.tensor([12, size]), d_edge.map(|width| random.tensor([50, width])));
        let (turn, shift) = (orthogonal(&mut random, size), random.tensor([1, size]) * 3.0);
        let moved = |points: Tensor<2>| points.matmul(turn.clone()) + shift.clone();
        let (rows, after) = layer.forward(&g, x.clone(), points.clone(), features.clone()).unwrap();
        assert_ne!(values(after.clone()), values(points.clone()));
        let found = layer.forward(&g, x.clone(), moved(points.clone()), features.clone()).unwrap();
        assert_close(&[values(found.0), values(found.1)], &[values(rows.clone()), values(moved(after))], seed);
        let alone = layer.apply(Inputs::new(&g, x).unwrap().with_positions(points).with_features(features)).unwrap();
        assert_close(&[values(alone)], &[values(rows)], seed);
    }
}

#[test]
fn a_self_loop_leaves_the_gradients_of_positions_as_they_were() {
    let layer = EgnnConvConfig::new(3, 8, 4).with_seed(Some(0)).init(&cpu());
    let gradients = |g: Graph| {
        let (x, points) = (Random::new(1).tensor([2, 3]).autodiff(), leaf(&Random::new(2).tensor([2, 3]), &cpu()));
        with_gradients(layer.forward(&g, x, points.clone(), None).unwrap().1, &[points])
    };
    let [with, without] =
        [&[(0, 0), (0, 1)][..], &[(0, 1)]].map(|edges| gradients(Graph::from_edges(2, edges.to_vec()).unwrap()));
    assert_close(&with, &without, "a loop");
}

#[test]
fn attention_with_edge_features_drops_its_added_loops_like_other_edges() {
    // Each node has one edge and its loop, with the same value and the same score.
    let (nodes, device) = (400, &cpu());
    let g = Graph::from_edges(nodes, (0..nodes).map(|node| (node, (node + 1) % nodes))).unwrap();
    let layer = GatConvConfig::new(1, 1).with_d_edge(Some(1)).with_dropout(0.5).with_seed(Some(1)).init(device);
    let ones = || Tensor::<2>::ones([nodes, 1], device);
    let out = values(layer.forward_with_edges(&g, ones(), ones()).unwrap() / layer.weight.val());
    for (kept, expected) in [(0.0, 100), (1.0, 200), (2.0, 100)] {
        assert!(out.iter().filter(|&value| (value - kept).abs() < 1e-5).count().abs_diff(expected) < 40, "{kept}");
    }
}

#[test]
fn pna_counts_degrees_and_scales_by_their_means() {
    let graphs = [&[(0, 1), (2, 1), (1, 0)][..], &[(0, 0)]].map(|edges| Graph::from_edges(3, edges.to_vec()).unwrap());
    let degrees = PnaConvConfig::count_degrees(&graphs).unwrap();
    assert_eq!(degrees, [3, 2, 1]);
    let layer = PnaConvConfig::new(1, 1, vec![Reduce::Sum], vec![PnaScaler::Linear], degrees).init(&cpu());
    let means = Vec::from_iter(parameters(&layer).into_iter().rev().take(2).map(values));
    assert_close(&means, &[vec![12f64.ln() / 6.0], vec![4.0 / 6.0]], "means");
}

#[test]
fn diff_pool_gives_a_batch_that_layers_and_the_next_pooling_take() {
    let (mut random, device) = (Random::new(5), &cpu());
    let g = Graph::batch(&[random.graph(9, 20, 0), random.graph(4, 5, 0)]).unwrap();
    let first =
        diff_pool(&g, leaf(&random.tensor([13, 3]), device), leaf(&random.tensor([13, 3]), device), None).unwrap();
    assert_eq!((first.graph.readout_nodes().unwrap().counts(), first.graph.num_edges()), (vec![3, 3], 18));
    let scores =
        SageConvConfig::new(3, 1).init(device).forward_weighted(&first.graph, first.x.clone(), first.weights.clone());
    let second = diff_pool(&first.graph, first.x, scores.unwrap(), Some(first.weights)).unwrap();
    // One cluster holds all edges.
    assert_close(&[values(second.weights)], &[vec![20.0, 5.0]], "edges");
}

#[test]
fn global_attention_stays_within_graphs_whose_nodes_are_mixed() {
    let (mut random, device) = (Random::new(6), &Device::flex());
    let g = Graph::batch(&[random.graph(20, 5, 0), random.graph(25, 5, 0)]).unwrap();
    let (layer, x) = (GpsConvConfig::new(4).with_heads(2).init(None::<GcnConv>, device), random.tensor([45, 4]));
    let order = || (0..45).map(|node| node * 7 % 45);
    let mixed = layer.forward(&g.node_subgraph(order()).unwrap(), x.clone().select(0, index(order(), device))).unwrap();
    assert_close(&[values(mixed)], &[values(layer.forward(&g, x).unwrap().select(0, index(order(), device)))], "mixed");
}

#[test]
fn the_listed_layers_have_the_same_bits_at_any_thread_count() {
    let (g, x) = (Random::new(7).graph(200, 2500, 1100), Random::new(8).tensor([200, 3]));
    for (name, layer) in catalog::of_one_hop(&cpu()).into_iter().chain(catalog::of_whole_graphs(&cpu())) {
        let layer = std::sync::Mutex::new(layer);
        let [one, three] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let x = leaf(&x, &cpu());
                with_gradients(catalog::run(&**layer.lock().unwrap(), &g, x.clone()).unwrap(), &[x])
            })
        });
        assert!(one == three, "{name}");
    }
}

#[test]
fn labels_become_rows_of_zeros_and_ones() {
    let rows = Labels::new([3, 2], [2, 0], [0, 1]).unwrap().one_hot(&Device::flex()).unwrap();
    rows.into_data().assert_eq(&TensorData::from([[0.0f32, 1.0], [0.0, 0.0], [1.0, 0.0]]), true);
}

/// With Burn's fusion, the walk is then the last to hold the edges.
#[test]
fn a_graph_that_keeps_its_degrees_on_the_device_may_be_dropped_before_its_walk_has_run() {
    for device in devices().map(Device::without_autodiff) {
        let (g, x) = (Graph::from_edges(2, [(0, 1), (1, 1)]).unwrap(), Tensor::<2>::ones([2, 3], &device));
        let normalized = ops::aggregate_normalized(&g, x.clone()).unwrap();
        let sums: Tensor<2> = (src(&x) + dst(&x)).reduce(&g, Reduce::Sum).unwrap();
        drop(g);
        assert_close(&[values(sums + normalized)], &[[[0.0; 3], [4.5; 3]].concat()], &device);
    }
}
