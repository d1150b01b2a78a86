//! What holds for every layer, and what the conformance cases of some leave out.

use std::collections::BTreeMap;

use embergraph::{Result, TypedEdges, nn::*, prelude::*};

use crate::{catalog, support::*};

/// Each layer's output for `x` of `[nodes, 3]`, with edge weights or features if `extras`.
fn outputs(g: &Graph, x: &Tensor<2>, extras: bool, device: &Device) -> Vec<(&'static str, Result<Tensor<2>>)> {
    let (x, edges) = (|| x.clone(), g.num_edges());
    let (weights, features) = (|| Tensor::ones([edges], device), || Tensor::ones([edges, 2], device));
    let (mlp, d_edge) =
        (|input| MlpConfig::new(vec![input, 5, 4]).with_batch_norm(true).init(device), extras.then_some(2));
    macro_rules! either {
        ($layer:expr, $method:ident, $extra:expr) => {
            (stringify!($layer), if extras { $layer.$method(g, x(), $extra) } else { $layer.forward(g, x()) })
        };
    }
    macro_rules! weighted {
        ($layer:expr) => {
            either!($layer, forward_weighted, weights())
        };
    }
    macro_rules! with_edges {
        ($config:expr) => {
            either!($config.with_d_edge(d_edge).init(device), forward_with_edges, features())
        };
    }
    let sage = |aggregator| SageConvConfig::new(3, 4).with_aggregator(aggregator).with_normalize(true).with_bias(false);
    let typed = || TypedEdges::new(g, (0..edges).map(|edge| edge % 2), 2).unwrap();
    let by_type = BTreeMap::from([("_N".to_string(), x())]);
    let only = |outputs: Result<BTreeMap<String, Tensor<2>>>| outputs.map(|outputs| outputs["_N"].clone());
    let hetero = HeteroConv::new(g, Reduce::Max, |_| Some(GraphConvConfig::new(3, 4).init(device)));
    let jump = JumpingKnowledgeConfig::new(Jump::Lstm { width: 3, layers: 2 }).init(device);
    let listed = catalog::of_one_hop(device).into_iter().chain(catalog::of_whole_graphs(device)).filter(|_| extras);
    let comp_gcn = CompGcnConvConfig::new(3, 4).init(device);
    let mut all = vec![
        weighted!(
            GcnConvConfig::new(3, 4).with_normalization(Normalization::Both).with_add_self_loops(false).init(device)
        ),
        with_edges!(GatConvConfig::new(3, 2).with_heads(2).with_concat(false)),
        with_edges!(Gatv2ConvConfig::new(3, 2).with_heads(2)),
        with_edges!(Gatv2ConvConfig::new(3, 2).with_heads(2).with_add_self_loops(false)),
        with_edges!(TransformerConvConfig::new(3, 2).with_heads(2).with_gated(true)),
        weighted!(sage(SageAggregator::Mean).with_root_weight(false).init(device)),
        weighted!(sage(SageAggregator::Max).with_project(true).init(device)),
        weighted!(sage(SageAggregator::Gcn).init(device)),
        weighted!(GraphConvConfig::new(3, 4).init(device)),
        weighted!(GinConvConfig::new().with_train_eps(true).init(mlp(3), device)),
        weighted!(SgcConvConfig::new(3, 4).with_hops(2).init(device)),
        weighted!(TagConvConfig::new(3, 4).init(device)),
        weighted!(ChebConvConfig::new(3, 4, 3).init(device)),
        weighted!(AppnpConfig::new().with_hops(2).init()),
        weighted!(LightGcnConv::new()),
        weighted!(GatedGraphConvConfig::new(4, 2).init(device)),
        with_edges!(ResGatedConvConfig::new(3, 4)),
        with_edges!(CgConvConfig::new(3).with_batch_norm(true)),
        (
            "GINE",
            GineConvConfig::new(3).with_d_edge(Some(2)).init(mlp(3), device).forward_with_edges(g, x(), features()),
        ),
        ("EdgeConv", EdgeConvConfig::new().init(mlp(6)).forward(g, x())),
        ("R-GCN", RgcnConvConfig::new(3, 4, 2).with_num_bases(d_edge).init(device).forward(&typed(), x())),
        ("HGT", only(HgtConvConfig::new(3, 3).init(g, device).forward(g, &by_type))),
        ("hetero", only(hetero.forward(g, &by_type, |layer, relation, x| layer.forward(&relation, x)))),
        ("GraphNorm", GraphNormConfig::new(3).init(device).forward(g, x())),
        ("attention pool", AttentionPool::new(mlp(3), Some(mlp(3))).forward(g, x())),
        ("jumping knowledge", jump.forward(&[x(), x()])),
        ("HAN", only(HanConvConfig::new(3, 4).init(g, device).forward(g, &by_type))),
        ("CompGCN", comp_gcn.forward(&typed(), x(), Tensor::ones([2, 3], device)).map(|both| both.0)),
        ("hypergraph", HypergraphConvConfig::new(3, 4).init(device).forward(g, x())),
        ("top k", TopKPoolingConfig::new(3).init(device).forward(g, x()).map(|pooled| pooled.x)),
        ("SAG", SagPoolingConfig::new(3).init(device).forward(g, x()).map(|pooled| pooled.x)),
        ("Set2Set", Set2SetConfig::new(3, 2).init(device).forward(g, x())),
        ("DiffPool", diff_pool(g, x(), Tensor::ones([g.num_nodes(), 2], device), None).map(|found| found.x)),
    ];
    all.extend(listed.map(|(name, layer)| (name, catalog::run(&*layer, g, x()))));
    all
}

