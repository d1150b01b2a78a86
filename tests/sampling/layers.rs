//! With all neighbours, a layer on blocks is that layer on the whole graph.

use std::collections::BTreeMap;

use embergraph::{
    Origin, Topology, TypedEdges,
    nn::*,
    prelude::*,
    sampling::{Block, *},
};

use crate::{catalog, shop, support::*};

const ALL: usize = NeighborSampler::ALL;
/// A hub, a node without edges, and others, out of order.
const SEEDS: [usize; 5] = [17, 1, 59, 2, 30];

/// One type for whole graphs and blocks, so that layers can be listed.
struct AnyEdges<'e>(&'e dyn Edges);

impl Edges for AnyEdges<'_> {
    fn topology(&self) -> embergraph::Result<&Topology> {
        self.0.topology()
    }

    fn origin(&self) -> Option<&Origin> {
        self.0.origin()
    }
}

/// A layer on edges and rows, with or without a weight and features for each edge.
type Layer = Box<dyn Fn(&AnyEdges, Tensor<2>, Option<(Tensor<1>, Tensor<2>)>) -> embergraph::Result<Tensor<2>>>;

macro_rules! weighted {
    ($layer:expr) => {{
        let layer = $layer;
        let run: Layer = Box::new(move |edges, x, extras| match extras {
            Some((weights, _)) => layer.forward_weighted(edges, x, weights),
            None => layer.forward(edges, x),
        });
        (stringify!($layer), run)
    }};
}

macro_rules! with_edges {
    ($config:expr) => {{
        let (plain, with) = ($config.init(&cpu()), $config.with_d_edge(Some(2)).init(&cpu()));
        let run: Layer = Box::new(move |edges, x, extras| match extras {
            Some((_, features)) => with.forward_with_edges(edges, x, features),
            None => plain.forward(edges, x),
        });
        (stringify!($config), run)
    }};
}

fn graph() -> Graph {
    let (mut random, loops) = (Random::new(2), [1, 17, 17, 8]);
    let mut graph = random.graph(60, 130, 6);
    graph.add_edges(loops, loops).unwrap();
    let edges = graph.num_edges();
    graph
        .edata_mut()
        .update(Frame::of("w", random.tensor([edges]).abs()).with("e", random.tensor([edges, 2])))
        .unwrap();
    graph
}

fn rows(x: &Tensor<2>, ids: &[u32]) -> Tensor<2> {
    x.clone().select(0, index(ids.iter().map(|&id| id as usize), &x.device()))
}

/// Compares outputs and the inputs' gradients. `edges_of` picks what the layer runs on.
fn assert_equal_to_whole<E: Edges>(layers: Vec<(&str, Layer)>, hops: usize, edges_of: fn(&Block) -> E) {
    let graph = graph();
    let sampler = NeighborSampler::new(&graph, vec![ALL; hops]).unwrap().with_edge_weights("w").unwrap();
    let block = sampler.sample(SEEDS, 0).unwrap().remove(0);
    assert!(block.src_ids().unwrap().len() < 60);
    let extras = |ids: &[u32]| {
        let of = |name: &str| graph.edata().get_rows(name, ids).unwrap();
        (leaf(&of("w").typed().unwrap(), &cpu()), leaf(&of("e").typed().unwrap(), &cpu()))
    };
    for ((name, layer), has_extras) in layers.iter().flat_map(|layer| [(layer, false), (layer, true)]) {
        let [x, y] = [(); 2].map(|()| leaf(&Random::new(4).tensor([60, 3]), &cpu()));
        let all = Vec::from_iter(0..graph.num_edges() as u32);
        let whole = layer(&AnyEdges(&graph), x.clone(), has_extras.then(|| extras(&all))).unwrap();
        let (edges, own) = (edges_of(&block), has_extras.then(|| extras(block.edge_ids().unwrap())));
        let sampled = layer(&AnyEdges(&edges), rows(&y, block.src_ids().unwrap()), own)
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(sampled.dims()[0], edges.topology().unwrap().num_dst(), "{name}");
        let expected = with_gradients(whole.select(0, index(SEEDS, &cpu())), &[x]);
        assert_close(&with_gradients(sampled.narrow(0, 0, SEEDS.len()), &[y]), &expected, (name, has_extras));
    }
}

