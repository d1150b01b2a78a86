//! A list of the layers that take [`Inputs`], from a width of 3.

use embergraph::{Result, TypedEdges, nn::*, prelude::*};

use crate::support::*;

pub type Named = (&'static str, Box<dyn Layer + Send>);

macro_rules! named {
    ($($layer:expr,)*) => {
        vec![$((stringify!($layer), Box::new($layer) as Box<dyn Layer + Send>)),*]
    };
}

/// Those whose output for a node needs only its incoming edges. Edges have features of width 2, and two types.
pub fn of_one_hop(device: &Device) -> Vec<Named> {
    let mlp = |from, to| MlpConfig::new(vec![from, 5, to]).init(device);
    let pna = PnaConvConfig::new(3, 4, vec![Reduce::Sum, Reduce::Deviation], vec![PnaScaler::Attenuation], vec![1, 2]);
    let (d_edge, rgat) = (Some(2), RgatConvConfig::new(3, 2, 2).with_heads(2));
    named![
        Gcn2ConvConfig::new(3, 0.1).init(device),
        FaConvConfig::new(3).init(device),
        FaConvConfig::new(3).with_normalize(false).init(device),
        GenConvConfig::new(3, 4).with_norm(Norm::Layer).with_d_edge(d_edge).init(device),
        pna.with_towers(2).with_d_edge(d_edge).init(device),
        FilmConvConfig::new(3, 4).with_num_relations(2).with_reduce(Reduce::Sum).init(device),
        GatedGcnConvConfig::new(3, 2, 4).with_batch_norm(false).init(device),
        MeshGraphNetConfig::new(3, 2, 4).with_hidden(5).with_steps(1).init(device),
        NnConvConfig::new(3, 4, 2).init(mlp(2, 12), device),
        GmmConvConfig::new(3, 4, 2, 2).init(device),
        PointNetConvConfig::new().init(Some(mlp(6, 4)), None),
        PointTransformerConvConfig::new(3, 4).init(device),
        InteractionBlockConfig::new(3).with_gaussians(2).with_filters(4).init(device),
        EgnnConvConfig::new(3, 5, 4).with_d_edge(d_edge).init(device),
        rgat.clone().with_d_edge(d_edge).with_cardinality(Cardinality::Additive).init(device),
        rgat.with_d_edge(d_edge).with_within_relation(true).with_cardinality(Cardinality::TimesDegree).init(device),
        SignedConvConfig::new(3, 2, true).init(device),
        BlockConfig::new(3, 4).init(SageConvConfig::new(3, 4).init(device), device),
        BlockConfig::new(3, 3).init(GatConvConfig::new(3, 3).with_d_edge(d_edge).init(device), device),
    ]
}

/// Those that refuse a sampled block.
pub fn of_whole_graphs(device: &Device) -> Vec<Named> {
    let gcn = || GcnConvConfig::new(3, 3).init(device);
    named![
        DirGnnConvConfig::new(3, 3).init([gcn(), gcn()], device),
        GpsConvConfig::new(3).with_heads(3).init(Some(gcn()), device),
        MeshGraphNetConfig::new(3, 2, 4).with_hidden(5).with_steps(2).init(device),
    ]
}

/// All that `layer` reads but weights. What a node or an edge has follows from its id, in `[nodes, edges]`.
pub fn inputs(layer: &dyn Layer, graph: &impl Edges, x: Tensor<2>, [nodes, edges]: [&[u32]; 2]) -> Result<Inputs> {
    let device = &x.device();
    let rows = |ids: &[u32], width: usize| {
        let cells = ids.iter().flat_map(|&id| values(Random::new(id.into()).tensor([width])));
        Tensor::<2>::from_data(burn::tensor::TensorData::new(cells.collect(), [ids.len(), width]), device)
    };
    let mut input = match layer.reads(Extra::Types) {
        true => Inputs::typed(&TypedEdges::new(graph, edges.iter().map(|id| id % 2), 2)?, x),
        false => Inputs::new(graph, x),
    }?;
    input = input.with_features(layer.reads(Extra::Features).then(|| rows(edges, 2)));
    if layer.reads(Extra::Positions) {
        input = input.with_positions(rows(nodes, 3));
    }
    if layer.reads(Extra::Initial) {
        input = input.with_initial(rows(nodes, 3));
    }
    if layer.reads(Extra::Batch) { input.with_batch(&Graph::from_edges::<u32>(nodes.len(), [])?) } else { Ok(input) }
}

/// Runs `layer` on a whole graph.
pub fn run(layer: &dyn Layer, graph: &Graph, x: Tensor<2>) -> Result<Tensor<2>> {
    let [nodes, edges] = [graph.num_nodes(), graph.num_edges()].map(|count| Vec::from_iter(0..count as u32));
    layer.apply(inputs(layer, graph, x, [&nodes, &edges])?)
}