#[test]
fn every_layer_is_finite_without_edges_or_nodes() {
    for device in devices() {
        for (nodes, extras) in [(0, false), (0, true), (3, false), (3, true)] {
            let g = Graph::from_edges::<i32>(nodes, []).unwrap();
            for (name, out) in outputs(&g, &Tensor::ones([nodes, 3], &device), extras, &device) {
                let out = out.unwrap_or_else(|error| panic!("{name} on {nodes} nodes: {error}"));
                assert!(values(out).iter().all(|value| value.is_finite()), "{name} on {nodes} nodes, {device:?}");
            }
        }
        // One backward pass frees the graph, so all layers go through it together.
        for extras in [false, true] {
            let (g, x) = (Graph::from_edges::<i32>(3, []).unwrap(), leaf(&Random::new(0).tensor([3, 3]), &device));
            let all = outputs(&g, &x, extras, &device).into_iter().map(|(_, out)| out.unwrap().flatten::<1>(0, 1));
            let found = with_gradients(Tensor::cat(all.collect(), 0), &[x]);
            assert!(found.concat().iter().all(|value| value.is_finite()), "{device:?}");
        }
    }
}

#[test]
fn every_layer_refuses_an_input_that_does_not_fit() {
    let g = Graph::from_edges(3, [(0, 1), (1, 2)]).unwrap();
    let wide = Tensor::<2>::ones([3, 3], (&cpu(), burn::tensor::DType::F64));
    let cases: [(_, &[&str]); 3] = [
        (Tensor::ones([2, 3], &cpu()), &["jumping"]),
        (Tensor::ones([3, 7], &cpu()), &["Appnp", "LightGcn", "DiffPool"]),
        (wide, &["Appnp", "LightGcn"]),
    ];
    for ((x, takers), extras) in cases.iter().flat_map(|case| [(case, false), (case, true)]) {
        for (name, out) in outputs(&g, x, extras, &cpu()) {
            assert!(out.is_err() || takers.iter().any(|taker| name.contains(taker)), "{name} takes {x}");
        }
    }
}

#[test]
fn every_layer_has_a_gradient_under_gradient_checkpointing() {
    let (mut random, device) = (Random::new(3), cpu().gradient_checkpointing());
    let (g, x) = (random.graph(6, 12, 0), random.tensor([6, 3]));
    for extras in [false, true] {
        let x = leaf(&x, &device);
        let all = outputs(&g, &x, extras, &device).into_iter().map(|(name, out)| out.expect(name).flatten::<1>(0, 1));
        let found = with_gradients(Tensor::cat(all.collect(), 0), &[x]);
        assert!(found[1].iter().all(|gradient| gradient.is_normal()), "{found:?}");
    }
}