#[test]
fn every_layer_of_one_hop_gives_the_whole_graphs_outputs_and_gradients() {
    let (device, mlp) = (&cpu(), |input| MlpConfig::new(vec![input, 5, 4]).init(&cpu()));
    let (gcn, sage) =
        (|it| GcnConvConfig::new(3, 4).with_normalization(it), |it| SageConvConfig::new(3, 2).with_aggregator(it));
    let (gine, edge_conv) =
        (GineConvConfig::new(3).with_d_edge(Some(2)).init(mlp(3), device), EdgeConvConfig::new().init(mlp(6)));
    let layers = vec![
        weighted!(GcnConvConfig::new(3, 4).init(device)),
        weighted!(GcnConvConfig::new(3, 1).with_add_self_loops(false).init(device)),
        weighted!(gcn(Normalization::Both).init(device)),
        weighted!(gcn(Normalization::Left).with_add_self_loops(false).init(device)),
        weighted!(gcn(Normalization::Right).init(device)),
        weighted!(gcn(Normalization::None).init(device)),
        with_edges!(GatConvConfig::new(3, 2).with_heads(2)),
        with_edges!(Gatv2ConvConfig::new(3, 2).with_heads(2)),
        with_edges!(TransformerConvConfig::new(3, 2).with_heads(2).with_gated(true)),
        weighted!(sage(SageAggregator::Mean).init(device)),
        weighted!(sage(SageAggregator::Max).with_project(true).init(device)),
        weighted!(sage(SageAggregator::Gcn).init(device)),
        weighted!(GraphConvConfig::new(3, 4).init(device)),
        weighted!(GinConvConfig::new().init(mlp(3), device)),
        weighted!(LightGcnConv::new()),
        with_edges!(ResGatedConvConfig::new(3, 4)),
        with_edges!(CgConvConfig::new(3)),
        weighted!(SgcConvConfig::new(3, 4).with_hops(1).init(device)),
        weighted!(TagConvConfig::new(3, 4).with_hops(1).init(device)),
        weighted!(ChebConvConfig::new(3, 4, 2).init(device)),
        weighted!(AppnpConfig::new().with_hops(1).init()),
        weighted!(GatedGraphConvConfig::new(4, 1).init(device)),
        ("EdgeConv", Box::new(move |edges, x, _| edge_conv.forward(edges, x))),
        (
            "GINE",
            Box::new(move |edges, x, extras| {
                gine.forward_with_edges(
                    edges,
                    x,
                    extras.map_or_else(|| Tensor::ones([edges.topology().unwrap().num_edges(), 2], &cpu()), |it| it.1),
                )
            }),
        ),
    ];
    assert_equal_to_whole(layers, 1, Block::clone);
}

#[test]
fn the_listed_layers_give_the_whole_graphs_outputs_and_gradients_or_refuse_a_block() {
    let graph = graph();
    let block = NeighborSampler::new(&graph, [ALL]).unwrap().sample(SEEDS, 0).unwrap().remove(0);
    let ids = [block.src_ids().unwrap(), block.edge_ids().unwrap()];
    let on_block = |layer: &dyn embergraph::nn::Layer, x: &Tensor<2>| {
        layer.apply(catalog::inputs(layer, &block, rows(x, ids[0]), ids)?)
    };
    let x = || leaf(&Random::new(4).tensor([60, 3]), &cpu());
    for (name, layer) in catalog::of_one_hop(&cpu()) {
        let (x, y) = (x(), x());
        let whole = catalog::run(&*layer, &graph, x.clone()).unwrap().select(0, index(SEEDS, &cpu()));
        let expected = with_gradients(whole, &[x]);
        assert_close(&with_gradients(on_block(&*layer, &y).expect(name), &[y]), &expected, name);
    }
    catalog::of_whole_graphs(&cpu()).iter().for_each(|(_, layer)| assert_refused(on_block(&**layer, &x()), &["block"]));
}

