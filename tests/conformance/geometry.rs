use embergraph::{nn::*, prelude::*};

use crate::{
    call::{Call, OUT},
    case::{Case, Outcome, Tensors, outputs},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let call @ &Call { given, ref device, d_input, d_output, d_dst, d_edge, .. } = &Call::of(case, inputs)?;
    let [bias, root, loops] = ["bias", "root_weight", "add_self_loops"].map(|name| given.flag(name, true));
    let network = |from: usize, to: usize| given.network(from, to, device);
    match case.op.as_str() {
        "pyg.NNConv" => {
            let config = NnConvConfig::new(d_input, d_output, 3).with_reduce(given.reduce(Reduce::Sum)).with_bias(bias);
            call.run(config.with_root_weight(root).with_d_dst(d_dst).init(network(3, d_input * d_output), device))
        }
        "pyg.GMMConv" => {
            let config = GmmConvConfig::new(d_input, d_output, d_edge.unwrap(), given.count("kernel_size").unwrap());
            let config = config.with_separate_gaussians(given.flag("separate_gaussians", false));
            call.run(config.with_reduce(given.reduce(Reduce::Mean)).with_d_dst(d_dst).init(device))
        }
        "pyg.PointNetConv" => {
            let config = PointNetConvConfig::new().with_reduce(given.reduce(Reduce::Max)).with_add_self_loops(loops);
            call.run(config.init(Some(network(d_input + 3, OUT)), Some(network(OUT, OUT))))
        }
        "pyg.PointTransformerConv" => {
            let config =
                PointTransformerConvConfig::new(d_input, d_output).with_add_self_loops(loops).with_d_dst(d_dst);
            call.run(match given.get("network") {
                Some(_) => config.init_with(network(3, OUT), Some(network(OUT, OUT)), device),
                None => config.init(device),
            })
        }
        "pyg.InteractionBlock" => call.run(
            InteractionBlockConfig::new(d_input).with_gaussians(3).with_filters(OUT).with_cutoff(7.0).init(device),
        ),
        "dgl.EGNNConv" => {
            let layer = call.loaded(EgnnConvConfig::new(d_input, 6, OUT).with_d_edge(d_edge).init(device));
            let (nodes, moved) =
                layer.forward(&call.graph, call.nodes("x"), call.nodes("pos"), call.optional("edge_attr"))?;
            outputs([("out", nodes.into()), ("pos", moved.into())])
        }
        op => panic!("unknown op {op}"),
    }
}