#[test]
fn two_sets_of_nodes_need_a_pair_and_no_loops() {
    let (g, ones) = (Graph::bipartite(3, 2, [0, 2], [1, 1]).unwrap(), |rows| Tensor::<2>::ones([rows, 3], &cpu()));
    assert_refused(
        SageConvConfig::new(3, 2).init(&cpu()).forward(&g, ones(3)),
        &["3 sources", "2 destinations", "pair"],
    );
    assert_refused(Gatv2ConvConfig::new(3, 2).init(&cpu()).forward(&g, (ones(3), ones(2))), &["add_self_loops"]);
    let half = 0.5f64.sqrt();
    let out = LightGcnConv::new().forward(&g, (ones(3), ones(2))).unwrap();
    assert_close(&[values(out)], &[[[0.0; 3], [2.0 * half; 3]].concat()], "LightGCN");
}

#[test]
fn rgcn_in_padded_blocks_equals_a_product_for_each_relation() {
    let (g, types) = (Random::new(6).graph(300, 900, 100), Random::new(7).ids(1100, 3));
    for device in devices() {
        // The last relation has no edges.
        let layer =
            RgcnConvConfig::new(5, 6, 4).with_root_weight(false).with_bias(false).with_seed(Some(8)).init(&device);
        let x = || leaf(&Random::new(9).tensor([300, 5]), &device);
        let (first, second) = (x(), x());
        let typed = layer.forward(&TypedEdges::new(&g, &types, 4).unwrap(), first.clone()).unwrap();
        let found = with_gradients(typed, &[first]);

        let weights = parameters(&layer)[0].clone().detach().reshape([4, 30]);
        let of_relation = |kind: usize| {
            let own = g.topology().unwrap().edges().zip(&types).filter(|edge| *edge.1 == kind).map(|edge| edge.0);
            let means = ops::aggregate(&Graph::from_edges(300, own).unwrap(), Reduce::Mean, second.clone()).unwrap();
            means.matmul(weights.clone().narrow(0, kind, 1).reshape([5, 6]))
        };
        let plain = (0..3).map(of_relation).reduce(Tensor::add).unwrap();
        assert_close(&found, &with_gradients(plain, &[second]), &device);
    }
}

#[test]
fn typed_edges_follow_the_relations_and_are_checked() {
    let nodes = Graph::builder().nodes("user", 2).nodes("game", 3);
    let g = nodes
        .edges(("user", "plays", "game"), [1], [2])
        .edges(("user", "knows", "user"), [0, 1], [1, 0])
        .build()
        .unwrap();
    assert_eq!(Vec::from_iter(g.typed_edges().unwrap().triples()), [[1, 0, 4], [0, 1, 1], [1, 1, 0]]);
    let knows = g.relation("knows").unwrap();
    assert_refused(TypedEdges::new(&knows, [0, 2], 2), &["edge type 2"]);
    assert_refused(TypedEdges::new(&knows, [0], 2), &["[1]", "[2]"]);
    let layer = RgcnConvConfig::new(1, 1, 3).init(&cpu());
    assert_refused(
        layer.forward(&g.typed_edges().unwrap(), Tensor::<2>::ones([5, 1], &cpu())),
        &["edge types", "[2]", "[3]"],
    );
}

#[test]
fn scorers_follow_their_formulas_for_pairs_and_against_all() {
    fn check(scorer: &impl LinkScorer, formula: impl Fn(Tensor<2>, usize) -> Tensor<1>, device: &Device) {
        let (x, pairs) = (leaf(&Random::new(1).tensor([3, 4]), device), [(0, 1), (2, 2), (1, 0)]);
        let (links, row) = (Graph::from_edges(3, pairs).unwrap(), |node| x.clone().narrow(0, node, 1));
        let plain = |(src, dst), kind| values(formula(row(src) * row(dst), kind))[0];
        let found = scorer.score(&TypedEdges::new(&links, [1, 0, 1], 2).unwrap(), x.clone().into()).unwrap();
        assert_close(
            &[values(found)],
            &[pairs.into_iter().zip([1, 0, 1]).map(|(pair, kind)| plain(pair, kind)).collect()],
            device,
        );
        let against = scorer.score_against(x.clone().narrow(0, 0, 2), &[1, 0], 2, x.clone()).unwrap();
        assert_close(&[values(against)], &[(0..6).map(|at| plain((at / 3, at % 3), 1 - at / 3)).collect()], device);
    }

    for device in devices() {
        check(&DotScorer::new(), |product, _| product.sum(), &device);
        let dist_mult = DistMultConfig::new(4, 2).init(&device);
        let relations = parameters(&dist_mult)[0].clone().reshape([2, 4]);
        check(&dist_mult, |product, kind| (product * relations.clone().narrow(0, kind, 1)).sum(), &device);
        let mlp = MlpConfig::new(vec![4, 3, 1]).init(&device);
        check(&MlpScorer::new(mlp.clone()), |product, _| mlp.forward(product).unwrap().sum(), &device);
    }
}