#[test]
fn layers_of_several_hops_take_a_squared_block_and_refuse_a_plain_one() {
    let device = &cpu();
    let layers = vec![
        weighted!(SgcConvConfig::new(3, 4).with_hops(2).init(device)),
        weighted!(TagConvConfig::new(3, 4).with_hops(2).init(device)),
        weighted!(ChebConvConfig::new(3, 4, 3).init(device)),
        weighted!(AppnpConfig::new().with_hops(2).init()),
        weighted!(GatedGraphConvConfig::new(4, 2).init(device)),
    ];
    let block = NeighborSampler::new(&graph(), [2]).unwrap().sample(SEEDS, 0).unwrap().remove(0);
    let (edges, x) = (&AnyEdges(&block), Tensor::<2>::ones([block.src_ids().unwrap().len(), 3], device));
    layers.iter().for_each(|(_, layer)| assert_refused(layer(edges, x.clone(), None), &["2 hops", "squared"]));
    let weights = Tensor::ones([block.graph().num_edges()], device);
    assert_refused(GcnConvConfig::new(3, 2).init(device).forward_weighted(&block, x, weights), &["with_edge_weights"]);
    assert_equal_to_whole(layers, 2, |block| block.squared().unwrap());
}

#[test]
fn a_sampled_convolution_is_on_average_the_whole_one() {
    let (graph, device) = (Random::new(6).graph(12, 90, 0).remove_self_loops().unwrap(), Device::flex());
    let (layer, x) = (GcnConvConfig::new(3, 2).with_seed(Some(0)).init(&device), Random::new(7).tensor([12, 3]) + 2.0);
    let sampler = NeighborSampler::new(&graph, [3]).unwrap();
    let sampled = |seed| {
        let block = sampler.sample(0..12, seed).unwrap().remove(0);
        layer.forward(&block, rows(&x, block.src_ids().unwrap())).unwrap()
    };
    let draws = Vec::from_iter((0..1000).map(sampled).map(values));
    for (at, expected) in values(layer.forward(&graph, x).unwrap()).into_iter().enumerate() {
        let moment = |power: i32| draws.iter().map(|draw| (draw[at] - expected).powi(power)).sum::<f64>() / 1000.0;
        let standard_error = ((moment(2) - moment(1).powi(2)).max(0.0) / 1000.0).sqrt();
        assert!(moment(1).abs() <= 4.0 * standard_error + 1e-5, "element {at} is off by {}", moment(1));
    }
}

type Tables = BTreeMap<String, Tensor<2>>;

struct Stack(HeteroConv<SageConv>, HgtConv, HeteroConv<GcnConv>);

impl Stack {
    fn layer(&self, depth: usize, graph: &impl Relations, x: Tables) -> embergraph::Result<Tables> {
        match depth {
            0 => self.0.apply(graph, &x),
            1 => self.1.forward(graph, &x),
            _ => self.2.forward(graph, &x, |layer, relation, x| layer.forward(&relation, x)),
        }
    }
}

#[test]
fn relational_layers_take_blocks_and_run_layer_by_layer() {
    let (graph, device) = (shop(), Device::flex());
    let x = Tables::from(["user", "item"].map(|name| (name.into(), graph.ndata_of(name).unwrap().get("x").unwrap())));
    let sage = HeteroConv::new(&graph, Reduce::Sum, |_| Some(SageConvConfig::new(4, 4).init(&device)));
    let both = GcnConvConfig::new(4, 4).with_normalization(Normalization::Both).with_add_self_loops(false);
    let gcn = HeteroConv::new(&graph, Reduce::Mean, |_| Some(both.init(&device)));
    let hgt = HgtConvConfig::new(4, 4).with_heads(2).init(&graph, &device);
    let stack = &Stack(sage, hgt, gcn);
    let whole = (0..3).try_fold(x.clone(), |x, depth| stack.layer(depth, &graph, x)).unwrap();

    let sampler = NeighborSampler::new(&graph, [ALL; 3]).unwrap();
    let loader =
        NodeLoader::of_type(&sampler, "item", [7, 2], &LoaderConfig::new(2).with_shuffle(false).with_inputs(["x"]));
    let blocks = loader.unwrap().epoch(0).unwrap().next().unwrap().unwrap();
    let sampled =
        (0..3).try_fold(blocks[0].src_features("x").unwrap(), |x, depth| stack.layer(depth, blocks[depth].graph(), x));
    assert_close(&[values(sampled.unwrap()["item"].clone())], &[values(rows(&whole["item"], &[7, 2]))], "blocks");

    let layerwise = Layerwise::new(&sampler, &device).with_batch_size(20);
    let all = layerwise.run_typed(x, 3, |depth, block, x| stack.layer(depth, block.graph(), x)).unwrap();
    assert_close(
        &Vec::from_iter(all.into_values().map(values)),
        &Vec::from_iter(whole.into_values().map(values)),
        "layer by layer",
    );
}