#[test]
fn edge_dropout_drops_in_training_alone_and_keeps_fields() {
    let mut g = Random::new(2).graph(200, 2000, 0).to_bidirected().unwrap();
    let (edges, ends) = (g.num_edges(), Vec::from_iter(g.topology().unwrap().edges()));
    g.edata_mut().set("id", index(0..edges, &cpu())).unwrap();
    let config = EdgeDropoutConfig::new(0.25).with_undirected(true).with_seed(Some(3));
    let dropout = config.init(&cpu());
    let (first, second) = (dropout.forward(&g).unwrap(), dropout.forward(&g).unwrap());
    assert!((0.72..0.78).contains(&(first.num_edges() as f64 / edges as f64)));
    assert!(first.topology().unwrap().edges().eq(field(first.edata(), "id").iter().map(|&id| ends[id as usize])));
    assert_eq!(first.add_missing_reverse_edges().unwrap().num_edges(), first.num_edges());
    assert_ne!(first.topology().unwrap(), second.topology().unwrap());
    assert_eq!(first.topology().unwrap(), config.init(&cpu()).forward(&g).unwrap().topology().unwrap());

    let one_way = config.clone().with_undirected(false).init(&cpu()).forward(&g).unwrap();
    assert!(one_way.add_missing_reverse_edges().unwrap().num_edges() > one_way.num_edges());
    for resting in [dropout.valid(), config.init(&Device::flex())] {
        assert_eq!(resting.forward(&g).unwrap().num_edges(), edges);
        assert!(resting.train().forward(&g).unwrap().num_edges() < edges);
    }
    assert_refused(EdgeDropoutConfig::new(1.0).init(&cpu()).forward(&g), &["dropout is 1"]);
}

#[test]
fn neighborhoods_equal_a_search_of_all_pairs() {
    // On a coarse grid, many points coincide and many distances tie.
    let grid: Vec<[usize; 2]> = Random::new(1).ids(300, 9).chunks(2).map(|pair| [pair[0], pair[1]]).collect();
    let points = index(grid.concat(), &Device::flex()).float().reshape([150, 2]);
    let squared = |a: usize, b: usize| (0..2).map(|axis| grid[a][axis].abs_diff(grid[b][axis]).pow(2)).sum::<usize>();
    for (neighborhood, most, reach, loops) in [
        (Neighborhood::nearest(5), 5, 999, false),
        (Neighborhood::nearest(1).with_self_loops(true), 1, 999, true),
        (Neighborhood::nearest(0), 0, 999, false),
        (Neighborhood::within(2.0), 999, 4, false),
        (Neighborhood::within(1.0).with_at_most(6).with_self_loops(true), 6, 1, true),
    ] {
        let expected = |cloud: std::ops::Range<usize>| {
            cloud.clone().flat_map(move |dst| {
                let mut near =
                    Vec::from_iter(cloud.clone().filter(|&src| squared(src, dst) <= reach && (loops || src != dst)));
                near.sort_by_key(|&src| (src != dst, squared(src, dst)));
                near.into_iter().take(most).map(move |src| (src, dst))
            })
        };
        assert!(neighborhood.graph(points.clone()).unwrap().topology().unwrap().edges().eq(expected(0..150)));
        let batch = neighborhood.batch(points.clone(), &[3, 0, 147]).unwrap();
        assert!(batch.topology().unwrap().edges().eq(expected(0..3).chain(expected(3..150))), "{neighborhood:?}");
        assert_eq!(batch.readout_nodes().unwrap().counts(), [3, 0, 147]);
    }
    assert_refused(Neighborhood::nearest(2).batch(points.clone(), &[3]), &["[150, 2]", "[3, 2]"]);
    assert_refused(Neighborhood::within(f64::NAN).graph(points.clone()), &["radius"]);
    assert_refused(Neighborhood::nearest(2).graph(points / 0.0), &["coordinate", "point 0"]);
}