#[test]
fn rgcn_and_message_passing_take_blocks() {
    let (mut random, device) = (Random::new(8), Device::flex());
    let nodes = Graph::builder().nodes("n", 60).edges(("n", "a", "n"), random.ids(99, 60), random.ids(99, 60));
    let graph = nodes.edges(("n", "b", "n"), random.ids(80, 60), random.ids(80, 60)).build().unwrap();
    let (layer, x) = (RgcnConvConfig::new(3, 2, 2).init(&device), random.tensor([60, 3]));
    let block = NeighborSampler::new(&graph, [ALL]).unwrap().sample(SEEDS, 0).unwrap().remove(0);
    let of_seeds = |all: Tensor<2>| [values(rows(&all, block.dst_ids().unwrap()))];
    let (edges, own): (TypedEdges, _) = (block.typed_edges().unwrap(), rows(&x, block.src_ids().unwrap()));
    let whole = layer.forward(&graph.typed_edges().unwrap(), x.clone()).unwrap();
    assert_close(&[values(layer.forward(&edges, own.clone()).unwrap())], &of_seeds(whole), "R-GCN");

    let mut passed = block.graph().clone();
    passed.src_data_of_mut("n").unwrap().set("h", own).unwrap();
    passed.relation_mut("b").unwrap().update_all(message::copy_u("h", "m"), reduce::max("m", "h")).unwrap();
    let whole = ops::aggregate(&graph.relation("b").unwrap(), Reduce::Max, x).unwrap();
    assert_eq!([field(passed.dst_data_of("n").unwrap(), "h")], of_seeds(whole));
}

#[test]
fn layerwise_inference_is_exact_in_bounded_batches() {
    let (graph, device, x) = (graph(), Device::flex(), Random::new(1).tensor([60, 3]));
    let layer = GcnConvConfig::new(3, 3).init(&device);
    let weighted = |graph: &Graph, x| layer.forward_weighted(graph, x, graph.edata().get("w")?);
    let whole = weighted(&graph, weighted(&graph, x.clone()).unwrap()).unwrap();
    let sampler = NeighborSampler::new(&graph, [1]).unwrap().with_edge_weights("w").unwrap();
    for size in [1, 25, 10_000] {
        let layerwise = Layerwise::new(&sampler, &device).with_batch_size(size).with_edge_fields(["w"]);
        let out = layerwise.run(x.clone(), 2, |_, block, x| {
            let nodes = block.dst_ids()?.len();
            assert!(nodes == 1 || nodes + block.edge_ids()?.len() <= size);
            layer.forward_weighted(block, x, block.graph().edata().get("w")?)
        });
        assert_close(&[values(out.unwrap())], &[values(whole.clone())], size);
    }
    let layerwise = Layerwise::new(&sampler, &device).with_batch_size(25);
    assert_refused(layerwise.run(x.clone().narrow(0, 0, 5), 1, |_, _, x| Ok(x)), &["input", "60"]);
    assert_refused(layerwise.run(x, 1, |_, _, x| Ok(x)), &["a layer's output"]);
}

#[test]
fn outputs_too_large_to_keep_come_back_from_a_file() {
    let (nodes, device) = (3000, Device::flex());
    let graph = Graph::from_edges(nodes, (0..nodes).map(|node| (node, (node + 1) % nodes))).unwrap();
    let x =
        Tensor::<1>::from_data(&Vec::from_iter((0..nodes).map(|node| node as f32))[..], &device).reshape([nodes, 1]);
    let layerwise = Layerwise::new(&NeighborSampler::new(&graph, [1]).unwrap(), &device).with_batch_size(1000);
    let out = layerwise.run(x, 2, |depth, block, x| {
        let sums = ops::aggregate(block, Reduce::Sum, x)?;
        Ok(if depth == 0 { ops::matmul(sums, Tensor::ones([1, 3000], &device))? } else { sums.narrow(1, 2999, 1) })
    });
    assert_eq!(values(out.unwrap()), Vec::from_iter((0..nodes).map(|node| ((node + nodes - 2) % nodes) as f64)));
}
